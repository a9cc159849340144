"""Is a column of the new rows spread differently from training, perhaps in other units?

A *shift* is a range of numbers, some levels or the gaps, whose share of the rows has changed.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from slopewise.blocks.block import Indices, Vector
from slopewise.diagnostics.arrival import FALSE_ALARMS, Arrival, Remark, Verdict, chance, gathered
from slopewise.diagnostics.phrases import percent
from slopewise.results.profile import typical_size
from slopewise.results.result import Finding
from slopewise.tables.column import spell
from slopewise.tables.wording import listed

# Changes of share that are worth a note and a warning. A normal column that moves by a quarter
# of its standard deviation shifts 0.1 of its rows, and by a half 0.2.
NOTICEABLE, LARGE = 0.1, 0.15

# Kilometres against miles is about the smallest ratio between units in common use.
SMALLEST_RATIO = 1.5

_UNITS = Verdict(
    "drift",
    "warning",
    "That is likely a change of units, which makes the predictions or their scores wrong.",
    "Convert to the units of the training table.",
)
_DOUBT = "The validated scores may not hold for them."
_REFIT = "Find out what changed at the source. If it will last, fit again on recent rows."


class Shift(NamedTuple):
    """The share of rows of which `what` is true, in training and now."""

    what: str
    old: float
    new: float

    @property
    def size(self) -> float:
        return abs(self.new - self.old)


def drift(arrivals: Sequence[Arrival]) -> Iterator[Finding]:
    """Tell of changes of units, then of other shifts that are both large and beyond chance."""
    level = FALSE_ALARMS / len(arrivals)
    shifts = [(each, shift) for each in arrivals if (shift := _largest_shift(each, level))]
    shifts.sort(key=lambda pair: -pair[1].size)
    remarks = [_remark(each, shift, level) for each, shift in shifts]
    return gathered(sorted(remarks, key=lambda each: each.verdict != _UNITS))


def _remark(arrival: Arrival, shift: Shift, level: float) -> Remark:
    if conversion := _change_of_units(arrival, level):
        return Remark(arrival, conversion, _UNITS)
    sentence = (
        f"{arrival.name} is {shift.what} in {percent(shift.new)} of the rows, against "
        f"{percent(shift.old)} in training."
    )
    severity = Finding.grade(shift.size >= LARGE)
    return Remark(arrival, sentence, Verdict("drift", severity, _DOUBT, _REFIT))


def _largest_shift(arrival: Arrival, level: float) -> Shift | None:
    profile, shifts = arrival.profile, []
    has_gaps = profile.gaps or arrival.gaps
    if has_gaps and chance(profile.gaps, profile.rows, arrival.gaps, arrival.rows) < level / 2:
        shifts.append(Shift("missing", profile.gaps / profile.rows, arrival.gaps / arrival.rows))
    if arrival.counts.any() and any(profile.counts) and not arrival.is_time:
        find = _range_shifts if profile.spread else _level_shifts
        shifts += find(arrival, arrival.counts, level)
    return _largest(shifts)


def _largest(shifts: list[Shift]) -> Shift | None:
    """Return the largest shift that is noticeable. Of two that are equal, a rise is plainer."""
    noticeable = (each for each in shifts if each.size >= NOTICEABLE)
    return max(
        noticeable, key=lambda each: (round(each.size, 9), each.new > each.old), default=None
    )


def _range_shifts(arrival: Arrival, counts: Indices, level: float) -> list[Shift]:
    """Test every run of neighbouring bins, which finds a change of place or of spread."""
    assert arrival.profile.spread is not None
    cuts, bins = arrival.profile.spread.cuts, len(counts)
    starts, ends = _runs(bins)
    old, new = (np.append(0, np.cumsum(each)) for each in (arrival.profile.counts, counts))
    before, after = old[ends] - old[starts], new[ends] - new[starts]
    sizes = np.abs(after / new[-1] - before / old[-1])
    if sizes.max() < NOTICEABLE:
        return []
    # Neighbouring runs overlap so much that they count as about one test for each bin.
    is_sure = chance(before, old[-1], after, new[-1]) < level / (2 * bins)
    # Only the largest can be told of, so no other is put into words.
    sure = np.flatnonzero(is_sure & (sizes > sizes[is_sure].max(initial=0) - 1e-8))

    def what(start: int, end: int) -> str:
        above = [f"above {arrival.value(cuts[start - 1])}"] if start else []
        return " and ".join(
            above + ([f"up to {arrival.value(cuts[end - 1])}"] if end < bins else [])
        )

    return [Shift(what(starts[k], ends[k]), before[k] / old[-1], after[k] / new[-1]) for k in sure]


@cache
def _runs(bins: int) -> tuple[Indices, ...]:
    """Return where every run of neighbouring bins starts, and where it ends."""
    return np.triu_indices(bins + 1, 1)


def _level_shifts(arrival: Arrival, new: Indices, level: float) -> list[Shift]:
    """Test each level by itself, and all those that have gained together."""
    labels, old = arrival.profile.labels, np.array(arrival.profile.counts)
    rows, new_rows = old.sum(), new.sum()
    gains = new / new_rows - old / rows
    sets = [[k] for k in np.flatnonzero(chance(old, rows, new, new_rows) < level / len(old))]
    gained = np.argsort(-gains)[: np.count_nonzero(gains > 0)]
    if chance(old[gained].sum(), rows, new[gained].sum(), new_rows, len(old) - 1) < level:
        sets.append(list(gained))
    return [
        Shift(
            "one of " * (len(own) > 1) + listed([spell(labels[k]) for k in own], 3),
            old[own].sum() / rows,
            new[own].sum() / new_rows,
        )
        for own in sets
    ]


def _change_of_units(arrival: Arrival, level: float) -> str | None:
    """Describe a conversion that would undo the shift in a column's numbers, if one would."""
    spread = arrival.profile.spread
    if spread is None or arrival.is_time or not len(arrival.sample):
        return None

    def is_shifted(values: Vector) -> bool:
        return _largest(_range_shifts(arrival, spread.bins(values), level)) is not None

    if not is_shifted(arrival.sample):
        return None
    for words, values in _conversions(arrival.sample, spread.typical):
        if not is_shifted(values) and spread.far(values).mean() < NOTICEABLE:
            return f"{arrival.name} is spread as in training, but {words}."
    return None


def _conversions(values: Vector, typical: float) -> Iterator[tuple[str, Vector]]:
    """Yield ways in which numbers may have been converted, each with the numbers turned back."""
    ratio = typical_size(values) / typical if typical else 0.0
    if 1e-300 < ratio < 1e300:
        for factor in (10.0 ** round(np.log10(ratio)), ratio):
            if max(factor, 1 / factor) >= SMALLEST_RATIO > max(factor / ratio, ratio / factor):
                times = float(f"{max(factor, 1 / factor):.2g}")
                size = "larger" if factor > 1 else "smaller"
                yield f"is about {times:,.12g} times {size}", values / factor
    yield "as if Celsius had become Fahrenheit", (values - 32) / 1.8
    yield "as if Fahrenheit had become Celsius", values * 1.8 + 32
