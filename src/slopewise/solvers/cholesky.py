"""Cholesky factorisation that keeps the columns' order and skips dependent ones."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from slopewise.blocks.block import Indices, Matrix
from slopewise.solvers.factor import EPS, Factor, lengths

# When less than this share of a column's sum of squares is its own, a Gram matrix cannot tell
# whether the rest is real. Such a column is skipped, and the caller checks it against the rows.
SMALLEST_PIVOT = 1e-10


def cholesky(gram: Matrix) -> Factor:
    """Factorise a Gram matrix, leaving out each column that earlier ones seem to explain."""
    scale = lengths(gram)
    scaled = gram / scale / scale[:, None]
    rows, kept = eliminate(scaled)
    return Factor.of(rows, kept, scale, np.abs(scaled).sum(axis=0).max(), "cholesky")


def eliminate(A: Matrix) -> tuple[Matrix, Indices]:
    """Return the rows of A's Cholesky factor, and the columns on which they pivot."""
    size = len(A)
    upper, failed = lapack.dpotrf(A)
    if not failed and upper.diagonal().min() ** 2 > SMALLEST_PIVOT:
        return upper, np.arange(size)
    if size == 1:
        return np.zeros((0, 1)), np.arange(0)
    half = size // 2
    top, first = eliminate(A[:half, :half])
    across = A[first, half:]
    if len(first):
        across = lapack.dtrtrs(top[:, first], across, trans=1)[0]
    bottom, second = eliminate(A[half:, half:] - across.T @ across)
    rows = np.zeros((len(first) + len(second), size))
    rows[: len(first), :half], rows[: len(first), half:] = top, across
    rows[len(first) :, half:] = bottom
    return rows, np.concatenate([first, half + second])


def damped_solver(hessian: Matrix) -> Callable[[Matrix], Matrix]:
    """Return a function that divides by a Hessian, damped just enough to be definite.

    The function takes and returns one column for each output, while the Hessian lists all of the
    first output's coefficients, then all of the second's, and so on.
    """
    scale = lengths(hessian)
    scaled = hessian / scale / scale[:, None]
    upper, failed = lapack.dpotrf(scaled)
    damping = 10 * EPS * len(scaled)
    while failed:
        upper, failed = lapack.dpotrf(scaled + damping * np.eye(len(scaled)))
        damping *= 100

    def solve(right: Matrix) -> Matrix:
        flat: Matrix = lapack.dpotrs(upper, right.T.ravel() / scale)[0] / scale
        return flat.reshape(right.T.shape).T

    return solve
