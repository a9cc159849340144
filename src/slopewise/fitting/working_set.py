"""The elastic net on very many columns, of which only a working set is ever multiplied out."""

import numpy as np
from scipy import sparse

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.fitting.centred import Centred
from slopewise.solvers.l1_path import Reached, l1_path
from slopewise.solvers.proximal import TOLERANCE, proximal_descent

# Beside the active columns, a working set holds half as many candidates again, and at least this.
CANDIDATES = 100

# This many penalties are solved on one working set, and checked in one product with the design.
STRIDE = 6

# From a penalty more than this factor stronger, most candidates would enter only to leave again.
LEAP = 2.0
# Stepping stones end this far below the strongest penalty, where the active set has settled.
DEEPEST = 1e-4

# A column is wanted when its pull exceeds the penalty by this share of the most that it could be.
PULL_ROUNDING = 1e-12

# Active columns are factorised until their Gram matrix has as many cells as this share of those
# stored in a sparse design, which is when iterating on the design gets cheaper.
GRAM_SHARE = 0.25
# A few are always factorised, as that is exact, and never more than fit in about 1 GB.
FEW_ACTIVE, MOST_ACTIVE = 400, 4_000


def working_path(
    Z: Centred, y: Vector, l1: Vector, l2: Vector, start: Vector | None, positive: bool
) -> tuple[Reached, Vector]:
    """Return what `l1_path` would for ZᵀZ and Zᵀy, and whether each penalty's fit converged."""
    point = np.zeros(len(Z.mean)) if start is None else start * (Z.squares > 0)
    pull = Z.transposed_times(y - Z.times(point) if point.any() else y)
    l1, l2, asked = _with_stepping_stones(l1, l2, _strength(pull, positive).max())
    rounding = PULL_ROUNDING * np.sqrt(Z.squares * (y @ y))
    rounding[Z.squares == 0] = np.inf
    largest = MOST_ACTIVE
    if sparse.issparse(Z.X):
        largest = min(max(FEW_ACTIVE, int((GRAM_SHARE * Z.X.nnz) ** 0.5)), largest)
    parts: list[Reached] = []
    converged, done, tried = np.ones(len(l1), bool), 0, np.arange(0)
    while done < len(l1):
        if np.count_nonzero(point) > largest:
            distance, steps = 0.0, 0
            # An iteration gains nothing from stepping stones.
            if done >= asked[0]:
                point, distance, steps = proximal_descent(Z, y, l1[done], l2[done], point, positive)
                pull = Z.transposed_times(y - Z.times(point))
            parts.append(Reached(point[None], pull[None], np.ones(1), np.array([steps])))
            converged[done], done = distance <= TOLERANCE, done + 1
            continue
        columns = _working_set(point, _strength(pull, positive) - rounding, tried)
        stop = done + max(1, int(np.count_nonzero(l1[done : done + STRIDE] * LEAP > l1[done])))
        reached = _on_columns(Z, y, columns, l1[done:stop], l2[done:stop], point, positive)
        wanting = _strength(reached.pulls, positive) > l1[done:stop, None] + rounding
        wanting[:, columns] = False
        good = int(np.append(wanting.any(axis=1), True).argmax())
        parts.append(Reached(*(field[:good] for field in reached)))
        # A set that finished no penalty only grows, so the search cannot go in circles.
        tried = columns[:0] if good else columns
        last = min(good, stop - done - 1)
        point, pull, done = reached.coefficients[last], reached.pulls[last], done + good
    whole = Reached(*(np.concatenate(field)[asked] for field in zip(*parts, strict=True)))
    return whole, converged[asked]


def _strength(pulls: Matrix, positive: bool) -> Matrix:
    return pulls if positive else np.abs(pulls)


def _with_stepping_stones(l1: Vector, l2: Vector, top: float) -> tuple[Vector, Vector, Indices]:
    """Return the penalties after others that lead down to them, and where the given ones are."""
    stones = top / LEAP ** np.arange(1, np.log(1 / DEEPEST) / np.log(LEAP))
    stones = stones[stones > l1[0] * LEAP**0.5]
    asked = np.arange(len(l1)) + len(stones)
    return np.append(stones, l1), np.append(np.full(len(stones), l2[0]), l2), asked


def _working_set(point: Vector, strength: Vector, tried: Indices) -> Indices:
    """Return the active columns, those already tried, and the others that pull hardest."""
    kept = point != 0
    count = max(CANDIDATES, int(np.count_nonzero(kept)) // 2)
    kept[tried] = True
    others = np.flatnonzero(~kept & (strength > -np.inf))
    if len(others) > count:
        others = others[np.argpartition(-strength[others], count)[:count]]
    kept[others] = True
    return np.flatnonzero(kept)


def _on_columns(
    Z: Centred, y: Vector, columns: Indices, l1: Vector, l2: Vector, start: Vector, positive: bool
) -> Reached:
    """Follow the path with all other coefficients at zero, and find the pulls on every column."""
    chosen = Z.choosing(columns)
    reached = l1_path(chosen.gram(), chosen.transposed_times(y), l1, l2, start[columns], positive)
    coefficients = np.zeros((len(l1), len(start)))
    coefficients[:, columns] = reached.coefficients
    pulls = Z.transposed_times(y[:, None] - chosen.times(reached.coefficients.T)).T
    return reached._replace(coefficients=coefficients, pulls=pulls)
