"""A Cholesky factor of some of a matrix's columns, updated as columns come and go."""

import numpy as np
from scipy.linalg import lapack

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.solvers.cholesky import eliminate

# The least share of its sum of squares that a column is taken to have for itself. It is above a
# Gram matrix's rounding, so a dependent column gives a very long step in the right direction.
PIVOT_FLOOR = 1e-13

# How many reflections LAPACK applies at once.
PANEL = 16


class UpdatedFactor:
    """RᵀR = A[members, members], for an A with a unit diagonal. An update costs no cube."""

    def __init__(self, matrix: Matrix) -> None:
        self._matrix = matrix
        # R is this array's corner. LAPACK reads it where it lies, so growing copies nothing.
        self._room = np.zeros(matrix.shape, order="F")
        self.members: Indices = np.arange(0)

    def add_independent(self, columns: Indices) -> Indices:
        """Add the columns that neither members nor earlier ones explain, and return them."""
        across, left = self._project(columns)
        rows, kept = eliminate(left)
        if len(kept) < len(columns):
            columns, across, rows = columns[kept], across[:, kept], rows[:, kept]
        self._append(columns, across, rows)
        return columns

    def add_one(self, column: Indices) -> None:
        """Add a single column, even if the members explain it."""
        across, left = self._project(column)
        self._append(column, across, np.sqrt(np.maximum(left, PIVOT_FLOOR)))

    def remove(self, leaving: Indices) -> None:
        """Remove the members that a mask marks."""
        first, size = int(leaving.argmax()), len(leaving)
        self.members = self.members[~leaving]
        end = len(self.members)
        if end > first:
            # Without their columns, the leavers' rows are folded into the triangle that is left.
            gone = leaving[first:]
            moved = self._room.T[first:size, :size][~gone]
            tail = moved[:, first:]
            triangle, rows = tail.compress(~gone, axis=1).T, tail.compress(gone, axis=1).T
            folded = lapack.dtpqrt(0, min(PANEL, end - first), triangle, rows, overwrite_a=1)[0]
            self._room[:first, first:end] = moved[:, :first].T
            self._room[first:end, first:end] = folded

    def solve(self, right: Vector) -> Vector:
        """Return x with A[members, members] x = `right`."""
        upper = self._room[:, : len(self.members)]
        solution: Vector = lapack.dtrtrs(upper, lapack.dtrtrs(upper, right, trans=1)[0])[0]
        return solution

    def squares(self, V: Matrix) -> Vector:
        """Return vᵀ A[members, members] v for each row v."""
        size = len(self.members)
        images = V @ self._room[:size, :size].T
        squares: Vector = np.vecdot(images, images)
        return squares

    @property
    def smallest_pivot(self) -> float:
        """The least share of its length that any member has for itself."""
        return float(np.abs(self._room.diagonal()[: len(self.members)]).min(initial=1.0))

    def _project(self, columns: Indices) -> tuple[Matrix, Matrix]:
        """Return the columns' entries in R's rows, and the cross-products that those leave."""
        rows = self._matrix.take(columns, axis=0)
        across, left = rows.take(self.members, axis=1).T, rows.take(columns, axis=1)
        if len(across):
            across = lapack.dtrtrs(self._room[:, : len(across)], across, trans=1)[0]
            left -= across.T @ across
        return across, left

    def _append(self, columns: Indices, across: Matrix, corner: Matrix) -> None:
        size, end = len(self.members), len(self.members) + len(columns)
        self._room[:size, size:end], self._room[size:end, size:end] = across, corner
        self.members = np.concatenate([self.members, columns])
