"""Which columns go together: the strongest correlations, and those with the target."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.results.exploration import Correlation, Measure, Repeat
from slopewise.summaries.pairs import Pairs, Strengths
from slopewise.tables.batch import Batch
from slopewise.workflow.exploring.redundancy import REPEATED_SHARE
from slopewise.workflow.survey import Survey

# Every two columns of a panel are compared, at a cost that grows with the square of its width.
# The first panel takes most tables whole, and the columns beyond it go into narrow ones.
FIRST_WIDTH, LATER_WIDTH = 2_500, 400
# Tabulating a category takes about as long as multiplying this many numbers.
CATEGORY_WIDTH = 10
# With more levels than this, a category explains much of anything.
MOST_LEVELS = 250

PAIRS_LISTED = 50
# A pair that shares fewer of the rows than this says little of the table, so it is listed later.
THIN_SHARE = 0.1

_MEASURES: tuple[Measure, ...] = ("pearson", "correlation_ratio", "cramers_v")


@dataclass(frozen=True)
class Panel:
    """Columns that are all compared with each other, and the `places` of its numbers in a table."""

    numbers: list[str]
    categories: list[str]
    places: Indices
    gappy: Vector
    sizes: Indices

    def summarise(self, batch: Batch, X: Matrix) -> Pairs:
        """Summarise a batch, given all of its scaled numbers."""
        codes = np.array([batch[name].values + 1 for name in self.categories])
        return Pairs.of(X[:, self.places], self.gappy, codes, self.sizes)


def plan_panels(
    names: Sequence[str], target: str | None, places: Mapping[str, int], survey: Survey
) -> list[Panel]:
    """Share columns out among panels, each of which also gets the target."""
    runs: list[list[str]] = [[]]
    room = FIRST_WIDTH
    # Numbers come first, so that the principal components get as many as can be had.
    for name in sorted(names, key=lambda name: name not in places):
        width = 1 if name in places else max(len(survey.sample[name].labels), CATEGORY_WIDTH)
        if width > room:
            runs.append([])
            room = LATER_WIDTH
        runs[-1].append(name)
        room -= width

    def panel(run: list[str]) -> Panel:
        numbers = [name for name in run if name in places]
        categories = [name for name in run if name not in places]
        return Panel(
            numbers,
            categories,
            np.array([places[name] for name in numbers], np.intp),
            np.array([survey.columns[name].gaps.rows > 0 for name in numbers], bool),
            np.array([len(survey.sample[name].labels) + 1 for name in categories], np.intp),
        )

    return [panel(run if target is None else [*run, target]) for run in runs]


class Relations(NamedTuple):
    """Correlations with the target and among the other columns, and columns that repeat one."""

    with_target: list[Correlation]
    among: list[Correlation]
    repeats: list[Repeat]


def relate(panel: Panel, strengths: Strengths, target: str | None, table_rows: int) -> Relations:
    """Return what stands out among a panel's correlations."""
    names, numbers = [*panel.numbers, *panel.categories], len(panel.numbers)
    value, rows, chance = strengths
    surplus = value**2 - chance

    def correlation(i: int, j: int) -> Correlation:
        measure = _MEASURES[int(i >= numbers) + int(j >= numbers)]
        found = float(value[i, j]), int(rows[i, j]), bool(surplus[i, j] > 0)
        return Correlation((names[i], names[j]), measure, *found)

    candidates = np.triu(surplus > 0, 1)
    with_target = []
    if target is not None:
        t = names.index(target)
        with_target = [correlation(i, t) for i in np.flatnonzero(~np.isnan(value[t])) if i != t]
        candidates[t] = candidates[:, t] = False
    first, second = np.nonzero(candidates)
    is_thin = rows[first, second] < THIN_SHARE * table_rows
    best = np.argsort(is_thin - np.abs(value[first, second]), kind="stable")[:PAIRS_LISTED]
    among = [correlation(first[k], second[k]) for k in best]
    close = np.where(candidates & (surplus >= REPEATED_SHARE), value**2, 0.0)
    return Relations(with_target, among, list(_repeats(panel, close + close.T, rows)))


def strongest_first(correlations: Sequence[Correlation], rows: int) -> tuple[Correlation, ...]:
    """Sort correlations by size, but those on few rows later, and those within chance last."""

    def rank(each: Correlation) -> tuple[bool, bool, float]:
        return not each.beyond_chance, each.rows < THIN_SHARE * rows, -abs(each.value)

    return tuple(sorted(correlations, key=rank))


def _repeats(panel: Panel, close: Matrix, rows: Matrix) -> Iterator[Repeat]:
    """Yield each column that one other explains, in most of its rows.

    A category may explain a number, or a category with no more levels, but not the reverse.
    """
    names = [*panel.numbers, *panel.categories]
    detail = np.concatenate([np.zeros(len(panel.numbers)), panel.sizes])
    sources = np.zeros(len(names), dtype=bool)
    for j in np.argsort(-detail, kind="stable"):
        shares = close[j] * (sources & (rows[j] >= REPEATED_SHARE * rows[j, j]))
        if shares.any():
            yield Repeat(names[j], (names[shares.argmax()],), float(shares.max()))
        else:
            sources[j] = True
