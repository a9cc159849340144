"""Many Gram matrices, or many quadratic forms, of the same rows: one for each pair of classes.

All are sums of the products of two columns. Formed once, those make the whole stack a single
matrix product, which for 20 classes is several times faster than taking them in turn.
"""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from slopewise.blocks.block import Block, Indices, Matrix
from slopewise.blocks.device import DeviceArray

# Forming the products pays from this many matrices, of at most this many columns, in all and for
# each matrix, mostly stored.
FEWEST_STACKED, WIDEST, WIDEST_EACH, STORED_SHARE = 10, 100, 2, 0.3

# So many products are held at once, which keeps them in the cache, yet of no fewer rows than this.
SCRATCH, FEWEST_ROWS = 100_000, 256
# Taken in turn, the forms of long runs need fewer calls.
LOOPED_SCRATCH = 1_000_000


@cache
def upper_pairs(count: int, gap: int = 0) -> tuple[Indices, ...]:
    """Return every i and j below a count with i + `gap` ≤ j. The caller must not change them."""
    return np.triu_indices(count, gap)


def grams(X: Block, count: int, weights: Callable[[int | slice, slice], Matrix]) -> Matrix:
    """Return a stack of Xᵀ W X. `weights(which, rows)` gives some of their weights of some rows."""
    width = X.shape[1]
    if not _is_worth_stacking(X, count) or isinstance(weights(0, slice(1)), DeviceArray):
        return np.stack([np.asarray(X.gram(weights(k, slice(None)))) for k in range(count)])
    upper = sum(weights(slice(None), rows) @ products.T for rows, products in _products(X))
    stack = np.empty((count, width, width))
    i, j = upper_pairs(width)
    stack[:, i, j] = stack[:, j, i] = upper
    return stack


def quadratics(X: Block, stack: Matrix) -> Iterator[tuple[slice, Matrix]]:
    """Yield runs of rows, each with its xᵀ A x for every symmetric A in a stack."""
    if not _is_worth_stacking(X, len(stack)):
        step = max(LOOPED_SCRATCH // len(stack), FEWEST_ROWS)
        for first in range(0, X.shape[0], step):
            rows = slice(first, first + step)
            part = X.take(rows) if step < X.shape[0] else X
            yield rows, np.stack([part.quadratic(A) for A in stack])
        return
    i, j = upper_pairs(X.shape[1])
    upper = stack[:, i, j] * np.where(i == j, 1.0, 2.0)
    for rows, products in _products(X):
        yield rows, upper @ products


def _is_worth_stacking(X: Block, count: int) -> bool:
    rows, width = X.shape
    is_full = X.stored >= STORED_SHARE * width
    is_narrow = width <= min(WIDEST, WIDEST_EACH * count)
    return count >= FEWEST_STACKED and is_narrow and is_full and rows > 0


def _products(X: Block) -> Iterator[tuple[slice, Matrix]]:
    """Yield runs of rows, each with a row for the product of columns i and j, for i ≤ j."""
    dense, width = X.dense(), X.shape[1]
    starts = np.cumsum([0, *range(width, 0, -1)])
    step = max(SCRATCH // starts[-1], FEWEST_ROWS)
    for first in range(0, len(dense), step):
        columns = np.ascontiguousarray(dense[first : first + step].T)
        products = np.empty((starts[-1], columns.shape[1]))
        for i in range(width):
            np.multiply(columns[i:], columns[i], out=products[starts[i] : starts[i + 1]])
        yield slice(first, first + step), products
