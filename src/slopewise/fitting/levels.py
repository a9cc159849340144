"""Recognising a category of many levels in a sparse matrix, to fit it as exactly as a few."""

from functools import reduce

import numpy as np
from msgspec.structs import replace

from slopewise.blocks.joined import Joined, with_intercept
from slopewise.blocks.one_hot import OneHot, level_columns, partners
from slopewise.blocks.sparse import Sparse
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.factorise import GRAM_CONDITION
from slopewise.solvers.cholesky import cholesky
from slopewise.sources.memory import Memory

# Dependent columns and separated classes still take matrices of the whole width.
WIDEST = 12_000
# With more other columns than this, iterating on the sparse matrix is the quicker.
MOST_COUPLED = 500


def with_levels_apart(data: Dataset) -> Dataset:
    """Return the same rows with bordered moments, if they have that form and it can be trusted."""
    source = data.source
    if data.known or not isinstance(source, Memory) or source.changes:
        return data
    blocks = [rows.X.right if isinstance(rows.X, Joined) else rows.X for rows in source.pieces]
    matrices = [block.matrix for block in blocks if type(block) is Sparse]
    if len(matrices) < len(blocks) or data.width > min(WIDEST, source.rows):
        return data
    # A few rows rule out text, without a look at the rest.
    levels = level_columns(partners(matrices[0][:1_000]))
    levels = levels and level_columns(reduce(np.minimum, map(partners, matrices)))
    if not levels or data.width - (levels.stop - levels.start) > MOST_COUPLED:
        return data
    marked = (OneHot(matrix, levels) for matrix in matrices)
    pieces = [
        rows.with_columns(with_intercept(block) if data.intercept else block)
        for rows, block in zip(source.pieces, marked, strict=True)
    ]
    apart = replace(data, source=Memory(pieces)).summarised()
    return apart if cholesky(apart.moments().xx).condition < GRAM_CONDITION else data
