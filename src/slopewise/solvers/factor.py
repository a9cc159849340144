"""A factorised Gram matrix, with the columns that it had to leave out."""

from collections.abc import Callable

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

    `null` has a column for each column left out: the scaled combination, of that column and
    kept ones before it, that vanishes. `condition` estimates that of the kept, scaled columns.
    """

    upper: Matrix
    kept: Indices
    scale: Vector
    null: Matrix
    condition: float
    route: str

    @classmethod
    def of(cls, rows: Matrix, kept: Indices, scale: Vector, norm: float, route: str) -> "Factor":
        """Build a factor from R's rows over all columns, given the 1-norm of RᵀR."""
        width, rank = len(scale), len(kept)
        upper = np.asfortranarray(rows if rank == width else rows[:, kept])
        null = np.zeros((width, width - rank))
        if rank < width:
            dropped = np.setdiff1d(np.arange(width), kept)
            null[dropped, np.arange(len(dropped))] = 1.0
            if rank:
                earlier = np.where(kept[:, None] < dropped, rows[:, dropped], 0.0)
                null[kept] = -lapack.dtrtrs(upper, earlier)[0]
        reciprocal = lapack.dpocon(upper, norm)[0] if rank else 1.0
        return cls(upper, kept, scale, null, max(reciprocal, EPS**2) ** -0.5, route)

    @property
    def rank(self) -> int:
        return len(self.kept)

    @property
    def dependences(self) -> Matrix:
        """`null` in the columns' own units, with exact zeros for columns that take no part."""
        clean: Matrix = np.where(np.abs(self.null) > NEGLIGIBLE_SHARE, self.null, 0.0)
        return clean / self.scale[:, None]

    def onto_kept(self, coefficients: Matrix) -> Matrix:
        """Return the coefficients of the kept columns alone that predict the same."""
        left_out = np.delete(coefficients * self.scale[:, None], self.kept, axis=0)
        moved: Matrix = coefficients - self.null @ left_out / self.scale[:, None]
        return moved[self.kept]

    def rows(self) -> Matrix:
        """Return R over all the columns, left out or not, in their own units."""
        rows = np.empty((self.rank, len(self.scale)))
        rows[:, self.kept] = self.upper
        left_out = np.setdiff1d(np.arange(len(self.scale)), self.kept)
        rows[:, left_out] = -self.upper @ self.null[self.kept]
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


class Eliminated(Factor, frozen=True):
    """The factor of a bordered matrix, held as its inverse. `upper` omits the many levels.

    What needs the whole of R, which is dense, has it made by `in_order`.
    """

    inverted: Covariance
    in_order: Callable[[], Factor]

    def rows(self) -> Matrix:
        return self.in_order().rows()

    def solve(self, right: Matrix) -> Matrix:
        return self.inverted.times(right)

    def whitener(self) -> Matrix:
        return self.in_order().whitener()

    def inverse(self) -> Covariance:
        return self.inverted


def lengths(gram: Gram) -> Vector:
    """Return the length of each column, with 1 for a column of zeros."""
    diagonal = gram.diagonal()
    return np.sqrt(np.where(diagonal > 0, diagonal, 1.0))
