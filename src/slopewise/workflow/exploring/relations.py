"""Which columns go together: the strongest correlations, and those with the target."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from scipy.special import ndtri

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
# How often a table of unrelated columns may show any pair as beyond chance.
CHANCE = 0.05

_MEASURES: tuple[Measure, ...] = ("pearson", "correlation_ratio", "cramers_v")


class Panel(Struct, frozen=True):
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


def relate(
    panel: Panel, strengths: Strengths, target: str | None, table_rows: int, columns: int
) -> Relations:
    """Return what stands out in a panel, which is part of a comparison of so many columns."""
    names, numbers = [*panel.numbers, *panel.categories], len(panel.numbers)
    first, second = np.nonzero(np.triu(~np.isnan(strengths.value) & (strengths.rows > 2), 1))
    value, rows = strengths.value[first, second], strengths.rows[first, second]
    place = -1 if target is None else names.index(target)
    with_target = (first == place) | (second == place)
    # Among many comparisons some look strong by luck, so the bar rises with their number.
    bars = -ndtri(CHANCE / max(columns, 1)), -ndtri(CHANCE / max(math.comb(columns, 2), 1))
    is_real = strengths.surprise(first, second) > np.where(with_target, *bars)

    def correlation(k: Any) -> Correlation:
        i, j = sorted((int(first[k]), int(second[k])), key=lambda each: each == place)
        measure = _MEASURES[(i >= numbers) + (j >= numbers)]
        found = float(value[k]), int(rows[k]), bool(is_real[k])
        return Correlation((names[i], names[j]), measure, *found)

    ranks = np.where(with_target, np.inf, _rank(value, rows, is_real, table_rows))
    best = np.argpartition(ranks, PAIRS_LISTED) if len(ranks) > PAIRS_LISTED else range(len(ranks))
    close = np.zeros(strengths.value.shape)
    close[first, second] = value**2 * (is_real & ~with_target & (value**2 >= REPEATED_SHARE))
    return Relations(
        [correlation(k) for k in np.flatnonzero(with_target)],
        [correlation(k) for k in sorted(best[:PAIRS_LISTED]) if not with_target[k]],
        list(_repeats(panel, close + close.T, strengths.rows)),
    )


def strongest_first(correlations: Sequence[Correlation], rows: int) -> tuple[Correlation, ...]:
    """Sort correlations by size, but those on few rows later, and those within chance last."""
    return tuple(sorted(correlations, key=lambda c: _rank(c.value, c.rows, c.beyond_chance, rows)))


def _rank(value: Any, rows: Any, is_real: Any, table_rows: int) -> Any:
    return 2 * (rows < THIN_SHARE * table_rows) - 4 * is_real - abs(value)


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
