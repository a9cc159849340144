"""Firth's logistic fit, which stays finite when classes separate.

It adds −½ log det(information) to the loss (Firth, "Bias reduction of maximum likelihood
estimates", 1993). For a level that stands alone, that is half a case more of each class.
"""

import math

import numpy as np
from scipy.linalg import lapack

from slopewise.blocks.block import Matrix, weighted
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.likelihood import Likelihood
from slopewise.fitting.logistic import on_independent_columns
from slopewise.fitting.penalty import Penalty
from slopewise.fitting.solution import Solution
from slopewise.losses.logistic import LogLoss
from slopewise.solvers.cholesky import damped_solver
from slopewise.solvers.newton import Descent, Point, minimise
from slopewise.solvers.quasi_newton import QuasiNewton
from slopewise.sources.source import Rows
from slopewise.sources.threads import own_threads

# A Hessian costs about one evaluation, and repays it if more than this many are still to come.
WORTH_A_HESSIAN = 6

# A step that leaves so little information has gone too far, and its inverse would overflow.
LARGEST_ROOT = 1e150


@own_threads()
def fit_firth(
    data: Dataset, loss: LogLoss, start: Matrix | None = None, tolerance: float | None = None
) -> Solution:
    """Minimise Firth's penalised log loss, leaving out columns that depend on earlier ones."""

    def solve(data: Dataset, start: Matrix | None) -> Descent:
        firth = _Firth(Likelihood.of(data, loss))
        start = firth.plain.null_coefficients(extra=0.5) if start is None else start
        return minimise(firth, firth.evaluate, start, tolerance or firth.plain.tolerance)

    return on_independent_columns(data, solve, start, "firth")


class _Firth:
    """The penalised loss as a `Problem`."""

    rough = exact = False

    def __init__(self, plain: Likelihood) -> None:
        self.plain, self.shrinkage = plain, plain.shrinkage(Penalty())
        # The inverse information at the last point that had one.
        self._inverse = np.zeros((plain.data.width * plain.loss.outputs,) * 2)
        self._model: QuasiNewton | None = None
        self.fresh = False

    def evaluate(self, coefficients: Matrix) -> Point:
        loss = self.plain.loss
        upper, singular = lapack.dpotrf(self.plain.hessian(coefficients))
        half = upper if singular else lapack.dtrtri(upper)[0]
        if singular or not np.abs(half).max() < LARGEST_ROOT:
            return Point(coefficients, math.inf, coefficients)
        inverse = self._inverse = half @ half.T

        def summarise(rows: Rows) -> tuple[float, Matrix]:
            margins = rows.X.times(coefficients)
            value, slopes = loss.evaluate(margins, rows.y, rows.weights)
            _, rise = loss.leverage(rows.X, margins, inverse)
            return value, rows.X.transposed_times(slopes - weighted(rise, rows.weights) / 2)

        value, gradient = self.plain.data.source.reduce(summarise)
        return Point(coefficients, value - np.log(upper.diagonal()).sum(), gradient)

    def step(self, point: Point) -> Matrix:
        return (self._model or self._measure(point.coefficients)).step(point)

    def size(self, point: Point, step: Matrix) -> float:
        return self.plain.size(point, step, self.shrinkage)

    def learn(self, moved: Matrix, bent: Matrix) -> None:
        self.fresh = False
        if self._model:
            self._model.learn(moved, bent)

    def renew(self, point: Point, passes_left: float) -> None:
        if passes_left > WORTH_A_HESSIAN:
            self._measure(point.coefficients)

    def restart(self, point: Point) -> None:
        self._model = None
        self.evaluate(point.coefficients)

    def escape(self, coefficients: Matrix, step: Matrix) -> None:
        return None

    def _measure(self, coefficients: Matrix) -> QuasiNewton:
        """Steer by the Hessian of the plain loss with the penalty's extra cases added."""
        loss, earlier = self.plain.loss, self._model

        def hessian(rows: Rows) -> Matrix:
            margins = rows.X.times(coefficients)
            leverage, _ = loss.leverage(rows.X, margins, self._inverse)
            cases = 1 + np.abs(leverage) * loss.classes / (2 * loss.outputs)
            return loss.hessian(rows.X, margins, cases * rows.each_weight)

        solve = damped_solver(self.plain.data.source.reduce(hessian))
        self._model = QuasiNewton(solve, self.shrinkage, rough=False)
        self.fresh = True
        if earlier:
            self._model.inherit(earlier)
        return self._model
