"""Finding the columns that add little, because a few earlier ones explain them."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.results.exploration import Redundancy, Repeat

# This share of a column's variance is a variance inflation factor of 5.
REPEATED_SHARE = 0.8

# A source is named if it explains this much more, or this share of what was still unexplained.
LEAST_GAIN, LEAST_SHARE_LEFT = 0.01, 0.9
MOST_SOURCES = 12
ROUNDING = 1e-10

# The best of k useless sources gains about 2 log k in deviance. One must beat that by this much.
CHANCE_MARGIN = 8.0


def combinations(names: Sequence[str], correlations: Matrix, rows: Vector) -> Iterator[Repeat]:
    """Yield the numbers that are nearly weighted sums of earlier ones, which are not themselves."""
    sources = np.zeros(len(names), dtype=bool)
    for j, name in enumerate(names):
        chosen, share = _explain(correlations, j, np.flatnonzero(sources), rows[j])
        if share >= REPEATED_SHARE:
            chosen, share = _pruned(correlations, j, sorted(chosen))
            yield Repeat(name, tuple(names[i] for i in chosen), share)
        else:
            sources[j] = True


def _explain(R: Matrix, j: int, candidates: Indices, rows: float) -> tuple[list[int], float]:
    """Choose sources of column j by forward selection. Return them, and their R²."""
    chosen: list[int] = []
    unexplained, shared, left = 1.0, R[j, candidates], np.ones(len(candidates))
    basis = np.zeros((0, len(candidates)))
    while len(chosen) < min(MOST_SOURCES, len(candidates), rows - 2) and unexplained > ROUNDING:
        gains = shared**2 / np.where(left > ROUNDING, left, np.inf)
        best = gains.argmax()
        share = gains[best] / unexplained
        deviance = -(rows - len(chosen) - 2) * math.log(max(1 - share, ROUNDING))
        is_chance = deviance < 2 * math.log(len(candidates)) + CHANCE_MARGIN
        if is_chance or _is_slight(gains[best], unexplained):
            break
        root = math.sqrt(left[best])
        axis = (R[candidates[best], candidates] - basis[:, best] @ basis) / root
        shared, left = shared - axis * shared[best] / root, left - axis**2
        basis, unexplained = np.vstack([basis, axis]), unexplained - gains[best]
        chosen.append(candidates[best])
    return chosen, 1 - float(unexplained)


def _pruned(R: Matrix, j: int, chosen: list[int]) -> tuple[list[int], float]:
    """Drop the sources that later ones made needless. Return the rest, and their R²."""
    inverse = np.linalg.inv(R[np.ix_(chosen, chosen)])
    weights = inverse @ R[j, chosen]
    share, losses = min(float(weights @ R[j, chosen]), 1.0), weights**2 / inverse.diagonal()
    least = losses.argmin()
    is_spare = share - losses[least] >= REPEATED_SHARE
    if is_spare and _is_slight(losses[least], 1 - share + losses[least] + ROUNDING):
        return _pruned(R, j, chosen[:least] + chosen[least + 1 :])
    return chosen, share


def _is_slight(gain: float, unexplained: float) -> bool:
    return gain < min(LEAST_GAIN, LEAST_SHARE_LEFT * unexplained)


def grouped(repeats: Iterable[Repeat], order: Sequence[str]) -> tuple[Redundancy, ...]:
    """Keep each column's best explanation, and gather the columns that these link."""
    best = {each.column: each for each in sorted(repeats, key=lambda each: round(each.share, 9))}
    groups: dict[str, set[str]] = {}
    for each in best.values():
        linked = [groups.get(name, {name}) for name in (each.column, *each.sources)]
        largest = max(linked, key=len)
        for group in linked:
            if group is not largest:
                largest |= group
                groups |= dict.fromkeys(group, largest)
        groups |= dict.fromkeys(each.sources, largest) | {each.column: largest}
    members: dict[int, list[str]] = {}
    for name in filter(groups.__contains__, order):
        members.setdefault(id(groups[name]), []).append(name)
    return tuple(
        Redundancy(tuple(names), tuple(best[name] for name in names if name in best))
        for names in members.values()
    )
