"""Newton's method, which reuses a Hessian for as long as that is the quicker way.

Between Hessians the steps are those of L-BFGS (Nocedal and Wright, "Numerical Optimization",
chapter 7), with the latest Hessian as its starting matrix. That one may come from a sample of the
rows: it only steers, while the gradients that decide where to stop are always exact.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from slopewise.blocks.block import Matrix

Solve = Callable[[Matrix], Matrix]

MOST_STEPS = 200
REMEMBERED_STEPS = 12
# The share of the predicted decrease that a step must deliver.
SUFFICIENT_DECREASE = 1e-4
# Two values of the objective closer than this share may differ by rounding alone.
VALUE_ROUNDING = 1e-13
# Exact steps this short that no longer shrink are made of the gradient's rounding.
STEP_ROUNDING = 1e-7
# Ordinary fits have nearly converged after this many Hessians.
PATIENCE = 6


class Point(NamedTuple):
    """Coefficients, with the objective's value and gradient there."""

    coefficients: Matrix
    value: float
    gradient: Matrix


class Objective(Protocol):
    """A smooth function to minimise."""

    @property
    def scale(self) -> Matrix:
        """What to multiply coefficients by, so that their sizes do not depend on units."""

    @property
    def hessian_cost(self) -> float:
        """How many gradients a Hessian costs."""

    @property
    def exact(self) -> bool:
        """Whether `curvature` is the true Hessian's, which makes earlier steps worthless."""

    def evaluate(self, coefficients: Matrix) -> Point:
        """Return the value and the gradient."""

    def curvature(self, coefficients: Matrix) -> Solve:
        """Return a function that divides by the Hessian."""

    def escape(self, coefficients: Matrix, step: Matrix) -> Matrix | None:
        """Return a direction along which the function falls for ever, if these reveal one."""


@dataclass(frozen=True)
class Descent:
    """Where a solver stopped. `distance` is the size of the last step, in scaled units."""

    coefficients: Matrix
    distance: float
    converged: bool
    steps: int
    escape: Matrix | None = None


def minimise(
    objective: Objective, start: Matrix, tolerance: float, solve: Solve | None = None
) -> Descent:
    """Minimise from `start`, until the coefficients are within `tolerance` of the optimum.

    `solve` divides by an approximate Hessian to begin with.
    """
    point = objective.evaluate(start)
    history: list[tuple[Matrix, Matrix]] = []
    previous, hessians = math.inf, 0
    for steps in range(1, MOST_STEPS + 1):
        if solve is not None:
            step = _quasi_newton_step(point.gradient, history, solve)
            size = step_size(step, point.coefficients, objective.scale)
        fresh = solve is None or _is_slow(size, previous, tolerance, objective.hessian_cost)
        if fresh or solve is None:
            solve, hessians = objective.curvature(point.coefficients), hessians + 1
            history = [] if objective.exact else history
            step = _quasi_newton_step(point.gradient, history, solve)
            size = step_size(step, point.coefficients, objective.scale)
        stalled = fresh and size > previous / 2
        # Taking the step leaves an error that is smaller again by about the last ratio.
        left = size * min(1.0, 3 * size / previous) if steps > 1 else size
        if left <= tolerance or (stalled and size < STEP_ROUNDING):
            return Descent(point.coefficients + step, left, True, steps)
        if stalled and hessians > PATIENCE:
            escape = objective.escape(point.coefficients, step)
            if escape is not None:
                return Descent(point.coefficients, math.inf, False, steps, escape)
        reached = _line_search(objective, point, step)
        if reached is None:
            if fresh and not history:
                break
            solve, history = None, []
            continue
        moved, bent = reached.coefficients - point.coefficients, reached.gradient - point.gradient
        if np.vdot(moved, bent) > 0:
            history = [*history[1 - REMEMBERED_STEPS :], (moved, bent)]
        point, previous = reached, size
    return Descent(point.coefficients, size, False, steps)


def step_size(step: Matrix, coefficients: Matrix, scale: Matrix) -> float:
    """Return the largest scaled change, taken relative to its coefficient where that is large."""
    return float((np.abs(step * scale) / np.maximum(1.0, np.abs(coefficients * scale))).max())


def _is_slow(size: float, previous: float, tolerance: float, hessian_cost: float) -> bool:
    """Say whether, at the present rate, a new Hessian would save more than it costs."""
    rate = size / previous
    if size <= tolerance or rate == 0:
        return False
    if rate >= 1:
        return True
    passes_left = math.log(tolerance / size) / math.log(rate)
    return passes_left > 2 * (hessian_cost + 1)


def _quasi_newton_step(
    gradient: Matrix, history: list[tuple[Matrix, Matrix]], solve: Solve
) -> Matrix:
    """Return minus the gradient over the Hessian, as corrected by the steps taken since."""
    direction, amounts = -gradient, []
    for moved, bent in reversed(history):
        amounts.append(np.vdot(moved, direction) / np.vdot(moved, bent))
        direction = direction - amounts[-1] * bent
    direction = solve(direction)
    for (moved, bent), amount in zip(history, reversed(amounts), strict=True):
        direction = direction + (amount - np.vdot(bent, direction) / np.vdot(moved, bent)) * moved
    return direction


def _line_search(objective: Objective, point: Point, step: Matrix) -> Point | None:
    """Return the first of ever shorter steps that lowers the objective enough, if one does."""
    slope = float(np.vdot(point.gradient, step))
    rounding = VALUE_ROUNDING * abs(point.value)
    length = 1.0
    while slope < 0 and length > 1e-12:
        trial = objective.evaluate(point.coefficients + length * step)
        rise = trial.value - point.value
        if rise <= SUFFICIENT_DECREASE * length * slope + rounding:
            return trial
        # The lowest point of the parabola through what is known, kept within safe bounds.
        vertex = -slope * length / (2 * (rise - slope * length))
        length *= min(0.5, vertex) if vertex > 0.1 else 0.1
    return None
