"""The metrics as functions of arrays."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.losses.logistic import Binomial, Multinomial
from slopewise.metrics.inputs import (
    as_vector,
    checked_probabilities,
    checked_weights,
    class_codes,
    finite_numbers,
)
from slopewise.metrics.ranking import Ranking
from slopewise.metrics.scores import Errors, Verdicts, error_sums, probability_losses, ratio
from slopewise.sources.memory import cut, reduce_in_lanes
from slopewise.sources.source import Summary


def sigmoid(logits: ArrayLike) -> Vector:
    """Return 1 / (1 + exp(−logits)), without overflow.

    Examples
    --------
    >>> sigmoid([-1000, 0, 1000]).tolist()
    [0.0, 0.5, 1.0]
    """
    return expit(np.asarray(logits, dtype=np.float64))


def rmse(y: ArrayLike, predicted: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """Return the root of the mean squared error.

    Examples
    --------
    >>> rmse([1, 2], [4, 5])
    3.0
    """
    return math.sqrt(_mean_errors(y, predicted, sample_weight)[0])


def mae(y: ArrayLike, predicted: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """Return the mean absolute error.

    Examples
    --------
    >>> mae([1, 2], [2, 5])
    2.0
    """
    return _mean_errors(y, predicted, sample_weight)[1]


def r2(y: ArrayLike, predicted: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """Return the share of y's variance that is predicted, or NaN if y is constant.

    Examples
    --------
    >>> r2([0, 2, 4], [1, 2, 3])
    0.75
    """
    actual, predicted = (np.asarray(as_vector(each), np.float64) for each in (y, predicted))
    errors = _by_runs(Errors.of, actual, predicted, checked_weights(y, predicted, sample_weight))
    _explain_if_not_finite(errors.absolutes, actual, predicted)
    return errors.metrics()["r2"]


def log_loss(y: ArrayLike, probability: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """Return the mean of −log(the probability given to the true class), without clipping.

    `probability` is that of the second class in sorted order, or has a column for each class.

    Examples
    --------
    >>> round(log_loss(["no", "yes"], [0.5, 0.5]), 4)
    0.6931
    """
    return _verdicts(y, checked_probabilities(probability), _logs, sample_weight)["log_loss"]


def log_loss_from_logits(
    y: ArrayLike, logits: ArrayLike, sample_weight: ArrayLike | None = None
) -> float:
    """Return the log loss from log odds, or from a score for each class. It never overflows.

    Examples
    --------
    >>> round(log_loss_from_logits([1, 0, 1], [500, -500, 0]), 4)
    0.231
    """
    margins = finite_numbers(logits, "logits")
    margins = margins.reshape(len(margins), -1)
    loss = Binomial() if margins.shape[1] == 1 else Multinomial(np.eye(margins.shape[1]))
    return _verdicts(y, margins, loss.log_probabilities, sample_weight)["log_loss"]


def brier(y: ArrayLike, probability: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """Return the mean squared error of probabilities, given as for `log_loss`.

    Examples
    --------
    >>> brier([0, 1], [0.5, 0.5])
    0.25
    """
    return _verdicts(y, checked_probabilities(probability), _logs, sample_weight)["brier"]


def auc(y: ArrayLike, score: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """Return the chance that a case of the second class outscores one of the first.

    With a column of scores for each class, it is the average of each class against the rest.

    Examples
    --------
    >>> auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    sums = _ranked(y, score, sample_weight)
    return float(ratio(sums[:, 0], sums[:, 1]).mean())


def average_precision(
    y: ArrayLike, score: ArrayLike, sample_weight: ArrayLike | None = None
) -> float:
    """Return the precision at each positive case's score, averaged. Scores are as for `auc`.

    Examples
    --------
    >>> average_precision([0, 1], [0.9, 0.1])
    0.5
    """
    sums = _ranked(y, score, sample_weight)
    return float(ratio(sums[:, 2], sums[:, 3]).mean())


def confusion_matrix(
    y: ArrayLike, predicted: ArrayLike, sample_weight: ArrayLike | None = None
) -> Matrix:
    """Count cases by true class (rows) and predicted class (columns), both in sorted order.

    Examples
    --------
    >>> confusion_matrix([0, 1, 1], [0, 0, 1]).tolist()
    [[1, 0], [1, 1]]
    """
    weights = checked_weights(y, predicted, sample_weight)
    codes, classes = class_codes(np.concatenate([as_vector(y), as_vector(predicted)]))
    actual, chosen = np.split(codes, 2)
    return np.bincount(actual * classes + chosen, weights, classes**2).reshape(classes, classes)


def accuracy(y: ArrayLike, predicted: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """Return the share of cases whose class is predicted.

    Examples
    --------
    >>> accuracy(["a", "b"], ["a", "a"])
    0.5
    """
    return _choices(y, predicted, sample_weight)["accuracy"]


def precision(y: ArrayLike, predicted: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """Return the share of predicted positives that are right, or NaN if there are none.

    Here and in `recall` and `f1`, the second of two classes in sorted order is the positive
    one. With more classes, the result is the average over them.

    Examples
    --------
    >>> precision([0, 1, 1], [1, 1, 0])
    0.5
    """
    return _choices(y, predicted, sample_weight)["precision"]


def recall(y: ArrayLike, predicted: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """Return the share of positives that are found.

    Examples
    --------
    >>> recall([0, 1, 1], [0, 1, 0])
    0.5
    """
    return _choices(y, predicted, sample_weight)["recall"]


def f1(y: ArrayLike, predicted: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """Return the harmonic mean of precision and recall.

    Examples
    --------
    >>> f1([0, 1, 1], [1, 1, 1])
    0.8
    """
    return _choices(y, predicted, sample_weight)["f1"]


def _mean_errors(y: Any, predicted: Any, sample_weight: Any) -> tuple[float, float]:
    """Return the mean squared error and the mean absolute one."""
    actual, predicted = (np.asarray(as_vector(each), np.float64) for each in (y, predicted))
    means = _means(error_sums, actual, predicted, checked_weights(y, predicted, sample_weight))
    _explain_if_not_finite(means[1], actual, predicted)
    return means


def _explain_if_not_finite(error: float, actual: Vector, predicted: Vector) -> None:
    """Refuse NaN and infinity, which are only looked for once they show in the error."""
    if not np.isfinite(error):
        finite_numbers([actual, predicted], "y and the predictions")


def _verdicts(
    y: Any, given: Matrix, logs: Callable[[Matrix], Matrix], sample_weight: Any
) -> dict[str, float]:
    """Score what is `given` for each row, whose `logs` are the classes' log probabilities."""

    def losses(codes: Indices, some: Matrix, weights: Vector) -> tuple[float, float]:
        return probability_losses(codes, logs(some), weights)

    weights = checked_weights(y, given, sample_weight)
    means = _means(losses, class_codes(y, max(given.shape[1], 2))[0], given, weights)
    return dict(zip(("log_loss", "brier"), means, strict=True))


def _means(
    sums: Callable[..., tuple[float, float]], y: Vector, given: Matrix, weights: Vector | None
) -> tuple[float, float]:
    first, second = _by_runs(sums, y, given, weights)
    total = len(y) if weights is None else float(weights.sum())
    return first / total, second / total


def _by_runs(
    summarise: Callable[[Any, Any, Vector], Summary],
    y: Vector,
    given: Matrix,
    weights: Vector | None,
) -> Summary:
    """Summarise the rows that have weight, in runs that stay in the cache."""
    if weights is not None and not weights.all():
        y, given, weights = y[weights > 0], given[weights > 0], weights[weights > 0]
    runs = cut(len(y), given.size / len(y))
    ones = np.ones(len(y) // len(runs) + 1)

    def of_run(run: slice) -> Summary:
        own = ones[: run.stop - run.start] if weights is None else weights[run]
        return summarise(y[run], given[run], own)

    return reduce_in_lanes(of_run, runs)


def _choices(y: Any, predicted: Any, sample_weight: Any) -> dict[str, float]:
    confusion = confusion_matrix(y, predicted, sample_weight)
    judged = len(confusion) if len(confusion) > 2 else 1
    return Verdicts(0.0, 0.0, confusion, (), np.zeros((judged, 4))).metrics()


def _ranked(y: Any, score: Any, sample_weight: Any) -> Matrix:
    weights = checked_weights(y, score, sample_weight)
    weights = np.ones(len(y)) if weights is None else weights
    scores = finite_numbers(score, "the scores").reshape(len(y), -1)
    codes, classes = class_codes(y, max(2, scores.shape[1]))
    judged = [(scores[:, -1], 1)] if classes == 2 else zip(scores.T, range(classes), strict=True)
    return np.array([Ranking.of(each, codes == k, weights).sums() for each, k in judged])


def _logs(p: Matrix) -> Matrix:
    with np.errstate(divide="ignore"):
        return np.log(p) if p.shape[1] > 1 else np.vstack([np.log1p(-p.T), np.log(p.T)]).T
