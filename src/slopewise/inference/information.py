"""The inverse information of a fit, from which its covariance starts."""

import numpy as np
from msgspec.structs import replace

from slopewise.blocks.block import Matrix
from slopewise.blocks.bordered import Gram, plus_diagonal
from slopewise.blocks.covariance import Covariance
from slopewise.blocks.mapped import Mapping
from slopewise.fitting.compact import compact
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.factorise import GRAM_CONDITION
from slopewise.fitting.logistic import in_basis, independent_basis
from slopewise.fitting.penalty import Penalty
from slopewise.fitting.solution import Solution
from slopewise.losses.logistic import LogLoss
from slopewise.solvers.cholesky import cholesky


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
            return replace(factor.inverse(), ill_conditioned=ill_conditioned)
        return _penalised_inverse(data, data.moments().xx, coefficients, penalty)
    basis, mapping = independent_basis(data, factor) if factor else (data, None)
    if factor and mapping:
        coefficients = in_basis(coefficients, factor, mapping)
    hessian = compact(basis).source.reduce(
        lambda rows: loss.hessian(rows.X, rows.X.times(coefficients), rows.weights)
    )
    inverse = _penalised_inverse(basis, hessian, coefficients, penalty)
    if mapping is None:
        return inverse
    return replace(inverse.mapped(mapping, loss.outputs), ill_conditioned=ill_conditioned)


def _penalised_inverse(
    data: Dataset, hessian: Gram, coefficients: Matrix, penalty: Penalty
) -> Covariance:
    penalised = np.tile(data.penalised, coefficients.shape[1])
    hessian = plus_diagonal(hessian, penalty.l2 * penalised)
    if penalty.l1:
        in_use = (coefficients.T.ravel() != 0) | (penalised == 0)
        hessian = Mapping.choosing(np.arange(len(in_use)), len(in_use), in_use).gather_both(hessian)
    return cholesky(hessian).inverse()
