"""The rows of a Dask array as a dataset, which stays on the workers."""

from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import delayed

from slopewise.blocks.block import Matrix, Vector
from slopewise.blocks.dense import Dense, choose_shift
from slopewise.blocks.joined import with_intercept
from slopewise.fitting.dataset import Dataset
from slopewise.sources.cluster import Cluster
from slopewise.sources.parts import Blocks, Parted
from slopewise.sources.source import Rows


def chunked_dataset(X: Any, y: Any, weights: Any, intercept: bool) -> Dataset:
    """Return what `Dataset.of` does, for an X whose chunks are whole rows of known number."""
    chunks = zip(*(_by_rows(each, X.chunks[0]) for each in (X, y, weights)), strict=True)
    parts = Cluster([delayed(list)(list(each)) for each in chunks]).kept(_rows)
    targets = y.shape[1] if y.ndim == 2 else 0
    shifts = np.zeros(X.shape[1] + targets)
    if intercept:
        counts, proposals = zip(*parts.reduce(_proposed_shifts), strict=True)
        shifts = np.quantile(proposals, 0.5, axis=0, weights=counts, method="inverted_cdf")
    shift, target_shift = np.split(shifts, [X.shape[1]])

    def shifted(rows: Rows) -> Rows:
        block = Dense(rows.X.dense(), shift)
        y = Dense(rows.y, target_shift).dense() if targets else rows.y
        return Rows(with_intercept(block) if intercept else block, y, rows.weights)

    source = Parted(parts).transform(shifted)
    own = np.concatenate([np.zeros(int(intercept)), shift])
    return Dataset(source, intercept, own, target_shift if y.ndim == 2 else 0.0, remote=True)


def _by_rows(values: Any, lengths: tuple[int, ...]) -> list[Any]:
    """Return a delayed value for each run of rows."""
    if values is None:
        return [None] * len(lengths)
    chunks = (lengths, *((size,) for size in values.shape[1:]))
    if not values.size:
        return [np.empty((length, 0)) for length in lengths]
    if isinstance(values, da.Array):
        return list(values.rechunk(chunks).to_delayed().ravel())
    return list(da.from_array(np.asarray(values), chunks, name=False).to_delayed().ravel())


def _rows(_: int, chunks: list[Matrix]) -> Blocks:
    X, y, weights = chunks
    return Blocks([Rows(Dense(X), y, weights)])


def _proposed_shifts(_: int, part: Blocks) -> list[tuple[int, Vector]]:
    """Return how many of a part's rows count, and the shift that would suit them."""
    (rows,) = part
    count = int(np.count_nonzero(rows.each_weight))
    if not count:
        return []
    # Taken afresh, so that the part does not keep a widened copy of itself.
    X = rows.X.take(slice(None)).dense()
    columns = [X, rows.y] if rows.y.ndim == 2 else [X]
    return [(count, np.concatenate([choose_shift(each, rows.weights) for each in columns]))]
