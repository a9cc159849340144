"""Linear and logistic regression by gradient descent."""

import math
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from slopewise.blocks.block import Matrix, Vector, weighted
from slopewise.errors import InputError
from slopewise.fitting.dataset import Dataset, require_finite
from slopewise.fitting.separation import separating
from slopewise.fitting.solution import Solution
from slopewise.losses.logistic import LogLoss
from slopewise.solvers.gradient_descent import Trail, gradient_descent, steepest_curvature
from slopewise.sources.source import Rows
from slopewise.sources.threads import own_threads
from slopewise.summaries.sizes import Sizes

# A descent has converged when no standardised coefficient has this share of the largest to go.
TOLERANCE = 1e-4
# Below this share a gradient is mostly rounding, and says nothing about the pace.
SETTLED = 1e-11
# Columns whose sizes differ by this factor need about its square times as many steps.
UNEVEN = 5.0


class Descended(NamedTuple):
    """A fit, the mean loss after each of its steps, and why it stopped short if it did."""

    solution: Solution
    loss_history: Vector
    shortfall: str | None


@own_threads()
def fit_by_descent(
    data: Dataset,
    loss: LogLoss | None,
    l2: float = 0.0,
    *,
    learning_rate: float,
    steps: int,
    scale: bool = True,
) -> Descended:
    """Descend from zero on a mean loss, for exactly `steps` steps.

    With W the total weight, that is (Σ w r² + l2 ‖β‖²) / W where `loss` is None, and otherwise
    (Σ w loss + l2 ‖β‖² / 2) / W. `scale` takes the steps on standardised columns, which changes
    the way to the optimum but not the optimum.
    """
    if not (0 < learning_rate < math.inf and steps >= 1):
        raise InputError("Gradient descent needs a learning rate above zero and at least one step.")
    sizes, targets = data.source.reduce(lambda rows: (Sizes.of(rows), [rows.y.shape[1:]]))
    require_finite(sizes.squares)
    standard = _standardised(data, loss, l2, sizes)
    raw = _MeanLoss(data, loss, l2, sizes.weight, -data.shift[:, None], np.ones((data.width, 1)))
    objective = standard if scale else raw
    start = np.zeros((data.width, loss.outputs if loss else targets[0][0]))
    with np.errstate(over="ignore", invalid="ignore"):
        trail = gradient_descent(objective, start, learning_rate, steps)
    uneven = not scale and _is_uneven(standard, sizes)
    if trail.diverged:
        require_finite(objective(start)[1])
        raise InputError(
            "Gradient descent diverged: its steps overshoot, so the loss rose instead of falling. "
            f"Lower the learning rate to {objective.safe_rate():g}"
            + (", or leave scaling on, as the columns differ in size." if uneven else ".")
        )
    coefficients = objective.coefficients(trail.coefficients)
    distance = _distance(trail, objective, standard, learning_rate)
    converged, separation, shortfall = distance <= TOLERANCE, None, None
    if loss and not l2:
        separation = separating(data, loss, [coefficients], standard.spread)
    if separation is not None:
        converged, shortfall = False, "the classes separate, so there is no optimum. Add a penalty."
    elif not converged:
        shortfall = _cause(objective, learning_rate, uneven)
    if shortfall:
        shortfall = f"Gradient descent has not converged after {steps:,} steps: {shortfall}"
    solution = Solution(
        coefficients, "gradient descent", steps + 2, distance, converged, steps, None, separation
    )
    return Descended(solution, trail.losses, shortfall)


class _MeanLoss(Struct, frozen=True):
    """The objective, as a function of coefficients θ for the columns (x − centre) / spread."""

    data: Dataset
    loss: LogLoss | None
    l2: float
    weight: float
    centre: Matrix
    spread: Matrix

    def __call__(self, theta: Matrix) -> tuple[float, Matrix]:
        beta = self.coefficients(theta)

        def summarise(rows: Rows) -> tuple[float, Matrix]:
            predicted = rows.X.times(beta)
            if self.loss:
                total, slopes = self.loss.evaluate(predicted, rows.y, rows.weights)
            else:
                errors = predicted - rows.y
                slopes = 2 * weighted(errors, rows.weights)
                total = float(np.vdot(slopes, errors)) / 2
            return total, rows.X.transposed_times(slopes)

        total, gradient = self.data.source.reduce(summarise)
        pull = self._ridge * beta
        total += float(np.vdot(pull, beta)) / 2
        return total / self.weight, self.gather(gradient + pull) / self.weight

    def coefficients(self, theta: Matrix) -> Matrix:
        """Return θ as coefficients of the dataset's columns, for its shifted targets."""
        beta = self._unscale(theta)
        beta[0] -= self.data.target_shift
        return beta

    def gather(self, gradient: Matrix) -> Matrix:
        """Return a gradient in the dataset's coefficients as one in θ, by the chain rule."""
        gathered: Matrix = (gradient - self.centre * gradient[0]) / self.spread
        return gathered

    def safe_rate(self) -> float:
        """Return a round learning rate at which every step is sure to lower the loss."""

        def hessian_times(theta: Matrix) -> Matrix:
            beta = self._unscale(theta)
            product = self.data.source.reduce(
                lambda rows: rows.X.transposed_times(weighted(rows.X.times(beta), rows.weights))
            )
            return self.gather(self.bend * product + self._ridge * beta) / self.weight

        rate = 1 / steepest_curvature(hessian_times, self.data.width)
        unit = 10.0 ** math.floor(math.log10(rate))
        return math.floor(rate / unit) * unit

    @property
    def bend(self) -> float:
        """The most that one row's loss can bend: its second derivative in the prediction."""
        if self.loss is None:
            return 2.0
        return 0.25 if self.loss.classes == 2 else 0.5

    @property
    def _ridge(self) -> Matrix:
        return (self.l2 if self.loss else 2 * self.l2) * self.data.penalised[:, None]

    def _unscale(self, theta: Matrix) -> Matrix:
        beta = theta / self.spread
        beta[0] -= (self.centre * beta).sum(axis=0)
        return beta


def _standardised(data: Dataset, loss: LogLoss | None, l2: float, sizes: Sizes) -> _MeanLoss:
    centre = sizes.mean * data.penalised * data.intercept
    # Stretching a tiny column further would make its penalty the steepest part of the loss.
    spread = np.maximum(sizes.spread(centre), (l2 / sizes.weight) ** 0.5 * data.penalised)
    spread[spread == 0] = 1.0
    return _MeanLoss(data, loss, l2, sizes.weight, centre[:, None], spread[:, None])


def _is_uneven(standard: _MeanLoss, sizes: Sizes) -> bool:
    """Say whether the columns' own sizes or offsets are enough to slow a descent down."""
    return bool(sizes.spread(-standard.data.shift).max() > UNEVEN * standard.spread.min())


def _distance(trail: Trail, objective: _MeanLoss, standard: _MeanLoss, rate: float) -> float:
    """Estimate how far the standardised coefficients have to go, as a share of the largest."""
    # The intercept of a linear fit is only the target's offset, so it is no yardstick.
    slopes = trail.coefficients / objective.spread * standard.spread
    size = np.abs(slopes[int(objective.data.intercept) :]).max(initial=0.0)
    size = max(size, 1.0 if objective.loss else math.sqrt(trail.losses[-1]))
    size += TOLERANCE * np.abs(slopes).max() or 1.0
    # A slope g needs a move of at least g / bend, even if the steps have all but stopped.
    gradient = trail.gradient * objective.spread
    gradient = standard.gather(gradient + objective.centre * gradient[0])
    least = float(np.abs(gradient).max() / objective.bend / size)
    if least < SETTLED:
        return least
    # Steps that shrink by a steady ratio add up to a geometric series.
    ratio = np.linalg.norm(trail.gradient) / np.linalg.norm(trail.earlier_gradient)
    step = rate * np.abs(trail.gradient / objective.spread * standard.spread).max() / size
    return max(least, float(step / (1 - ratio))) if ratio < 1 else math.inf


def _cause(objective: _MeanLoss, learning_rate: float, uneven: bool) -> str:
    if uneven:
        return (
            "the columns are not scaled, and a rate that suits the largest barely moves the "
            "others. Leave scaling on."
        )
    safe = objective.safe_rate()
    if learning_rate < safe / 2:
        return f"the steps are too short. Raise the learning rate to {safe:g}, or take more steps."
    return (
        "the loss is nearly flat in some direction, as it is when columns are correlated or "
        "classes barely overlap. Take more steps, or use the default solver."
    )
