"""Gradient descent: step downhill, by a fixed multiple of the slope, again and again.

The gradient of a loss points the way that it rises fastest, so a short step the other way lowers
it. How short depends on how sharply the loss bends. If its steepest curvature is L, a learning
rate of 1 / L always makes progress, while one above 2 / L overshoots by more than it corrects.
Along a direction of gentle curvature l, each step then removes only the share l / L of the error.
That is why columns of very different sizes make descent crawl.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from slopewise.blocks.block import Matrix, Vector

# A loss this many times the first one is not coming back.
BLOW_UP = 1e6
# A rise by less than this share of the first loss may be rounding.
ROUNDING = 1e-10
# Enough to come well within the factor of two that a safe rate has to spare.
POWER_STEPS = 20


class Trail(NamedTuple):
    """Where a descent ended, its last two gradients, and the loss after each step."""

    coefficients: Matrix
    gradient: Matrix
    earlier_gradient: Matrix
    losses: Vector
    diverged: bool


def gradient_descent(
    loss_and_gradient: Callable[[Matrix], tuple[float, Matrix]],
    start: Matrix,
    learning_rate: float,
    steps: int,
) -> Trail:
    """Take `steps` steps downhill from `start`, or fewer if the loss blows up."""
    coefficients = start
    first, gradient = loss_and_gradient(coefficients)
    earlier, losses = gradient, [first]
    for _ in range(steps):
        coefficients = coefficients - learning_rate * gradient
        earlier = gradient
        loss, gradient = loss_and_gradient(coefficients)
        losses.append(loss)
        if not loss <= BLOW_UP * first:
            break
    # A descent that is working ends at its lowest loss. One that bounces across the valley
    # may land low by chance, but not twice running.
    falling = all(losses[k] <= min(losses[:k], default=first) + ROUNDING * first for k in (-2, -1))
    return Trail(coefficients, gradient, earlier, np.array(losses[1:]), not falling)


def steepest_curvature(hessian_times: Callable[[Matrix], Matrix], width: int) -> float:
    """Return a Hessian's largest eigenvalue: repeated products turn any vector towards its own."""
    vector = np.random.default_rng(0).standard_normal((width, 1))
    for _ in range(POWER_STEPS):
        vector = hessian_times(vector / (np.linalg.norm(vector) or 1.0))
    return float(np.linalg.norm(vector))
