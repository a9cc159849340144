"""Firth's logistic fit, which stays finite when classes separate.

It adds −½ log det(information) to the loss (Firth, "Bias reduction of maximum likelihood
estimates", 1993). For a level that stands alone, that is half a case more of each class.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from slopewise.blocks.block import Matrix, weighted
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.likelihood import Likelihood, class_weights, null_coefficients
from slopewise.fitting.logistic import likelihood, on_independent_columns, tolerance
from slopewise.fitting.solution import Solution
from slopewise.losses.logistic import LogLoss
from slopewise.solvers.cholesky import damped_solver
from slopewise.solvers.newton import Descent, Point, Solve, minimise
from slopewise.sources.source import Rows
from slopewise.sources.threads import own_threads


@own_threads()
def fit_firth(data: Dataset, loss: LogLoss, start: Matrix | None = None) -> Solution:
    """Minimise Firth's penalised log loss, leaving out columns that depend on earlier ones."""

    def solve(data: Dataset, start: Matrix | None) -> Descent:
        if start is None:
            start = null_coefficients(data, loss, class_weights(data, loss.classes) + 0.5)
        return minimise(_Firth(likelihood(data, loss)), start, tolerance(data))

    return on_independent_columns(data, solve, start, "firth")


@dataclass
class _Firth:
    """The penalised loss. It remembers the inverse information at the point last evaluated."""

    plain: Likelihood
    _inverse: tuple[Matrix, Matrix] | None = None

    hessian_cost = 2.0
    exact = False

    @property
    def scale(self) -> Matrix:
        return self.plain.scale

    def evaluate(self, coefficients: Matrix) -> Point:
        loss = self.plain.loss
        upper, singular = lapack.dpotrf(self.plain.hessian(coefficients))
        if singular:
            return Point(coefficients, math.inf, coefficients)
        half = lapack.dtrtri(upper)[0]
        inverse = half @ half.T
        self._inverse = coefficients, inverse

        def summarise(rows: Rows) -> tuple[float, Matrix]:
            margins = rows.X.times(coefficients)
            value, slopes = loss.evaluate(margins, rows.y, rows.weights)
            _, rise = loss.leverage(rows.X, margins, inverse)
            return value, rows.X.transposed_times(slopes - weighted(rise, rows.weights) / 2)

        value, gradient = self.plain.data.source.reduce(summarise)
        return Point(coefficients, value - np.log(upper.diagonal()).sum(), gradient)

    def curvature(self, coefficients: Matrix) -> Solve:
        """Divide by the Hessian of the plain loss with the penalty's extra cases added."""
        if self._inverse is None or self._inverse[0] is not coefficients:
            self.evaluate(coefficients)
        if self._inverse is None:
            return self.plain.curvature(coefficients)
        loss, inverse = self.plain.loss, self._inverse[1]

        def hessian(rows: Rows) -> Matrix:
            margins = rows.X.times(coefficients)
            leverage, _ = loss.leverage(rows.X, margins, inverse)
            cases = 1 + np.abs(leverage) * loss.classes / (2 * loss.outputs)
            return loss.hessian(rows.X, margins, cases * rows.each_weight)

        return damped_solver(self.plain.data.source.reduce(hessian))

    def escape(self, coefficients: Matrix, step: Matrix) -> None:
        return None
