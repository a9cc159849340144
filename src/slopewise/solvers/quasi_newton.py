"""A quadratic model that corrects an approximate Hessian by the steps taken since.

This is L-BFGS (Nocedal and Wright, "Numerical Optimization", chapter 7). Under an L1 penalty each
step keeps to the signs that the coefficients have or are pulled towards (Andrew and Gao, "Scalable
training of L1-regularized log-linear models", 2007).
"""

from collections import deque
from collections.abc import Callable, Iterable

import numpy as np
from scipy.linalg.blas import daxpy

from slopewise.blocks.block import Matrix, Vector
from slopewise.solvers.newton import Point
from slopewise.solvers.shrinkage import Shrinkage

Solve = Callable[[Matrix], Matrix]

# A step, the change that it made in the gradient, and their product.
Lesson = tuple[Vector, Vector, float]

# Each step remembered costs four passes over the coefficients, so very many remember fewer.
REMEMBERED_STEPS = (5, 20)
REMEMBERED_NUMBERS = 800_000


class QuasiNewton:
    """`solve` divides by an approximate Hessian of the loss plus the ridge.

    A `rough` one is trusted only for its shape: its size is taken from the latest step.
    """

    def __init__(self, solve: Solve, shrinkage: Shrinkage, rough: bool) -> None:
        self._solve, self._shrinkage, self._rough = solve, shrinkage, rough
        self._lessons: deque[Lesson] = deque()

    def learn(self, moved: Matrix, bent: Matrix) -> None:
        """Take note that a step changed the loss's gradient by `bent`."""
        self._remember(moved.ravel(), (bent + self._shrinkage.l2 * moved).ravel())

    def inherit(self, other: "QuasiNewton") -> None:
        """Take over what another model has learnt about the loss, whatever its ridge."""
        extra = self._shrinkage.l2 - other._shrinkage.l2
        for moved, bent, _ in other._lessons:
            self._remember(moved, bent + (extra * moved.reshape(len(extra), -1)).ravel())

    def step(self, point: Point) -> Matrix:
        """Return a step downhill."""
        here = point.coefficients
        slope = self._shrinkage.slope(here, point.gradient)
        if self._shrinkage.l1 is None:
            return self._divide(-slope, self._lessons, self._solve)
        signs = np.where(here, np.sign(here), -np.sign(slope))
        unpenalised = self._shrinkage.l1 == 0
        free = (signs != 0) | unpenalised
        kept = free.ravel()
        lessons = [(s * kept, y * kept, float((s * kept) @ y)) for s, y, _ in self._lessons]
        lessons = [lesson for lesson in lessons if lesson[2] > 0]
        step = self._divide(-slope, lessons, lambda right: self._solve(right) * free)
        while True:
            held: Matrix = np.where(((here + step) * signs > 0) | unpenalised, step, -here)
            # Holding many at zero can turn a long step uphill, but never a short one.
            if not np.vdot(held, slope) > 0:
                return held
            step /= 2

    def _remember(self, moved: Vector, bent: Vector) -> None:
        if (product := float(moved @ bent)) > 0:
            self._lessons.append((moved, bent, product))
        fewest, most = REMEMBERED_STEPS
        if len(self._lessons) > min(max(REMEMBERED_NUMBERS // len(moved), fewest), most):
            self._lessons.popleft()

    def _divide(self, right: Matrix, remembered: Iterable[Lesson], solve: Solve) -> Matrix:
        """Return `right`, which is overwritten, over the corrected Hessian."""
        lessons, shape = list(remembered), right.shape
        direction, amounts = right.ravel(), []
        for moved, bent, product in reversed(lessons):
            amounts.append(moved @ direction / product)
            direction = daxpy(bent, direction, a=-amounts[-1])
        direction = solve(direction.reshape(shape)).ravel()
        if self._rough and lessons:
            _, bent, product = lessons[-1]
            direction *= product / (bent @ solve(bent.reshape(shape)).ravel())
        for (moved, bent, product), amount in zip(lessons, reversed(amounts), strict=True):
            direction = daxpy(moved, direction, a=amount - bent @ direction / product)
        return direction.reshape(shape)
