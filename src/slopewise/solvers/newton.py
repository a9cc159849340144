"""Newton's method for a loss plus a penalty: minimise a quadratic model, step, and repeat.

The model only steers, so it may be old, or come from a sample of the rows. The gradients that
decide where to stop are always exact.

A search never evaluates the loss itself. It yields the coefficients that it wants to try and is
sent the `Point` there, so that one pass over the rows can serve many searches at once.
"""

import math
from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np
from msgspec import Struct

from slopewise.blocks.block import Matrix
from slopewise.solvers.shrinkage import Shrinkage

# Searches with true Hessians end within dozens of steps, and those without within hundreds.
MOST_HESSIANS = 200
MOST_STEPS = 10_000
# The share of the predicted decrease that a step must deliver.
SUFFICIENT_DECREASE = 1e-4
# Two values of the loss closer than this share may differ by rounding alone.
VALUE_ROUNDING = 1e-12
# A step that promises no more than this many such roundings has nothing left to gain.
FLAT = 100
# After this many of those, a search is only wandering among equally good points.
MOST_IDLE = 30
# Exact steps this short that no longer shrink are made of the gradient's rounding.
STEP_ROUNDING = 1e-7
# No quadratic model holds over a longer step than this.
LONGEST_STEP = 30.0
# Ordinary fits have nearly converged after this many steps.
PATIENCE = 7
# A rough model's steps shrink unevenly, so their rate is taken over this many.
ROUGH_WINDOW = 6
# An old model is not trusted to gain more than this in a step: a fast direction can hide a slow.
BEST_RATE = 0.02

Result = TypeVar("Result")


class Point(NamedTuple):
    """Coefficients, with the loss and its gradient there. The penalty is not included.

    `noise` is the loss's rounding error, where that is more than its size would suggest.
    """

    coefficients: Matrix
    value: float
    gradient: Matrix
    noise: float = 0.0


Search: TypeAlias = Generator[Matrix, Point, Result]


class Problem(Protocol):
    """A penalty, and a model of the loss that improves as the search goes."""

    @property
    def shrinkage(self) -> Shrinkage:
        """The penalty."""

    @property
    def rough(self) -> bool:
        """Whether the model lacks whole parts of the Hessian, so that steps understate errors."""

    @property
    def exact(self) -> bool:
        """Whether the model was the true Hessian's when it was built."""

    @property
    def fresh(self) -> bool:
        """Whether the model was built at the present point."""

    def step(self, point: Point) -> Matrix:
        """Return the step to the minimum of the model plus the penalty."""

    def size(self, point: Point, step: Matrix) -> float:
        """Return how far the optimum seems to be, in units that no column's own can change."""

    def learn(self, moved: Matrix, bent: Matrix) -> None:
        """Take note that a step changed the loss's gradient by `bent`."""

    def renew(self, point: Point, passes_left: float) -> None:
        """Build a new model, if that beats the passes that this one needs."""

    def restart(self, point: Point) -> None:
        """Build the best model that there is room for, as this one's step led nowhere."""

    def escape(self, coefficients: Matrix, step: Matrix) -> Matrix | None:
        """Return a direction along which the function falls for ever, if these reveal one."""


class Descent(Struct, frozen=True):
    """Where a search stopped, how far from the optimum, and the last point that it evaluated."""

    coefficients: Matrix
    distance: float
    converged: bool
    steps: int
    last: Point
    escape: Matrix | None = None


def minimise(
    problem: Problem, evaluate: Callable[[Matrix], Point], start: Matrix, tolerance: float
) -> Descent:
    """Minimise from `start`, until the coefficients are within `tolerance` of the optimum."""
    return run(search(problem, evaluate(start), tolerance), evaluate)


def run(search: Search[Result], evaluate: Callable[[Matrix], Point]) -> Result:
    """Carry one search through."""
    return run_together([search], lambda wanted: {0: evaluate(wanted[0])})[0]


def run_together(
    searches: Sequence[Search[Result]], evaluate: Callable[[dict[int, Matrix]], dict[int, Point]]
) -> list[Result]:
    """Carry searches through in step. `evaluate` takes what each wants, under its number."""
    results: dict[int, Result] = {}
    points: dict[int, Point] = {}
    while True:
        wanted = {}
        for k, search in enumerate(searches):
            if k not in results:
                try:
                    wanted[k] = search.send(points[k]) if points else next(search)
                except StopIteration as end:
                    results[k] = end.value
        if not wanted:
            return [results[k] for k in range(len(searches))]
        points = evaluate(wanted)


def search(problem: Problem, point: Point, tolerance: float) -> Search[Descent]:
    """Search from a point already evaluated, which costs no pass if it is near enough."""
    sizes: list[float] = []
    hessians, idle, restarted = 0, 0, False
    for steps in range(1, MOST_STEPS + 1):
        step, size, rate, left = _proposal(problem, point, sizes)
        if left > tolerance and not problem.fresh:
            problem.renew(point, _passes(size, rate, tolerance))
            if problem.fresh:
                step, size, rate, left = _proposal(problem, point, sizes)
        whole, exact = problem.fresh and not problem.rough, problem.fresh and problem.exact
        stalled = problem.fresh and rate > 0.5
        if left <= tolerance or (stalled and whole and size < STEP_ROUNDING):
            return Descent(point.coefficients + step, min(left, size), True, steps, point)
        if stalled and steps > PATIENCE:
            escape = problem.escape(point.coefficients, step)
            if escape is not None:
                return Descent(point.coefficients, math.inf, False, steps, point, escape)
        if (hessians := hessians + whole) > MOST_HESSIANS:
            break
        reached, flat = yield from _line_search(problem, point, step, min(1, LONGEST_STEP / size))
        is_noisy = point.noise > 0
        level = flat and (is_noisy or (exact and problem.size(point, 0 * step) < STEP_ROUNDING))
        if (idle := idle + level) > MOST_IDLE or (reached is None and (exact or restarted)):
            # A penalty makes sure of an optimum, and no point can be told to be any nearer it.
            converged = size < STEP_ROUNDING or (level and (is_noisy or problem.shrinkage.binds))
            escape = None if converged else problem.escape(point.coefficients, step)
            return Descent(point.coefficients, size, converged, steps, point, escape)
        restarted = reached is None
        if reached is None:
            problem.restart(point)
        else:
            moved = reached.coefficients - point.coefficients
            problem.learn(moved, reached.gradient - point.gradient)
            point = reached
            # A step that overshot by far must not make the next one look short.
            sizes.append(min(size, 1.0))
    return Descent(point.coefficients, size, False, steps, point)


def _proposal(
    problem: Problem, point: Point, sizes: list[float]
) -> tuple[Matrix, float, float, float]:
    """Return a step, its size, the factor by which steps shrink, and the error left after it."""
    step = problem.step(point)
    size = problem.size(point, step)
    window = min(len(sizes), ROUGH_WINDOW if problem.rough else 1)
    # With no earlier step to go by, Newton's steps shrink by about their own size.
    rate = float((size / sizes[-window]) ** (1 / window)) if window else size
    if problem.rough:
        return step, size, rate, size / max(1 - rate if window else 0.0, 1 / MOST_STEPS)
    # An exact step doubles the digits. Any other gains about as many as the last one did.
    exact = problem.fresh and problem.exact
    gain = max(rate * rate, min(rate, size)) if exact else max(rate, BEST_RATE)
    return step, size, rate, size * min(1.0, 3 * gain) if window else size


def _passes(size: float, rate: float, tolerance: float) -> float:
    """Return how many more passes steps that shrink at this rate will need."""
    if rate >= 1:
        return math.inf
    return math.log(tolerance / size) / math.log(rate) if size > tolerance else 0.0


def _line_search(
    problem: Problem, point: Point, step: Matrix, longest: float
) -> Search[tuple[Point | None, bool]]:
    """Return the first of ever shorter steps that lowers the objective enough, if one does.

    Also say whether the objective is flat to rounding along the step.
    """
    shrinkage, here = problem.shrinkage, point.coefficients
    rounding = VALUE_ROUNDING * (abs(point.value) - shrinkage.rise(here, -here)) + point.noise
    slope = float(np.vdot(point.gradient, step)) + shrinkage.rise(here, step)
    slope -= float(np.vdot(shrinkage.l2 * step, step)) / 2
    flat = abs(slope) <= FLAT * rounding
    # Shortening a Newton step that promised only rounding would be searching through noise.
    length, shortest = longest, 0.5 if abs(slope) <= rounding and problem.exact else 1e-12
    while slope < 0 and length > shortest * longest:
        move = length * step
        trial = yield here + move
        penalty = shrinkage.rise(here, move)
        rise = trial.value - point.value + penalty
        if abs(rise) <= rounding:
            # Gradients still tell the two points apart when their values no longer can.
            rise = float(np.vdot(point.gradient + trial.gradient, move)) / 2 + penalty
        if rise <= SUFFICIENT_DECREASE * length * slope:
            return trial, flat
        # The lowest point of the parabola through what is known, kept within safe bounds.
        vertex = -slope * length / (2 * (rise - slope * length))
        length *= min(0.5, vertex) if vertex > 0.1 else 0.1
    return None, flat
