"""A few rows that stand for all those seen so far, for linear fits made batch by batch."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from slopewise.blocks.block import Matrix, Vector
from slopewise.blocks.dense import Dense
from slopewise.errors import InputError
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.least_squares import ACCURACY
from slopewise.solvers.cholesky import cholesky
from slopewise.solvers.factor import EPS, Factor
from slopewise.sources.memory import Memory
from slopewise.sources.source import Rows
from slopewise.sources.threads import own_threads
from slopewise.summaries.moments import Moments
from slopewise.summaries.triangle import Triangle

# A digest is a square of this side at most. It then takes 800 MB, and minutes to merge.
MOST_COLUMNS = 10_000

# Up to this scaled condition number, moments alone leave a fit eight digits.
RESUMABLE_CONDITION = 1e4


class Sums(NamedTuple):
    """What a finished fit had learnt of its rows, which cost it nothing to keep."""

    moments: Moments
    intercept: bool
    shift: Vector
    target_shift: Vector | float

    @classmethod
    def of(cls, data: Dataset, moments: Moments) -> "Sums":
        return cls(moments, data.intercept, data.shift, data.target_shift)


class Digest(Struct, frozen=True):
    """The rows [R z] of a QR decomposition of the columns and targets, each less its `shift`.

    They have the cross-products of the real rows, without squaring their condition number, so
    every least squares fit to them is the fit to the real rows.
    """

    upper: Matrix
    shift: Vector
    intercept: bool
    rows: int
    weight: float

    @classmethod
    @own_threads()
    def of(cls, data: Dataset) -> "Digest":
        """Digest a batch, in one pass if its Gram matrix can be trusted and otherwise in two."""
        if data.width > MOST_COLUMNS:
            raise InputError(
                f"partial_fit takes at most {MOST_COLUMNS:,} columns, as it keeps a square matrix "
                "of them. Use fit, which takes sparse matrices and Dask arrays."
            )
        sums = Sums.of(data, data.moments())
        factor = cholesky(sums.moments.xx)
        if factor.rank == data.width and EPS * factor.condition**2 <= ACCURACY:
            return cls._of(sums, _from_factor(factor, sums.moments))
        return cls._of(sums, data.source.reduce(_with_targets).upper)

    @classmethod
    def resuming(cls, sums: Sums) -> "Digest | None":
        """Return the digest of a finished fit's rows, if their moments are exact enough."""
        factor = cholesky(sums.moments.xx)
        if factor.condition > RESUMABLE_CONDITION:
            return None
        return cls._of(sums, _from_factor(factor, sums.moments))

    @classmethod
    def _of(cls, sums: Sums, upper: Matrix) -> "Digest":
        moments, width = sums.moments, len(sums.shift)
        # Rows below these are zero in every column: they hold only the targets' residuals.
        square = np.zeros((width, upper.shape[1]))
        square[: len(upper)] = upper[:width]
        shift = np.concatenate([sums.shift, np.zeros(len(moments.yy)) + sums.target_shift])
        return cls(square, shift, sums.intercept, moments.rows, moments.weight)

    @property
    def targets(self) -> int:
        return len(self.shift) - len(self.upper)

    @own_threads()
    def merge(self, other: "Digest") -> "Digest":
        """Return the digest of both sets of rows.

        Both move to their common mean first, so that however far the batches drift, no column
        carries an offset into the decomposition.
        """
        weight, shift = self.weight + other.weight, self.shift
        if self.intercept:
            mine, theirs = self._mean(), other._mean()
            shift = mine + (theirs - mine) * (other.weight / weight)
        both = Triangle(self._about(shift)).merge(Triangle(other._about(shift)))
        upper = both.upper[: len(self.upper)]
        return replace(self, upper=upper, shift=shift, rows=self.rows + other.rows, weight=weight)

    def dataset(self) -> Dataset:
        """Return the rows to fit in place of the real ones."""
        width = len(self.upper)
        rows = Rows(Dense(self.upper[:, :width]), self.upper[:, width:])
        known = Moments.of(rows)._replace(rows=self.rows, weight=self.weight)
        return Dataset(
            Memory([rows]), self.intercept, self.shift[:width], self.shift[width:], known
        )

    def _mean(self) -> Vector:
        mean: Vector = self.shift + self.upper[0] / self.upper[0, 0]
        mean[0] = 0.0
        return mean

    def _about(self, shift: Vector) -> Matrix:
        """Return the rows under another shift, which adds multiples of the intercept's column."""
        return np.asarray(self.upper + np.outer(self.upper[:, 0], self.shift - shift))


def _from_factor(factor: Factor, moments: Moments) -> Matrix:
    return np.hstack([factor.rows(), factor.whitener().T @ moments.xy])


def _with_targets(rows: Rows) -> Triangle:
    return Triangle.of(rows.with_columns(Dense(np.concatenate([rows.X.dense(), rows.y], axis=1))))
