"""The log loss of a whole dataset, as an objective for the solvers."""

from dataclasses import dataclass

import numpy as np

from slopewise.blocks.block import Matrix, Vector
from slopewise.fitting.dataset import Dataset, require_finite
from slopewise.fitting.separation import separating
from slopewise.losses.logistic import LogLoss
from slopewise.solvers.cholesky import damped_solver
from slopewise.solvers.newton import Point, Solve
from slopewise.sources.source import Rows

# A Gram matrix costs about one more gradient for every so many numbers stored in a row.
GRAM_WIDTH = 35


@dataclass(frozen=True)
class Likelihood:
    """Σ w loss + ½ Σ ridge β², where `ridge` and `scale` have a row for each column."""

    data: Dataset
    loss: LogLoss
    ridge: Matrix
    scale: Matrix

    exact = True

    @property
    def hessian_cost(self) -> float:
        pairs = self.loss.classes * (self.loss.classes - 1) / 2
        rows, stored = self.data.source.rows, self.data.source.stored
        factoring = (self.data.width * self.loss.outputs) ** 3 / (3 * rows * (stored + 4))
        return float((pairs + (pairs * stored + factoring) / GRAM_WIDTH) / self.loss.outputs**0.5)

    def evaluate(self, coefficients: Matrix) -> Point:
        def summarise(rows: Rows) -> tuple[float, Matrix]:
            value, slopes = self.loss.evaluate(rows.X.times(coefficients), rows.y, rows.weights)
            return value, rows.X.transposed_times(slopes)

        value, gradient = self.data.source.reduce(summarise)
        require_finite(gradient)
        pull = self.ridge * coefficients
        return Point(coefficients, value + float(np.vdot(pull, coefficients)) / 2, gradient + pull)

    def hessian(self, coefficients: Matrix) -> Matrix:
        """Return the second derivatives, listed output by output."""
        hessian = self.data.source.reduce(
            lambda rows: self.loss.hessian(rows.X, rows.X.times(coefficients), rows.weights)
        )
        require_finite(hessian.diagonal())
        hessian.flat[:: len(hessian) + 1] += np.tile(self.ridge[:, 0], self.loss.outputs)
        return hessian

    def curvature(self, coefficients: Matrix) -> Solve:
        return damped_solver(self.hessian(coefficients))

    def escape(self, coefficients: Matrix, step: Matrix) -> Matrix | None:
        if self.ridge.any():
            return None
        return separating(self.data, self.loss, [coefficients, step], self.scale)


def class_weights(data: Dataset, classes: int) -> Vector:
    """Return the total weight of each class."""

    def count(rows: Rows) -> Vector:
        return np.bincount(rows.y, rows.weights, classes).astype(np.float64)

    return data.source.reduce(count)


def null_coefficients(data: Dataset, loss: LogLoss, totals: Vector) -> Matrix:
    """Return the coefficients that predict each class's share of `totals`, whatever the row."""
    coefficients = np.zeros((data.width, loss.outputs))
    if data.intercept and totals.all():
        coefficients[0] = loss.margins_of(totals)
    return coefficients
