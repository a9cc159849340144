"""Distances from the optimum, by plain NumPy and SciPy that share no code with any contender.

Each reference starts from an answer that it judges, and goes on until the optimality conditions
hold to rounding. The problems are convex, so the start changes only how long that takes. A
distance is the largest error in a slope over the largest slope, for columns of equal spread.
"""

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse, special
from scipy.sparse.linalg import LinearOperator, cg

from benchmarks.job import Verdict

SETTLED = 1e-11
MOST_STEPS = 50


class Fit(NamedTuple):
    """An answer, with the penalty l1 ‖β‖₁ + l2 ‖β‖² / 2 that it adds to the summed loss."""

    slopes: np.ndarray
    intercept: np.ndarray
    l1: float = 0.0
    l2: float = 0.0
    note: str = ""


class _Design(NamedTuple):
    """The columns less `mean`, with a Gram matrix if they are dense and tall."""

    X: np.ndarray
    weights: np.ndarray
    mean: np.ndarray
    lengths: np.ndarray
    gram: np.ndarray | None
    logistic_optima: dict[float, np.ndarray]


@lru_cache(maxsize=1)
def _design(data):
    w = np.ones(len(data.y)) if data.weights is None else data.weights
    if sparse.issparse(X := data.X):
        return _Design(X, w, np.zeros(X.shape[1]), np.sqrt(w @ X.multiply(X)), None, {})
    Z = np.array(X, np.float64)
    Z -= (mean := w @ Z / w.sum())
    rooted = Z if data.weights is None else Z * np.sqrt(w)[:, None]
    gram = rooted.T @ rooted if len(Z) > len(mean) else None
    return _Design(Z, w, mean, np.sqrt(np.einsum("ij,ij->j", rooted, rooted)), gram, {})


def _distance(got, want, lengths):
    return float(np.abs((got - want).T * lengths).max() / np.abs(want.T * lengths).max())


def judge_linear(data, fit):
    """Judge a fit by least squares, ridge, lasso or elastic net."""
    design, got = _design(data), np.ravel(fit.slopes).astype(np.float64)
    y = data.y - np.average(data.y, weights=design.weights)
    want = _lasso(design, y, got.copy(), fit.l1, fit.l2) if fit.l1 else _ridge(design, y, fit.l2)
    return Verdict(_distance(got, want, design.lengths), fit.note)


def _ridge(design, y, l2):
    """Solve the normal equations, and correct the answer from its residuals."""
    Z, w, _, lengths, gram, _ = design

    def pull(slopes, y=0.0):
        # Sparse columns are not centred, so the residuals are.
        residuals = y - Z @ slopes
        return (w * (residuals - w @ residuals / w.sum())) @ Z - l2 * slopes

    if sparse.issparse(Z):
        H = LinearOperator((len(lengths),) * 2, lambda v: -pull(v), dtype=float)
        M = sparse.diags_array(1 / (lengths**2 + l2))

        def solve(b):
            return cg(H, b, rtol=1e-6, M=M)[0]

    elif gram is None:
        return Z.T @ linalg.solve(Z @ Z.T + np.diag(l2 / w), y, assume_a="pos")
    else:
        solve = partial(linalg.cho_solve, linalg.cho_factor(gram + l2 * np.eye(len(gram))))
    slopes = np.zeros(len(lengths))
    for _ in range(3):
        slopes += solve(pull(slopes, y))
    return slopes


def _lasso(design, y, slopes, l1, l2):
    """Solve for a guess of the signs, and correct one sign at a time until they all agree."""
    Z, w, _, _, gram, _ = design
    signs, zy = np.sign(slopes), (w * y) @ Z
    for _ in range(MOST_STEPS * 20):
        on = np.flatnonzero(signs)
        inner = Z[:, on].T * w @ Z[:, on] if gram is None else gram[np.ix_(on, on)]
        goal = np.linalg.solve(inner + l2 * np.eye(len(on)), zy[on] - l1 * signs[on])
        if (crossing := np.flatnonzero(goal * signs[on] < 0)).size:
            reach = slopes[on][crossing] / (slopes[on] - goal)[crossing]
            slopes[on] += reach.min() * (goal - slopes[on])
            first = on[crossing[reach.argmin()]]
            slopes[first] = signs[first] = 0
            continue
        slopes[on] = goal
        pull = (zy - ((w * (Z @ slopes)) @ Z if gram is None else gram @ slopes)) * (signs == 0)
        strongest = np.abs(pull).argmax()
        if abs(pull[strongest]) <= l1 * (1 + 100 * SETTLED):
            return slopes
        signs[strongest] = np.sign(pull[strongest])
    return slopes * np.nan


def judge_logistic(data, fit):
    """Judge a logistic fit, of two classes or many, by Newton's method."""
    design, got = _design(data), np.atleast_2d(fit.slopes).T.astype(np.float64)
    if fit.l2 not in design.logistic_optima:
        start = np.vstack([fit.intercept + design.mean @ got, got])
        design.logistic_optima[fit.l2] = _newton(design, data.labels, start, fit.l2)
    return Verdict(_distance(got, design.logistic_optima[fit.l2], design.lengths), fit.note)


def _newton(design, labels, B, l2):
    Y = np.eye(labels.max() + 1)[labels][:, -B.shape[1] :]
    for _ in range(MOST_STEPS):
        step = _newton_step(design, Y, B, l2)
        # No row's log odds move by more than a few units, within which Newton's model holds.
        B -= step / max(1.0, np.abs(design.X @ step[1:] + step[0]).max() / 3)
        if _distance(B[1:] + step[1:], B[1:], design.lengths) < SETTLED:
            return B[1:]
    return B[1:] * np.nan


def _newton_step(design, Y, B, l2):
    X, w, _, lengths, gram, _ = design
    binary, margins = B.shape[1] == 1, X @ B[1:] + B[0]
    P = special.expit(margins) if binary else special.softmax(margins, axis=1)
    typical = (P * (1 - P)).mean()

    def back(R, V):
        R = R * w[:, None]
        return np.vstack([R.sum(axis=0), (R.T @ X).T + l2 * V[1:]]).ravel()

    def hessian_times(v):
        V = v.reshape(B.shape)
        R = P * (X @ V[1:] + V[0])
        # With many classes the intercepts can all move together, which the last term pins down.
        pin = np.zeros(B.shape)
        pin[0] = 0 if binary else V[0].sum() * len(Y) * typical
        return back(R - P * R.sum(axis=1, keepdims=True), V) + pin.ravel()

    inverse = None if gram is None else np.linalg.inv(typical * gram + l2 * np.eye(len(gram)))

    def steer(v):
        V = v.reshape(B.shape)
        rest = V[1:] / (typical * lengths[:, None] ** 2 + l2) if gram is None else inverse @ V[1:]
        # Only the penalty resists moving a column's slopes together.
        if not binary:
            rest += V[1:].mean(axis=1, keepdims=True) / l2 - rest.mean(axis=1, keepdims=True)
        return np.vstack([V[0] / (typical * len(Y)), rest]).ravel()

    H, M = (LinearOperator((B.size, B.size), f, dtype=float) for f in (hessian_times, steer))
    return cg(H, back(P - Y, B), rtol=1e-4, maxiter=500, M=M)[0].reshape(B.shape)


def judge_components(data, answer):
    """Judge principal components by the larger of their errors in variance and in direction."""
    (axes, variances), (Z, _, _, _, gram, _) = answer, _design(data)
    squares, vectors = np.linalg.eigh(Z @ Z.T if gram is None else gram)
    squares, want = squares[::-1][: len(axes)], vectors.T[::-1][: len(axes)]
    if gram is None:
        want = want @ Z / np.sqrt(squares)[:, None]
    turned = np.abs(axes - want * np.sign(np.vecdot(axes, want))[:, None]).max()
    return Verdict(float(max(turned, np.abs(variances * (len(Z) - 1) / squares - 1).max())))


def judge_scale(data, scale):
    """Judge standard deviations."""
    return Verdict(float(np.abs(scale * np.sqrt(len(data.y)) / _design(data).lengths - 1).max()))
