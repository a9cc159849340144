"""Mergeable summaries of predictions, and the metrics that follow from them.

A metric that is undefined, such as the precision of a class that is never predicted, is NaN.
"""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.metrics.ranking import Ranking

LOWER_IS_BETTER = frozenset({"rmse", "mae", "log_loss", "brier", "cost"})


class Errors(Struct, frozen=True):
    """Weighted sums of a numeric prediction's errors, and the target's mean and scatter."""

    weight: float
    squares: float
    absolutes: float
    mean: float
    scatter: float

    @classmethod
    def of(cls, actual: Vector, predicted: Vector | float, weights: Vector) -> "Errors":
        """Summarise predictions."""
        weight = weights.sum()
        mean = actual[0] + weights @ (actual - actual[0]) / weight
        scatter, _ = error_sums(actual, mean, weights)
        return cls(weight, *error_sums(actual, predicted, weights), mean, scatter)

    def merge(self, other: "Errors") -> "Errors":
        weight, gap = self.weight + other.weight, other.mean - self.mean
        return Errors(
            weight,
            self.squares + other.squares,
            self.absolutes + other.absolutes,
            self.mean + gap * other.weight / weight,
            self.scatter + other.scatter + gap**2 * self.weight * other.weight / weight,
        )

    def closed(self) -> "Errors":
        """Return the summary ready to merge with those of other models' predictions."""
        return self

    def metrics(self) -> dict[str, float]:
        """Return each metric by name."""
        return {
            "rmse": float(np.sqrt(self.squares / self.weight)),
            "mae": float(self.absolutes / self.weight),
            "r2": float(1 - ratio(self.squares, self.scatter)),
        }


class Verdicts(Struct, frozen=True):
    """Weighted sums that judge predicted probabilities, and the classes chosen from them.

    Two classes are judged by how well the second is found, and more by the average over all.
    `rankings` holds the log odds of each judged class. `closed` reduces them to `ranked`, which
    has a row of `Ranking.sums` for each.
    """

    log_loss: float
    brier: float
    confusion: Matrix
    rankings: tuple[Ranking, ...]
    ranked: Matrix | float = 0.0

    @classmethod
    def of(cls, y: Indices, log_p: Matrix, chosen: Indices, weights: Vector) -> "Verdicts":
        """Summarise predictions, given the log probability of every class in each row."""
        classes = log_p.shape[1]
        if classes == 2:
            rankings = [Ranking.of(log_p[:, 1] - log_p[:, 0], y == 1, weights)]
        else:
            with np.errstate(divide="ignore"):
                odds = log_p - np.log(-np.expm1(log_p))
            rankings = [Ranking.of(odds[:, k], y == k, weights) for k in range(classes)]
        cells = y.astype(np.intp) * classes + chosen
        confusion = np.bincount(cells, weights, classes**2).reshape(classes, classes)
        return cls(*probability_losses(y, log_p, weights), confusion, tuple(rankings))

    def merge(self, other: "Verdicts") -> "Verdicts":
        return Verdicts(
            self.log_loss + other.log_loss,
            self.brier + other.brier,
            self.confusion + other.confusion,
            tuple(map(Ranking.merge, self.rankings, other.rankings)),
            self.ranked + other.ranked,
        )

    def condensed(self) -> "Verdicts":
        return replace(self, rankings=tuple(map(Ranking.condensed, self.rankings)))

    @property
    def weight(self) -> float:
        return float(self.confusion.sum())

    def closed(self) -> "Verdicts":
        """Return the summary ready to merge with those of other models' predictions."""
        if not self.rankings:
            return self
        ranked = np.array([ranking.sums() for ranking in self.rankings])
        return Verdicts(self.log_loss, self.brier, self.confusion, (), ranked)

    def by_class(self) -> dict[str, Vector]:
        """Return the metrics that each judged class has."""
        ranked = np.asarray(self.closed().ranked)
        judged = slice(-len(ranked), None)
        right = self.confusion.diagonal()[judged]
        actual, chosen = self.confusion.sum(axis=1)[judged], self.confusion.sum(axis=0)[judged]
        return {
            "auc": ratio(ranked[:, 0], ranked[:, 1]),
            "average_precision": ratio(ranked[:, 2], ranked[:, 3] * (ranked[:, 1] > 0)),
            "precision": ratio(right, chosen),
            "recall": ratio(right, actual),
            "f1": ratio(2 * right, actual + chosen),
        }

    def metrics(self) -> dict[str, float]:
        """Return each metric by name."""
        each = self.by_class()
        if len(self.confusion) > 2:
            # Never choosing a class that is there must not raise the average precision.
            never = np.isnan(each["precision"]) & ~np.isnan(each["recall"])
            each["precision"] = np.where(never, 0.0, each["precision"])
        mean = {
            name: float(ratio(np.nansum(v), float(np.isfinite(v).sum())))
            for name, v in each.items()
        }
        return {
            "log_loss": self.log_loss / self.weight,
            "brier": self.brier / self.weight,
            "auc": mean.pop("auc"),
            "average_precision": mean.pop("average_precision"),
            "accuracy": float(self.confusion.trace()) / self.weight,
            **mean,
        }


Scores = Errors | Verdicts


def error_sums(actual: Vector, predicted: Vector | float, weights: Vector) -> tuple[float, float]:
    """Return the weighted sums of the squared errors and of the absolute ones."""
    errors = np.subtract(actual, predicted, dtype=np.float64)
    absolutes = float(weights @ np.abs(errors, out=errors))
    return float(weights @ np.square(errors, out=errors)), absolutes


def probability_losses(y: Indices, log_p: Matrix, weights: Vector) -> tuple[float, float]:
    """Return the weighted sums of the log loss and of Brier's score."""
    if log_p.shape[1] == 2:
        own = np.where(y, log_p[:, 1], log_p[:, 0])
        brier = np.expm1(own) ** 2
    else:
        own, p = np.take_along_axis(log_p, y[:, None], axis=1)[:, 0], np.exp(log_p)
        brier = np.einsum("ij,ij->i", p, p) - 2 * np.exp(own) + 1
    return -float(weights @ own), float(weights @ brier)


def ratio(top: Vector | float, bottom: Vector | float) -> Vector:
    """Return top / bottom, with NaN where the bottom is zero."""
    return np.asarray(top / np.where(np.asarray(bottom) > 0, bottom, np.nan))
