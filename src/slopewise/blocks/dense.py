"""Columns held as an array."""

from typing import Any

import numpy as np

from slopewise.blocks import products
from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.blocks.device import DeviceArray

# Enough rows to tell a column's offset from its spread.
SHIFT_SAMPLE = 64


class Dense:
    """The rows `values - shift`, widened to float64 only when they are first used.

    They may be on a device. What has an entry for each row then stays there, and sums over the
    rows come to the host.
    """

    dtype: np.dtype[Any] = np.dtype(np.float64)

    def __init__(self, values: Matrix, shift: Vector | None = None) -> None:
        self.values = values
        self.shift = shift if shift is not None and shift.any() else None
        self._ready: Matrix | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape[0], self.values.shape[1]

    @property
    def stored(self) -> float:
        return self.shape[1]

    def take(self, rows: slice | Indices) -> "Dense":
        return Dense(self.values[rows], self.shift)

    def columns(self, chosen: Indices) -> "Dense":
        shift = None if self.shift is None else self.shift[chosen]
        return Dense(self.values[:, chosen], shift)

    def times(self, V: Matrix) -> Matrix:
        # Each product's rows lie together, which suits both BLAS and what is done to them next.
        return (V.T @ self.dense().T).T

    def transposed_times(self, R: Matrix) -> Matrix:
        return np.asarray(products.cross(R, self.dense()).T)

    def gram(self, weights: Vector | None = None) -> Matrix:
        return products.gram(self.dense(), weights)

    def squares(self, weights: Vector | None = None) -> Vector:
        X = self.dense()
        return np.asarray(np.einsum("ij,ij->j", X, X) if weights is None else weights @ (X * X))

    def nonzeros(self) -> Vector:
        X = self.dense()
        return np.asarray(np.ones(len(X), like=X) @ (X != 0))

    def quadratic(self, A: Matrix) -> Vector:
        return products.quadratic(self.dense(), A)

    def dense(self) -> Matrix:
        if self._ready is None:
            values = self.values
            if self.shift is not None:
                shifted = np.subtract(values, self.shift, dtype=np.float64)
                self._ready = shifted if shifted.dtype == self.dtype else shifted.astype(self.dtype)
            elif isinstance(values, DeviceArray):
                self._ready = values.astype(np.float64)
            else:
                suits_blas = values.itemsize in values.strides and min(values.strides) > 0
                self._ready = values.astype(self.dtype, copy=not suits_blas)
        return self._ready


def choose_shift(values: Matrix, weights: Vector | None = None) -> Vector:
    """Return what to subtract from each column so that its products do not cancel.

    That is a typical value where the column lies far from zero for its spread, and otherwise
    zero. Such a subtraction is exact, turns a constant column into zeros, and is rarely needed,
    so most blocks are multiplied where they lie.
    """
    if weights is None or weights.all():
        sample = values[:: len(values) // SHIFT_SAMPLE + 1]
    else:
        rows = np.flatnonzero(weights)
        sample = values[rows[:: len(rows) // SHIFT_SAMPLE + 1]]
    sample = np.sort(np.asarray(sample, np.float64), axis=0)
    trim = len(sample) // 16
    median = sample[len(sample) // 2]
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where(np.abs(median) > sample[-1 - trim] - sample[trim], median, 0.0)
