"""Squared errors on rows that a linear fit never saw, mostly from each fold's moments alone."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.blocks.device import beside
from slopewise.errors import InputError
from slopewise.fitting.centred import all_weights, pieces
from slopewise.fitting.dataset import Dataset
from slopewise.sources.memory import Memory
from slopewise.sources.resident import held
from slopewise.sources.source import Rows, merge
from slopewise.summaries.moments import Moments

# A sum of squared errors taken from moments is a difference of large terms. Below this share of
# them it has under nine sure digits, and real residuals are used instead.
SMALLEST_ERROR = 1e-6

# The most numbers that the moments of all folds may hold together (400 MB).
HELD_NUMBERS = 50_000_000


class Split(NamedTuple):
    """Positions of the rows to train on, which may repeat, and of those to test on.

    A `train` of None means all the other rows.
    """

    train: Indices | None
    test: Indices


class Fold(Struct, frozen=True):
    """A training set, with the rows of the `whole` that test it, and each set's total weight."""

    whole: Dataset
    train: Dataset
    test: Indices
    test_moments: Moments | None
    train_weight: float
    test_weight: float

    def mean_squared_errors(self, coefficients: Matrix) -> Matrix:
        """Return the test error of each of a stack of fits, a column for each target."""
        if not self.test_weight:
            return np.full(coefficients.shape[::2], np.nan)
        return self._squared_errors(coefficients) / self.test_weight

    def _squared_errors(self, coefficients: Matrix) -> Matrix:
        B = side_by_side(coefficients)
        if self.test_moments:
            _, _, xx, xy, yy = self.test_moments
            bent = (xx @ B).reshape(len(B), len(coefficients), -1) - 2 * xy[:, None]
            errors: Matrix = yy + (B.reshape(bent.shape) * bent).sum(axis=0)
            terms = (np.sqrt(xx.diagonal()) @ np.abs(B)).reshape(errors.shape) ** 2
            if (errors >= SMALLEST_ERROR * (yy + terms)).all():
                return errors
        return _chosen(self.whole, self.test).reduce(
            lambda rows: weighted_squares(rows, residuals(rows, B))
        )


class Folds:
    """The splits of a dataset. Where they partition it, all their moments cost one pass.

    Without `summarise`, for designs too wide to have moments, the folds hold only rows.
    """

    def __init__(self, data: Dataset, splits: Sequence[Split], summarise: bool) -> None:
        self._splits, self._summarise = splits, summarise
        self._weights = all_weights(pieces(data))
        self._parts: list[Moments] = []
        has_room = len(splits) * data.width**2 <= HELD_NUMBERS
        if summarise and has_room and _is_partition(splits, data.source.rows):
            self._parts = [_chosen(data, split.test).reduce(Moments.of) for split in splits]
            data = replace(data, known=reduce(merge, self._parts))
        self.whole = data.summarised() if summarise else data

    def __iter__(self) -> Iterator[Fold]:
        others = _sums_of_the_others(self._parts)
        for k, split in enumerate(self._splits):
            weights = self._weights * _copies(split, len(self._weights))
            if not (total := float(weights.sum())):
                raise InputError(
                    f"Split {k + 1} has no training row of any weight. Use other splits, or "
                    "drop the rows of weight zero."
                )
            train, test = reweighted(self.whole, weights), None
            if self._parts:
                train, test = replace(train, known=next(others)), self._parts[k]
            elif self._summarise:
                train = train.summarised()
            yield Fold(self.whole, train, split.test, test, total, self._weights[split.test].sum())


def reweighted(data: Dataset, weights: Vector) -> Dataset:
    """Return the same rows under other weights, which leaves some out without a copy."""
    parts = [
        replace(rows, weights=beside(rows.y, weights[at : at + len(rows)]))
        for at, rows in _placed(data)
    ]
    return replace(data, source=held(parts), known=None)


def side_by_side(coefficients: Matrix) -> Matrix:
    """Return a stack of fits as one matrix, so that one product serves them all."""
    return coefficients.transpose(1, 0, 2).reshape(coefficients.shape[1], -1)


def residuals(rows: Rows, B: Matrix) -> Matrix:
    """Return y − X β by row, fit and target, for fits set side by side."""
    fitted = rows.X.times(B).reshape(len(rows), -1, rows.y.shape[1])
    errors: Matrix = np.subtract(rows.y[:, None], fitted, out=fitted)
    return errors


def weighted_squares(rows: Rows, errors: Matrix) -> Matrix:
    """Return Σ w e² by fit and target."""
    squares = (errors * errors).reshape(len(rows), -1)
    return np.asarray(rows.each_weight @ squares).reshape(errors.shape[1:])


def _placed(data: Dataset) -> Iterator[tuple[int, Rows]]:
    """Yield each piece of the rows after the position of its first."""
    parts = pieces(data)
    return zip(accumulate(map(len, parts), initial=0), parts, strict=False)


def _chosen(data: Dataset, positions: Indices) -> Memory:
    """Return some of the rows, without a copy where they are consecutive."""
    parts = []
    for at, rows in _placed(data):
        own = positions[(positions >= at) & (positions < at + len(rows))] - at
        if len(own):
            is_run = (own[1:] - own[:-1] == 1).all()
            parts.append(rows.take(slice(own[0], own[-1] + 1) if is_run else own))
    return held(parts)


def _copies(split: Split, rows: int) -> Vector:
    """Return how many times each row is trained on."""
    if split.train is not None:
        return np.bincount(split.train, minlength=rows)
    copies = np.ones(rows, dtype=bool)
    copies[split.test] = False
    return copies


def _is_partition(splits: Sequence[Split], rows: int) -> bool:
    """Say whether each row is tested in one split, and trained on once in each of the others."""
    if sum(len(split.test) for split in splits) != rows or len(splits) < 2:
        return False
    tested = np.bincount(np.concatenate([split.test for split in splits]), minlength=rows)
    return bool(tested.all()) and all(
        split.train is None
        or np.array_equal(_copies(split, rows), _copies(Split(None, split.test), rows))
        for split in splits
    )


def _sums_of_the_others(parts: list[Moments]) -> Iterator[Moments]:
    """Yield for each part the sum of all the others, in which nothing is ever subtracted."""
    later = list(accumulate(parts[:0:-1], merge))
    yield later.pop()
    for earlier in accumulate(parts[:-1], merge):
        yield merge(earlier, later.pop()) if later else earlier
