"""A seeded shuffle that any range of rows can work out alone."""

from functools import lru_cache

import numpy as np

from slopewise.blocks.block import Indices

# Rows are shuffled within runs of this many, which every count of folds up to 12 divides.
RUN = 27_720


def shuffled(start: int, count: int, total: int, *seed: int) -> tuple[Indices, Indices]:
    """Return the places of `count` of `total` items, from item `start`, and their runs' lengths."""
    places, lengths = [np.zeros(0, np.intp)], [np.zeros(0, np.intp)]
    for run in range(start // RUN, (start + count - 1) // RUN + 1):
        first = run * RUN
        order = _order(min(RUN, total - first), *seed, run)
        places.append(order[max(start - first, 0) : start + count - first])
        lengths.append(np.full(len(places[-1]), len(order)))
    return np.concatenate(places), np.concatenate(lengths)


@lru_cache(maxsize=8)
def _order(length: int, *seed: int) -> Indices:
    """Return a run's shuffle. Neighbouring batches share a run."""
    return np.random.default_rng(seed).permutation(length)
