"""Blocks set side by side."""

from typing import Any

import numpy as np
from msgspec import Struct

from slopewise.blocks.block import Block, Indices, Matrix, Vector, weighted
from slopewise.blocks.bordered import Bordered, Gram
from slopewise.blocks.dense import Dense


class Joined(Struct, frozen=True):
    """The columns of `left`, which must be cheap to hold as an array, then those of `right`."""

    left: Block
    right: Block

    @property
    def shape(self) -> tuple[int, int]:
        return self.left.shape[0], self.left.shape[1] + self.right.shape[1]

    @property
    def stored(self) -> float:
        return self.left.stored + self.right.stored

    def take(self, rows: slice | Indices) -> "Joined":
        return Joined(self.left.take(rows), self.right.take(rows))

    def columns(self, chosen: Indices) -> Block:
        cut = self.left.shape[1]
        left, right = chosen[chosen < cut], self.right.columns(chosen[chosen >= cut] - cut)
        return Joined(self.left.columns(left), right) if len(left) else right

    def times(self, V: Matrix) -> Matrix:
        cut = self.left.shape[1]
        product = self.right.times(V[cut:])
        product += self.left.times(V[:cut])
        return product

    def transposed_times(self, R: Matrix) -> Matrix:
        return np.concatenate([self.left.transposed_times(R), self.right.transposed_times(R)])

    def gram(self, weights: Vector | None = None) -> Gram:
        cut, right = self.left.shape[1], self.right.gram(weights)
        across = self.right.transposed_times(weighted(self.left.dense(), weights))
        coupled = right.coupled if isinstance(right, Bordered) else slice(None)
        right_columns = right.columns() if isinstance(right, Bordered) else right
        columns = np.empty((self.shape[1], cut + right_columns.shape[1]))
        columns[:cut, :cut], columns[:cut, cut:] = self.left.gram(weights), across[coupled].T
        columns[cut:, :cut], columns[cut:, cut:] = across, right_columns
        if not isinstance(right, Bordered):
            return columns
        own = np.concatenate([np.zeros(cut), right.own])
        return Bordered.of(own, np.concatenate([np.arange(cut), cut + right.coupled]), columns)

    def squares(self, weights: Vector | None = None) -> Vector:
        return np.concatenate([self.left.squares(weights), self.right.squares(weights)], axis=-1)

    def nonzeros(self) -> Vector:
        return np.concatenate([self.left.nonzeros(), self.right.nonzeros()])

    def quadratic(self, A: Matrix) -> Vector:
        cut = self.left.shape[1]
        result = self.right.quadratic(A[cut:, cut:])
        result += np.einsum("ij,ij->i", self.left.dense(), self.right.times(2 * A[cut:, :cut]))
        result += self.left.quadratic(A[:cut, :cut])
        return result

    def dense(self) -> Matrix:
        return np.concatenate([self.left.dense(), self.right.dense()], axis=1)


class Ones(Struct, frozen=True):
    """The intercept's column, which is never stored. It is made on the device that `like` is on."""

    rows: int
    like: Any = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, 1

    @property
    def stored(self) -> float:
        return 0

    def take(self, rows: slice | Indices) -> "Ones":
        return Ones(len(range(self.rows)[rows] if isinstance(rows, slice) else rows), self.like)

    def columns(self, chosen: Indices) -> Block:
        return self if len(chosen) else Dense(np.empty((self.rows, 0)))

    def times(self, V: Matrix) -> Matrix:
        return np.broadcast_to(V, (self.rows, V.shape[1]))

    def transposed_times(self, R: Matrix) -> Matrix:
        return np.asarray(np.einsum("ij->j", R)[None])

    def gram(self, weights: Vector | None = None) -> Matrix:
        return np.full((1, 1), float(self.rows if weights is None else weights.sum()))

    def squares(self, weights: Vector | None = None) -> Vector:
        return np.asarray([float(self.rows)] if weights is None else weights.sum(-1, keepdims=True))

    def nonzeros(self) -> Vector:
        return self.squares()

    def quadratic(self, A: Matrix) -> Vector:
        return np.broadcast_to(A[0, 0], self.rows)

    def dense(self) -> Matrix:
        return np.ones((self.rows, 1), like=self.like)


def with_intercept(block: Block, like: Any = None) -> Joined:
    """Return the block with a column of ones before its own."""
    return Joined(Ones(block.shape[0], like), block)
