"""What the checks and the plots may look at. It was all gathered in the fit's own passes."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

from slopewise.blocks.block import Block, Indices, Matrix, Vector
from slopewise.blocks.covariance import Covariance
from slopewise.design.layout import Layout
from slopewise.design.predictor import Predictor
from slopewise.design.rule import NumberRule
from slopewise.diagnostics.inflation import Inflation
from slopewise.diagnostics.residuals import Residuals
from slopewise.inference.influence import Influence
from slopewise.metrics.ranking import Ranking
from slopewise.results.result import Result
from slopewise.solvers.factor import Factor
from slopewise.sources.source import Rows
from slopewise.summaries.moments import Moments
from slopewise.tables import column
from slopewise.tables.batch import Batch, Role

EXTREME_ROWS = 50
MISSED_ROWS = 5

# Of a long table, checks look at about this many rows, or enough to hold this many cases outside
# the commonest class. That shows any pattern large enough to matter. Runs of rows stay whole.
CHECKED_ROWS, CHECKED_CASES, RUN = 5_000, 1_000, 8

# Residuals with less than this share of the target's variance are rounding.
EXACT = 1e-12

# Why a column was left out, as `ColumnAccount.note` says it.
IDENTIFIER = column.IDENTIFIER
CONSTANT = "the same in every row"
EMPTY = "empty"


class Extremes(NamedTuple):
    """The fitted rows with the largest Cook's distance, largest first, with their shifted terms.

    `most_leverage` is the largest of any row, whether or not it is among these.
    """

    influence: Influence
    terms: Matrix
    weights: Vector
    most_leverage: float

    @classmethod
    def of(cls, influence: Influence, X: Block, weights: Vector) -> "Extremes":
        """Summarise a block."""
        top = _largest(influence)
        return cls(influence.take(top), X.take(top).dense(), weights[top], influence.leverage.max())

    def merge(self, other: "Extremes") -> "Extremes":
        influence = self.influence.merge(other.influence)
        terms, weights = (
            np.vstack([self.terms, other.terms]),
            np.append(self.weights, other.weights),
        )
        top = _largest(influence)
        leverage = max(self.most_leverage, other.most_leverage)
        return Extremes(influence.take(top), terms[top], weights[top], leverage)


def _largest(influence: Influence) -> Vector:
    smallness = -np.nan_to_num(influence.pull)
    top = np.argpartition(smallness, min(EXTREME_ROWS, len(smallness) - 1))[:EXTREME_ROWS]
    top = top[np.lexsort([influence.positions[top], smallness[top]])]
    # A row whose count was shared among the folds is met once in each.
    return top[np.sort(np.unique(influence.positions[top], return_index=True)[1])]


class Misses(NamedTuple):
    """The largest weighted squared errors on held-out rows, largest first, and the sum of all."""

    positions: Vector
    squares: Vector
    total: float

    @classmethod
    def of(cls, positions: Vector, squares: Vector, total: float | None = None) -> "Misses":
        """Summarise rows."""
        top = np.argpartition(-squares, min(MISSED_ROWS, len(squares) - 1))[:MISSED_ROWS]
        top = top[np.lexsort([positions[top], -squares[top]])]
        return cls(positions[top], squares[top], float(squares.sum() if total is None else total))

    def merge(self, other: "Misses") -> "Misses":
        positions = np.append(self.positions, other.positions)
        return self.of(positions, np.append(self.squares, other.squares), self.total + other.total)


class Separation(NamedTuple):
    """Whether the classes separate in the table, and in how many of the training folds.

    `direction` holds coefficients of the terms that harm no row. It is None where a level that
    lacks a class already proves it; `Evidence.by_class` shows those.
    """

    in_table: bool
    direction: Matrix | None
    folds: int


class Evidence(Struct, frozen=True, dict=True):
    """A finished fit. `result` lacks only its findings.

    Attributes
    ----------
    inverse
        The inverse information over the (shifted) terms, with any penalty counted in.
    moments
        Those of the shifted terms and the shifted target, over all fitted rows.
    factor
        The terms' unpenalised factorisation, with their dependences; None if they outnumber rows.
    by_class
        For classes, the weighted sum of each of the layout's slots within each class.
    loss, spent
        The fitted rows' Σ w r² or Σ w log loss, and the sum of their leverages.
    sample
        All the fitted rows in table order or, of a long table, about 20,000 in runs of 8. It has
        the model's columns by name, and the target and others by `Role`.
    misses
        The rows that validation missed by most, for a numeric target.
    rankings
        For each judged class, the log odds that validation gave, or else the fit itself.
    gaps
        The number of training rows with a gap in each column that has any.
    roles
        The column that plays each role that was given.
    shortfall
        Why gradient descent stopped short, if it did.
    locate
        Says where the row at a position is, such as "line 1,204".
    incomplete
        The number of training rows that were left out for their gaps.
    least
        The smallest value of each numeric column, by the sample's keys.
    asked_penalty
        The penalty as the options name it, which may be "auto".
    """

    result: Result
    predictor: Predictor
    inverse: Covariance
    moments: Moments
    factor: Factor | None
    by_class: Matrix
    loss: float
    spent: float
    sample: Batch
    extremes: Extremes
    misses: Misses | None
    rankings: tuple[Ranking, ...]
    separation: Separation
    gaps: Mapping[str, int]
    imputed: bool
    roles: Mapping[Role, str]
    shortfall: str | None
    locate: Callable[[int], str]
    incomplete: int = 0
    least: Mapping[Hashable, float] = field(default_factory=dict)
    asked_penalty: str = "auto"

    @property
    def layout(self) -> Layout:
        """The model's effects."""
        return self.predictor.design.layout

    @property
    def cases(self) -> float:
        """The number of fitted rows, or of the cases that their counts stand for."""
        return self.moments.weight if self.result.classes else self.moments.rows

    @property
    def shrunk(self) -> bool:
        """Whether a penalty or principal components hold the coefficients back."""
        return bool(self.result.penalty.alpha or self.result.pca)

    @property
    def is_exact(self) -> bool:
        """Whether a linear fit passes through every row."""
        return not self.result.classes and self.loss <= EXACT * self.moments.target_scatter

    @cached_property
    def owners(self) -> Indices:
        """The position of each term's effect in the layout, with -1 for the intercept."""
        sizes = [1, *(span.stop - span.start for span in self.layout.term_spans)]
        return np.repeat(np.arange(-1, len(sizes) - 1), sizes)

    def columns_of(self, terms: Iterable[int]) -> tuple[str, ...]:
        """Return the table's columns that some terms are made from, in the terms' order."""
        owners = dict.fromkeys(self.owners[list(terms)].tolist())
        effects = (self.layout.effects[k] for k in owners if k >= 0)
        return tuple(dict.fromkeys(f.column for effect in effects for f in effect.factors))

    @cached_property
    def inflation(self) -> Inflation | None:
        """The columns' variance inflation factors, unless the terms outnumber the rows."""
        if self.factor is None:
            return None
        result = self.result
        reusable = not (result.classes or self.shrunk or result.solver.learning_rate)
        inverse = self.inverse if reusable else self.factor.inverse()
        return Inflation.of(self.layout, self.moments, inverse)

    @cached_property
    def residuals(self) -> Residuals:
        """The residuals that checks search: those of every row, or of a part of the sample."""
        sample = self.sample
        if len(sample) == self.result.rows.used:
            return Residuals(sample, self.rows, self.predictor, self.inverse)
        stride = len(sample) / CHECKED_ROWS
        if self.result.classes:
            others = 1 - self.by_class[0].max() / self.by_class[0].sum()
            stride = min(stride, len(sample) * others / CHECKED_CASES)
        part = sample.take(np.arange(len(sample)) // RUN % max(round(stride), 1) == 0)
        return Residuals(part, self._encoded(part), self.predictor, None)

    @cached_property
    def rows(self) -> Rows:
        """The sample as a block of the model's terms, with the target as it was fitted."""
        return self._encoded(self.sample)

    def _encoded(self, sample: Batch) -> Rows:
        rule = self.predictor.rule
        y = rule.actual(sample[Role.TARGET])
        y = rule.to_margins(y) if isinstance(rule, NumberRule) else y
        weights = sample.weights if Role.WEIGHT in sample.columns else None
        return Rows(self.predictor.design.block(sample), y, weights, sample.positions)

    @cached_property
    def influence(self) -> Influence:
        """The sample's margins, residuals and leverages."""
        predictor = self.predictor
        return Influence.of(self.rows, predictor.coefficients, predictor.rule.loss, self.inverse)

    @property
    def cook_divisor(self) -> float:
        """What `Influence.pull` is divided by to give Cook's distance."""
        if self.predictor.rule.classes:
            return self.spent
        return self.spent * self.loss / max(self.moments.rows - self.spent, 1e-9) or np.nan
