"""What a logistic fit's Hessians cost, counted in gradients."""

import math

from slopewise.fitting.likelihood import Likelihood
from slopewise.sources.memory import MOST_ROWS

# A Gram matrix costs one more gradient for every so many numbers stored in a row.
DENSE_GRAM_WIDTH = 35
SPARSE_GRAM_WIDTH = 6
# Each block of sparse rows also makes a dense matrix, and copies it on the way to the sum.
MATRIX_COPIES = 3
# However short a pass is, it takes as long as multiplying this many numbers.
PASS_OVERHEAD = 200_000


def hessian_cost(plain: Likelihood, width: int, stride: int = 1, share: float = 1.0) -> float:
    """Return the cost of a whole one, from one row in `stride`, at a `share` of the usual."""
    pairs = math.comb(plain.loss.classes, 2) * share
    cubes = width * min(width, plain.coupled) ** 2 * plain.loss.outputs**3
    return gram_cost(plain, pairs, width, cubes, stride)


def gram_cost(plain: Likelihood, grams: float, width: int, cubes: int, stride: int) -> float:
    """Return how many gradients it takes to form some Gram matrices and to factorise them."""
    rows, stored, whole = plain.data.source.rows, plain.data.source.stored, plain.data.width
    held = stored * width / whole
    gram_width = DENSE_GRAM_WIDTH if stored >= whole - 1 else SPARSE_GRAM_WIDTH
    gram = rows / stride * (held + 4) * (1 + held / gram_width) + PASS_OVERHEAD / 10
    if stored < whole - 1:
        gram += rows / MOST_ROWS * width * min(width, plain.coupled) * MATRIX_COPIES
    gradient = (rows * (stored + 4) + PASS_OVERHEAD) * plain.loss.outputs**0.5
    return float(1 / stride + (grams * gram + cubes / (3 * DENSE_GRAM_WIDTH)) / gradient)
