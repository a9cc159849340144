"""Least squares, with or without a ridge penalty."""

import math
from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from slopewise.blocks.block import Matrix, Vector, weighted
from slopewise.blocks.bordered import plus_diagonal
from slopewise.blocks.single import suits_single
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.factorise import factorise, factorise_rows
from slopewise.fitting.solution import Solution
from slopewise.solvers.cholesky import cholesky
from slopewise.solvers.factor import EPS, Factor
from slopewise.solvers.precise import precise_residuals
from slopewise.sources.source import Rows
from slopewise.sources.threads import own_threads
from slopewise.summaries.moments import Moments

# The estimated error, as a share of the largest scaled coefficient, that is worth another pass.
ACCURACY = 1e-10

# On a table of so few numbers the most careful route takes about a millisecond, so it is taken
# whenever any one coefficient, however small, might be short of this many digits.
SMALL_TABLE = 2_000
SMALL_ACCURACY = 2e-13

MOST_REFINEMENTS = 5

# From this many columns and multiplications, a Gram matrix in single precision and the two passes
# that make its answer exact cost less than one in double. Its seven digits bear this condition.
SINGLE_WIDTH, SINGLE_PRODUCTS, SINGLE_CONDITION = 150, 5e8, 300
SINGLE_ACCURACY = 1e-15
# That many rows for each column show the condition number to within a factor of three.
PROBE_ROWS = 3

Residuals = Callable[[Rows, Matrix], tuple[Matrix, Matrix]]


@own_threads()
def least_squares(data: Dataset, l2: float = 0.0, tilt: Matrix | float = 0.0) -> Solution:
    """Minimise Σ w (y − xβ)² + l2 ‖β‖² + 2 tilt·β for each target. The intercept is not penalised.

    The tilt is what an L1 penalty comes to once the signs of the coefficients are known.
    """
    before = data.source.passes
    data = data.summarised()
    factor = factorise(data, l2)
    coefficients = factor.solve(data.moments().xy - tilt)
    error = EPS * factor.condition**2
    if factor.route != "qr" and _is_small(data) and _loses_digits(data, factor, coefficients):
        factor = factorise_rows(data, l2)
    route = factor.route
    if route == "qr":
        coefficients, error = _refine(data, factor, l2, tilt, precise_residuals, EPS, error)
    elif error > ACCURACY:
        coefficients, error = _refine(data, factor, l2, tilt, _plain_residuals, ACCURACY, error)
        route = "cholesky, refined"
    passes = data.source.passes - before
    return Solution(coefficients, route, passes, error, factor=factor, moments=data.known)


@own_threads()
def steered_in_single(data: Dataset, l2: float = 0.0) -> Solution | None:
    """Return what `least_squares` would, sooner, if the design is wide and well conditioned."""
    rows, width, before = data.source.rows, data.width, data.source.passes
    stride = rows // (PROBE_ROWS * width)
    if data.known or not data.is_array or width < SINGLE_WIDTH or stride < 3:
        return None
    if rows * width**2 < SINGLE_PRODUCTS or not _factor_in_single(data.sample(stride), l2 / stride):
        return None
    if (found := _factor_in_single(data, l2)) is None:
        return None
    known, factor = replace(data, known=found[0]), found[1]
    coefficients, error = _refine(known, factor, l2, 0.0, _plain_residuals, SINGLE_ACCURACY, None)
    route, passes = "cholesky in float32, refined", data.source.passes - before
    return Solution(coefficients, route, passes, error, factor=factor) if error < ACCURACY else None


def _factor_in_single(data: Dataset, l2: float) -> tuple[Moments, Factor] | None:
    moments = data.in_single().source.reduce(Moments.of)
    sizes = np.sqrt(np.append(moments.xx.diagonal(), moments.yy) / (moments.weight or 1.0))
    if not (suits_single(sizes) and np.isfinite(moments.xy).all()):
        return None
    factor = cholesky(plus_diagonal(moments.xx, l2 * data.penalised) if l2 else moments.xx)
    is_sound = factor.rank == data.width and factor.condition < SINGLE_CONDITION
    return (moments, factor) if is_sound else None


def residual_squares(data: Dataset, solution: Solution) -> Vector:
    """Return Σ w r² for each target, from real residuals: moments lose it when the fit is good."""

    def squares(rows: Rows) -> Vector:
        if solution.route == "qr" or _is_small(data):
            residuals, _ = precise_residuals(rows, solution.coefficients)
        else:
            residuals = rows.y - rows.X.times(solution.coefficients)
        total: Vector = np.vecdot(weighted(residuals, rows.weights).T, residuals.T)
        return total

    return data.source.reduce(squares)


def singular_values(factor: Factor, intercept: bool) -> Vector:
    """Return the singular values of the factorised columns, centred if there is an intercept."""
    first = int(intercept)
    return np.linalg.svdvals(factor.rows()[first:, first:])


def _is_small(data: Dataset) -> bool:
    return data.source.rows * data.width <= SMALL_TABLE


def _loses_digits(data: Dataset, factor: Factor, coefficients: Matrix) -> bool:
    """Say whether the error that the largest coefficient brings may swamp a smaller one."""
    scale = factor.scale[factor.kept, None]
    shifted, own = coefficients[factor.kept], data.own_units(coefficients)[factor.kept]
    error = EPS * factor.condition**2 * np.abs(shifted * scale).max(axis=0, initial=0.0)
    return bool((error > SMALL_ACCURACY * np.abs(own * scale)).any())


def _plain_residuals(rows: Rows, coefficients: Matrix) -> tuple[Matrix, Matrix]:
    residuals = rows.y - rows.X.times(coefficients)
    return residuals, rows.X.transposed_times(weighted(residuals, rows.weights))


def _refine(
    data: Dataset,
    factor: Factor,
    l2: float,
    tilt: Matrix | float,
    residuals: Residuals,
    accuracy: float,
    contraction: float | None,
) -> tuple[Matrix, float]:
    """Solve, then solve again for the error, until it is within `accuracy` or stops falling.

    Each round leaves `contraction` of the error, or if that is None, what the last round left.
    """
    coefficients = factor.solve(data.moments().xy - tilt)
    scale, ridge = factor.scale[:, None], l2 * data.penalised[:, None]

    def pull(rows: Rows) -> Matrix:
        return residuals(rows, coefficients)[1]

    previous = math.inf
    for _ in range(MOST_REFINEMENTS):
        change = factor.solve(data.short_blocks.reduce(pull) - ridge * coefficients - tilt)
        coefficients += change
        size = float(np.abs(change * scale).max() / (np.abs(coefficients * scale).max() or 1.0))
        error = size * min(1.0, contraction or size / min(previous, 1.0))
        if error <= accuracy or size > previous / 2:
            break
        previous = size
    return coefficients, error
