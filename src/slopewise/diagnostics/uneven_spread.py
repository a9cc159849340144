"""Are the errors of a linear model much larger in some rows than in others?"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from slopewise.blocks.block import Indices, Vector
from slopewise.diagnostics.evidence import Evidence
from slopewise.diagnostics.phrases import named
from slopewise.diagnostics.residuals import CLIP
from slopewise.results.result import Finding

# The chance of any false alarm in a table, which is shared among its columns.
CHANCE = 2e-3
# The ratio of the largest typical error to the smallest. At 2, an interval of the average width
# misses several times too often on the noisy side.
NOTABLE_RATIO, COSTLY_RATIO = 1.5, 2.0

BINS = 5
# A group is compared only if it has this many rows, and this share of them.
FEWEST_ROWS, SMALLEST_SHARE = 10, 0.03


class _Contrast(NamedTuple):
    """How sure it is that groups differ in their errors, by how much, and the two extremes."""

    sureness: float
    ratio: float
    widest: int
    narrowest: int


def uneven_spread(evidence: Evidence) -> Iterator[Finding]:
    """Compare the size of the residuals across the predictions, and across each column."""
    result, residuals = evidence.result, evidence.residuals
    if result.classes or evidence.is_exact or len(residuals) < 3 * FEWEST_ROWS:
        return
    batch, sizes = residuals.batch, np.abs(residuals.pearson[:, 0])
    sizes = np.minimum(sizes / (sizes.mean() or 1.0), 2 * CLIP)
    groups: dict[str | None, Indices] = {None: _binned(residuals.margins[:, 0])}
    groups |= {name: _binned(batch[name].values) for name in residuals.suspects(sizes[:, None])}
    groups |= {name: batch[name].values for name in residuals.categories}
    chance = CHANCE / (1 + len(evidence.layout.columns))
    found = {key: c for key, codes in groups.items() if (c := _contrast(codes, sizes, chance))}
    if not found:
        return
    name = max(found, key=found.__getitem__)
    _, ratio, widest, narrowest = found[name]
    if name is not None and batch[name].kind == "category":
        wide, narrow = (named([batch[name].labels[k]]) for k in (widest, narrowest))
        where = f"where {named([name])} is {wide} as where it is {narrow}"
    else:
        wide, narrow = (("low", "middling", "high")[(k + 2) // 3] for k in (widest, narrowest))
        narrow = "elsewhere" if wide == narrow else f"where it is {narrow}"
        where = f"where {named([name]) if name else 'the prediction'} is {wide} as {narrow}"
    times = f"{ratio:.1f} times" if ratio < 100 else "over 100 times"
    classical = result.uncertainty.kind == "classical"
    message = f"Errors are {times} as large {where}. Intervals for new rows ignore that"
    message += ", and so do the standard errors and p-values." if classical else "."
    yield Finding(
        "uneven_spread",
        Finding.grade(classical and ratio >= COSTLY_RATIO),
        (name or result.target,),
        message,
        "--robust HC3" if classical else None,
    )


def _binned(values: Vector) -> Indices:
    """Return which fifth each value is in, or -1 for a gap. Tied values stay together."""
    ordered = np.sort(values[~np.isnan(values)])
    if not len(ordered):
        return np.full(len(values), -1)
    edges = ordered[len(ordered) * np.arange(1, BINS) // BINS, None]
    # A tie that spans several edges goes in the middle of them, so that 0 is low and 1 is high.
    codes = ((values > edges).sum(axis=0) + (values >= edges).sum(axis=0)) // 2
    return np.where(np.isnan(values), -1, codes)


def _contrast(codes: Indices, sizes: Vector, chance: float) -> _Contrast | None:
    """Compare groups by Levene's test, and return nothing unless they clearly differ."""
    codes, sizes = codes[codes >= 0], sizes[codes >= 0]
    counts = np.bincount(codes)
    large = np.flatnonzero(counts >= max(FEWEST_ROWS, SMALLEST_SHARE * len(codes)))
    if len(large) < 2:
        return None
    counts, sums = counts[large], np.bincount(codes, sizes)[large]
    means, spare = sums / counts, counts.sum() - len(large)
    between = counts @ (means - sums.sum() / counts.sum()) ** 2
    within = np.bincount(codes, sizes**2)[large].sum() - sums @ means
    statistic = between / (len(large) - 1) / max(within / spare, 1e-12)
    ratio = means.max() / max(means.min(), 1e-12)
    if ratio < NOTABLE_RATIO or fdtrc(len(large) - 1, spare, statistic) > chance:
        return None
    return _Contrast(between, ratio, int(large[means.argmax()]), int(large[means.argmin()]))
