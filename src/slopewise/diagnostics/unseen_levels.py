"""Do the new rows hold levels that the fit never met?"""

from collections.abc import Iterator, Sequence

from slopewise.diagnostics.arrival import FALSE_ALARMS, Arrival, Remark, Verdict, chance, gathered
from slopewise.diagnostics.phrases import percent
from slopewise.results.result import Finding
from slopewise.tables.wording import listed

# Where every level had this many rows and this share of them, the list of levels looked complete.
COMMON, COMMON_SHARE = 10, 0.05

# A level that would have come this often among the training rows was hardly missed by chance.
HARDLY_MISSED = 3

# Elsewhere new levels are to be expected, and matter from this share of rows beyond that.
EXCESS = 0.02

_RULE = "Each counts as the training average of its column's effect."
_SURPRISING = Verdict(
    "unseen_levels",
    "warning",
    _RULE,
    "Correct the spelling, or fit again with rows that have these levels.",
)
_FORETOLD = Verdict(
    "unseen_levels",
    "note",
    f"Training had rare levels too, so a few new ones are to be expected. {_RULE}",
)


def unseen_levels(arrivals: Sequence[Arrival]) -> Iterator[Finding]:
    """Warn of new levels, unless a long tail of rare ones in training foretold as many."""
    found = sorted((a for a in arrivals if a.unseen.rows), key=lambda a: -a.unseen.rows)
    level = FALSE_ALARMS / len(arrivals)
    return gathered(
        Remark(each, _sentence(each), _SURPRISING if _is_surprising(each, level) else _FORETOLD)
        for each in found
    )


def _is_surprising(arrival: Arrival, level: float) -> bool:
    profile, unseen = arrival.profile, arrival.unseen.rows
    # Good and Turing: new levels come about as often as training rows had a level to themselves.
    # Levels that only came in rows with gaps were not fitted, and are new again.
    alone = profile.counts.count(1) + profile.rows - profile.gaps - sum(profile.counts)
    if not alone and min(profile.counts) >= COMMON:
        is_complete = min(profile.counts) >= COMMON_SHARE * profile.rows
        return is_complete or unseen / arrival.rows * profile.rows >= HARDLY_MISSED
    # That count is small and noisy, so the levels that came twice are added as a margin.
    alone += profile.counts.count(2)
    excess = unseen / arrival.rows - alone / profile.rows
    return excess >= EXCESS and bool(chance(alone, profile.rows, unseen, arrival.rows) < level)


def _sentence(arrival: Arrival) -> str:
    rows, cells, place = arrival.unseen
    return (
        f"{arrival.name} has a level that the fit never met in {rows:,} of {arrival.rows:,} rows "
        f"({percent(rows / arrival.rows)}), such as {listed(cells[:3])}, first on {place}."
    )


def unseen_classes(target: Arrival) -> Iterator[Finding]:
    """Warn of classes that the model can never predict."""
    if target.unseen.rows:
        yield Finding(
            "unseen_levels",
            "warning",
            (target.profile.name,),
            f"{_sentence(target)} The model cannot predict it, and those rows are not scored.",
            "Correct the spelling, or fit again with rows of that class.",
        )
