"""Do the new rows hold numbers far outside those that the model was fitted on?"""

from collections.abc import Iterator, Sequence

from scipy.special import ndtri

from slopewise.diagnostics.arrival import FALSE_ALARMS, Arrival, Remark, Verdict, chance, gathered
from slopewise.results.profile import FAR, Spread
from slopewise.results.result import Finding

# No tail is taken to reach further past the training range than this many of its widths.
LONGEST_REACH = 5.0

_SURPRISING = Verdict(
    "extrapolation",
    "warning",
    "Nothing shows that the model holds there.",
    "Check those cells, or fit again with rows that cover them. predict flags each row.",
)
_FORETOLD = Verdict(
    "extrapolation",
    "note",
    "Training had a long tail too, so a few such values are to be expected, but their predictions "
    "are less sure.",
)


def extrapolation(arrivals: Sequence[Arrival]) -> Iterator[Finding]:
    """Warn of far values, unless they are the few that a long tail in training foretold."""
    found = [each for each in arrivals if each.far.rows or each.no_log.rows]
    found.sort(key=lambda each: -each.far.rows - each.no_log.rows)
    level = FALSE_ALARMS / len(arrivals)
    return gathered(Remark(each, _sentence(each), _verdict(each, level)) for each in found)


def _verdict(arrival: Arrival, level: float) -> Verdict:
    spread, (low, high) = arrival.profile.spread, arrival.ends
    assert spread is not None
    known = arrival.profile.rows - arrival.profile.gaps
    lower, upper = (_fence(spread, known, arrival.rows, side) for side in (0, -1))
    if arrival.no_log.rows or low < lower or high > upper:
        return _SURPRISING
    is_many = chance(0, known, arrival.far.rows, arrival.counts.sum()) < level
    return _SURPRISING if is_many else _FORETOLD


def _fence(spread: Spread, rows: int, new_rows: int, side: int) -> float:
    """Return how far the lower (0) or the upper (-1) tail could plausibly go on.

    A tail's `stretch` is how much further the extreme of its training `rows` lay from the median
    than a normal column's would. Its cube lets a lognormal tail run its course in as many new
    rows, and more of them need a higher power.
    """
    end, width = (spread.low, spread.high)[side], spread.high - spread.low
    cuts = spread.cuts or (end,)
    middle = cuts[len(cuts) // 2]
    outer, inner = abs(end - middle), abs(cuts[side] - middle)
    then, now = (float(ndtri(0.5 / max(count, rows, 5))) for count in (rows, new_rows))
    normal = inner * then / float(ndtri(0.1))
    stretch = min(outer / normal, 100.0) if normal else 100.0
    power = 3 * min(now / then, 2.0) ** 2
    reach = min(max(outer * stretch**power, FAR * width), LONGEST_REACH * width)
    return end + reach if side else end - reach


def _sentence(arrival: Arrival) -> str:
    spread, (low, high) = arrival.profile.spread, arrival.ends
    assert spread is not None
    if arrival.no_log.rows:
        rows, _, place = arrival.no_log
        return (
            f"{arrival.name} is 0 or less in {rows:,} of {arrival.rows:,} rows, first on {place}, "
            "so its log counts as the training average."
        )
    rows, _, place = arrival.far
    furthest = high if high - spread.high > spread.low - low else low
    return (
        f"{arrival.name} is far outside its training range of {arrival.value(spread.low)} to "
        f"{arrival.value(spread.high)} in {rows:,} of {arrival.rows:,} rows, first on {place}, and "
        f"reaches {arrival.value(furthest)}."
    )
