"""The logistic paths of several training folds, all advanced by the same passes over the rows."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from slopewise.blocks.block import Block, Matrix, Vector
from slopewise.errors import InputError
from slopewise.fitting.centred import pieces
from slopewise.fitting.compact import compact
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.likelihood import Likelihood
from slopewise.fitting.logistic_path import follow
from slopewise.fitting.penalty import Penalty
from slopewise.fitting.row_space import row_space
from slopewise.fitting.solution import Solution
from slopewise.losses.logistic import LogLoss
from slopewise.solvers.newton import Point, run, run_together
from slopewise.sources.memory import Memory
from slopewise.sources.source import Rows
from slopewise.sources.threads import own_threads

# A fold's fit is only scored, so it may stop this many times further from its optimum.
LOOSENESS = 1e3
# Past this many folds in a pass, reading the rows is no longer what takes the time.
FOLDS_AT_ONCE = 10


@own_threads()
def fold_paths(
    data: Dataset, loss: LogLoss, penalties: Sequence[Penalty], folds: Matrix
) -> tuple[list[Solution], list[list[Solution]]]:
    """Return the path of all the rows, and that of each fold, to the accuracy that scores need.

    `folds[k, i]` multiplies the weight in fold k of row i.
    """
    if not any(penalty.l1 for penalty in penalties) and (space := row_space(data)):
        whole, paths = fold_paths(space.data, loss, penalties, folds)
        return list(map(space.restore, whole)), [list(map(space.restore, path)) for path in paths]
    data = _numbered(compact(data))
    plain = Likelihood.of(data, loss)
    tolerance = plain.tolerance * LOOSENESS
    whole, paths = run(follow(plain, penalties, tolerance), plain.evaluate), []
    for first in range(0, len(folds), FOLDS_AT_ONCE):
        batch = folds[first : first + FOLDS_AT_ONCE]
        parts = [plain.on(_reweighted(data, fold)) for fold in batch]
        if not all(part.weight for part in parts):
            raise InputError("A fold has no training rows of any weight. Use other folds.")
        searches = [follow(part, penalties, tolerance, whole) for part in parts]
        paths += run_together(searches, partial(_evaluate, plain, batch))
    return whole, paths


@own_threads()
def mean_losses(
    data: Dataset, loss: LogLoss, coefficients: Matrix, folds: Matrix, weights: Vector | None
) -> Matrix:
    """Return the mean loss of each fit `coefficients[k, j]` on the rows that `folds[k]` counts.

    `weights` replace the dataset's own, as rows may be fitted with one set and scored with another.
    """

    def totals(rows: Rows) -> Iterator[Matrix]:
        rows = replace(rows, weights=None if weights is None else weights[rows.positions])
        for fits, amounts in zip(coefficients, _weights(rows, folds), strict=True):
            counted = np.flatnonzero(amounts)
            if len(counted):
                losses, _ = loss.pointwise(_margins(rows.X.take(counted), fits), rows.y[counted])
                yield np.append(losses @ amounts[counted], amounts.sum())
            else:
                yield np.zeros(len(fits) + 1)

    sums = _numbered(data).source.reduce(lambda rows: np.stack(list(totals(rows))))
    with np.errstate(invalid="ignore"):
        means: Matrix = sums[:, :-1] / sums[:, -1:]
    return means


def _numbered(data: Dataset) -> Dataset:
    """Return the same rows, each with its place among them as its position."""
    parts = pieces(data)
    positions = np.split(np.arange(data.source.rows), np.cumsum([len(part) for part in parts]))
    numbered = [replace(part, positions=at) for part, at in zip(parts, positions, strict=False)]
    return replace(data, source=Memory(numbered))


def _weights(rows: Rows, folds: Matrix) -> Matrix:
    """Return the weight of each of these rows, in one fold or in each of several."""
    counts = folds.take(np.asarray(rows.positions), axis=-1)
    weights: Matrix = counts.astype(np.float64) if rows.weights is None else counts * rows.weights
    return weights


def _reweighted(data: Dataset, fold: Matrix) -> Dataset:
    source = data.source.transform(lambda rows: replace(rows, weights=_weights(rows, fold)))
    return replace(data, source=source, known=None)


def _margins(X: Block, fits: Matrix) -> Matrix:
    """Return the margins of a stack of coefficients, from a single product."""
    count, width, outputs = fits.shape
    product = X.times(fits.transpose(1, 0, 2).reshape(width, -1))
    return product.T.reshape(count, outputs, -1).mT


def _evaluate(plain: Likelihood, folds: Matrix, wanted: dict[int, Matrix]) -> dict[int, Point]:
    fits, folds = np.stack(list(wanted.values())), folds[list(wanted)]

    def summarise(rows: Rows) -> tuple[Matrix, Matrix]:
        weights = _weights(rows, folds)
        losses, slopes = plain.loss.pointwise(_margins(rows.X, fits), rows.y)
        slopes *= weights[..., None]
        side_by_side = slopes.mT.reshape(-1, len(rows)).T
        return np.vecdot(losses, weights), rows.X.transposed_times(side_by_side)

    values, gradients = plain.data.source.reduce(summarise)
    each = zip(wanted, values, np.hsplit(gradients, len(fits)), strict=True)
    return {k: Point(wanted[k], float(value), gradient) for k, value, gradient in each}
