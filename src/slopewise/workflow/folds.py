"""Dealing rows into cells, and grouping cells into the folds of a cross-validation.

Every training or validation set, outer or inner, is a union of cells, so each cell is
summarised only once.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from slopewise.blocks.block import Indices, Vector
from slopewise.errors import InputError
from slopewise.tables.batch import Batch, Role
from slopewise.tables.wording import shown
from slopewise.workflow.options import Options
from slopewise.workflow.shuffle import shuffled
from slopewise.workflow.survey import Survey, cases, strata

Cells = tuple[int, ...]

DEFAULT_FOLDS = 5
# With fewer rows of a class than this, some inner training set would have none.
FEWEST_FOLDS = 3


class Split(NamedTuple):
    """Cells to train on, and cells to score."""

    training: Cells
    validation: Cells


class Folds(Struct, frozen=True):
    """`count` folds, or 0 for no validation, over `cells` cells that may run `forward` in time."""

    count: int
    cells: int
    method: str = ""
    forward: bool = False

    @property
    def everything(self) -> Cells:
        return tuple(range(self.cells))

    def outer(self) -> list[Split]:
        """Return the splits whose scores are reported."""
        return self._splits(self.everything, self.count) if self.count else []

    def inner(self, cells: Cells) -> list[Split]:
        """Return the splits of a training set on which its settings are chosen."""
        return self._splits(cells, min(DEFAULT_FOLDS, len(cells) - self.forward))

    def _splits(self, cells: Cells, count: int) -> list[Split]:
        if self.forward:
            periods = [tuple(each.tolist()) for each in np.array_split(cells, count + 1)]
            return [Split(sum(periods[:k], ()), periods[k]) for k in range(1, count + 1)]
        held = [cells[k::count] for k in range(count if count > 1 else 0)]
        return [Split(tuple(cell for cell in cells if cell not in each), each) for each in held]


class Shuffled(Struct, frozen=True):
    """Deals each stratum's cases round the cells, in an order that the seed shuffles.

    `before` has each stratum's cases ahead of each batch, so no batch needs another's rows.
    """

    cells: int
    seed: int
    before: dict[int, Indices]
    totals: Indices
    counted_rows: int | None

    def deal(self, batch: Batch, start: int) -> Iterator[tuple[int, bool, Batch]]:
        """Yield each cell, whether its rows are scored, and the rows."""
        stratum, _ = strata(batch)
        if self.counted_rows is None:
            # One gather reads each column while it is in the cache. Short codes sort quickest.
            cell = self._cells(stratum, start).astype(np.min_scalar_type(self.cells))
            dealt_rows = batch.take(np.argsort(cell, kind="stable"))
            ends = pairwise([0, *np.bincount(cell, minlength=self.cells).cumsum().tolist()])
            yield from ((k, True, dealt_rows.take(slice(*each))) for k, each in enumerate(ends))
            return
        dealt, weights = cases(batch, self.counted_rows), batch.weights
        row = np.repeat(np.arange(len(batch)), dealt)
        cell = self._cells(stratum[row], start)
        each = np.where(weights % 1 == 0, 1.0, weights)
        rest = (weights - each * dealt) / self.cells
        for k in range(self.cells):
            share = each * np.bincount(row[cell == k], minlength=len(batch)) + rest
            yield k, True, batch.with_values(Role.WEIGHT, share).take(share > 0)

    def _cells(self, stratum: Indices, start: int) -> Indices:
        cell = np.empty(len(stratum), dtype=np.intp)
        # Each stratum starts where the last one stopped, which evens out the cells' sizes.
        turn = self.totals.cumsum() - self.totals
        for k, s in enumerate(np.flatnonzero(self.totals), 1):
            own = np.flatnonzero(stratum == s)
            places, _ = shuffled(self.before[start][s], len(own), self.totals[s], self.seed, k)
            cell[own] = (places + turn[s]) % self.cells
        return cell


class Ordered(Struct, frozen=True):
    """Deals by `edges` in time, or by each group's cell.

    With both, `groups` has the cell in which each group first appears, and only its rows in that
    cell are scored: later ones would be predicted from the group's own past.
    """

    cells: int
    edges: Vector | None
    groups: Indices | None

    def deal(self, batch: Batch, start: int) -> Iterator[tuple[int, bool, Batch]]:
        """Yield each cell, whether its rows are scored, and the rows."""
        own = None if self.groups is None else self.groups.take(batch[Role.GROUP].values)
        cell = (
            own if self.edges is None else self.edges.searchsorted(batch[Role.TIME].values, "right")
        )
        new = np.asarray(True if own is None else own == cell)
        for k in range(self.cells):
            yield k, True, batch.take((cell == k) & new)
            if not new.all():
                yield k, False, batch.take((cell == k) & ~new)


Dealer = Shuffled | Ordered


def plan_folds(
    survey: Survey, options: Options, table_rows: int, scarcest: tuple[str, int]
) -> tuple[Folds, Dealer]:
    """Plan the folds. `scarcest` names what there are fewest fitted rows of, with their number."""
    columns = survey.sample.columns
    count = DEFAULT_FOLDS if options.folds is None else options.folds
    what, rows = scarcest
    if options.folds is None and FEWEST_FOLDS <= rows < count:
        count = rows
    if rows < count:
        raise _too_few(f"{what} has {rows} row{'s' * (rows != 1)}", rows, count)
    if Role.TIME in columns:
        return _forward(survey, count)
    # Without validation, cells are still needed for tuning; two folds need more for it.
    cells = {0: min(DEFAULT_FOLDS, rows), 2: 4}.get(count, count)
    if survey.groups is not None:
        return _grouped(survey, survey.groups, count, cells, options.seed)
    starts = list(survey.dealt)
    totals = np.cumsum([np.zeros_like(survey.dealt[starts[0]]), *survey.dealt.values()], axis=0)
    counts = columns[Role.TARGET].kind == "category" and Role.WEIGHT in columns
    kind = "stratified" if columns[Role.TARGET].kind == "category" else "shuffled"
    before = dict(zip(starts, totals, strict=False))
    dealer = Shuffled(cells, options.seed, before, totals[-1], table_rows if counts else None)
    return Folds(count, cells, f"{count} {kind} folds"), dealer


def _grouped(
    survey: Survey, labels: Vector, count: int, cells: int, seed: int
) -> tuple[Folds, Dealer]:
    name = shown(survey.sample[Role.GROUP].name)
    sizes = labels.sum(axis=1)
    if (groups := int(np.count_nonzero(sizes))) < count:
        raise _too_few(f"'{name}' has {groups} group{'s' * (groups != 1)}", groups, count)
    # Sorted by their rows of the rarest class and then by size, and dealt to and fro, the groups
    # give cells that are alike in both.
    totals = labels.sum(axis=0)
    rarest = labels[:, np.argmin(np.where(totals > 0, totals, np.inf))]
    order = np.lexsort([np.random.default_rng(seed).permutation(len(sizes)), -sizes, -rarest])
    cells = min(cells, groups)
    turn = np.arange(len(sizes)) % (2 * cells)
    cell = np.empty(len(sizes), dtype=np.intp)
    cell[order] = np.minimum(turn, 2 * cells - 1 - turn)
    return Folds(count, cells, f"{count} folds grouped by {name}"), Ordered(cells, None, cell)


def _forward(survey: Survey, count: int) -> tuple[Folds, Dealer]:
    name = shown(survey.sample[Role.TIME].name)
    times, rows = np.unique(survey.order.times, return_counts=True)
    if len(times) <= count:
        raise _too_few(f"'{name}' has {len(times)} different times", len(times) - 1, count)
    # Two cells to a period let even the first training set be split for tuning.
    cells = min(2 * ((count or DEFAULT_FOLDS) + 1), len(times))
    steps = np.arange(1, cells)
    firsts = np.searchsorted(rows.cumsum() - rows / 2, steps * rows.sum() / cells)
    # Rows of one time stay together, and no cell is left without one.
    firsts = np.maximum.accumulate((firsts - steps).clip(0, len(times) - cells)) + steps
    edges, method, groups = times[firsts], f"{count} folds forward in {name}", None
    if survey.groups is not None:
        groups = edges.searchsorted(survey.order.starts, "right")
        method += f", scoring new groups of {shown(survey.sample[Role.GROUP].name)}"
    return Folds(count, cells, method, forward=True), Ordered(cells, edges, groups)


def _too_few(fact: str, most: int, count: int) -> InputError:
    fewer = f"--folds {most}, or " if most >= 2 else ""
    return InputError(
        f"{fact[0].upper()}{fact[1:]}, too few to split into {count} folds. Add more, or pass "
        f"{fewer}--folds 0 to skip validation."
    )
