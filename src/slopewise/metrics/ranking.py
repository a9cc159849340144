"""How scores order the cases of one class against the rest."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from slopewise.blocks.block import Indices, Matrix, Vector

# Merging pools neighbouring scores once there are more than this many. The summary of a part of a
# table, which may have to travel, does so sooner.
MOST_SCORES = 2**19
FEW_SCORES = 2**14

# A pool holds at most 1 / EVEN_BINS of either class, for the sake of the AUC, and at most
# 1 / TAPER of what ranks above it in that class, for the precision's. Tapering ends at TOP_SHARE.
EVEN_BINS = 2_500
TAPER = 250
TOP_SHARE = 1e-6


class _Entries(NamedTuple):
    """Scores, each with a weight of positives and of negatives.

    Where entries are pools, `behind` keeps what precision needs of the order within each: the
    positives, and the negatives, that rank behind one of its positives, summed over those.
    """

    scores: Vector
    positives: Vector
    negatives: Vector
    behind: Matrix | None = None

    @property
    def inner(self) -> Matrix:
        return np.zeros((2, len(self.scores))) if self.behind is None else self.behind


class Ranking(Struct, frozen=True, dict=True):
    """The distinct scores, highest first, with the weight of positives and negatives at each.

    Merging only collects `runs` of entries, which are sorted once, when they are first needed.
    """

    runs: tuple[_Entries, ...]

    @classmethod
    def of(cls, scores: Vector, positive: Vector, weights: Vector) -> "Ranking":
        """Summarise cases, given whether each is of the class."""
        positives = weights * positive
        return cls((_Entries(scores, positives, weights - positives),))

    def merge(self, other: "Ranking") -> "Ranking":
        return Ranking(self.runs + other.runs)._within(MOST_SCORES)

    def condensed(self) -> "Ranking":
        return self._within(FEW_SCORES)

    @property
    def scores(self) -> Vector:
        return self._sorted.scores

    @property
    def positives(self) -> Vector:
        return self._sorted.positives

    @property
    def negatives(self) -> Vector:
        return self._sorted.negatives

    def sums(self) -> Vector:
        """Return the numerator and denominator of the AUC, then those of the average precision.

        Folds are combined by adding these, so that no case is ranked against another fold's,
        which a different model scored.
        """
        _, positives, negatives, behind = self._sorted
        found, alarms = positives.cumsum(), negatives.cumsum()
        auc = [negatives @ (found - positives / 2), found[-1] * alarms[-1]]
        total, tiny = found[-1], np.finfo(float).tiny
        if behind is not None:
            found, alarms = np.array([found, alarms]) - behind / np.maximum(positives, tiny)
        return np.array([*auc, positives @ (found / np.maximum(found + alarms, tiny)), total])

    def best_f1_score(self) -> float:
        """Return the cut that gives the highest F1, midway between two scores."""
        found = self.positives.cumsum()
        best = int(np.argmax(found / (found + self.negatives.cumsum() + found[-1])))
        return float(self.scores[best : best + 2].mean())

    def _within(self, most: int) -> "Ranking":
        if sum(len(run.scores) for run in self.runs) <= most:
            return self
        entries = self._sorted
        # Entries that only just fit would have to be sorted again at the next merge.
        is_roomy = len(entries.scores) <= max(FEW_SCORES, most // 2)
        return Ranking((entries if is_roomy else _pooled(entries),))

    @cached_property
    def _sorted(self) -> _Entries:
        columns = [
            np.concatenate(each) for each in zip(*(run[:3] for run in self.runs), strict=True)
        ]
        if any(run.behind is not None for run in self.runs):
            columns.append(np.hstack([run.inner for run in self.runs]))
        order = np.argsort(columns[0])[::-1]
        scores, *sums = (column.take(order, axis=-1) for column in columns)
        starts = _starts(scores[1:] != scores[:-1])
        if len(starts) < len(scores):
            scores, sums = scores[starts], [np.add.reduceat(w, starts, axis=-1) for w in sums]
        return _Entries(scores, *sums)


def _pooled(entries: _Entries) -> _Entries:
    """Pool the sorted entries within each bin, at their mean score.

    Each class has its own bins, so that a rare one keeps its detail. An entry that is a bin's
    worth by itself stays as it is, so that it still ties with the same score in other rows.
    """
    scores, positives, negatives, _ = entries
    running = np.array([positives.cumsum(), negatives.cumsum()])
    shares = running / np.maximum(running[:, -1:], np.finfo(float).tiny)
    reached = (EVEN_BINS * shares + TAPER * np.log1p(shares / TOP_SHARE)).sum(axis=0)
    bins, alone = np.floor(reached), (np.diff(reached, prepend=0.0) >= 1) | np.isinf(scores)
    starts = _starts((bins[1:] != bins[:-1]) | alone[1:] | alone[:-1])
    lengths = np.diff(starts, append=len(scores))
    later = running[:, starts + lengths - 1].repeat(lengths, axis=1) - running
    weights, finite = positives + negatives, np.nan_to_num(scores, posinf=0.0, neginf=0.0)
    moments = weights * (finite - finite[starts].repeat(lengths))
    positives, negatives, behind, moments = (
        np.add.reduceat(each, starts, axis=-1)
        for each in (positives, negatives, entries.inner + positives * later, moments)
    )
    means = scores[starts] + moments / np.maximum(positives + negatives, np.finfo(float).tiny)
    return _Entries(means, positives, negatives, behind)


def _starts(changes: Vector) -> Indices:
    return np.flatnonzero(np.concatenate([[True], changes]))
