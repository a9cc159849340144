"""Rounding and binning, which make a picture small and keep single rows out of it."""

import math

import numpy as np

from slopewise.blocks.block import Indices, Vector
from slopewise.results.pictures import Cloud, Line, Numbers

# Across and up. A cell is then about as large as a dot in a plot of the report.
CELLS = 56, 42

# A class's curve or colour is told apart from at most so many others.
MOST_CLASSES = 6

# Stands in for infinity, and can still be subtracted from its negative.
LARGEST = 1e300


def rounded(values: Vector, places: int = 3) -> Numbers:
    """Round to some places after the first digit of the values' range, whatever their offset.

    Examples
    --------
    >>> rounded(np.array([1e9 + 0.123456, 1e9 + 2.0]))
    (1000000000.123, 1000000002.0)
    """
    numbers = _finite(values)
    low, high = min(numbers, default=0.0), max(numbers, default=0.0)
    decimals = places - math.floor(math.log10(high - low or abs(high) or 1.0))
    return tuple([round(each, decimals) + 0.0 for each in numbers])


def significant(values: Vector, digits: int = 4) -> Numbers:
    """Round each value to some digits of its own."""
    return tuple([float(f"{each:.{digits}g}") for each in _finite(values)])


def _finite(values: Vector) -> list[float]:
    """Return numbers that JSON can hold."""
    numbers: list[float] = values.tolist()
    if sum(map(abs, numbers)) < LARGEST:
        return numbers
    return list(map(float, np.nan_to_num(values).clip(-LARGEST, LARGEST)))


def line(x: Vector, y: Vector) -> Line:
    return Line(rounded(x), rounded(y))


def span(values: Vector) -> Numbers:
    """Return the least and the greatest value, moved apart if they are the same."""
    low, high = (values.min(), values.max()) if len(values) else (0.0, 0.0)
    room = 0.0 if high - low > 1e-13 * abs(high) else abs(high) / 1000 or 1.0
    return rounded(np.array([low - room, high + room]))


def cloud(
    x: Vector,
    y: Vector,
    spans: tuple[Numbers, Numbers] | None = None,
    cells: tuple[int, int] = CELLS,
) -> Cloud:
    """Bin points. A cell with one point is 0, and the fullest are up to 4, on a log scale."""
    known = np.isfinite(x) & np.isfinite(y)
    x, y, (columns, rows) = x[known], y[known], cells
    x_span, y_span = spans or (span(x), span(y))
    row = np.rint(np.interp(y, y_span, (0, rows - 1))).astype(np.intp)
    column = (np.interp(x, x_span, (0, columns - 1)) + (1 - row % 2) / 2).astype(np.intp)
    counts = np.bincount(row * columns + column, minlength=rows * columns).reshape(rows, columns)
    depth = np.ceil(4 * np.log(np.maximum(counts, 1)) / np.log(counts.max(initial=16)))
    marks = np.where(counts > 0, np.minimum(depth, 4) + ord("0"), ord(" ")).astype(np.uint8)
    return Cloud(
        x_span, y_span, float(columns), tuple(r.tobytes().decode().rstrip() for r in marks)
    )


def bins_of(x: Vector, count: int, fewest: int) -> Indices:
    """Number about `count` bins, evenly in a blend of rank and value, so that tails get their own.

    Equal values share a bin, and a bin with under `fewest` points joins its neighbour.
    """
    ordered, shares = np.sort(x), np.arange(8 * count + 1) / (8 * count)
    edges = np.interp(shares * (len(x) - 1), np.arange(len(x)), ordered)
    blend = shares + (edges - edges[0]) / (edges[-1] - edges[0] or 1.0)
    cuts = np.interp(np.arange(1, count) * 2 / count, blend, edges)
    raw = np.searchsorted(cuts, x)
    joined, held, current = np.zeros(len(cuts) + 1, np.intp), 0, 0
    for k, size in enumerate(np.bincount(raw, minlength=len(joined)).tolist()):
        joined[k], held = current, held + size
        if held >= fewest:
            held, current = 0, current + 1
    return np.asarray(np.minimum(joined, max(current - 1, 0))[raw])


def means(bins: Indices, values: Vector, weights: Vector) -> Vector:
    """Return the weighted mean in each bin."""
    return np.asarray(np.bincount(bins, weights * values) / np.bincount(bins, weights))


def commonest(cases: Vector) -> list[int]:
    """Return the classes that are drawn, in their own order."""
    return sorted(np.argsort(-cases, kind="stable")[:MOST_CLASSES].tolist())
