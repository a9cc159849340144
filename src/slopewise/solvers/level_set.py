"""A quadratic plus an L1 penalty, where most columns are the levels of one category.

Given the other coefficients, each level's is its own pull, shrunk. What is left is a convex
function of the others, quadratic wherever no level enters or leaves, which Newton's method ends on.
"""

from typing import NamedTuple

import numpy as np

from slopewise.blocks.block import Vector
from slopewise.blocks.bordered import Bordered, Reduced
from slopewise.solvers.active_set import ActiveSet
from slopewise.solvers.cholesky import is_independent

# Levels that are in the fit may explain another column wholly. This keeps a step along it finite.
LEAST_DAMPING = 1e-10
# A step this many times the whole fit drowns the other directions, so the next is damped more.
WILD = 10
# A step this short, beside the whole fit, leaves only rounding to mend.
SETTLED = 1e-9
# A level that pulls harder than its penalty by only this share does so through rounding.
DUST = 1e-10
# Searches end within a dozen rounds, unless they are moving among equally good points.
MOST_ROUNDS = 100
# A step that overshoots is cut back to where this share of its slope is left.
FLATTENED, MOST_HALVINGS = 0.1, 100


# Damping shares an effect out among dependent columns, where an `ActiveSet` gives it to one. So
# that is used beyond this condition number, up to the width at which it takes minutes.
CONDITION, WIDEST_DENSE = 1e4, 2_000


def suits_level_set(gram: Bordered) -> bool:
    """Say whether a `LevelSet` is the better search for a matrix."""
    return len(gram) > WIDEST_DENSE or is_independent(gram, CONDITION)


class _State(NamedTuple):
    """The coupled coefficients, all the levels' that go best with them, and the slope there."""

    coupled: Vector
    levels: Vector
    gradient: Vector


class LevelSet:
    """What `ActiveSet` is for a dense matrix, in time that grows only with the number of levels."""

    def __init__(self, gram: Bordered, start: Vector | None = None) -> None:
        self._gram, self._corner = gram, gram.corner()
        self._reciprocals = gram.reciprocals()
        self._coupled = np.zeros(len(gram.coupled)) if start is None else start[gram.coupled]
        self.steps, self.smallest_pivot = 0, 1.0

    def minimise(self, linear: Vector, l1: Vector) -> Vector:
        """Return the β that minimises βᵀ `gram` β / 2 − `linear`·β + Σ `l1` |β|."""
        coupled, lengths = self._gram.coupled, np.sqrt(self._corner.diagonal())
        state, damping = self._at(self._coupled, linear, l1), LEAST_DAMPING
        for _ in range(MOST_ROUNDS):
            self.steps += 1
            target = self._newton(state, l1[coupled], damping)
            proposed = np.linalg.norm((target - state.coupled) * lengths)
            state = self._towards(state, target, linear, l1)
            size = np.linalg.norm(state.coupled * lengths) + np.sqrt(
                state.levels**2 @ self._gram.own
            )
            if proposed <= SETTLED * size and damping == LEAST_DAMPING:
                break
            is_wild = proposed > WILD * size > 0
            damping = damping * proposed / size if is_wild else max(damping / WILD, LEAST_DAMPING)
        found = np.where(np.abs(state.levels) * self._gram.own > DUST * l1, state.levels, 0.0)
        self._coupled = found[coupled] = state.coupled
        return found

    def _at(self, coupled: Vector, linear: Vector, l1: Vector) -> _State:
        border = self._gram.border
        pulls = linear - border @ coupled
        levels = (pulls - np.clip(pulls, -l1, l1)) * self._reciprocals
        gradient = self._corner @ coupled + levels @ border - linear[self._gram.coupled]
        return _State(coupled, levels, gradient)

    def _newton(self, state: _State, l1: Vector, damping: float) -> Vector:
        """Return the best coupled coefficients, were no level to enter or leave."""
        active = Reduced(self._gram, self._reciprocals * (state.levels != 0))
        schur = active.schur() + np.diag(damping * self._corner.diagonal())
        search = ActiveSet(schur, state.coupled)
        target = search.minimise(schur @ state.coupled - state.gradient, l1)
        own = schur.diagonal()[target != 0] / self._corner.diagonal()[target != 0]
        self.smallest_pivot = search.factor.smallest_pivot * float(own.min(initial=1.0)) ** 0.5
        return target

    def _towards(self, state: _State, target: Vector, linear: Vector, l1: Vector) -> _State:
        """Return the target, or else a point just short of the lowest on the way."""
        step = target - state.coupled
        # The penalty is convex, so no part of the step adds more than its share of this.
        growth = l1[self._gram.coupled] @ (np.abs(target) - np.abs(state.coupled))

        def slope(at: _State) -> float:
            return float(at.gradient @ step + growth)

        end = self._at(target, linear, l1)
        if (np.sign(end.levels) == np.sign(state.levels)).all() or slope(end) <= 0:
            return end
        steepest, low, high, best = slope(state), 0.0, 1.0, state
        for _ in range(MOST_HALVINGS):
            length = (low + high) / 2
            trial = self._at(state.coupled + length * step, linear, l1)
            if (own := slope(trial)) > 0:
                high = length
            else:
                low, best = length, trial
                if own >= FLATTENED * steepest:
                    break
        return best
