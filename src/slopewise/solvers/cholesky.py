"""Cholesky factorisation that keeps the columns' order and skips dependent ones."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import blas, lapack

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.blocks.bordered import Bordered, Gram, chosen_columns
from slopewise.blocks.covariance import Covariance
from slopewise.solvers.factor import EPS, Eliminated, Factor, lengths

# When less than this share of a column's sum of squares is its own, a Gram matrix cannot tell
# whether the rest is real. Such a column is skipped, and the caller checks it against the rows.
SMALLEST_PIVOT = 1e-10

# A matrix whose inverse has a root beyond this is singular in all but name.
LARGEST_ROOT = 1e150


def cholesky(gram: Gram) -> Factor:
    """Factorise a Gram matrix, leaving out each column that earlier ones seem to explain."""
    scale = lengths(gram)
    if isinstance(gram, Bordered) and (factor := _levels_first(gram.scaled(1 / scale), scale)):
        return factor
    return _in_order(np.asarray(gram) / scale / scale[:, None], scale)


def _in_order(scaled: Gram, scale: Vector) -> Factor:
    scaled = np.asarray(scaled)
    return Factor.of(*eliminate(scaled), scale, np.abs(scaled).sum(axis=0).max(), "cholesky")


def _levels_first(A: Bordered, scale: Vector) -> Factor | None:
    """Return what `_in_order` would, unless it is unclear which columns that would leave out."""
    ones = np.ones(len(A.coupled))
    reciprocals, lift, schur = A.reduced()
    inner, is_kept = _in_order(schur, ones), A.own > 0
    dependent = _last_members(lift @ inner.null)
    if len(dependent):
        is_kept[dependent] = False
        reciprocals, lift, schur = A.scaled(1.0 * is_kept).reduced()
        inner = _in_order(schur, ones)
    if inner.rank != is_kept[A.coupled].sum():
        return None
    root, own = lift @ inner.whitener(), np.sqrt(reciprocals)
    dropped = np.flatnonzero(~is_kept)
    null = np.zeros((len(A), len(dropped)), order="F")
    explained = Covariance(root, own=own).times(chosen_columns(A, dependent))
    null[:, np.searchsorted(dropped, dependent)] = -explained
    null[dropped, np.arange(len(dropped))] = 1.0
    norm = 1 + np.abs(A.columns()[A.coupled]).sum(axis=0).max()
    condition = float(norm * (1 + np.vdot(root, root))) ** 0.5
    inverse = Covariance(root / scale[:, None], own=own / scale)
    kept, in_order = np.flatnonzero(is_kept), partial(_in_order, A, scale)
    return Eliminated(inner.upper, kept, scale, null, condition, "cholesky", inverse, in_order)


def _last_members(null: Matrix) -> Indices:
    """Return the columns that depend on earlier ones, given combinations that span all that do."""
    members = []
    while null.shape[1]:
        null = null / np.abs(null).max(axis=0)
        last = np.flatnonzero(np.abs(null).max(axis=1) ** 2 > SMALLEST_PIVOT)[-1]
        pivot = np.abs(null[last]).argmax()
        null = null - np.outer(null[:, pivot], null[last] / null[last, pivot])
        null = np.delete(null, pivot, axis=1)
        members.append(last)
    return np.array(members, dtype=np.intp)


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
        (reciprocals, lift, schur), pivots = A.reduced(), A.own[A.is_level]
        if not pivots.min() > LARGEST_ROOT**-2 or (inner := inverted(schur)) is None:
            return None
        inverse = Covariance(lift @ inner[0].root, own=np.sqrt(reciprocals))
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
        reciprocals, lift, schur = hessian.reduced()
        inner = damped_solver(schur)
        return lambda right: reciprocals[:, None] * right + lift @ inner(lift.T @ right)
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
