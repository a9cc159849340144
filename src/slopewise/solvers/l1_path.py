"""A quadratic minimised exactly under each of a run of elastic-net penalties."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from slopewise.blocks.block import Matrix, Vector
from slopewise.solvers.active_set import PULL_ROUNDING, ActiveSet
from slopewise.solvers.factor import lengths

# Up to this width a system takes less time to solve than Python takes to ask for it, so the
# penalties of a long path are solved together.
BATCH_WIDTH = 32
BATCH_PENALTIES = 8
# Signs guessed from the last solution mostly settle in four rounds, or else go in circles.
BATCH_ROUNDS = 8
# Guessing needs every set of columns to be safely independent.
BATCH_PIVOT = 1e-3


class Reached(NamedTuple):
    """A row for each penalty: the coefficients, and minus the gradient of the quadratic there.

    `pivots` holds the least share of its length that an active column has for itself.
    """

    coefficients: Matrix
    pulls: Matrix
    pivots: Vector
    steps: Vector


def l1_path(
    gram: Matrix, linear: Vector, l1: Vector, l2: Vector, start: Vector | None, positive: bool
) -> Reached:
    """Minimise βᵀ `gram` β / 2 − `linear`·β + l1 ‖β‖₁ + l2 ‖β‖² / 2 for each l1 and l2."""
    count, width = len(l1), len(linear)
    coefficients, pivots, steps = np.zeros((count, width)), np.ones(count), np.zeros(count, int)
    left = np.arange(count)
    if count >= BATCH_PENALTIES and width <= BATCH_WIDTH:
        upper, singular = lapack.dpotrf(gram)
        if not singular and (pivot := (upper.diagonal() / lengths(gram)).min()) > BATCH_PIVOT:
            coefficients, left = _guess_signs(gram, linear, l1, l2, positive)
            pivots *= pivot
    search, ridge = None, None
    for k in left:
        if search is None or l2[k] != ridge:
            ridge = l2[k]
            search = ActiveSet(gram, coefficients[k - 1] if k else start, positive, ridge)
        before = search.steps
        coefficients[k] = search.minimise(linear, l1[k])
        pivots[k], steps[k] = search.factor.smallest_pivot, search.steps - before
    return Reached(coefficients, linear - coefficients @ gram, pivots, steps)


def _guess_signs(
    gram: Matrix, linear: Vector, l1: Vector, l2: Vector, positive: bool
) -> tuple[Matrix, Vector]:
    """Return coefficients for every penalty, and the penalties at which they are not optimal.

    Each round solves for the guessed signs, drops the coefficients that come out with another
    sign, and adds the columns that pull too hard. A guess that this leaves alone is the optimum.
    """
    scale, identity = lengths(gram), np.eye(len(gram))
    gram, linear = gram / scale / scale[:, None], linear / scale
    prices, ridges = l1[:, None] / scale, l2[:, None] / scale**2
    rounding = PULL_ROUNDING * np.abs(linear).max()

    def entering(pulls: Matrix, prices: Matrix) -> Matrix:
        wanting = (pulls if positive else np.abs(pulls)) > prices + rounding
        return np.where(wanting, np.sign(pulls), 0.0)

    coefficients, left = np.zeros(prices.shape), np.arange(len(l1))
    signs = entering(linear, prices)
    for _ in range(BATCH_ROUNDS):
        active, price = np.abs(signs), prices[left]
        systems = gram * active[:, None] * active[:, :, None]
        systems += identity * (ridges[left] + (1 - active))[:, None]
        guess = np.linalg.solve(systems, (linear * active - price * signs)[..., None])[..., 0]
        coefficients[left] = np.where(active, guess, 0.0)
        revised = np.where(
            active, signs * (guess * signs > 0), entering(linear - guess @ gram, price)
        )
        changed = (revised != signs).any(axis=1)
        left, signs = left[changed], revised[changed]
        if not len(left):
            break
    return coefficients / scale, left
