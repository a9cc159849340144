"""From a model's margins to predictions in the target's own terms, and their scores."""

import numpy as np
from msgspec import Struct

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.losses.logistic import Binomial, LogLoss, Multinomial
from slopewise.metrics.scores import Errors, Scores, Verdicts
from slopewise.tables.column import Column, Label

# exp of this, and its square, stay within float64 however far a row is extrapolated.
LARGEST_LOG = 300.0


class NumberRule(Struct, frozen=True, forbid_unknown_fields=True, tag="number"):
    """Margins are the target, or its log, less `shift`.

    Going back from a log gives the median, so `smearing` (the training mean of exp(residual))
    scales it up to the mean.
    """

    shift: float = 0.0
    log: bool = False
    smearing: float = 1.0

    classes = ()
    loss = None

    def actual(self, column: Column) -> Vector:
        """Return the target's values, as `score` takes them."""
        return column.values

    def to_margins(self, actual: Vector) -> Matrix:
        """Return the target on the scale that is fitted."""
        return (np.log(actual) if self.log else actual)[:, None] - self.shift

    def from_margins(self, margins: Matrix) -> Vector:
        """Undo `to_margins`."""
        values = margins[:, 0] + self.shift
        return np.exp(np.minimum(values, LARGEST_LOG)) if self.log else values

    def predict(self, margins: Matrix) -> Vector:
        """Return the expected value of the target."""
        return self.from_margins(margins) * self.smearing

    def score(self, actual: Vector, margins: Matrix, weights: Vector) -> Scores:
        """Summarise how well the margins predict."""
        return Errors.of(actual, self.predict(margins), weights)


class ClassRule(Struct, frozen=True, forbid_unknown_fields=True, tag="classes"):
    """Margins are log odds against the first of `classes`.

    Of two classes the second is predicted from a probability of `threshold` up; of more, the
    likeliest.
    """

    classes: tuple[Label, ...]
    threshold: float = 0.5

    @property
    def loss(self) -> LogLoss:
        count = len(self.classes)
        return Binomial() if count == 2 else Multinomial.against_first(count)

    def actual(self, column: Column) -> Indices:
        """Return each row's position in `classes`, or -1 for a gap or another label."""
        known = {label: code for code, label in enumerate(self.classes)}
        lookup = np.array([*(known.get(label, -1) for label in column.labels), -1, -1], np.int16)
        return lookup.take(column.values)

    def predict(self, margins: Matrix) -> Indices:
        """Return the position of each row's predicted class."""
        return self._choose(self.loss.log_probabilities(margins))

    def score(self, actual: Indices, margins: Matrix, weights: Vector) -> Scores:
        """Summarise how well the margins predict."""
        log_p = self.loss.log_probabilities(margins)
        return Verdicts.of(actual, log_p, self._choose(log_p), weights)

    def _choose(self, log_p: Matrix) -> Indices:
        if len(self.classes) > 2:
            return np.asarray(log_p.argmax(axis=1))
        return np.asarray(log_p[:, 1] >= np.log(self.threshold), dtype=np.intp)


Rule = NumberRule | ClassRule
