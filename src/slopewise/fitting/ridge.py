"""Least squares under one ridge penalty or many, by the route that suits the design's shape."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.blocks.bordered import Bordered
from slopewise.fitting.centred import with_intercepts
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.dual import dual_path, iterative_ridge
from slopewise.fitting.factorise import factorise
from slopewise.fitting.least_squares import least_squares, steered_in_single
from slopewise.fitting.levels import with_levels_apart
from slopewise.fitting.scatter import Scatter
from slopewise.fitting.solution import Solution
from slopewise.solvers.cholesky import damped_solver
from slopewise.solvers.factor import EPS
from slopewise.solvers.tridiagonal import solve_with_ridges
from slopewise.sources.memory import reduce_in_lanes
from slopewise.sources.threads import own_threads

# One spectrum loses a digit for each power of ten by which a penalty outweighs the weakest
# direction. Beyond this factor the path takes a new one.
SPECTRUM_RANGE = 1e5

# Where every penalty stands this clear of the rounding in the largest columns, as it does for
# standardised ones, no whitening is needed. From this width that saves time.
PLAIN_ACCURACY, TRIDIAGONAL_WIDTH = 1e-10, 20
# Penalties are shared among threads once each takes this many multiplications.
THREADED_PRODUCTS = 2e7

# Past this many rows and columns, the square matrix of a sparse design takes over 100 MB and
# longer to factorise than thousands of products with the design itself.
LARGEST_SQUARE = 3_000
# With more of its cells filled than this, a design's own products are slow too.
SPARSE_SHARE = 0.25


def is_wide(data: Dataset) -> bool:
    """Say whether the columns outnumber the rows, and their moments are not the better route."""
    if data.known or (data.remote and data.width <= LARGEST_SQUARE):
        return False
    return data.source.rows < data.width


def is_vast(data: Dataset) -> bool:
    """Say whether a sparse design is too large both ways for a square matrix to stand for it."""
    if data.known or min(data.source.rows, data.width) <= LARGEST_SQUARE:
        return False
    return data.source.stored < SPARSE_SHARE * data.width


def fit_ridge(data: Dataset, l2: float = 0.0) -> Solution:
    """Minimise what `least_squares` does, for a design of any shape."""
    data = with_levels_apart(data)
    if is_vast(data) or is_wide(data):
        return ridge_path(data, np.array([l2]))[0]
    return steered_in_single(data, l2) or least_squares(data, l2)


def ridge_path(data: Dataset, l2: Vector) -> list[Solution]:
    """Return the fit under each penalty."""
    if is_vast(data):
        return [iterative_ridge(data, strength) for strength in l2]
    if is_wide(data):
        return dual_path(data, l2)
    if data.coupled < data.width:
        return _beside_levels(data, l2.tolist())
    with own_threads():
        data = data.summarised()
        error = EPS * data.moments().xx.diagonal().sum() / (l2.min() or np.nan)
        if error < PLAIN_ACCURACY and data.width >= TRIDIAGONAL_WIDTH:
            return [Solution(each, "tridiagonal", 0, error) for each in _tridiagonal(data, l2)]
        solutions = {
            k: solution
            for spectrum in spectra(data, l2)
            for k, solution in zip(spectrum.served, spectrum.solutions, strict=True)
        }
    return [solutions[k] for k in range(len(l2))]


@own_threads()
def _beside_levels(data: Dataset, l2: list[float]) -> list[Solution]:
    """Eliminate the levels afresh for each penalty, with no more care than it needs."""
    _, _, xx, xy, _ = data.moments()
    assert isinstance(xx, Bordered)
    rounding = EPS * (xx.own.max() + xx.own[xx.coupled].sum())

    def plain(strength: float) -> list[Solution | None]:
        if not rounding < PLAIN_ACCURACY * strength:
            return [None]
        solve = damped_solver(xx.plus_diagonal(strength * data.penalised))
        coefficients = np.hstack([solve(each[:, None]) for each in xy.T])
        return [Solution(coefficients, "cholesky", 0, rounding / strength)]

    found = reduce_in_lanes(plain, l2, threaded=data.width * data.coupled**2 > THREADED_PRODUCTS)
    return [each or least_squares(data, strength) for each, strength in zip(found, l2, strict=True)]


def _tridiagonal(data: Dataset, l2: Vector) -> Matrix:
    gram, linear, mean, target_mean = Scatter.of(data)
    slopes = solve_with_ridges(gram, linear, l2)
    return with_intercepts(slopes, mean, target_mean) if data.intercept else slopes


class Spectrum(Struct, frozen=True):
    """The fits for some penalties, with (XᵀWX + l2 I)⁻¹ = `basis` diag(`shrinkage`) `basis`ᵀ.

    `served` says which of a path's penalties these are, and `shrinkage` has a column for each.
    """

    served: Indices
    basis: Matrix
    shrinkage: Matrix
    solutions: list[Solution]


def spectra(data: Dataset, l2: Vector) -> Iterator[Spectrum]:
    """Cover the penalties with as few eigendecompositions as accuracy allows, mostly one.

    The eigenvalues of XᵀWX itself would lose the small columns beside the large. So the columns
    are whitened under the weakest penalty, which no change of units disturbs, and it is the
    penalty that is diagonalised.
    """
    left = np.argsort(l2, kind="stable")
    while len(left):
        weakest = float(l2[left[0]])
        factor = factorise(data, weakest)
        basis = factor.whitener()
        if factor.route == "qr" or factor.rank < data.width:
            solution = least_squares(data, weakest)
            yield Spectrum(left[:1], basis, np.ones((factor.rank, 1)), [solution])
            left = left[1:]
            continue
        # The intercept's axis bears no penalty, and is left out so that rounding gives it none.
        first = int(data.intercept)
        slopes = basis[first:, first:]
        costs = np.zeros(data.width)
        costs[first:], axes = np.linalg.eigh(slopes.T @ slopes)
        basis[:, first:] = basis[:, first:] @ axes
        extra = l2[left] - weakest
        within = extra * costs[-1] <= SPECTRUM_RANGE
        shrinkage = 1 / (1 + np.outer(np.maximum(costs, 0.0), extra[within]))
        coefficients = _solve(data, basis, shrinkage, l2[left[within]])
        error = EPS * factor.condition**2
        solutions = [Solution(each, "spectrum", 0, error) for each in coefficients]
        yield Spectrum(left[within], basis, shrinkage, solutions)
        left = left[~within]


def _solve(data: Dataset, basis: Matrix, shrinkage: Matrix, l2: Vector) -> Matrix:
    """Return the coefficients for each penalty of a spectrum."""
    _, _, xx, xy, _ = data.moments()
    targets = xy.shape[1]
    right, shrinkage = np.tile(xy, len(l2)), shrinkage.repeat(targets, axis=1)
    ridge = data.penalised[:, None] * l2.repeat(targets)
    coefficients = basis @ (shrinkage * (basis.T @ right))
    # Solving once more, for the error, restores the digits of coefficients shrunk nearly to zero.
    right -= xx @ coefficients + ridge * coefficients
    coefficients += basis @ (shrinkage * (basis.T @ right))
    return np.asarray(coefficients.reshape(len(xx), -1, targets).transpose(1, 0, 2))
