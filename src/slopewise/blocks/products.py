"""Products of long, narrow matrices, in the shapes that BLAS is quickest at.

BLAS spends longer packing such a matrix than multiplying it. A batch of short products stays in
the first-level cache and needs no packing, which is up to three times faster.
"""

import numpy as np

from slopewise.blocks.blas import HAS_SMALL_KERNELS
from slopewise.blocks.block import Matrix, Vector, weighted

BATCH_ROWS, FEWEST_BATCHES = 256, 4

# NumPy keeps Python's lock for a product with no more entries than this, however long it takes.
LOCKED_RESULT = 500

# Batches win below this width.
NARROW = 32
# For a Gram matrix that depends on OpenBLAS's kernels for small products. With them batches win
# below the first width, if the matrix lies row by row, and without them only below the second.
NARROW_WITH_KERNELS, NARROW_WITHOUT_KERNELS = 160, 4

# A wide symmetric matrix is multiplied in strips of this many columns, which skips nearly half.
STRIP = 64


def cross(A: Matrix, B: Matrix) -> Matrix:
    """Return Aᵀ B."""
    if not _is_long(B):
        return A.T @ B
    if max(A.shape[1], B.shape[1]) < NARROW:
        return _in_batches(A, B)
    return _unlocked(A, B)


def gram(X: Matrix, weights: Vector | None) -> Matrix:
    """Return Xᵀ W X, on the host."""
    width = X.shape[1]
    if not (_is_long(X) and 1 < width < _widest_batched(X)):
        X = X if weights is None else weighted(X, np.sqrt(weights))
        return _unlocked(X, X) if _is_long(X) else np.asarray(X.T @ X)
    # Strips of the upper triangle, as wide as whole registers. A single strip would be a matrix
    # times itself, which NumPy hands to a routine that always packs.
    strip = min((width - 1) // 8 * 8 or (width + 1) // 2, 24)
    result, WX = np.empty((width, width), X.dtype), weighted(X, weights)
    for start in range(0, width, strip):
        product = _in_batches(X[:, start : start + strip], WX[:, start:])
        result[start:, start : start + strip] = product.T
        result[start : start + strip, start:] = product
    return result


def quadratic(X: Matrix, A: Matrix) -> Vector:
    """Return xᵀ A x for each row x, where A is symmetric."""
    if isinstance(X, np.ndarray) and len(A) > 2 * STRIP:
        return np.sum(
            [_strip_forms(X[:, k:], A[k:, k : k + STRIP]) for k in range(0, len(A), STRIP)], axis=0
        )
    if not (_is_long(X) and X.shape[1] < 2 * NARROW):
        return _forms(X, A)
    end = len(X) // BATCH_ROWS * BATCH_ROWS
    return np.append(_forms(X[:end].reshape(-1, BATCH_ROWS, X.shape[1]), A), _forms(X[end:], A))


def _strip_forms(X: Matrix, strip: Matrix) -> Vector:
    """Return what a strip of the lower triangle adds, with its mirror image, to each form."""
    both = 2 * strip
    both[:STRIP] /= 2
    return _forms(X, both)


def _forms(X: Matrix, A: Matrix) -> Vector:
    """Return xᵀ A x, where A may lack its last columns."""
    by_column = isinstance(X, np.ndarray) and X.strides[-1] != X.itemsize
    # The product is laid out as X is, so that both are then read in step.
    product = (A.T @ X.mT).mT if by_column else X @ A
    X = X[:, : A.shape[1]] if A.shape[1] < len(A) else X
    forms: Vector = np.einsum("ij,ij->i" if X.ndim == 2 else "bij,bij->bi", product, X)
    return forms


def _is_long(X: Matrix) -> bool:
    return isinstance(X, np.ndarray) and len(X) >= FEWEST_BATCHES * BATCH_ROWS


def _widest_batched(X: Matrix) -> int:
    if not HAS_SMALL_KERNELS:
        return NARROW_WITHOUT_KERNELS
    return NARROW_WITH_KERNELS if X.strides[1] == X.itemsize else NARROW


def _unlocked(A: Matrix, B: Matrix) -> Matrix:
    """Return Aᵀ B from just enough batches that NumPy lets other threads go on meanwhile."""
    batches = LOCKED_RESULT // max(A.shape[1] * B.shape[1], 1) + 1
    return A.T @ B if batches == 1 else _in_batches(A, B, len(B) // batches)


def _in_batches(A: Matrix, B: Matrix, rows: int = BATCH_ROWS) -> Matrix:
    batches = len(A) // rows
    end = batches * rows
    left = A[:end].reshape(batches, rows, A.shape[1])
    right = B[:end].reshape(batches, rows, B.shape[1])
    product: Matrix = (left.mT @ right).sum(axis=0) + A[end:].T @ B[end:]
    return product
