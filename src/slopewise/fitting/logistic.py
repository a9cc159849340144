"""Logistic regression, of two classes or many, with or without a ridge penalty."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from slopewise.blocks.block import Matrix
from slopewise.blocks.dense import Dense
from slopewise.blocks.mapped import Mapping
from slopewise.errors import InputError
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.factorise import GRAM_CONDITION, factorise
from slopewise.fitting.likelihood import Likelihood, class_weights, null_coefficients
from slopewise.fitting.solution import Solution
from slopewise.losses.logistic import LogLoss
from slopewise.solvers.cholesky import cholesky, damped_solver
from slopewise.solvers.factor import Factor
from slopewise.solvers.newton import Descent, Solve, minimise
from slopewise.sources.threads import own_threads

# How near the optimum to stop, in log odds per typical value of a column. Where a pass takes
# next to no time, the fit goes on to rounding.
TOLERANCE = 1e-8
SMALL_TOLERANCE = 1e-11
SMALL_TABLE = 500_000

# A sample is worth fitting first if it has this many rows, in all and for each coefficient. Its
# stride is prime, so as not to fall into step with a pattern in the rows.
SAMPLE_ROWS = 4_000
SAMPLE_ROWS_PER_COEFFICIENT = 9
STRIDES = (13, 11, 7, 5)
# A sample's optimum is further than this from the true one, so nearer would be no use.
SAMPLE_TOLERANCE = 1e-2

# Enough rows to measure the columns' sizes, which only set the units of the tolerance.
SCALE_ROWS = 500


@own_threads()
def fit_logistic(
    data: Dataset, loss: LogLoss, l2: float = 0.0, start: Matrix | None = None
) -> Solution:
    """Minimise Σ w loss + l2 ‖β‖² / 2. The intercept is not penalised.

    Without a penalty, columns that depend on earlier ones are left out, and separated classes
    end the fit with a `Solution.separation`.
    """

    def solve(data: Dataset, start: Matrix | None) -> Descent:
        objective = likelihood(data, loss, l2)
        start, steer = _head_start(objective) if start is None else (start, None)
        return minimise(objective, start, tolerance(data), steer)

    if not l2:
        return on_independent_columns(data, solve, start, "newton")
    before = data.source.passes
    return solution_of(solve(data, start), "newton", data.source.passes - before)


def likelihood(data: Dataset, loss: LogLoss, l2: float = 0.0) -> Likelihood:
    """Return the objective of `fit_logistic`."""
    moments = data.known or data.sample(data.source.rows // SCALE_ROWS + 1).moments()
    squares = moments.xx.diagonal() / (moments.weight or 1.0)
    scale = np.sqrt(np.where(squares > 0, squares, 1.0))
    return Likelihood(data, loss, l2 * data.penalised[:, None], scale[:, None])


def tolerance(data: Dataset) -> float:
    """Return how near the optimum a fit to these rows should stop."""
    return SMALL_TOLERANCE if data.source.rows * data.width <= SMALL_TABLE else TOLERANCE


def solution_of(descent: Descent, route: str, passes: int) -> Solution:
    """Return where a solver stopped as a solution."""
    status = descent.distance, descent.converged, descent.steps
    return Solution(descent.coefficients, route, passes, *status, separation=descent.escape)


def on_independent_columns(
    data: Dataset,
    solve: Callable[[Dataset, Matrix | None], Descent],
    start: Matrix | None,
    route: str,
) -> Solution:
    """Run a solver on columns that span the design and whose Hessian can be trusted."""
    before = data.source.passes
    factor = _independent_in_sample(data)
    if factor is None:
        data = data.summarised()
        factor = factorise(data)
    if not factor.rank:
        raise InputError("Every column is zero, so there is nothing to fit. Add an intercept.")
    basis, mapping = independent_basis(data, factor)
    if start is not None:
        start = start[factor.kept] if factor.condition < GRAM_CONDITION else None
    descent = solve(basis, start)
    escape = None if descent.escape is None else mapping.spread(descent.escape)
    descent = replace(descent, coefficients=mapping.spread(descent.coefficients), escape=escape)
    return replace(solution_of(descent, route, data.source.passes - before), factor=factor)


def independent_basis(data: Dataset, factor: Factor) -> tuple[Dataset, Mapping]:
    """Return the rows with well-conditioned columns of the same span, and the map to them."""
    if factor.condition < GRAM_CONDITION:
        mapping = Mapping.choosing(factor.kept, data.width)
        return (data if factor.rank == data.width else data.mapped(mapping)), mapping
    # A Hessian would square the condition number, so the rows themselves are rotated.
    whitener = factor.whitener()
    whitener /= whitener[factor.kept[0], 0]
    source = data.source.transform(lambda rows: rows.with_columns(Dense(rows.X.times(whitener))))
    return Dataset(source, data.intercept, np.zeros(factor.rank)), Mapping(whitener)


def _stride(data: Dataset, outputs: int) -> int | None:
    """Return the widest stride that leaves a useful sample, if any does."""
    needed = max(SAMPLE_ROWS, SAMPLE_ROWS_PER_COEFFICIENT * data.width * outputs)
    return next((stride for stride in STRIDES if data.source.rows >= stride * needed), None)


def _independent_in_sample(data: Dataset) -> Factor | None:
    """Return a sample's factor if it has full rank, since then the whole table has too."""
    stride = data.source.rows // (SAMPLE_ROWS + 2 * data.width)
    if data.known or stride < 2:
        return None
    factor = cholesky(data.sample(stride).moments().xx)
    return factor if factor.rank == data.width and factor.condition < GRAM_CONDITION else None


def _head_start(objective: Likelihood) -> tuple[Matrix, Solve | None]:
    """Return where to start and, if a sample was fitted to find out, its Hessian to steer by."""
    data, loss = objective.data, objective.loss
    if stride := _stride(data, loss.outputs):
        # A ridge worth one row keeps the fit finite where only the sample's classes separate.
        sample = data.sample(stride)
        totals = class_weights(sample, loss.classes)
        one_row = objective.scale**2 * totals.sum() / sample.source.rows
        if totals.all():
            smaller = replace(objective, data=sample, ridge=objective.ridge / stride + one_row)
            start, steer = _head_start(smaller)
            start = minimise(smaller, start, SAMPLE_TOLERANCE, steer).coefficients
            return start, damped_solver(smaller.hessian(start) * stride)
    return null_coefficients(data, loss, class_weights(data, loss.classes)), None
