"""Residuals and their products in about twice the precision of float64.

Each factor is cut into slices so short that BLAS multiplies and sums them without rounding
(Ozaki, Ogita, Oishi and Rump, "Error-free transformations of matrix multiplication", 2012).
"""

from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from slopewise.blocks.as_sparse import as_sparse
from slopewise.blocks.block import Matrix, weighted
from slopewise.sources.source import Rows

# Rows that store under this share of their columns, and have this many cells, are sliced sooner as
# a sparse matrix.
SPARSE_SHARE, SPARSE_CELLS = 0.1, 50_000


def precise_residuals(rows: Rows, coefficients: Matrix) -> tuple[Matrix, Matrix]:
    """Return r = y − X B and XᵀW r, each correct to the last bit however much cancels."""
    count, width = rows.X.shape
    is_sparse = rows.X.stored < SPARSE_SHARE * width and count * width > SPARSE_CELLS
    X = as_sparse(rows.X) if is_sparse else rows.X.dense()
    bits = (53 - max(X.shape).bit_length()) // 2
    units = _power_above(X)
    parts = _slices(X / units, bits)
    fitted = _products(parts, coefficients * units.T, bits)
    residuals, rest = _sum([rows.y, *(-term for term in fitted)])
    transposed = [part.T for part in parts]
    pulls = _products(transposed, weighted(residuals, rows.weights), bits)
    pull, _ = _sum([*pulls, transposed[0] @ weighted(rest, rows.weights)])
    return residuals, pull * units.T


def _power_above(A: Any) -> Matrix:
    """Return for each column a power of two that bounds it. Dividing by it is exact."""
    largest = abs(A).max(axis=0)
    return np.ldexp(1.0, np.frexp(largest.toarray() if sparse.issparse(A) else largest)[1])[None]


def _slices(A: Any, bits: int) -> list[Any]:
    """Cut entries below 1 into their first `bits` bits, the next `bits`, and the rest."""
    if sparse.issparse(A):
        A = A.tocsr()
        return [type(A)((each, A.indices, A.indptr), A.shape) for each in _slices(A.data, bits)]
    slices = []
    for depth in (bits, 2 * bits):
        rounder = 1.5 * 2.0 ** (52 - depth)
        slices.append((A + rounder) - rounder)
        A = A - slices[-1]
    return [*slices, A]


def _products(parts: list[Matrix], B: Matrix, bits: int) -> list[Matrix]:
    """Return terms that add up to sum(parts) B, of which all the large ones are exact."""
    units = _power_above(B)
    return [(part @ right) * units for part, right in product(parts, _slices(B / units, bits))]


def _sum(terms: list[Matrix]) -> tuple[Matrix, Matrix]:
    """Return the rounded sum, and what the rounding left out."""
    total, lost = terms[0], np.zeros(terms[0].shape)
    for term in terms[1:]:
        previous, total = total, total + term
        added = total - previous
        lost += (previous - (total - added)) + (term - added)
    rounded = total + lost
    return rounded, lost - (rounded - total)
