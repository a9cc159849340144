"""Least squares under each of a run of penalties: ridge, lasso or elastic net."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from slopewise.blocks.block import Matrix, Vector
from slopewise.blocks.bordered import Bordered
from slopewise.blocks.mapped import Mapping
from slopewise.fitting.centred import Centred, with_intercepts
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.least_squares import least_squares
from slopewise.fitting.penalty import Penalty
from slopewise.fitting.ridge import is_vast, is_wide, ridge_path
from slopewise.fitting.scatter import Scatter
from slopewise.fitting.solution import Solution
from slopewise.fitting.working_set import working_path
from slopewise.solvers.factor import EPS, lengths
from slopewise.solvers.l1_path import Reached, l1_path, level_path
from slopewise.solvers.level_set import MOST_ROUNDS, suits_level_set
from slopewise.sources.threads import own_threads

# Up to this width the whole Gram matrix costs less than the rounds of a working set.
NARROW = 300

# When an active column has less than this share of its length for itself, the Gram matrix leaves
# under eight sure digits, and the fit is finished on the rows.
TRUSTED_PIVOT = 1e-4
# Centring that leaves less than this share of a column's squares has itself cost digits.
FAR_OFFSET = 1e-4


def linear_path(
    data: Dataset, penalties: Sequence[Penalty], start: Matrix | None = None, positive: bool = False
) -> list[Solution]:
    """Return the fit under each penalty, quickest when they run from strong to weak.

    No pass is made over the rows if their moments are known and can be trusted. `start` holds
    coefficients near the first fit's, and `positive` keeps every slope at or above zero.

    >>> data = Dataset.of(np.array([[-1.0], [0.0], [1.0]]), np.array([[0.0], [2.0], [4.0]]))
    >>> path = linear_path(data, [Penalty(l1=largest_l1(data)), Penalty(l1=1.0)])
    >>> [fit.coefficients[1].round(6) for fit in path]
    [array([0.]), array([1.5])]
    """
    if not penalties:
        return []
    l1, l2 = (np.array(strengths, dtype=np.float64) for strengths in zip(*penalties, strict=True))
    if not (positive or l1.any()):
        return ridge_path(data, l2)
    slopes = None if start is None else start[int(data.intercept) :]
    if needs_working_set(data):
        return _on_working_sets(data, l1, l2, slopes, positive)
    with own_threads():
        gram = data.known and data.known.xx
        if isinstance(gram, Bordered) and not positive and suits_level_set(gram):
            return _on_levels(data, gram, l1, l2)
        return _on_moments(data.summarised(), l1, l2, slopes, positive)


def largest_l1(data: Dataset, positive: bool = False) -> float:
    """Return the weakest l1 at which every slope is zero."""
    if needs_working_set(data):
        Z = Centred.of(data)
        pulls = Z.transposed_times(Z.y)
    elif data.intercept and data.coupled < data.width:
        moments = data.moments()
        pulls = moments.xy - moments.mean[:, None] * moments.xy[0]
    else:
        pulls = Scatter.of(data).linear
    return float((pulls if positive else np.abs(pulls)).max(initial=0.0))


def needs_working_set(data: Dataset) -> bool:
    """Say whether an L1 fit should do without the moments of all the columns."""
    return data.width > NARROW and (is_wide(data) or is_vast(data))


def _on_moments(
    data: Dataset, l1: Vector, l2: Vector, start: Matrix | None, positive: bool
) -> list[Solution]:
    gram, linear, mean, target_mean = Scatter.of(data)
    paths = [
        l1_path(gram, column, l1, l2, None if start is None else start[:, t], positive)
        for t, column in enumerate(linear.T)
    ]
    reached = _by_target(paths)
    coefficients = reached.coefficients
    if data.intercept:
        coefficients = with_intercepts(coefficients, mean, target_mean)
    _, _, xx, _, yy = data.moments()
    gaps = _gaps(reached, l1, l2, yy, positive)
    if data.intercept and (offset := gram.diagonal() < FAR_OFFSET * xx.diagonal()[1:]).any():
        own = np.sqrt(gram.diagonal()[offset] / lengths(xx)[1:][offset] ** 2)[:, None]
        least = np.where(reached.coefficients[:, offset], own, 1.0).min(axis=1)
        reached = reached._replace(pivots=reached.pivots * least)
    return _solutions(data, coefficients, reached, gaps, l1, l2, "active set")


def _on_levels(data: Dataset, gram: Bordered, l1: Vector, l2: Vector) -> list[Solution]:
    """Fit beside a category of many levels. Centring would mix them, so the intercept stays in."""
    paths = [level_path(gram, column, l1, l2, data.penalised) for column in data.moments().xy.T]
    reached = _by_target(paths)
    found = _solutions(data, reached.coefficients, reached, [None] * len(l1), l1, l2, "active set")
    return [replace(each, converged=each.steps < MOST_ROUNDS) for each in found]


def _on_working_sets(
    data: Dataset, l1: Vector, l2: Vector, start: Matrix | None, positive: bool
) -> list[Solution]:
    Z = Centred.of(data)
    paths = [
        working_path(Z, y, l1, l2, None if start is None else start[:, t], positive)
        for t, y in enumerate(Z.y.T)
    ]
    reached = _by_target([path for path, _ in paths])
    coefficients = Z.with_intercepts(reached.coefficients)
    gaps = _gaps(reached, l1, l2, np.vecdot(Z.y.T, Z.y.T), positive)
    # Finishing on the rows would take the moments of every column.
    reached = reached._replace(pivots=np.maximum(reached.pivots, TRUSTED_PIVOT))
    solutions = _solutions(data, coefficients, reached, gaps, l1, l2, "working set")
    converged = np.all([each for _, each in paths], axis=0)
    return [replace(s, converged=bool(c)) for s, c in zip(solutions, converged, strict=True)]


def _by_target(paths: list[Reached]) -> Reached:
    """Return the paths of all targets as one, with a last axis for the targets."""
    if len(paths) == 1:
        return Reached(*(field[..., None] for field in paths[0]))
    return Reached(*(np.stack(field, axis=-1) for field in zip(*paths, strict=True)))


def _solutions(
    data: Dataset,
    coefficients: Matrix,
    reached: Reached,
    gaps: Matrix | list[None],
    l1: Vector,
    l2: Vector,
    route: str,
) -> list[Solution]:
    passes = [0] * len(l1)
    for k, target in zip(*(reached.pivots < TRUSTED_PIVOT).nonzero(), strict=True):
        passes[k] += _finish_on_rows(data, coefficients[k], int(target), Penalty(l1[k], l2[k]))
    errors = (EPS / np.maximum(reached.pivots.min(axis=1), TRUSTED_PIVOT) ** 2).tolist()
    steps = reached.steps.max(axis=1).tolist()
    return [
        Solution(each, route, passes[k], errors[k], True, steps[k], gap=gaps[k], moments=data.known)
        for k, each in enumerate(coefficients)
    ]


def _finish_on_rows(data: Dataset, coefficients: Matrix, target: int, penalty: Penalty) -> int:
    """Solve again, in place, for one target's active columns, and return the passes made."""
    signs = np.sign(coefficients[:, target]) * data.penalised
    active = np.flatnonzero((signs != 0) | (data.penalised == 0))
    chosen = data.mapped(Mapping.choosing(active, data.width))
    exact = least_squares(chosen, penalty.l2, penalty.l1 * signs[active, None])
    column = exact.coefficients[:, target]
    if len(exact.kept) == len(active) and (column * signs[active] >= 0).all():
        coefficients[active, target] = column
    return exact.passes


def _gaps(reached: Reached, l1: Vector, l2: Vector, squares: Vector, positive: bool) -> Matrix:
    """Bound how far each objective is above its minimum, given the targets' sums of squares.

    The dual point is the residual, shrunk until no column pulls harder than l1. Without an l1
    there is no such point, and the squared gradient stands in.
    """
    beta, l1 = reached.coefficients, l1[:, None]
    pulls = reached.pulls - l2[:, None, None] * beta
    hardest = (pulls if positive else np.abs(pulls)).max(axis=1, initial=np.finfo(float).tiny)
    shrink = l1 / np.maximum(hardest, l1)
    gaps = l1 * np.abs(beta).sum(axis=1) - shrink * (beta * pulls).sum(axis=1)
    gaps += (1 - shrink) ** 2 * squares / 2
    return np.asarray(np.where(l1 > 0, np.maximum(gaps, 0.0), hardest**2))
