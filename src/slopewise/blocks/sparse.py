"""Columns held as a compressed sparse row matrix."""

from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.blocks.bordered import Gram
from slopewise.blocks.dense import SHIFT_SAMPLE, choose_shift

# The most numbers that a row-by-row product may hold at once.
SCRATCH = 2_000_000


class Sparse:
    """Rows of which most entries are zero."""

    def __init__(self, matrix: csr_array) -> None:
        self.matrix = matrix

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape[0], self.matrix.shape[1]

    @property
    def stored(self) -> float:
        return max(1.0, float(self.matrix.nnz) / max(1, self.shape[0]))

    def take(self, rows: slice | Indices) -> "Sparse":
        return Sparse(self.matrix[rows])

    def columns(self, chosen: Indices) -> "Sparse":
        return Sparse(self.matrix[:, chosen])

    def times(self, V: Matrix) -> Matrix:
        return np.asarray(self.matrix @ V)

    def transposed_times(self, R: Matrix) -> Matrix:
        return np.asarray(self._transposed @ R)

    def gram(self, weights: Vector | None = None) -> Gram:
        X = self.matrix
        return np.asarray((X.T @ (X if weights is None else X * weights[:, None])).toarray())

    @cached_property
    def _transposed(self) -> Any:
        # A view, but one that takes as long to make as a small product does.
        return self.matrix.T

    def squares(self, weights: Vector | None = None) -> Vector:
        X = self.matrix
        # An entry may be stored as several parts, whose squares do not add up to its own.
        parts = X.data**2, X.indices, X.indptr
        squared = csr_array(parts, shape=X.shape) if X.has_canonical_format else X * X
        return np.asarray(squared.T @ (np.ones(X.shape[0]) if weights is None else weights.T)).T

    def nonzeros(self) -> Vector:
        return np.bincount(self.matrix.indices, self.matrix.data != 0, self.shape[1])

    def quadratic(self, A: Matrix) -> Vector:
        step = SCRATCH // len(A) + 1
        starts = range(0, self.shape[0] or 1, step)
        parts = (self.matrix[start : start + step] for start in starts)
        return np.concatenate([(X * (X @ A)).sum(axis=1) for X in parts])

    def dense(self) -> Matrix:
        return np.asarray(self.matrix.toarray())


def shift_full_columns(matrix: csr_array, weights: Vector | None) -> tuple[csr_array, Vector]:
    """Return the matrix less a shift as `choose_shift` finds it, and the shift.

    Only a column that is stored in every row can lie far from zero for its spread, so the matrix
    stays as sparse as it was.
    """
    rows, width = matrix.shape
    shift = np.zeros(width)
    # Most matrices are ruled out by a few rows, without a look at the rest.
    probes = np.split(matrix.indices, matrix.indptr[1 : min(rows, 8) + 1])[:-1]
    full = reduce(np.intersect1d, probes)
    if len(full) and matrix.has_canonical_format:
        full = full[np.bincount(matrix.indices, minlength=width)[full] == rows]
        counted = np.arange(rows) if weights is None else np.flatnonzero(weights)
        sample = matrix[counted[:: len(counted) // SHIFT_SAMPLE + 1]]
        shift[full] = choose_shift(sample[:, full].toarray())
    if not shift.any():
        return matrix, shift
    entries = matrix.data - shift[matrix.indices]
    return csr_array((entries, matrix.indices, matrix.indptr), shape=matrix.shape), shift
