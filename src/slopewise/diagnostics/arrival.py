"""What the checks of new rows look at, and how they tell a change from chance."""

from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike
from scipy.special import chdtrc, rel_entr

from slopewise.blocks.block import Indices, Vector
from slopewise.diagnostics.phrases import amount
from slopewise.results.profile import Profile
from slopewise.results.result import Finding
from slopewise.tables.wording import shown

# The chance that a check speaks about fresh rows from the training source, over all columns.
FALSE_ALARMS = 0.005

# A finding describes this many columns, and only counts the rest.
TOLD = 3


class Odd(NamedTuple):
    """How many rows are odd in one way, some of their cells, and where the first one is."""

    rows: int = 0
    cells: tuple[str, ...] = ()
    place: str = ""


class Arrival(Struct, frozen=True):
    """A column of the new rows, beside its `profile` in training.

    `counts` are those of the profile's levels or bins. Numbers also have their least and greatest
    in `ends`, and a sorted `sample`. `is_time` marks a column that is expected to move on.
    """

    profile: Profile
    rows: int
    gaps: int
    counts: Indices
    ends: Vector
    sample: Vector
    unseen: Odd
    far: Odd
    no_log: Odd
    is_time: bool

    @property
    def name(self) -> str:
        """The column's name, as a message quotes it."""
        return f"'{shown(self.profile.name)}'"

    def value(self, number: float) -> str:
        """Write one of the column's numbers, which may stand for a date."""
        spread = self.profile.spread
        if self.profile.kind == "date" and -700_000 < number < 2_900_000:  # years 53 to 9909
            return str(date(1970, 1, 1) + timedelta(days=number))
        # A number with a large offset, such as a year, needs the digits in which it varies.
        width = (spread.high - spread.low if spread else 0.0) or 1.0
        digits = 3 + int(np.clip(np.log10(abs(number) / width + 1), 0, 12) + 0.7)
        rounded = float(f"{number:.{digits}g}")
        return f"{rounded:{',' * (abs(rounded) >= 10_000)}.15g}"


class Verdict(NamedTuple):
    """The part of a finding that is the same for all its columns."""

    code: str
    severity: Literal["note", "warning"]
    consequence: str
    fix: str | None = None


class Remark(NamedTuple):
    """What there is to say of one column."""

    arrival: Arrival
    sentence: str
    verdict: Verdict


def chance(
    old: ArrayLike, old_rows: float, new: ArrayLike, new_rows: float, dof: int = 1
) -> Vector:
    """Return how likely two samples from one source are to differ as much in some counts.

    This is the likelihood ratio test. A count that was picked after seeing k of them stays valid
    with k - 1 degrees of freedom.
    """
    pooled = np.add(old, new) / (old_rows + new_rows)
    deviance = sum(
        rel_entr(count, rows * pooled) + rel_entr(rows - np.asarray(count), rows * (1 - pooled))
        for count, rows in [(old, old_rows), (new, new_rows)]
    )
    return np.asarray(chdtrc(dof, 2 * np.maximum(deviance, 0.0)))


def gathered(remarks: Iterable[Remark]) -> Iterator[Finding]:
    """Yield a finding for each verdict, warnings first, with all the columns that it was given."""
    groups: dict[Verdict, list[Remark]] = {}
    for remark in sorted(remarks, key=lambda each: each.verdict.severity != "warning"):
        groups.setdefault(remark.verdict, []).append(remark)
    for (code, severity, consequence, fix), own in groups.items():
        sentences = [each.sentence for each in own[:TOLD]]
        if (others := len(own) - TOLD) > 0:
            sentences.append(f"The same goes for {amount(others, 'more column')}.")
        columns = tuple(each.arrival.profile.name for each in own)
        yield Finding(code, severity, columns, " ".join([*sentences, consequence]), fix)
