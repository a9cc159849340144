"""Describing one column at a time: its distribution, overall and by class, and its outliers."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.results.exploration import FarValue, Histogram, Level, Outliers
from slopewise.summaries.ranks import Cumulative, Ranks, bins_meeting, choose_edges
from slopewise.tables.column import Column
from slopewise.workflow.survey import Span

SHARES = np.array([0.01, 0.25, 0.5, 0.75, 0.99])

# Tukey's "far out": this many middle ranges beyond the quartiles. One normal value in 400,000 is.
FENCE = 3.0
# The middle range is that of the quartiles or, if half the rows share a value, of 98% of them.
_MIDDLES = (1, 3), (0, 4)

FURTHEST_LISTED = 5
LEVELS_LISTED = 100

# A histogram of few rows gets half the bars, as it would otherwise show mostly noise.
BINS, FEW_ROWS = 24, 500


class Ends(NamedTuple):
    """The few least and greatest values, and their positions in the table."""

    values: Vector
    positions: Indices

    @classmethod
    def of(cls, values: Vector, positions: Indices) -> "Ends":
        """Keep the ends of some values. Of equal ones, the earliest are kept."""
        least, greatest = (np.lexsort((positions, sign * values)) for sign in (1, -1))
        kept = np.union1d(least[:FURTHEST_LISTED], greatest[:FURTHEST_LISTED])
        return cls(values[kept], positions[kept])

    def merge(self, other: "Ends") -> "Ends":
        return Ends.of(*map(np.append, self, other))


class Ruler(Struct, frozen=True):
    """The marks by which a column of numbers is measured, chosen from a sample and its span.

    Sums are taken of `(x - centre) / unit`, which neither cancels nor overflows. `bars` are the
    histogram's edges, and `edges` those by which quantiles are found.
    """

    centre: float
    unit: float
    bars: Vector
    edges: Vector

    @classmethod
    def of(cls, sample: Vector, span: Span, rows: int) -> "Ruler":
        """Choose the marks for a column that has at least one value."""
        ordered = _ordered(sample)
        ordered = ordered if len(ordered) else np.array(span)
        exponent = math.frexp(span.high / 2 - span.low / 2)[1]
        edges = choose_edges(ordered, span.low, span.high, rows)
        unit = math.ldexp(1.0, min(exponent, 1023))
        return cls(float(ordered[len(ordered) // 2]), unit, _bars(ordered, span), edges)

    def scale(self, values: Vector, out: Vector) -> None:
        """Write values as they are summed."""
        np.divide(values, self.unit, out=out)
        out -= self.centre / self.unit

    def count(self, values: Vector, groups: Sequence[slice]) -> tuple[Ranks, Matrix]:
        """Return the first pass's ranks, and each group's rows below, in and above the bars."""
        # Searching sorted values for the marks is far quicker than the marks for each value.
        parts = [_ordered(values[group]) for group in groups]
        marks = np.append(self.bars[:-1], [np.nextafter(self.bars[-1], np.inf), np.nan])
        table = np.diff([part.searchsorted(marks) for part in parts], prepend=0)
        counts = sum(Ranks.of(part, self.edges).counts for part in parts)
        return Ranks(np.asarray(counts), []), table

    def focus(self, ranks: Ranks) -> "Focus":
        """Return what the second pass must keep for exact quantiles and counts of outliers."""
        lows, highs = ranks.brackets(self.edges, SHARES)
        inner = np.array([_fences(highs[a], lows[b]) for a, b in _MIDDLES])
        outer = np.array([_fences(lows[a], highs[b]) for a, b in _MIDDLES])
        lows = np.concatenate([lows, outer[:, 0], inner[:, 1]])
        highs = np.concatenate([highs, inner[:, 0], outer[:, 1]])
        return Focus(self.edges, bins_meeting(self.edges, lows, highs))


class Focus(NamedTuple):
    """A column's edges, and which of their bins must be known exactly."""

    edges: Vector
    exact: Vector

    def look(self, values: Vector, positions: Indices) -> tuple[Ranks, Ends]:
        """Return the second pass's summary of some rows."""
        ordered = _ordered(values)
        far = np.zeros(0, np.intp)
        if reach := min(FURTHEST_LISTED, len(ordered)):
            low, high = ordered[reach - 1], ordered[-reach]
            tied = [np.flatnonzero(values == end)[:reach] for end in (low, high)]
            far = np.union1d(np.flatnonzero((values < low) | (values > high)), np.hstack(tied))
        return Ranks.of(ordered, self.edges, self.exact), Ends(values[far], positions[far])


def histogram(bars: Vector, table: Matrix) -> Histogram:
    """Return a histogram from the counts of the rows without a class, and then of each class."""
    below, *counts, above = table.sum(axis=0).tolist()
    by_class = tuple(map(tuple, table[1:, 1:-1].tolist()))
    return Histogram(tuple(bars.tolist()), tuple(counts), below, above, by_class)


def outliers(
    name: str, rows: Cumulative, quantiles: Vector, ends: Ends, locate: Callable[[int], str]
) -> Outliers | None:
    """Return a column's values beyond its fences, if it has any."""
    middles = [(quantiles[a], quantiles[b]) for a, b in _MIDDLES if quantiles[a] < quantiles[b]]
    if not middles:
        return None
    first, last = middles[0]
    low, high = _fences(first, last)
    if not (count := sum(rows.outside(low, high))):
        return None
    reach = np.maximum(first - ends.values, ends.values - last) / (last - first)
    furthest = tuple(
        FarValue(float(ends.values[k]), int(ends.positions[k]) + 1, locate(ends.positions[k]))
        for k in np.lexsort((ends.positions, -reach))[: min(count, FURTHEST_LISTED)]
    )
    return Outliers(name, count, float(low), float(high), float(reach.max()), furthest)


class Commonest(Struct, frozen=True):
    """A category's commonest codes, and each code's place among them. The last is for a gap."""

    codes: Indices
    places: Indices

    @classmethod
    def of(cls, counts: Vector) -> "Commonest":
        """Choose the labels to list, given the rows of each."""
        codes = np.argsort(-counts, kind="stable")[: min(LEVELS_LISTED, np.count_nonzero(counts))]
        return cls.among(codes, len(counts))

    @classmethod
    def among(cls, codes: Indices, labels: int) -> "Commonest":
        """List some of a category's codes, in the given order."""
        places = np.full(labels + 1, -1)
        places[codes] = np.arange(len(codes))
        return cls(codes, places)

    def count(self, values: Indices, groups: Indices, count: int) -> Matrix:
        """Return each group's rows with each of the labels."""
        size = len(self.codes) + 1
        cells = np.bincount((self.places[values] + 1) * count + groups, minlength=size * count)
        return cells.reshape(size, count)[1:].T

    def levels(self, column: Column, table: Matrix, labelled: int) -> tuple[Level, ...]:
        """Return the labels, given the counts of the rows without a class and of each class."""
        return tuple(
            Level(column.labels[code], sum(rows), sum(rows) / labelled, tuple(rows[1:]))
            for code, rows in zip(self.codes, table.T.tolist(), strict=True)
        )


def _ordered(values: Vector) -> Vector:
    ordered = np.sort(values)
    return ordered[: ordered.searchsorted(np.nan)]


def _fences(first: float, last: float) -> tuple[float, float]:
    return first - FENCE * (last - first), last + FENCE * (last - first)


def _bars(ordered: Vector, span: Span) -> Vector:
    """Return even edges over the span, short of values so far out as to hide the others."""
    low, high = span
    trim = len(ordered) // 100 + (len(ordered) >= 20)
    first, last = ordered[trim], ordered[-1 - trim]
    is_whole = (ordered == np.floor(ordered)).all() and max(-low, high) < 2**51
    is_short = is_whole and high - low < BINS
    bins = BINS if is_short or len(ordered) >= FEW_ROWS else BINS // 2
    if first < last and not is_short:
        near = first - (last - first) / 2, last + (last - first) / 2
        within = ordered[(near[0] <= ordered) & (ordered <= near[1])]
        low, high = (within[0] if low < near[0] else low), (within[-1] if high > near[1] else high)
    if low == high or is_whole:
        # Each bar spans equally many whole numbers, or else the bars would alternate in height.
        width = math.ceil((high - low + 1) / bins)
        return low - 0.5 + width * np.arange(math.ceil((high - low + 1) / width) + 1.0)
    inner = 2 * np.linspace(low / 2, high / 2, bins + 1)[1:-1]
    return np.unique(np.concatenate([[low], inner, [high]]))
