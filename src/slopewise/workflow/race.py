"""Comparing ridges with Firth's fit, which is far dearer, for no longer than the choice needs."""

from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from slopewise.workflow.settings import Setting
from slopewise.workflow.training import Training
from slopewise.workflow.trial import Trial

# Firth's fit invents half a case for each coefficient, and is dear with this many. Once they come
# to this share of a ridge's held-out log loss, it is not tried. Of 166 separated targets in public
# tables, the 16 that met both marks all had a loss at least 19% higher under Firth's fit.
MANY_COEFFICIENTS, INVENTED_SHARE = 100, 0.5
# With more than this in a dense Hessian, comparing it would take minutes.
MOST_COMPARED = 1_000

# A loss that falls by this share with each weaker ridge is on its way to nothing.
STILL_FALLING = 0.1


def race(
    training: Training, ridges: Trial, firth: Setting, losses: Iterable[float], is_log_loss: bool
) -> Trial:
    """Put Firth's fit first in a trial. `losses` works out its loss in each split, if asked."""
    unknown = np.insert(ridges.losses, 0, np.nan, axis=1)
    trial = Trial([firth, *ridges.settings], unknown, ridges.weights)
    best = trial.best(skip=1)
    if is_too_large(training) or (is_log_loss and _invents_too_much(training, trial.mean[best])):
        return replace(trial, is_first_ruled_out=True)
    if is_log_loss and best == len(ridges.settings) and ridges.still_falls(STILL_FALLING):
        # Ever weaker ridges only grow surer, as the classes are far apart.
        return trial
    for split, loss in enumerate(losses):
        trial = trial.with_first(split, loss)
        if trial.has_too_many_defeats(best) or (is_log_loss and trial.is_decisive(best)):
            break
    return trial


def is_too_large(training: Training) -> bool:
    """Say whether Firth's fit is too dear to make only for comparison."""
    is_binary = len(training.average) == 2
    dense = (
        min(training.coefficients, training.data.coupled) if is_binary else training.coefficients
    )
    return dense > MOST_COMPARED


def _invents_too_much(training: Training, ridge_loss: float) -> bool:
    count, total = training.coefficients, ridge_loss * training.data.moments().weight
    return count >= MANY_COEFFICIENTS and count / 2 > INVENTED_SHARE * total
