"""Sparse rows in which a long run of columns is one category, as a one-hot encoder leaves it."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from slopewise.blocks.block import Vector
from slopewise.blocks.bordered import MANY_LEVELS, Bordered
from slopewise.blocks.sparse import Sparse

# A matrix with this share of its cells filled is multiplied sooner as an array.
FILLED = 0.2


class OneHot(Sparse):
    """A matrix that has at most one entry in each row among the columns in `levels`."""

    def __init__(self, matrix: csr_array, levels: slice) -> None:
        super().__init__(matrix)
        self._coupled = np.delete(np.arange(matrix.shape[1]), levels)
        self._levels = levels

    def take(self, rows: Any) -> "OneHot":
        return OneHot(self.matrix[rows], self._levels)

    def gram(self, weights: Vector | None = None) -> Bordered:
        others = self._others if weights is None else self._others * weights[:, None]
        columns = self.matrix.T @ others
        columns = columns if isinstance(columns, np.ndarray) else columns.toarray()
        return Bordered.of(self.squares(weights), self._coupled, columns)

    @cached_property
    def _others(self) -> Any:
        others = self.matrix[:, self._coupled]
        return others.toarray() if others.nnz >= FILLED * np.prod(others.shape) else others


def partners(matrix: csr_array) -> Vector:
    """Return for each column the next one with which it shares a row, or else the width."""
    width = matrix.shape[1]
    columns = (matrix if matrix.has_sorted_indices else matrix.sorted_indices()).indices
    following = np.append(columns[1:], width).astype(columns.dtype)
    following[matrix.indptr[1:][np.diff(matrix.indptr) > 0] - 1] = width
    nearest = np.full(width, width, columns.dtype)
    np.minimum.at(nearest, columns, following[: len(columns)])
    return nearest


def level_columns(nearest: Vector) -> slice | None:
    """Return the longest run of columns that share no row, if that is most of them."""
    ends = np.minimum.accumulate(nearest[::-1])[::-1]
    start = int(np.argmax(ends - np.arange(len(ends))))
    is_long = ends[start] - start >= max(MANY_LEVELS, len(ends) / 2)
    # One is left out of the run, so that there is always a border.
    return slice(start + 1, int(ends[start])) if is_long else None
