"""What a logistic fit's Hessians cost, counted in gradients."""

import math
from typing import NamedTuple

from slopewise.fitting.likelihood import Likelihood
from slopewise.sources.memory import MOST_ROWS

# A Gram matrix costs one more gradient for every so many numbers stored in a row.
DENSE_GRAM_WIDTH = 35
SPARSE_GRAM_WIDTH = 6
# A matrix is copied this often on its way from a block of sparse rows to the sum, or to a factor.
MATRIX_COPIES = 3
# However short a pass is, it takes as long as multiplying this many numbers.
PASS_OVERHEAD = 200_000


class Cost(NamedTuple):
    """Gradients' worth of time to `form` an approximation, and to `factorise` it for a penalty."""

    form: float
    factorise: float = 0.0

    @property
    def total(self) -> float:
        return self.form + self.factorise


def hessian_cost(plain: Likelihood, width: int, stride: int = 1, share: float = 1.0) -> Cost:
    """Return the cost of a whole one, from one row in `stride`, at a `share` of the usual."""
    pairs, outputs = math.comb(plain.loss.classes, 2) * share, plain.loss.outputs
    factorise = _factorising(plain, width * outputs, min(width, plain.coupled) * outputs)
    return Cost(_forming(plain, pairs, width, stride), factorise)


def by_class_cost(plain: Likelihood, grams: int, stride: int) -> Cost:
    """Return the cost of a matrix for each class, made from so many Gram matrices."""
    width = plain.data.width
    factorise = plain.loss.classes * _factorising(plain, width, width)
    return Cost(_forming(plain, grams, width, stride), factorise)


def _forming(plain: Likelihood, grams: float, width: int, stride: int) -> float:
    rows, stored, whole = plain.data.source.rows, plain.data.source.stored, plain.data.width
    held = stored * width / whole
    gram_width = DENSE_GRAM_WIDTH if stored >= whole - 1 else SPARSE_GRAM_WIDTH
    gram = rows / stride * (held + 4) * (1 + held / gram_width) + PASS_OVERHEAD / 10
    if stored < whole - 1:
        gram += rows / MOST_ROWS * width * min(width, plain.coupled) * MATRIX_COPIES
    return 1 / stride + grams * gram / _gradient(plain)


def _factorising(plain: Likelihood, size: int, coupled: int) -> float:
    return size * coupled * (coupled / (3 * DENSE_GRAM_WIDTH) + MATRIX_COPIES) / _gradient(plain)


def _gradient(plain: Likelihood) -> float:
    source = plain.data.source
    return source.rows * (source.stored + 4) * math.sqrt(plain.loss.outputs) + PASS_OVERHEAD
