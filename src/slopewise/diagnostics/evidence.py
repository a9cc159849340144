"""What the checks and the plots may look at. It was all gathered in the fit's own passes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from slopewise.blocks.block import Block, Matrix, Vector
from slopewise.design.predictor import Predictor
from slopewise.design.rule import NumberRule
from slopewise.inference.covariance import Covariance
from slopewise.inference.influence import Influence
from slopewise.metrics.ranking import Ranking
from slopewise.results.result import Result
from slopewise.solvers.factor import Factor
from slopewise.sources.source import Rows
from slopewise.summaries.moments import Moments
from slopewise.tables.batch import Batch, Role

EXTREME_ROWS = 50

# Why a column was left out, as `ColumnAccount.note` says it.
IDENTIFIER = "an identifier"
CONSTANT = "the same in every row"
EMPTY = "empty"


class Extremes(NamedTuple):
    """The fitted rows with the largest Cook's distance, largest first, with their shifted terms."""

    influence: Influence
    terms: Matrix
    weights: Vector

    @classmethod
    def of(cls, influence: Influence, X: Block, weights: Vector) -> "Extremes":
        """Summarise a block."""
        top = _largest(influence)
        return cls(influence.take(top), X.take(top).dense(), weights[top])

    def merge(self, other: "Extremes") -> "Extremes":
        influence = self.influence.merge(other.influence)
        terms, weights = (
            np.vstack([self.terms, other.terms]),
            np.append(self.weights, other.weights),
        )
        top = _largest(influence)
        return Extremes(influence.take(top), terms[top], weights[top])


def _largest(influence: Influence) -> Vector:
    smallness = -np.nan_to_num(influence.pull)
    top = np.argpartition(smallness, min(EXTREME_ROWS, len(smallness) - 1))[:EXTREME_ROWS]
    top = top[np.lexsort([influence.positions[top], smallness[top]])]
    # A row whose count was shared among the folds is met once in each.
    return top[np.sort(np.unique(influence.positions[top], return_index=True)[1])]


class Separation(NamedTuple):
    """Whether the classes separate in the table, and in how many of the training folds.

    `direction` holds coefficients of the terms that harm no row. It is None where a level that
    lacks a class already proves it; `Evidence.by_class` shows those.
    """

    in_table: bool
    direction: Matrix | None
    folds: int


@dataclass(frozen=True)
class Evidence:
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
    rankings: tuple[Ranking, ...]
    separation: Separation
    gaps: Mapping[str, int]
    imputed: bool
    roles: Mapping[Role, str]
    shortfall: str | None
    locate: Callable[[int], str]

    @cached_property
    def rows(self) -> Rows:
        """The sample as a block of the model's terms, with the target as it was fitted."""
        rule, sample = self.predictor.rule, self.sample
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
