"""A seeded shuffle that any range of rows can work out alone."""

import numpy as np

from slopewise.blocks.block import Indices

# Rows are shuffled within runs of this many, which every count of folds up to 12 divides.
RUN = 27_720


def shuffled(start: int, count: int, total: int, *seed: int) -> tuple[Indices, Indices]:
    """Return the places of `count` of `total` items, from item `start`, and their runs' lengths."""
    places, lengths = [np.zeros(0, np.intp)], [np.zeros(0, np.intp)]
    for run in range(start // RUN, (start + count - 1) // RUN + 1):
        first = run * RUN
        order = np.random.default_rng([*seed, run]).permutation(min(RUN, total - first))
        places.append(order[max(start - first, 0) : start + count - first])
        lengths.append(np.full(len(places[-1]), len(order)))
    return np.concatenate(places), np.concatenate(lengths)
