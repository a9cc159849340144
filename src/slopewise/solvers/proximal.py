"""The elastic net by accelerated proximal gradients, for active sets too large to factorise.

This is FISTA on columns of unit length, with its momentum dropped whenever it points uphill
(O'Donoghue and Candès, "Adaptive restart for accelerated gradient schemes", 2015).
"""

import math

import numpy as np

from slopewise.blocks.block import Vector
from slopewise.solvers.conjugate_gradients import MOST_STEPS, Iterated, Operator

# Where to stop: the largest unmet pull on a column of unit length, as a share of y's length.
TOLERANCE = 1e-12
# Each step tries a little more length than the last, since the curvature that matters falls as
# coefficients settle at zero.
RELAX = 0.95


def proximal_descent(
    Z: Operator, y: Vector, l1: float, l2: float, start: Vector, positive: bool
) -> Iterated:
    """Minimise ‖y − Z β‖² / 2 + l1 ‖β‖₁ + l2 ‖β‖² / 2."""
    squares = np.where(Z.squares > 0, Z.squares, np.inf)
    sizes, length = np.sqrt(Z.squares), float(np.linalg.norm(y)) or 1.0
    point, residual = start, y - Z.times(start)
    ahead, residual_ahead = point, residual
    curvature, momentum, distance, steps = 1.0, 1.0, math.inf, 0
    while distance > TOLERANCE and steps < MOST_STEPS:
        pull, steps = Z.transposed_times(residual_ahead), steps + 1
        while True:
            rate = 1 / (curvature * squares)
            free, price = ahead + rate * pull, rate * l1
            reached = free - np.clip(free, -np.inf if positive else -price, price)
            reached /= 1 + rate * l2
            step = reached - ahead
            image, scaled = Z.times(step), step * sizes
            if image @ image <= curvature * (scaled @ scaled):
                break
            curvature *= 2
        distance = max(curvature, 1.0) * float(np.abs(scaled).max()) / length
        moved, residual_reached = reached - point, residual_ahead - image
        if (scaled * sizes) @ moved < 0:
            momentum = 1.0
            residual_reached = y - Z.times(reached)
        earlier, momentum = momentum, (1 + math.sqrt(1 + 4 * momentum**2)) / 2
        carry = (earlier - 1) / momentum
        ahead = reached + carry * moved
        residual_ahead = residual_reached + carry * (residual_reached - residual)
        point, residual, curvature = reached, residual_reached, curvature * RELAX
    return Iterated(point, distance, steps)
