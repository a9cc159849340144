"""A quadratic plus an L1 penalty, minimised exactly by finding which coefficients are not zero.

Once their signs are known, the coefficients that are not zero solve a linear system. Columns that
pull harder than their penalty enter that system, and those that reach zero leave it (Osborne,
Presnell and Turlach, "A new approach to variable selection in least squares problems", 2000).
Many may do so at once, but every step goes downhill, so the search ends, and correlated columns
do not slow it as they do coordinate descent.
"""

import math

import numpy as np

from slopewise.blocks.block import Matrix, Vector
from slopewise.solvers.factor import lengths
from slopewise.solvers.updated import UpdatedFactor

# A pull is a difference of sums. Within this share of their terms, it may be rounding alone.
PULL_ROUNDING = 1e-14

# This many columns may enter at once, or as many as are active. Of a larger crowd most would
# only have to leave again.
ENTRANTS = 16

# The shares of a step that are tried when it would carry coefficients through zero.
LENGTHS = 0.5 ** np.arange(5)


class ActiveSet:
    """A search over `gram` + l2 I, which takes up each problem where the last one ended.

    `gram` may be singular. A `start` near the answer saves most of the work.

    >>> ActiveSet(np.eye(3)).minimise(np.array([3.0, -0.5, -0.5]), np.array([1.0, 1.0, 0.0]))
    array([ 2. ,  0. , -0.5])
    """

    def __init__(
        self, gram: Matrix, start: Vector | None = None, positive: bool = False, l2: float = 0.0
    ) -> None:
        self._scale = np.sqrt(gram.diagonal() + l2) if l2 else lengths(gram)
        shrink = 1 / self._scale
        self._gram = gram * shrink
        self._gram *= shrink[:, None]
        if l2:
            np.fill_diagonal(self._gram, 1.0)
        self._positive = positive
        self.factor = UpdatedFactor(self._gram)
        self._point = np.zeros(len(gram))
        self.steps = 0
        if start is not None:
            scaled = (np.maximum(start, 0.0) if positive else start) * self._scale
            if count := np.count_nonzero(scaled):
                # The smallest go last, as they are the likeliest to leave, which is cheapest there.
                kept = self.factor.add_independent(np.argsort(-np.abs(scaled))[:count])
                self._point[kept] = scaled[kept]
        self._signs = np.sign(self._point)

    def minimise(self, linear: Vector, l1: Vector | float) -> Vector:
        """Return the β that minimises βᵀ `gram` β / 2 − `linear`·β + Σ `l1` |β|, with exact zeros.

        A coefficient whose `l1` is zero is free, unless `positive` holds all at or above zero.
        """
        linear, l1 = linear / self._scale, l1 / self._scale
        largest = np.abs(linear).max(initial=0.0)
        self._signs = np.sign(self._point)
        visited = set()
        pull = self._pull(linear)
        while True:
            pull = self._settle(linear, l1, pull, largest)
            excess = (pull if self._positive else np.abs(pull)) - l1
            excess[self.factor.members] = 0.0
            wanting = (excess > self._rounding(largest)).nonzero()[0]
            # Only rounding can lead back to the same signs, so nothing better is to be found.
            if not len(wanting) or (signs := self._signs.tobytes()) in visited:
                return self._point / self._scale
            visited.add(signs)
            wanting = wanting[(-excess[wanting]).argsort(kind="stable")]
            entrants = self.factor.add_independent(
                wanting[: max(ENTRANTS, len(self.factor.members))]
            )
            if not len(entrants):
                entrants = wanting[:1]
                self.factor.add_one(entrants)
            self._signs[entrants] = np.sign(pull[entrants])

    def _pull(self, linear: Vector) -> Vector:
        """Return minus the gradient of the quadratic."""
        active = self.factor.members
        if 4 * len(active) < len(linear):
            return np.asarray(linear - self._point[active] @ self._gram[active])
        return np.asarray(linear - self._gram @ self._point)

    def _rounding(self, largest: float) -> float:
        return PULL_ROUNDING * (largest + math.sqrt(self._point @ self._point))

    def _settle(self, linear: Vector, l1: Vector, pull: Vector, largest: float) -> Vector:
        """Move to the best point with the present signs or more zeros, and return its pull."""
        previous = math.inf
        while len(active := self.factor.members):
            signs, price = self._signs[active], l1[active]
            slope = pull[active] - price * signs
            size = np.abs(slope).max()
            if not self._rounding(largest) < size < previous / 2:
                break
            self.steps += 1
            here, step = self._point[active], self.factor.solve(slope)
            there = here + step
            crossing = there * signs <= 0
            if not self._positive:
                crossing &= price > 0
            previous = size
            if crossing.any():
                there, leaving = self._stop_at_zero(here, step, slope, crossing)
                self.factor.remove(leaving)
                self._signs[active[leaving]] = 0.0
                previous = math.inf
            if there is not here:
                self._point[active] = there
                pull = self._pull(linear)
        return pull

    def _stop_at_zero(
        self, here: Vector, step: Vector, slope: Vector, crossing: Vector
    ) -> tuple[Vector, Vector]:
        """Return a lower point along a step that is held at zero, and which entries are held."""
        if (turned_back := crossing & (here == 0)).any():
            return here, turned_back
        reach = np.full(len(here), np.inf)
        reach[crossing] = -here[crossing] / step[crossing]
        first = reach.min()
        # Up to the first zero the step is surely downhill. Farther points often are lower still.
        tried = np.append(first, LENGTHS[first < LENGTHS])[:, None]
        held = reach <= tried
        moves = np.where(held, -here, tried * step)
        best = (self.factor.squares(moves) / 2 - moves @ slope).argmin() if len(tried) > 1 else 0
        return here + moves[best], held[best]
