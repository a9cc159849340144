"""Filling a transformer's output block by block, so that nothing else as large is made."""

from collections.abc import Callable
from typing import Any

import numpy as np

from slopewise.blocks.block import Block, Matrix
from slopewise.blocks.dense import Dense
from slopewise.sources.memory import FEWEST_ROWS
from slopewise.sources.resident import held
from slopewise.sources.source import Rows


def float_type(X: Any) -> Any:
    """Return the type of a transformer's output: that of X, if it holds floats."""
    return X.dtype if X.dtype.kind == "f" else np.dtype(np.float64)


def by_blocks(function: Callable[[Matrix], Matrix], values: Matrix, width: int) -> Matrix:
    """Return a function of each row, of some width, worked out in the cache and on threads."""

    def write(block: Block, out: Matrix) -> bool:
        out[...] = function(block.dense())
        return True

    if len(values) <= FEWEST_ROWS or not isinstance(values, np.ndarray):
        return function(values)
    out = np.empty((len(values), width))
    fill(out, Dense(values), write)
    return out


def fill(out: Matrix, X: Block, write: Callable[[Block, Matrix], bool]) -> bool:
    """Have `write` fill each block's rows of `out`, and return whether it always said True."""

    def failures(rows: Rows) -> int:
        return not write(rows.X, rows.y)

    return not held([Rows(X, out)]).reduce(failures)
