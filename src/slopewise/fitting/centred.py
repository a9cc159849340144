"""A whole design in memory, weighted and centred, for routes that cannot form its Gram matrix."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct
from scipy import sparse

from slopewise.blocks.block import Block, Indices, Matrix, Vector
from slopewise.blocks.dense import Dense
from slopewise.blocks.joined import Joined, Ones
from slopewise.blocks.sparse import Sparse
from slopewise.errors import InputError
from slopewise.fitting.dataset import Dataset, require_finite
from slopewise.sources.memory import BLOCK_NUMBERS, Memory, cut, reduce_in_lanes
from slopewise.sources.source import Rows, Summary

# What centring leaves of a constant column's sum of squares, at most.
CONSTANT = 1e-13


class Centred(Struct, frozen=True, dict=True):
    """Z = √W (X − mean), which is never formed, and the targets y treated likewise.

    X is an array or a sparse matrix, without the intercept's column or rows of weight zero.
    Without an intercept the means are zero.
    """

    X: Any
    y: Matrix
    roots: Vector
    mean: Vector
    target_mean: Vector
    intercept: bool

    @classmethod
    def of(cls, data: Dataset) -> "Centred":
        """Gather the rows of a dataset, without a copy where they are one array."""
        parts = pieces(data)
        matrices = [_matrix(rows.X, data.intercept) for rows in parts]
        stack = sparse.vstack if sparse.issparse(matrices[0]) else np.concatenate
        X = matrices[0] if len(parts) == 1 else stack(matrices)
        y = np.asarray(np.concatenate([rows.y for rows in parts]))
        weights = all_weights(parts)
        shares = weights / weights.sum()
        with np.errstate(over="ignore", invalid="ignore"):
            mean, target_mean = shares @ X, shares @ y
            require_finite(mean, np.vecdot(y.T, y.T))
        if not weights.all():
            X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
        mean, target_mean = mean * data.intercept, target_mean * data.intercept
        roots = np.sqrt(weights)
        return cls(X, (y - target_mean) * roots[:, None], roots, mean, target_mean, data.intercept)

    @cached_property
    def squares(self) -> Vector:
        """Each column's sum of squares, which is exactly zero for a constant one."""
        weights = self.roots**2
        with np.errstate(over="ignore"):
            if sparse.issparse(self.X):
                raw = weights @ self.X.power(2)
            elif (weights == 1).all():
                raw = Dense(self.X).squares()
            else:
                raw = np.einsum("ij,ij,i->j", self.X, self.X, weights)
        require_finite(raw)
        centred = raw - weights.sum() * self.mean**2
        return np.where(centred > CONSTANT * raw, centred, 0.0)

    def times(self, v: Matrix) -> Matrix:
        """Return Z v, for a vector or for each column of a matrix."""
        product = np.concatenate(self._over_runs(lambda X, _: [X @ v]))
        product -= self.mean @ v
        return np.asarray((product.T * self.roots).T)

    def transposed_times(self, r: Matrix) -> Matrix:
        """Return Zᵀ r, for a vector or for each column of a matrix."""
        pulls = r.T * self.roots
        sums = self._over_runs(lambda X, run: pulls[..., run] @ X).T
        return np.asarray(sums - np.multiply.outer(self.mean, pulls.sum(axis=-1)))

    def choosing(self, columns: Indices) -> "Centred":
        """Return the same rows with only some of the columns."""
        X = self._by_column[:, columns] if sparse.issparse(self.X) else self.X[:, columns]
        return Centred(X, self.y, self.roots, self.mean[columns], self.target_mean, self.intercept)

    def dense(self) -> Matrix:
        """Return Z itself."""
        Z: Matrix = (self.X.toarray() if sparse.issparse(self.X) else self.X) - self.mean
        Z *= self.roots[:, None]
        return Z

    def gram(self) -> Matrix:
        """Return ZᵀZ."""
        if not sparse.issparse(self.X):
            Z = self.dense()
            return Z.T @ Z
        weights = self.roots**2
        gram = np.asarray(Sparse(self.X).gram(weights))
        gram -= np.outer(self.mean, self.mean * weights.sum())
        return gram

    def kernel(self) -> tuple[Matrix, float]:
        """Return Z Zᵀ, and the size of the largest entry before centring, which sets its error."""
        with np.errstate(over="ignore", invalid="ignore"):
            kernel = self.X @ self.X.T
        kernel = kernel.toarray() if sparse.issparse(kernel) else kernel
        require_finite(kernel.diagonal())
        size = float((kernel.diagonal() * self.roots**2).max())
        if self.intercept:
            shares = self.roots**2 / (self.roots @ self.roots)
            kernel -= shares @ kernel
            kernel -= (kernel @ shares)[:, None]
        kernel *= self.roots
        kernel *= self.roots[:, None]
        return kernel, size

    def with_intercepts(self, slopes: Matrix) -> Matrix:
        """Return Z's coefficients as those of the dataset that it came from."""
        return with_intercepts(slopes, self.mean, self.target_mean) if self.intercept else slopes

    def _over_runs(self, summarise: Callable[[Any, slice], Summary]) -> Summary:
        return reduce_in_lanes(lambda run: summarise(*run), self._runs)

    @cached_property
    def _runs(self) -> list[tuple[Any, slice]]:
        """Runs of sparse rows, for threads to share. BLAS shares out dense ones itself."""
        if not sparse.issparse(self.X) or self.X.nnz < 2 * BLOCK_NUMBERS:
            return [(self.X, slice(None))]
        return [(self.X[run], run) for run in cut(len(self.y), self.X.nnz / len(self.y))]

    @cached_property
    def _by_column(self) -> Any:
        return self.X.tocsc()


def with_intercepts(slopes: Matrix, mean: Vector, target_mean: Vector) -> Matrix:
    """Return slopes, a row for each column, below the intercepts that fit the means."""
    return np.concatenate([(target_mean - mean @ slopes)[..., None, :], slopes], axis=-2)


def pieces(data: Dataset) -> list[Rows]:
    """Return all the rows, in as few pieces as can be had without a copy."""
    if data.remote:
        raise InputError(
            "This fit needs all the rows in one place, as do folds and most fits with more columns "
            "than rows. Pass X.compute(), or use Ridge, or RidgeCV with cv=None."
        )
    source = data.source
    if isinstance(source, Memory) and not source.changes:
        return list(source.pieces)
    return source.reduce(lambda rows: [rows])


def all_weights(parts: list[Rows]) -> Vector:
    """Return a new array, on the host, of the weight of every row."""
    return np.asarray(np.concatenate([rows.each_weight for rows in parts]))


def _matrix(block: Block, intercept: bool) -> Any:
    """Return a block's columns after the intercept's, sparse if they are stored so."""
    if intercept and isinstance(block, Joined) and isinstance(block.left, Ones):
        return _matrix(block.right, False)
    matrix = block.matrix if isinstance(block, Sparse) else np.asarray(block.dense())
    return matrix[:, 1:] if intercept else matrix
