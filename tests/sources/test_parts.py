"""Sources over parts summarise the same rows as one in memory, however the parts are kept."""

from collections import Counter
from sys import getsizeof

import numpy as np
import pytest

from slopewise.blocks.categorical import Categorical
from slopewise.blocks.dense import Dense
from slopewise.sources.parts import Blocks, Parted
from slopewise.sources.source import Place, Rows
from slopewise.sources.spool import Spool
from slopewise.sources.stream import Room, Stream

X = np.random.default_rng(0).normal(size=(600, 3))


def part(k):
    """Return a hundred rows in two cells, and an empty block."""
    spans = [slice(100 * k, 100 * k + 30), slice(100 * k + 30, 100 * k + 100), slice(0)]
    return Blocks(Rows(Dense(X[s]), X[s, :1], place=Place(c)) for c, s in enumerate(spans))


def column_sums(rows):
    return rows.X.dense().sum(axis=0)


def test_a_part_knows_the_size_of_all_its_arrays():
    block = Categorical(np.zeros((5, 1_000), np.intp), np.full(5, 4))
    least = block.matrix.data.nbytes + block.matrix.indices.nbytes + 8 * 1_000
    assert least < getsizeof(Blocks([Rows(block, np.zeros((1_000, 1)))])) < 3 * least


def test_views_count_and_sum_their_own_rows():
    source = Parted(Stream(6, part, Room(0)))
    first = source.where(lambda place: place.cell == 0)
    expected = X.reshape(6, 100, 3)[:, :30]
    assert (source.rows, first.rows, first.sample(7).rows) == (600, 180, 30)
    assert first.reduce(column_sums) == pytest.approx(expected.sum(axis=(0, 1)))
    assert first.sample(7).reduce(column_sums) == pytest.approx(expected[:, ::7].sum(axis=(0, 1)))


@pytest.mark.parametrize(("room", "makings"), [(1e6, 1), (10_000, 3)])
def test_parts_are_held_if_all_fit_and_otherwise_spilled_on_the_third_pass(room, makings):
    made, left = Counter(), Room(room)
    source = Parted(Stream(6, part, left).kept(lambda k, blocks: made.update([k]) or blocks))
    sums = [source.reduce(column_sums).tolist() for _ in range(6)]
    assert sums == sums[:1] * 6
    assert sums[0] == pytest.approx(X.sum(axis=0))
    assert set(made.values()) == {makings}
    assert (left.left < room) == (makings == 1)


def test_a_spool_returns_arrays_of_any_layout():
    spool, values = Spool(), [X, X.T, X[::3], X[:0], np.arange(3, dtype=np.int8)]
    places = [spool.put([value, value]) for value in values]
    for place, value in zip(places, values, strict=True):
        np.testing.assert_array_equal(place.get(), [value, value], strict=True)
