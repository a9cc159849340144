"""One pass over the training rows, to learn what the table holds before anything is fitted."""

from collections.abc import Container, Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slopewise.blocks.block import Indices, Vector
from slopewise.tables.batch import Batch, Batches, Role
from slopewise.tables.column import Column
from slopewise.workflow.sieve import Listed, Order, Sieve

# Checks and plots look at a sample, as they judge sizes rather than p-values. It is taken in
# runs, so that it shows whether neighbouring rows are alike.
SAMPLE_ROWS = 20_000
SAMPLE_CELLS = 4_000_000
SAMPLE_RUN = 8
GOLDEN = (5**0.5 - 1) / 2

# The cases of count weights are dealt into folds one by one, up to this many in the table. The
# rest of a larger count is shared out evenly.
MOST_DEALT = 5_000_000


class Span(NamedTuple):
    """The least and the greatest of a column's numbers."""

    low: float
    high: float

    def merge(self, other: "Span") -> "Span":
        return Span(min(self.low, other.low), max(self.high, other.high))


class Tally(NamedTuple):
    """A column's gaps, and either its span or how many rows, and complete rows, have each label."""

    gaps: Listed
    span: Span | None = None
    counts: Vector | None = None
    complete: Vector | None = None

    @classmethod
    def of(cls, column: Column, gaps: Vector, complete: Vector, positions: Indices) -> "Tally":
        """Summarise a column, given its own gaps and which rows have none in any column."""
        listed, values = Listed.of(positions[gaps]), column.values
        present = values[~gaps] if listed.rows else values
        if column.kind != "category":
            return cls(listed, Span(present.min(initial=np.inf), present.max(initial=-np.inf)))
        counts = np.bincount(present, minlength=len(column.labels))
        if complete.all():
            return cls(listed, None, counts, counts)
        whole = values[complete & ~gaps]
        return cls(listed, None, counts, np.bincount(whole, minlength=len(counts)))


class Survey(NamedTuple):
    """What the training rows hold.

    A *stratum* is a label of the target, or all the rows if it is a number. `weights` has each
    stratum's total weight, `cases` and `complete` its cases in all rows and in those without a
    gap, `dealt` its cases in the batch that starts at each position, and `groups` its rows in
    each group. It took `passes` over the rows.
    """

    rows: int
    cases: Vector
    complete: Vector
    test: int
    dropped: dict[str, Listed]
    incomplete: Listed
    columns: dict[Hashable, Tally]
    weights: Vector
    dealt: dict[int, Indices]
    order: Order
    groups: Vector | None
    sample: Batch
    passes: int = 0


def luck(batch: Batch, run: int = SAMPLE_RUN) -> NDArray[np.float64]:
    """Draw from 0 to 1 for each run of rows, by its place alone. The lowest are sampled."""
    turns = batch.positions // run * GOLDEN
    return np.asarray(turns - np.floor(turns))


def survey(
    batches: Batches, sieve: Sieve, inputs: Sequence[str], excused: Container[str] = ()
) -> Survey:
    """Survey the rows that a sieve passes for training.

    A gap in one of the `inputs` makes a row incomplete, unless that column is `excused`.
    """
    wanted = min(SAMPLE_ROWS, max(SAMPLE_CELLS // (len(inputs) + 1), SAMPLE_ROWS // 10))
    found = _survey(batches, sieve, inputs, excused, wanted / batches.rows)
    # Where few rows pass the sieve, a share of the whole table samples too few of them.
    if len(found.sample) < min(wanted, found.rows) / 2:
        return _survey(batches, sieve, inputs, excused, wanted / found.rows)._replace(passes=2)
    return found._replace(passes=1)


def _survey(
    batches: Batches, sieve: Sieve, inputs: Sequence[str], excused: Container[str], share: float
) -> Survey:
    rows = batches.rows

    def summarise(whole: Batch) -> Survey:
        batch, _, dropped = sieve.sift(whole)
        keys = [key for key in (*inputs, Role.TARGET) if key in batch.columns]
        gaps, complete = {key: batch[key].gaps for key in keys}, np.ones(len(batch), dtype=bool)
        for key in keys:
            if key not in excused and gaps[key].any():
                complete &= ~gaps[key]
        stratum, count = strata(batch)
        groups = None
        if group := batch.columns.get(Role.GROUP):
            cells = group.values.astype(np.intp) * count + stratum
            groups = np.bincount(cells, minlength=len(group.labels) * count).reshape(-1, count)
        each = cases(batch, rows) if sieve.counts else 1.0
        dealt = np.bincount(stratum, np.broadcast_to(each, len(batch)), count).astype(np.int64)
        return Survey(
            len(batch),
            dealt,
            np.bincount(stratum, each * complete, count),
            len(whole) - len(batch) - sum(each.rows for each in dropped.values()),
            dropped,
            Listed.of(batch.positions[~complete]),
            {key: Tally.of(batch[key], gaps[key], complete, batch.positions) for key in keys},
            np.bincount(stratum, batch.weights, count),
            {int(whole.positions[0]): dealt},
            Order.of(batch, rows),
            groups,
            batch.take(np.flatnonzero(luck(batch) < share)),
        )

    return batches.reduce(summarise)


def strata(batch: Batch) -> tuple[Indices, int]:
    """Return each row's stratum, and how many strata there are."""
    target = batch.columns.get(Role.TARGET)
    if target is None or target.kind != "category":
        return np.zeros(len(batch), dtype=np.intp), 1
    return target.values, len(target.labels)


def cases(batch: Batch, table_rows: int) -> Indices:
    """Return how many cases of each row are dealt. A weight that is no count is dealt whole."""
    weights = batch.weights
    most = max(MOST_DEALT // table_rows, 5)
    return np.where(weights % 1 == 0, np.minimum(weights, most), 1).astype(np.intp)
