"""Copying a small table into one block, as the time of a pass over it goes on calls."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from slopewise.blocks.block import Block
from slopewise.blocks.categorical import Categorical
from slopewise.blocks.dense import Dense
from slopewise.blocks.joined import Joined
from slopewise.blocks.mapped import Mapped
from slopewise.fitting.dataset import Dataset
from slopewise.sources.memory import Memory
from slopewise.sources.source import Rows

# A table of so few numbers is copied in less time than a single pass takes.
COPIED_TABLE = 100_000
# So is a longer one that lies in pieces, or is changed as it is read.
SCATTERED_TABLE = 1_000_000
# It becomes a plain array if it stores over this share of its terms.
FULL_SHARE = 0.25
# Otherwise its categories stay as codes, up to the stored numbers that would keep two threads busy,
# or that its Gram matrix has: every block makes one of those.
CODED_TABLE = 400_000


def compact(data: Dataset) -> Dataset:
    """Return a small table, whose target is classes, in one piece."""
    source, numbers = data.source, data.source.rows * data.width
    is_scattered = not isinstance(source, Memory) or len(source.pieces) > 1 or source.changes
    is_full = source.stored > FULL_SHARE * data.width
    as_array = numbers <= (SCATTERED_TABLE if is_scattered and is_full else COPIED_TABLE)
    most_coded = max(CODED_TABLE, data.width * data.coupled)
    as_codes = is_scattered and not is_full and source.rows * source.stored <= most_coded
    if data.remote or not (as_array or as_codes):
        return data
    parts = source.reduce(lambda rows: [rows])
    blocks = [rows.X for rows in parts]
    if (X := _array(blocks) if as_array else _coded(blocks)) is None:
        return data
    weights = [rows.weights for rows in parts if rows.weights is not None]
    y = np.concatenate([rows.y for rows in parts])
    whole = Rows(X, np.asarray(y), np.asarray(np.concatenate(weights)) if weights else None)
    return replace(data, source=Memory([whole]), is_float32=False)


def _array(blocks: list[Block]) -> Dense:
    return Dense(np.asfortranarray(np.concatenate([block.dense() for block in blocks])))


def _coded(blocks: list[Any]) -> Block | None:
    """Return blocks of one make as a single one of that make, if it holds codes."""
    first: Block = blocks[0]
    if isinstance(first, Mapped) and (base := _coded([each.base for each in blocks])):
        if isinstance(base, Mapped):
            return Mapped(base.base, base.mapping.then(first.mapping))
        return Mapped(base, first.mapping)
    if isinstance(first, Joined) and isinstance(first.right, Categorical):
        left = _array([each.left for each in blocks])
        return Joined(left, Categorical.concatenated([each.right for each in blocks]))
    return None
