"""A quadratic minimised exactly under each of a run of elastic-net penalties."""

from typing import NamedTuple, cast

import numpy as np
from scipy.linalg import lapack

from slopewise.blocks.block import Matrix, Vector
from slopewise.blocks.bordered import Bordered, plus_diagonal
from slopewise.solvers.active_set import PULL_ROUNDING, ActiveSet
from slopewise.solvers.level_set import LevelSet

# Up to this width a system takes less time to solve than Python takes to ask for it. So all the
# penalties are solved together, in a few rounds that spare Python rather than arithmetic.
BATCH_WIDTH = 32
# Signs guessed from the last solution mostly settle in four rounds, or else go in circles.
BATCH_ROUNDS = 8
# Guessing needs every column to have this share of its sum of squares for itself.
BATCH_PIVOT = 1e-6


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
    if 0 < width <= BATCH_WIDTH:
        upper, free, singular = lapack.dposv(gram, linear)
        if (
            not singular
            and (pivot := (upper.diagonal() ** 2 / gram.diagonal()).min()) > BATCH_PIVOT
        ):
            first = free if start is None else start
            coefficients, steps, left = _guess_signs(gram, linear, l1, l2, first, positive)
            pivots *= pivot**0.5
    search, ridge = None, None
    for k in left:
        if search is None or l2[k] != ridge:
            ridge = l2[k]
            search = ActiveSet(gram, coefficients[k - 1] if k else start, positive, ridge)
        before = search.steps
        coefficients[k] = search.minimise(linear, l1[k])
        pivots[k] = search.factor.smallest_pivot
        steps[k] += search.steps - before
    return Reached(coefficients, linear - coefficients @ gram, pivots, steps)


def level_path(
    gram: Bordered, linear: Vector, l1: Vector, l2: Vector, penalised: Vector
) -> Reached:
    """Do the same for a bordered matrix, with penalties only on the `penalised` coefficients."""
    point, found = np.zeros(len(gram)), []
    for lasso, ridge in zip(l1, l2, strict=True):
        search = LevelSet(cast(Bordered, plus_diagonal(gram, ridge * penalised)), point)
        point = search.minimise(linear, lasso * penalised)
        found.append((point, search.smallest_pivot, search.steps))
    coefficients, pivots, steps = map(np.array, zip(*found, strict=True))
    return Reached(coefficients, linear - (gram @ coefficients.T).T, pivots, steps)


def _guess_signs(
    gram: Matrix, linear: Vector, l1: Vector, l2: Vector, first: Vector, positive: bool
) -> tuple[Matrix, Vector, Vector]:
    """Return coefficients and rounds for every penalty, and the penalties that did not settle.

    Each round gives every coefficient the sign that it would take if it alone were refitted, and
    solves for those signs. Signs that a round leaves alone are the optimum's (Hintermüller, Ito
    and Kunisch, "The primal-dual active set strategy as a semismooth Newton method", 2002).
    """
    squares = gram.diagonal()
    scale, diagonal = np.sqrt(squares), slice(None, None, len(gram) + 1)
    scaled = gram / scale / scale[:, None]
    rounding = PULL_ROUNDING * np.abs(linear / scale).max() * scale
    l1, l2 = l1[:, None], l2[:, None]

    def signs_from(point: Matrix, l1: Matrix) -> Matrix:
        alone = linear - point @ gram + squares * point
        return np.asarray(np.sign(alone) * ((alone if positive else np.abs(alone)) > l1 + rounding))

    coefficients, rounds = np.zeros((len(l1), len(gram))), np.zeros(len(l1), int)
    signs, left = signs_from(first, l1), np.arange(len(l1))
    for count in range(1, BATCH_ROUNDS + 1):
        active = signs != 0
        systems = scaled * (active[:, None] & active[:, :, None])
        systems.reshape(len(left), -1)[:, diagonal] = 1 + l2 / squares
        right = np.where(active, linear - l1 * signs, 0.0) / scale
        guess = np.linalg.solve(systems, right[..., None])[..., 0] / scale
        coefficients[left], rounds[left] = np.where(active, guess, 0.0), count
        # A coefficient that comes out with the wrong sign rests at zero before it takes the other.
        revised = signs_from(guess, l1)
        revised[revised * signs < 0] = 0.0
        changed = (revised != signs).any(axis=1)
        left = left[changed]
        if not len(left):
            break
        signs, l1, l2 = revised[changed], l1[changed], l2[changed]
    return coefficients, rounds, left
