"""A factorised Gram matrix, with the columns that it had to leave out."""

import numpy as np
from msgspec import Struct
from scipy.linalg import lapack

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.blocks.bordered import Gram
from slopewise.blocks.covariance import Covariance

EPS = float(np.finfo(np.float64).eps)

# A column's share in a dependence, in scaled units, below which it is only rounding.
NEGLIGIBLE_SHARE = 1e-8


class Factor(Struct, frozen=True):
    """RᵀR = XᵀWX for the `kept` columns of X, each divided by its length in `scale`.

    For each `dependent` column, `combinations` has the scaled combination, of that column and kept
    ones before it, that vanishes. Empty columns may be left out without one. `condition` estimates
    that of the kept, scaled columns.
    """

    upper: Matrix
    kept: Indices
    scale: Vector
    dependent: Indices
    combinations: Matrix
    condition: float
    route: str

    @classmethod
    def of(cls, rows: Matrix, kept: Indices, scale: Vector, norm: float, route: str) -> "Factor":
        """Build a factor from R's rows over all columns, given the 1-norm of RᵀR."""
        width, rank = len(scale), len(kept)
        upper = np.asfortranarray(rows if rank == width else rows[:, kept])
        dependent = np.delete(np.arange(width), kept) if rank < width else kept[:0]
        combinations = np.zeros((width, len(dependent)))
        if len(dependent):
            combinations[dependent, np.arange(len(dependent))] = 1.0
            if rank:
                earlier = np.where(kept[:, None] < dependent, rows[:, dependent], 0.0)
                combinations[kept] = -lapack.dtrtrs(upper, earlier)[0]
        reciprocal = lapack.dpocon(upper, norm)[0] if rank else 1.0
        return cls(
            upper, kept, scale, dependent, combinations, max(reciprocal, EPS**2) ** -0.5, route
        )

    @property
    def rank(self) -> int:
        return len(self.kept)

    @property
    def dependences(self) -> Matrix:
        """A combination that vanishes for each column left out, in their order.

        It is in the columns' own units, with exact zeros for those that take no part.
        """
        left_out = np.delete(np.arange(len(self.scale)), self.kept)
        null = np.zeros((len(self.scale), len(left_out)))
        null[left_out, np.arange(len(left_out))] = 1.0
        null[:, np.searchsorted(left_out, self.dependent)] = self.combinations
        return np.where(np.abs(null) > NEGLIGIBLE_SHARE, null, 0.0) / self.scale[:, None]

    def onto_kept(self, coefficients: Matrix) -> Matrix:
        """Return the coefficients of the kept columns alone that predict the same."""
        left_out = (coefficients * self.scale[:, None])[self.dependent]
        moved: Matrix = coefficients - self.combinations @ left_out / self.scale[:, None]
        return moved[self.kept]

    def rows(self) -> Matrix:
        """Return R over all the columns, left out or not, in their own units."""
        rows = np.zeros((self.rank, len(self.scale)))
        rows[:, self.kept] = self.upper
        rows[:, self.dependent] = -self.upper @ self.combinations[self.kept]
        return rows * self.scale

    def solve(self, right: Matrix) -> Matrix:
        """Return B with XᵀWX B = `right`, and zeros for the columns left out."""
        scale = self.scale[:, None]
        solution = np.zeros(right.shape)
        if self.rank:
            solution[self.kept] = lapack.dpotrs(self.upper, (right / scale)[self.kept])[0]
        return solution / scale

    def whitener(self) -> Matrix:
        """Return the W, a column for each kept column, that makes X W orthonormal."""
        whitener = np.zeros((len(self.scale), self.rank))
        if self.rank:
            whitener[self.kept] = lapack.dtrtri(self.upper)[0]
        return whitener / self.scale[:, None]

    def inverse(self) -> Covariance:
        """Return the inverse of XᵀWX, with zeros for the columns left out."""
        return Covariance(self.whitener())


def lengths(gram: Gram) -> Vector:
    """Return the length of each column, with 1 for a column of zeros."""
    diagonal = gram.diagonal()
    return np.sqrt(np.where(diagonal > 0, diagonal, 1.0))
