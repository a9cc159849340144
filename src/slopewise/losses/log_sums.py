"""Sums of log(1 + x) for x ≥ 0. Without AVX-512, `log1p` takes a third of the time of a loss.

Adding 1 first leaves an error of about 1e-16 in each row, which is harmless unless the logarithms
are themselves tiny. Only then is `log1p` called.
"""

import math

import numpy as np

from slopewise.blocks.block import Vector

# With a mean above this, even errors that all fall one way stay under the 1e-12 that solvers allow.
TINY = 1e-3
# So many factors share one logarithm. Their product overflows only for wildly wrong predictions.
FACTORS = 16
# Fewer numbers than this do not repay the extra calls.
FEWEST = 1_000


def sum_of_log1p(x: Vector) -> float:
    """Return Σ log(1 + x)."""
    if isinstance(x, np.ndarray) and len(x) >= FEWEST:
        spare = len(x) % FACTORS
        with np.errstate(over="ignore"):
            products = (x[spare:] + 1.0).reshape(FACTORS, -1).prod(axis=0)
        total = float(np.log(products).sum()) + sum(map(math.log1p, x[:spare].tolist()))
        if TINY * len(x) < total < math.inf:
            return total
    return float(np.log1p(x).sum())


def weighted_sum_of_log1p(x: Vector, weights: Vector) -> float:
    """Return Σ weights × log(1 + x)."""
    if isinstance(x, np.ndarray) and len(x) >= FEWEST:
        total = float(np.log(x + 1.0) @ weights)
        if total > TINY * weights.sum():
            return total
    return float(np.log1p(x) @ weights)
