"""Exact quantiles of any number of rows, from two passes that each keep little.

The first pass counts the values up to each of some edges, which shows the bins that hold the
wanted ranks. The second also keeps the values inside those few bins (Munro and Paterson, 1980).
"""

import math
from typing import NamedTuple

import numpy as np

from slopewise.blocks.block import Indices, Vector

# With about the root of the rows as edges, neither the counts nor the kept values grow faster.
EDGES_PER_ROOT = 4


def choose_edges(sample: Vector, low: float, high: float, rows: int) -> Vector:
    """Return edges from `low` to `high` that share the rows evenly, going by a sorted sample."""
    stride = len(sample) // (EDGES_PER_ROOT * math.isqrt(rows) + 1) + 1
    return np.unique(np.concatenate([[low, high], sample[::stride]]))


class Ranks(NamedTuple):
    """How many values round up to each edge, and the values that were `kept` unrounded."""

    counts: Indices
    kept: list[Vector]

    @classmethod
    def of(cls, ordered: Vector, edges: Vector, exact: Vector | None = None) -> "Ranks":
        """Summarise sorted values, keeping those in the bins that `exact` marks."""
        ends = ordered.searchsorted(edges, "right")
        counts = ends.copy()
        counts[1:] -= ends[:-1]
        if exact is None:
            return cls(counts, [])
        # Values on an edge lose nothing by rounding, so a common one is never stored many times.
        starts, stops = (ends - counts)[exact], ordered.searchsorted(edges[exact])
        counts[exact] -= stops - starts
        parts = [ordered[start:stop] for start, stop in zip(starts, stops, strict=True)]
        return cls(counts, [np.concatenate([ordered[:0], *parts])])

    def brackets(self, edges: Vector, shares: Vector) -> tuple[Vector, Vector]:
        """Return a bound below and a bound above each quantile."""
        ends = self.counts.cumsum()
        ranks = shares * (ends[-1] - 1)
        first, last = (ends.searchsorted(f(ranks), "right") for f in (np.floor, np.ceil))
        return edges[np.maximum(first - 1, 0)], edges[last]

    def cumulative(self, edges: Vector) -> "Cumulative":
        """Return the distribution, which is exact within the bins that were kept."""
        values = np.concatenate([edges, *self.kept])
        counts = np.concatenate([self.counts, np.ones(len(values) - len(edges), np.intp)])
        order = values.argsort()
        return Cumulative(values[order], np.append(0, counts[order].cumsum()))


class Cumulative(NamedTuple):
    """Sorted values, and how many rows come `before` each and before the end."""

    values: Vector
    before: Indices

    def quantiles(self, shares: Vector) -> Vector:
        """Return quantiles, interpolated between neighbouring rows as R and NumPy do."""
        ranks = shares * (self.before[-1] - 1)
        low, high = (
            self.values[self.before[1:].searchsorted(f(ranks), "right")]
            for f in (np.floor, np.ceil)
        )
        # Halves cannot overflow when they are subtracted.
        return np.asarray(low + (high / 2 - low / 2) * (ranks % 1) * 2)

    def outside(self, low: float, high: float) -> tuple[int, int]:
        """Count the rows below `low`, and those above `high`."""
        up_to_high = self.before[self.values.searchsorted(high, "right")]
        return int(self.before[self.values.searchsorted(low)]), int(self.before[-1] - up_to_high)


def bins_meeting(edges: Vector, lows: Vector, highs: Vector) -> Vector:
    """Mark the bins that hold any point of some intervals."""
    marked = np.zeros(len(edges), dtype=bool)
    for first, last in zip(edges.searchsorted(lows), edges.searchsorted(highs), strict=True):
        marked[first : last + 1] = True
    return marked
