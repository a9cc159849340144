"""The losses of the settings that were tried, and what follows from them."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from slopewise.blocks.block import Matrix, Vector
from slopewise.workflow.settings import Setting

# Losses this close, as a share, are tied, and the simpler setting wins.
TIED = 1e-6
# The search goes on until this many weaker penalties have done no better.
PAST_THE_BEST = 3
# Or until more components do worse by this share. A flat stretch is no reason to stop, as a late
# component may hold the signal.
OVERFITTED = 0.1

# Giving up standard errors takes a loss that is lower by this share, and lower in most folds.
CLEAR_GAIN = 0.1
CLEAR_FOLDS = 0.75

# Chance moves a sum of log losses by about twice its root. A lead of this many roots is no chance.
DECISIVE_ROOTS = 4

# A squared error this small, as a share of the worst setting's, is made of rounding.
EXACT_FIT = 1e-18


class Trial(Struct, frozen=True):
    """The settings that were tried, and their loss in each split (a row), of the given weights.

    The first setting's loss is NaN in splits where it was not worth finding. With no loss at all
    it stands unbeaten, unless it was ruled out.
    """

    settings: list[Setting]
    losses: Matrix
    weights: Vector
    is_first_ruled_out: bool = False

    @property
    def mean(self) -> Vector:
        is_known = ~np.isnan(self.losses)
        with np.errstate(invalid="ignore"):
            mean: Vector = (
                self.weights @ np.where(is_known, self.losses, 0.0) / (self.weights @ is_known)
            )
        return mean

    @property
    def std_errors(self) -> Vector:
        """The standard error of each mean, from the spread between the splits."""
        is_known = ~np.isnan(self.losses)
        counts = is_known.sum(axis=0)
        with np.errstate(invalid="ignore", over="ignore"):
            gaps = np.where(is_known, self.losses - np.nansum(self.losses, axis=0) / counts, 0.0)
            errors: Vector = np.sqrt((gaps**2).sum(axis=0) / (counts * (counts - 1)))
        return errors

    def best(self, skip: int = 0) -> int:
        """Return the first setting, after `skip`, whose loss ties with the lowest."""
        mean = self.mean[skip:]
        return skip + int(np.argmax(mean <= mean.min() + TIED * abs(mean.min())))

    def is_past_the_best(self, skip: int) -> bool:
        """Say whether weaker penalties, or else more components, have stopped helping."""
        k, mean = self.best(skip), self.mean
        if skip and 0 <= mean[0] < EXACT_FIT * mean.max():
            return True
        if strength := self.settings[k].strength:
            weaker = {
                each.strength for each in self.settings if 0 < (each.strength or 0) < strength
            }
            return len(weaker) >= PAST_THE_BEST
        last = [each.components == self.settings[-1].components for each in self.settings]
        return bool(mean[last].min() > mean[k] + OVERFITTED * abs(mean[k]))

    def still_falls(self, share: float) -> bool:
        """Say whether the last setting saves over this share of the loss of the one before."""
        *_, before, last = self.mean
        return bool(0 <= last < (1 - share) * before)

    def with_first(self, split: int, loss: float) -> "Trial":
        """Return the trial with the first setting's loss in one more split."""
        losses = self.losses.copy()
        losses[split, 0] = loss
        return replace(self, losses=losses)

    def gain(self, k: int) -> float:
        """Return the share of the first setting's loss that another saves."""
        first, own = self._totals(k)
        return (
            float((first - own) / abs(first)) if np.isfinite(first) and first else 1.0 * bool(first)
        )

    def clearly_beats_first(self, k: int) -> bool:
        compared = self.losses[~np.isnan(self.losses[:, 0])]
        if not len(compared):
            return self.is_first_ruled_out
        wins = np.mean(compared[:, k] < compared[:, 0])
        return bool(self.gain(k) >= CLEAR_GAIN and wins >= CLEAR_FOLDS)

    def has_too_many_defeats(self, k: int) -> bool:
        """Say whether a setting has lost to the first so often that it cannot clearly beat it."""
        return bool(np.mean(self.losses[:, k] >= self.losses[:, 0]) > 1 - CLEAR_FOLDS)

    def is_decisive(self, k: int) -> bool:
        """Say whether log losses so far leave no doubt how a setting compares with the first."""
        first, own = self._totals(k)
        lead = (1 - CLEAR_GAIN) * first - own
        return bool(abs(lead) > DECISIVE_ROOTS * np.sqrt(first + own)) and (
            lead < 0 or self.clearly_beats_first(k)
        )

    def _totals(self, k: int) -> Vector:
        """Return the first setting's total loss and another's, over the splits that have both."""
        is_known = ~np.isnan(self.losses[:, 0])
        totals: Vector = self.weights[is_known] @ self.losses[is_known][:, [0, k]]
        return totals
