"""Logistic regression, of two classes or many, with or without a ridge penalty."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace
from scipy.linalg import solve_triangular

from slopewise.blocks.block import Matrix
from slopewise.blocks.dense import Dense
from slopewise.blocks.mapped import Mapping
from slopewise.errors import InputError
from slopewise.fitting.compact import compact
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.factorise import GRAM_CONDITION, factorise
from slopewise.fitting.levels import with_levels_apart
from slopewise.fitting.likelihood import SAMPLE_ROWS, Likelihood
from slopewise.fitting.logistic_path import head_start, logistic_path, solution_of
from slopewise.fitting.penalty import Penalty
from slopewise.fitting.solution import Solution
from slopewise.fitting.steering import LARGEST_HESSIAN, Steering
from slopewise.losses.logistic import LogLoss
from slopewise.solvers.cholesky import cholesky
from slopewise.solvers.factor import Factor
from slopewise.solvers.newton import Descent, minimise
from slopewise.sources.threads import own_threads


@own_threads()
def fit_logistic(
    data: Dataset,
    loss: LogLoss,
    l2: float = 0.0,
    start: Matrix | None = None,
    tolerance: float | None = None,
) -> Solution:
    """Minimise Σ w loss + l2 ‖β‖² / 2. The intercept is not penalised.

    Without a penalty, separated classes end the fit with a `Solution.separation`, and columns
    that depend on earlier ones are left out, unless there are too many to compare.
    """
    data = with_levels_apart(data) if loss.outputs == 1 else data
    if l2 or data.coupled > LARGEST_HESSIAN:
        return logistic_path(data, loss, [Penalty(l2=l2)], tolerance=tolerance, start=start)[0]

    def solve(data: Dataset, start: Matrix | None) -> Descent:
        plain = Likelihood.of(data, loss)
        steering = Steering(plain, plain.shrinkage(Penalty()))
        start = head_start(steering) if start is None else start
        return minimise(steering, plain.evaluate, start, tolerance or plain.tolerance)

    return on_independent_columns(data, solve, start, "newton")


def on_independent_columns(
    data: Dataset,
    solve: Callable[[Dataset, Matrix | None], Descent],
    start: Matrix | None,
    route: str,
    limit: float = GRAM_CONDITION,
) -> Solution:
    """Run a solver on columns that span the design, with a condition number below `limit`."""
    data = compact(data)
    before = data.source.passes
    factor = _independent_in_sample(data)
    if factor is None:
        data = data.summarised()
        factor = factorise(data)
    if not factor.rank:
        raise InputError("Every column is zero, so there is nothing to fit. Add an intercept.")
    basis, mapping = independent_basis(data, factor, limit)
    if start is not None:
        start = in_basis(start, factor, mapping, limit)
    # A compact copy counts its passes by itself.
    passes, basis = data.source.passes - before, data if basis is data else compact(basis)
    before = basis.source.passes
    descent = solve(basis, start)
    passes += basis.source.passes - before
    escape = None if descent.escape is None else mapping.spread(descent.escape)
    descent = replace(descent, coefficients=mapping.spread(descent.coefficients), escape=escape)
    return replace(solution_of(descent, route, passes), factor=factor)


def in_basis(
    coefficients: Matrix, factor: Factor, mapping: Mapping, limit: float = GRAM_CONDITION
) -> Matrix:
    """Return coefficients as those of an `independent_basis`."""
    kept = factor.onto_kept(coefficients)
    if factor.condition < limit:
        return kept
    return np.asarray(solve_triangular(mapping.matrix[factor.kept], kept))


def independent_basis(
    data: Dataset, factor: Factor, limit: float = GRAM_CONDITION
) -> tuple[Dataset, Mapping]:
    """Return the rows with well-conditioned columns of the same span, and the map to them."""
    if factor.condition < limit:
        mapping = Mapping.choosing(factor.kept, data.width)
        return data.mapped(mapping), mapping
    # A Hessian would square the condition number, so the rows themselves are rotated.
    whitener = factor.whitener()
    whitener /= whitener[factor.kept[0], 0]
    source = data.source.transform(lambda rows: rows.with_columns(Dense(rows.X.times(whitener))))
    rotated = Dataset(source, data.intercept, np.zeros(factor.rank), remote=data.remote)
    return rotated, Mapping(whitener)


def _independent_in_sample(data: Dataset) -> Factor | None:
    """Return a sample's factor if it has full rank, since then the whole table has too."""
    stride = data.source.rows // (SAMPLE_ROWS + 2 * data.width)
    if data.known or stride < 2:
        return None
    factor = cholesky(data.sample(stride).moments().xx)
    return factor if factor.rank == data.width and factor.condition < GRAM_CONDITION else None
