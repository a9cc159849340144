"""Ridge regression by conjugate gradients, for designs whose Gram matrix would not fit.

This is CGLS (Björck, "Numerical Methods for Least Squares Problems", section 7.4), which updates
the residual and so never squares the condition number in its rounding.
"""

from typing import NamedTuple, Protocol

import numpy as np

from slopewise.blocks.block import Vector

# Where to stop: the largest pull on a column of unit length, as a share of what it was at zero.
TOLERANCE = 1e-13
MOST_STEPS = 50_000

# Coefficients that are found again to this tolerance are off by far less than the second figure.
PROBE_TOLERANCE, NOT_FOUND = 1e-9, 1e-6


class Operator(Protocol):
    """A matrix Z that is known by its products."""

    @property
    def squares(self) -> Vector:
        """The sum of squares of each column."""

    def times(self, v: Vector) -> Vector:
        """Return Z v."""

    def transposed_times(self, r: Vector) -> Vector:
        """Return Zᵀ r."""


class Iterated(NamedTuple):
    """Where an iteration stopped, and the share of the first pull that was left."""

    coefficients: Vector
    distance: float
    steps: int


def conjugate_gradients(
    Z: Operator, y: Vector, l2: float, alike: Vector, tolerance: float = TOLERANCE
) -> Iterated:
    """Minimise ‖y − Z β‖² + l2 ‖β‖².

    Columns are scaled to one length, except that those marked `alike` share a scale. Of answers
    that are equally good and differ only in those columns, the shortest is reached.
    """
    squares = Z.squares + l2
    inverse = np.divide(1.0, squares, out=np.zeros(len(squares)), where=Z.squares > 0)
    shared = 1 / squares[alike].max(initial=np.finfo(float).tiny)
    steer, unit = np.where(alike & (inverse > 0), shared, inverse), np.sqrt(inverse)
    coefficients, direction = np.zeros(len(squares)), np.zeros(len(squares))
    residual, pull = y.copy(), Z.transposed_times(y)
    # A target that no column explains leaves a first pull that is all rounding.
    first = max(np.abs(pull * unit).max(), 1e-2 * float(np.linalg.norm(y))) or 1.0
    previous, steps = np.inf, 0
    while (distance := np.abs(pull * unit).max() / first) > tolerance and steps < MOST_STEPS:
        steered = pull * steer
        size = pull @ steered
        direction = steered + size / previous * direction
        image = Z.times(direction)
        length = (pull @ direction) / (image @ image + l2 * (direction @ direction))
        coefficients += length * direction
        residual -= length * image
        pull = Z.transposed_times(residual) - l2 * coefficients
        previous, steps = size, steps + 1
    return Iterated(coefficients, float(distance), steps)


def dependent_columns(Z: Operator) -> Vector:
    """Say which columns may depend on others: random coefficients of those are not found again."""
    lengths = np.sqrt(Z.squares)
    scaled = np.random.default_rng(0).standard_normal(len(lengths)) * (lengths > 0)
    y = Z.times(scaled / np.where(lengths > 0, lengths, 1.0))
    found = conjugate_gradients(Z, y, 0.0, lengths < 0, PROBE_TOLERANCE).coefficients
    missed: Vector = np.abs(found * lengths - scaled) > NOT_FOUND
    return missed
