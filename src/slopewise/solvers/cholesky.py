"""Cholesky factorisation that keeps the columns' order and skips dependent ones."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import blas, lapack

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.blocks.bordered import Bordered, Gram
from slopewise.blocks.covariance import Covariance
from slopewise.solvers.factor import EPS, Factor, lengths
from slopewise.solvers.levels_first import levels_first

# When less than this share of a column's sum of squares is its own, a Gram matrix cannot tell
# whether the rest is real. Such a column is skipped, and the caller checks it against the rows.
SMALLEST_PIVOT = 1e-10

# A matrix whose inverse has a root beyond this is singular in all but name.
LARGEST_ROOT = 1e150


def cholesky(gram: Gram) -> Factor:
    """Factorise a Gram matrix, leaving out each column that earlier ones seem to explain."""
    scale = lengths(gram)
    if not isinstance(gram, Bordered):
        return _in_order(gram, scale)
    own = scale[gram.coupled]
    return levels_first(
        gram, lambda reduced: _in_order(reduced.schur(), own), partial(_in_order, gram, scale)
    )


def is_independent(gram: Gram, condition: float = np.inf) -> bool:
    """Say whether no column but an empty one depends on others, nor comes within a condition."""
    factor = cholesky(gram)
    return bool(factor.rank == np.count_nonzero(gram.diagonal()) and factor.condition < condition)


def _in_order(gram: Gram, scale: Vector) -> Factor:
    scaled = np.asarray(gram) / scale / scale[:, None]
    # A fold leaves many levels empty, and each would cost `eliminate` a failed attempt.
    filled = np.flatnonzero(scaled.diagonal())
    if 0 < len(filled) < len(scale):
        part, pivots = eliminate(scaled[np.ix_(filled, filled)])
        rows, kept = np.zeros((len(part), len(scale))), filled[pivots]
        rows[:, filled] = part
    else:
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


def inverted(A: Gram) -> tuple[Covariance, float] | None:
    """Return a matrix's inverse and its log determinant, if it is positive definite."""
    if isinstance(A, Bordered):
        reduced, pivots = A.reduced(), A.own[A.is_level]
        if not pivots.min() > LARGEST_ROOT**-2 or (inner := inverted(reduced.schur())) is None:
            return None
        inverse = Covariance(reduced.lifted(inner[0].root), own=np.sqrt(reduced.reciprocals))
        return inverse, inner[1] + float(np.log(pivots).sum())
    lower, failed = lapack.dpotrf(A.T, lower=True)
    root = lower if failed else lapack.dtrtri(lower, lower=True)[0].T
    if failed or not np.abs(root).max() < LARGEST_ROOT:
        return None
    return Covariance(root), 2 * float(np.log(lower.diagonal()).sum())


def damped_solver(hessian: Gram) -> Callable[[Matrix], Matrix]:
    """Return a function that divides by a Hessian, damped just enough to be definite.

    The function takes and returns one column for each output, while the Hessian lists all of the
    first output's coefficients, then all of the second's, and so on.
    """
    if isinstance(hessian, Bordered):
        reduced = hessian.reduced()
        return partial(reduced.solve, damped_solver(reduced.schur()))
    lower, failed = lapack.dpotrf(hessian.T, lower=True, clean=False)
    damping = 10 * EPS * len(hessian)
    while failed:
        damped = hessian + np.diag(damping * lengths(hessian) ** 2)
        lower, failed = lapack.dpotrf(damped.T, lower=True, clean=False)
        damping *= 100

    def solve(right: Matrix) -> Matrix:
        half = blas.dtrsv(lower, right.T.ravel(), lower=True)
        flat: Matrix = blas.dtrsv(lower, half, lower=True, trans=1)
        return flat.reshape(right.T.shape).T

    return solve
