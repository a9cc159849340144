"""Sorting rows into those for training, those held back for the test, and those of no use."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct
from scipy.special import ndtri

from slopewise.blocks.block import Indices, Vector
from slopewise.errors import InputError
from slopewise.tables.batch import Batch, Batches, Role
from slopewise.tables.wording import shown
from slopewise.workflow.options import Options
from slopewise.workflow.shuffle import shuffled

NEGATIVE_WEIGHT = "a negative weight"

# Rows are listed by example only.
FIRST_ROWS = 5

# Times are cut at quantiles of at most about this many of them.
MOST_TIMES = 500_000


class Listed(NamedTuple):
    """How many rows there are of some kind, and the positions of the first few."""

    rows: int = 0
    first: tuple[int, ...] = ()

    @classmethod
    def of(cls, positions: Indices) -> "Listed":
        """Summarise positions, which are in order."""
        return cls(len(positions), tuple(positions[:FIRST_ROWS].tolist()))

    def merge(self, other: "Listed") -> "Listed":
        return Listed(self.rows + other.rows, (self.first + other.first)[:FIRST_ROWS])


class Order(NamedTuple):
    """What keeps rows together or apart: each group's rows and first time, and the times."""

    sizes: Vector
    starts: Vector
    times: Vector

    @classmethod
    def of(cls, batch: Batch, table_rows: int) -> "Order":
        """Summarise rows that all have their group and time."""
        sizes: Vector = np.zeros(0)
        starts, times = sizes, sizes
        if Role.TIME in batch.columns:
            times = batch[Role.TIME].values[batch.positions % (table_rows // MOST_TIMES + 1) == 0]
        if group := batch.columns.get(Role.GROUP):
            sizes = np.bincount(group.values, minlength=len(group.labels))
            if Role.TIME in batch.columns:
                starts = np.full(len(sizes), np.inf)
                np.minimum.at(starts, group.values, batch[Role.TIME].values)
        return cls(sizes, starts, times)

    def merge(self, other: "Order") -> "Order":
        starts, times = np.minimum(self.starts, other.starts), np.append(self.times, other.times)
        return Order(self.sizes + other.sizes, starts, times)


class Sifted(NamedTuple):
    """A batch's rows by what becomes of them. A row whose count is shared is in both parts."""

    training: Batch
    test: Batch
    dropped: dict[str, Listed]


class Sieve(Struct, frozen=True):
    """Holds back a `share` of the rows: the last in time, whole groups, or else shuffled ones.

    The choice never looks at a row's target or features, so that their values cannot change
    which rows the model is fitted to. With `counts`, the cases in a row are held back one by one.
    """

    rows: int
    share: float = 0.0
    seed: int = 0
    start: float | None = None
    groups: Vector | None = None
    counts: bool = False

    @classmethod
    def plan(cls, batches: Batches, options: Options) -> "Sieve":
        """Decide which rows the options hold back."""
        rows, size = batches.rows, options.test_size or 0.0
        share = size if size < 1 else size / rows
        if size and not 1 <= round(share * rows) <= rows - 2:
            raise InputError(
                f"--test-size {size:g} of {rows:,} rows leaves none to test or too few to fit. "
                "Choose a share such as 0.2."
            )
        if not size or not {Role.GROUP, Role.TIME} & set(batches.first().columns):
            return cls(rows, share, options.seed)
        order = batches.reduce(lambda batch: Order.of(_placed(batch), rows))
        if len(order.times):
            times = np.sort(order.times)
            start = times[min(round((1 - share) * len(times)), len(times) - 1)]
            groups = order.starts >= start if len(order.starts) else None
            return cls(rows, share, options.seed, start, groups)
        turn = np.random.default_rng(options.seed).permutation(len(order.sizes))
        middles = order.sizes[turn].cumsum() - order.sizes[turn] / 2
        groups = np.zeros(len(turn), dtype=bool)
        groups[turn[: max(1, np.count_nonzero(middles < share * order.sizes.sum()))]] = True
        return cls(rows, share, options.seed, None, groups)

    def sift(self, batch: Batch) -> Sifted:
        """Sort a batch's rows. One that is dropped is counted under the first reason it has."""
        dropped, kept = {}, np.ones(len(batch), dtype=bool)
        for reason, rows in self._faults(batch).items():
            if (rows := rows & kept).any():
                dropped[reason] = Listed.of(batch.positions[rows])
                kept &= ~rows
        if not self.share:
            return Sifted(batch.take(kept), batch.take(slice(0)), dropped)
        held = self._held(batch)
        if held.dtype == np.bool_:
            return Sifted(batch.take(kept & ~held), batch.take(kept & held), dropped)
        rest = batch.weights - held
        training = batch.with_values(Role.WEIGHT, rest).take(kept & (rest > 0))
        return Sifted(
            training, batch.with_values(Role.WEIGHT, held).take(kept & (held > 0)), dropped
        )

    def _faults(self, batch: Batch) -> dict[str, Vector]:
        faults = {
            f"no value for '{shown(batch[role].name)}'": batch[role].gaps
            for role in Role
            if role in batch.columns
        }
        if Role.WEIGHT in batch.columns:
            faults |= {NEGATIVE_WEIGHT: batch.weights < 0, "a weight of 0": batch.weights == 0}
        if self.start is not None and self.groups is not None:
            late = batch[Role.TIME].values >= self.start
            faults["in the test period, but of an earlier group"] = late & ~self._held(batch)
        return faults

    def _held(self, batch: Batch) -> Vector:
        """Return which rows are held back or, for counts, how many cases of each."""
        if self.groups is not None:
            return self.groups.take(batch[Role.GROUP].values)
        if self.start is not None:
            return np.asarray(batch[Role.TIME].values >= self.start)
        places, lengths = shuffled(batch.positions[0], len(batch), self.rows, self.seed)
        luck, share = (places + 0.5) / lengths, self.share
        if not self.counts:
            return np.asarray(luck < share)
        # Nearly a binomial draw from each count, and the rule above for a count of one.
        weights = batch.weights
        spread = np.sqrt(np.maximum(weights - 1, 0) * share * (1 - share))
        cases = np.floor(share * weights + 1 - luck - ndtri(luck) * spread).clip(0, weights)
        return np.asarray(np.where(weights % 1 == 0, cases, weights * (luck < share)))


def _placed(batch: Batch) -> Batch:
    """Return the rows that have their group and their time."""
    gaps = [batch[role].gaps for role in (Role.GROUP, Role.TIME) if role in batch.columns]
    return batch.take(~np.any(gaps, axis=0))
