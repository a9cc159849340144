"""The settings that a fit may take, and which of them the options ask to be tried."""

from itertools import product
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from slopewise.errors import InputError
from slopewise.results.result import PenaltyKind
from slopewise.workflow.options import Options
from slopewise.workflow.training import Training

DEFAULT_RATE = 0.1

# Ridge gains about 1 / (rows per term) of the loss at best, so with more it is not worth trying.
RIDGE_ROWS_PER_TERM = 20

# Strengths are searched in stages, from strong to weak, until the best lies behind. Those of a
# ridge are relative to the curvature of one standardised term, and those of a lasso to the
# strength that leaves no term in.
_RIDGE = 10.0 ** np.concatenate([[6, 4, 3], np.arange(2, -11, -1 / 3)])
_LASSO = 10.0 ** np.arange(0, -7, -1 / 6)
STAGES = {
    "ridge": np.split(_RIDGE, range(18, len(_RIDGE), 6)),
    "lasso": np.split(_LASSO, range(15, len(_LASSO), 6)),
}

# Every count of components is tried up to this one, and then counts that grow by a factor.
EVERY_COUNT, COUNT_GROWTH = 8, 1.3


class Setting(NamedTuple):
    """One way to fit. A penalty has either an `alpha`, or a `strength` that is relative."""

    penalty: PenaltyKind = "none"
    alpha: float | None = None
    strength: float | None = None
    components: float | None = None
    learning_rate: float | None = None

    @property
    def is_unpenalised(self) -> bool:
        """Whether it asks for the plain fit or Firth's, solved exactly."""
        return self.penalty in ("none", "firth") and self.learning_rate is None


class Search(Struct, frozen=True):
    """Settings to try, stage by stage.

    With a `favourite`, the others are used only if they clearly beat it.
    """

    stages: list[list[Setting]]
    favourite: Setting | None = None

    @property
    def is_settled(self) -> bool:
        """Whether there is only one setting."""
        return self.favourite is None and sum(map(len, self.stages)) == 1


def plan_search(options: Options, whole: Training, classes: int) -> Search:
    """Return the search that the options ask for on a table."""
    rates: list[float | None] = [None]
    if options.solver == "gd":
        rates = [*options.learning_rate] or [DEFAULT_RATE]
    counts = _component_counts(options, whole)
    penalty = options.penalty
    if penalty == "auto" and any(options.alpha):
        penalty = "ridge"
    if penalty == "auto":
        if options.pca or options.solver == "gd":
            penalty = "none"
        else:
            stages = [[Setting("ridge", None, s) for s in stage] for stage in STAGES["ridge"]]
            return Search(stages, favourite=Setting())
    strengths: list[list[tuple[PenaltyKind, float | None, float | None]]]
    if penalty in ("none", "firth"):
        strengths = [[(penalty, None, None)]]
    elif options.alpha:
        alphas = sorted(set(options.alpha), reverse=True)
        strengths = [[(penalty, a, None) if a else ("none", None, None) for a in alphas]]
    else:
        grid = STAGES["ridge" if penalty == "ridge" else "lasso"]
        strengths = [[(penalty, None, strength) for strength in stage] for stage in grid]
    groups = [counts]
    if classes and len(strengths) == 1:
        # Logistic fits on many components are dear, and mostly separated, so they come one by one.
        groups = [counts[:EVERY_COUNT], *([count] for count in counts[EVERY_COUNT:])]
    return Search(
        [
            [Setting(*own, count, rate) for count, rate, own in product(group, rates, stage)]
            for stage, group in product(strengths, groups)
        ]
    )


def rows_per_term(training: Training, classes: int) -> float:
    """Return the rows for each coefficient. Of classes, the commonest does not count."""
    moments, width = training.data.moments(), training.data.width
    if not classes:
        return moments.rows / width
    return float(moments.weight - training.by_class[0].max()) / (width * (classes - 1))


def has_too_few_rows(training: Training, classes: int) -> bool:
    """Say whether the terms that vary outnumber the rows, so that no plain fit is unique."""
    moments = training.data.moments()
    cases = max(moments.rows, moments.weight) if classes else moments.rows
    return cases < 1 + int(np.count_nonzero(moments.variance))


def is_short_of_rows(options: Options, training: Training, classes: int) -> bool:
    """Say whether there are so few rows for each term that a ridge is worth trying."""
    if options.robust or options.cluster:
        # Standard errors were asked for, and only the plain fit has them.
        return has_too_few_rows(training, classes)
    return rows_per_term(training, classes) < RIDGE_ROWS_PER_TERM


def _component_counts(options: Options, whole: Training) -> list[float | None]:
    most = min(whole.data.width, whole.data.moments().rows) - 1
    if options.pca != "auto":
        if options.pca and options.pca > most:
            raise InputError(
                f"--pca {options.pca:g} asks for more components than the {most:,} that the terms "
                "and rows have. Ask for fewer, or pass --pca auto."
            )
        return [options.pca]
    counts = list(range(1, min(EVERY_COUNT, most) + 1))
    while counts[-1] < most:
        counts.append(min(round(counts[-1] * COUNT_GROWTH), most))
    return [*counts]
