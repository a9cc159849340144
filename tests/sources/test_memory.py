"""A source in memory visits each row once, and merges what it finds in one order."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from slopewise.blocks.dense import Dense
from slopewise.sources.memory import Memory, cut
from slopewise.sources.source import Rows, merge


def numbered(start, stop):
    numbers = np.arange(start, stop)
    return Rows(Dense(numbers[:, None]), numbers, 2.0 * numbers, numbers)


@given(st.integers(1, 10**7), st.floats(0, 1e5))
def test_blocks_cover_the_rows_evenly(rows, stored):
    parts = cut(rows, stored)
    assert [part.start for part in parts] + [rows] == [0] + [part.stop for part in parts]
    lengths = [part.stop - part.start for part in parts]
    assert 0 < min(lengths) >= max(lengths) - 1


def test_rows_arrive_in_order_with_what_belongs_to_them():
    source = Memory([numbered(0, 1_800_000), numbered(1_800_000, 1_800_003)])
    seen = source.reduce(lambda r: [np.c_[r.X.dense(), r.y, r.weights / 2, r.positions]])
    assert len(seen) > 24
    assert_array_equal(np.concatenate(seen).T, np.tile(np.arange(1_800_003), (4, 1)))


def test_changes_apply_in_order_and_passes_are_counted_through_views():
    source = Memory([numbered(0, 10)])
    view = source.transform(lambda rows: rows.take(slice(5, None)))
    view = view.transform(lambda rows: rows.take(slice(2)))
    assert view.reduce(lambda rows: list(rows.y)) == [5, 6]
    assert source.reduce(len) == 10
    assert source.passes == view.passes == 2


def test_a_sample_spans_the_whole_table():
    source = Memory([numbered(0, 10), numbered(10, 20)]).sample(5)
    assert source.reduce(lambda rows: list(rows.y)) == [0, 5, 10, 15]


def test_an_error_in_any_block_reaches_the_caller():
    def fail_late(rows):
        if rows.y[-1] == 199_999:
            raise KeyError("late")
        return 0

    with pytest.raises(KeyError, match="late"):
        Memory([numbered(0, 200_000)]).reduce(fail_late)


def test_summaries_merge_field_by_field():
    class Tally(NamedTuple):
        count: int
        names: list

    merged = merge((1, Tally(2, ["a"])), (10, Tally(20, ["b"])))
    assert merged == (11, (22, ["a", "b"]))
    assert isinstance(merged[1], Tally)
