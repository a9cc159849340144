"""The log loss of a whole dataset, as an objective for the solvers."""

from functools import cached_property
from itertools import chain

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from slopewise.blocks.block import Matrix, Vector
from slopewise.blocks.bordered import Gram
from slopewise.fitting.dataset import Dataset, require_finite
from slopewise.fitting.penalty import Penalty
from slopewise.losses.logistic import LogLoss
from slopewise.solvers.newton import Point
from slopewise.solvers.shrinkage import Shrinkage
from slopewise.sources.memory import Memory
from slopewise.sources.resident import held
from slopewise.sources.source import Rows

# How near the optimum to stop, in log odds per typical value of a column. Where a pass takes
# next to no time, the fit goes on to rounding.
TOLERANCE = 1e-8
SMALL_TOLERANCE = 1e-10
SMALL_TABLE = 500_000

# Enough rows to measure the columns' typical values, which only set the units of the tolerance.
SCALE_ROWS = 500

# A sample is of use if it has this many rows, in all and for each coefficient. Its stride is
# prime, so as not to fall into step with a pattern in the rows.
SAMPLE_ROWS = 4_000
SAMPLE_ROWS_PER_COEFFICIENT = 9
STRIDES = (13, 11, 7, 5)
# A sample is held in memory, so that of a table which is not has at most about this many numbers.
SAMPLE_NUMBERS = 1_000_000

# A class with no rows would send its intercept to minus infinity. A ridge on the intercepts, of
# this share of the weight, stops it at a probability near 1e-8 and moves nothing else by more.
EMPTY_CLASS_RIDGE = 1e-9


class Likelihood(Struct, frozen=True, dict=True):
    """Σ w loss, where `totals` has each class's weight.

    `scale` has each column's typical value, and `has_zeros` says whether it is ever zero.
    """

    data: Dataset
    loss: LogLoss
    scale: Matrix
    has_zeros: Vector
    totals: Vector

    @classmethod
    def of(cls, data: Dataset, loss: LogLoss) -> "Likelihood":
        """Measure a dataset."""
        return cls(data, loss, *_typical_values(data), class_weights(data, loss.classes))

    def on(self, data: Dataset) -> "Likelihood":
        """Return the loss of other rows with the same columns."""
        return replace(self, data=data, totals=class_weights(data, self.loss.classes))

    @cached_property
    def weight(self) -> float:
        return float(self.totals.sum())

    @property
    def coupled(self) -> int:
        """How many columns are dense in the Hessian."""
        return self.data.coupled if self.loss.outputs == 1 else self.data.width

    @cached_property
    def stride(self) -> int | None:
        """The widest stride that leaves a useful sample, if any does."""
        # A sample says little of each of many levels, whose exact Hessian is cheap.
        if self.data.remote or self.coupled < self.data.width:
            return None
        coefficients = self.data.width * self.loss.outputs
        needed = max(SAMPLE_ROWS, SAMPLE_ROWS_PER_COEFFICIENT * coefficients)
        rows, stored = self.data.source.rows, self.data.source.stored
        is_held = isinstance(self.data.source, Memory)
        widest = 0 if is_held else int(rows / max(needed, SAMPLE_NUMBERS / (stored + 3)))
        primes = (n for n in range(widest, STRIDES[0], -1) if all(n % k for k in range(2, n)))
        return next((step for step in chain(primes, STRIDES) if rows >= step * needed), None)

    @cached_property
    def sample(self) -> "Likelihood":
        """The loss of one row in every `stride`."""
        sample = self.data.sample(self.stride or 1)
        # Blocks that are kept are gathered and widened once, however the table is laid out.
        return self.on(replace(sample, source=held(sample.source.reduce(lambda rows: [rows]))))

    @property
    def tolerance(self) -> float:
        """How near the optimum a fit to these rows should stop."""
        small = self.data.source.rows * self.data.width <= SMALL_TABLE
        return SMALL_TOLERANCE if small else TOLERANCE

    def shrinkage(self, penalty: Penalty) -> Shrinkage:
        """Return a penalty's strength on each column."""
        penalised = self.data.penalised[:, None]
        ridge = penalty.l2 * penalised
        if any(penalty) and not self.totals.all():
            ridge += EMPTY_CLASS_RIDGE * self.weight * (1 - penalised)
        return Shrinkage(ridge, penalty.l1 * penalised if penalty.l1 else None)

    def null_coefficients(self, extra: float = 0.0) -> Matrix:
        """Return the coefficients that predict each class's share, with `extra` weight in each."""
        coefficients = np.zeros((self.data.width, self.loss.outputs))
        if self.data.intercept:
            totals, least = self.totals + extra, 10 * EMPTY_CLASS_RIDGE * self.weight
            coefficients[0] = self.loss.margins_of(np.where(totals, totals, least))
        return coefficients

    def evaluate(self, coefficients: Matrix) -> Point:
        """Return the loss and its gradient."""

        def summarise(rows: Rows) -> tuple[float, Matrix]:
            value, slopes = self.loss.evaluate(rows.X.times(coefficients), rows.y, rows.weights)
            return value, rows.X.transposed_times(slopes)

        value, gradient = self.data.short_blocks.reduce(summarise)
        require_finite(gradient)
        return Point(coefficients, value, gradient)

    def hessian(self, coefficients: Matrix) -> Gram:
        """Return the second derivatives, listed output by output."""
        hessian = self.data.source.reduce(
            lambda rows: self.loss.hessian(rows.X, rows.X.times(coefficients), rows.weights)
        )
        require_finite(hessian.diagonal())
        return hessian

    def size(self, point: Point, step: Matrix, shrinkage: Shrinkage) -> float:
        """Return the largest scaled change, relative to its coefficient where that is large.

        One huge value can bend the loss so sharply that steps are tiny while the optimum is far.
        The slope gives that away, as ordinary rows would need a long step to account for it.
        """
        slope = shrinkage.slope(point.coefficients, point.gradient)
        stiffness = (self._stiffness + shrinkage.l2) * step.size
        change = np.maximum(np.abs(step), np.abs(slope / stiffness))
        return float((change / np.maximum(self._unit, np.abs(point.coefficients))).max())

    @cached_property
    def _stiffness(self) -> Matrix:
        return np.asarray(self.weight * self.scale**2)

    @cached_property
    def _unit(self) -> Matrix:
        return 1 / self.scale


def class_weights(data: Dataset, classes: int) -> Vector:
    """Return the total weight of each class."""

    def count(rows: Rows) -> Vector:
        return np.bincount(rows.y, rows.weights, classes).astype(np.float64)

    return data.source.reduce(count)


def _typical_values(data: Dataset) -> tuple[Matrix, Vector]:
    """Return the root mean square of each column's entries but zeros, and whether it has any."""

    def measure(rows: Rows) -> tuple[Vector, Vector]:
        X = rows.X
        if rows.weights is not None and not rows.weights.all():
            X = X.take(np.flatnonzero(rows.weights))
        return X.squares(), X.nonzeros()

    stride = data.source.rows // SCALE_ROWS if data.source.stored > data.width / SCALE_ROWS else 1
    sample = data.sample(stride) if stride > 1 else data
    squares, counts = map(np.array, sample.source.reduce(measure))
    has_zeros = counts < sample.source.rows
    unseen = np.flatnonzero((counts == 0) & (stride > 1))
    if len(unseen) and data.known and data.intercept:
        # The moments tell about how many entries such a column has: exactly, for an indicator.
        squares[unseen], sums = data.known.xx.diagonal()[unseen], data.known.sums[unseen]
        counts[unseen] = np.rint(sums**2 / np.where(squares[unseen], squares[unseen], 1.0))
    elif len(unseen):
        squares[unseen], counts[unseen] = data.source.reduce(
            lambda rows: measure(rows.with_columns(rows.X.columns(unseen)))
        )
    require_finite(squares)
    return np.sqrt(np.where(squares > 0, squares / np.maximum(counts, 1), 1.0))[:, None], has_zeros
