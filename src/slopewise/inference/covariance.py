"""The covariance of coefficients, and the inverse information that it starts from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from slopewise.blocks.block import Block, Matrix, Vector
from slopewise.blocks.mapped import Mapping
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.factorise import GRAM_CONDITION
from slopewise.fitting.logistic import independent_basis
from slopewise.fitting.penalty import Penalty
from slopewise.fitting.solution import Solution
from slopewise.losses.logistic import LogLoss
from slopewise.solvers.cholesky import cholesky


@dataclass(frozen=True)
class Covariance:
    """The matrix `root` `root`ᵀ, over the first output's coefficients, then the second's, ...

    It is kept as a root because, for an ill-conditioned design, the variance of a prediction
    cancels to nothing in the matrix itself.
    """

    root: Matrix
    ill_conditioned: bool = False

    @cached_property
    def matrix(self) -> Matrix:
        return self.root @ self.root.T

    def along(self, X: Block) -> Vector:
        """Return the variance of each row's margin, for a model with one output."""
        if not self.ill_conditioned:
            return np.maximum(X.quadratic(self.matrix), 0.0)
        whitened = X.times(self.root)
        variance: Vector = np.einsum("ij,ij->i", whitened, whitened)
        return variance

    def mapped(self, mapping: Mapping, outputs: int) -> "Covariance":
        """Return the covariance of the coefficients once they are spread by a map."""
        roots = [mapping.spread(root) for root in np.split(self.root, outputs)]
        return replace(self, root=np.concatenate(roots))

    def std_errors(self, shift: Vector) -> Matrix:
        """Return standard errors in the columns' own units, a column for each output."""
        roots = self.root.reshape(len(self.root) // len(shift), len(shift), self.root.shape[1])
        errors: Matrix = np.linalg.norm(roots, axis=2).T
        errors[0] = np.linalg.norm(roots[:, 0] - shift @ roots, axis=1)
        return errors


def inverse_information(
    data: Dataset, solution: Solution, loss: LogLoss | None, penalty: Penalty
) -> Covariance:
    """Return the inverse of the objective's Hessian at a solution, over the coefficients in use.

    That is their covariance for an unpenalised logistic fit, and for least squares once it is
    multiplied by the variance of the noise.
    """
    factor, coefficients = solution.factor, solution.coefficients
    ill_conditioned = factor is not None and factor.condition >= GRAM_CONDITION
    if loss is None:
        if factor is not None and not penalty.l1:
            return Covariance(factor.whitener(), ill_conditioned)
        return _penalised_inverse(data, data.moments().xx, coefficients, penalty)
    basis, mapping = independent_basis(data, factor) if factor else (data, None)
    if factor and mapping:
        coefficients = coefficients[factor.kept]
        if ill_conditioned:
            coefficients = solve_triangular(mapping.matrix[factor.kept], coefficients)
    hessian = basis.source.reduce(
        lambda rows: loss.hessian(rows.X, rows.X.times(coefficients), rows.weights)
    )
    inverse = _penalised_inverse(basis, hessian, coefficients, penalty)
    if mapping is None:
        return inverse
    return replace(inverse.mapped(mapping, loss.outputs), ill_conditioned=ill_conditioned)


def _penalised_inverse(
    data: Dataset, hessian: Matrix, coefficients: Matrix, penalty: Penalty
) -> Covariance:
    penalised = np.tile(data.penalised, coefficients.shape[1])
    hessian = hessian + np.diag(penalty.l2 * penalised)
    if penalty.l1:
        in_use = (coefficients.T.ravel() != 0) | (penalised == 0)
        hessian *= np.outer(in_use, in_use)
    return Covariance(cholesky(hessian).whitener())
