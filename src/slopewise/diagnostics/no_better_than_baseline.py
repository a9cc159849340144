"""Does the model predict better than ignoring every column?"""

from collections.abc import Iterator

from scipy.special import chdtrc, fdtrc

from slopewise.diagnostics.evidence import Evidence
from slopewise.diagnostics.skill import skill_of
from slopewise.results.result import Finding
from slopewise.tables.batch import Role

# Skill below the first is worthless however sure it is, and below the second unless it is sure.
WORTHLESS, SLIGHT = 0.002, 0.01
# The chance that pure noise passes for a weak signal.
CHANCE = 0.01


def no_better_than_baseline(evidence: Evidence) -> Iterator[Finding]:
    """Compare the loss on unseen rows with the baseline's, or else go by the adjusted fit."""
    result, skill = evidence.result, skill_of(evidence)
    baseline = "the shares of the classes" if result.classes else "the mean"
    if skill is None:
        if _adjusted_skill(evidence) < WORTHLESS:
            message = (
                "The terms explain hardly more than as many random ones would, so expect the "
                f"model to do no better than always predicting {baseline}."
            )
            yield Finding("no_better_than_baseline", "warning", (), message)
        return
    useless = skill.unseen < max(WORTHLESS, min(SLIGHT, 2 * skill.std_error))
    if useless or skill.unseen < min(skill.std_error, 10 * SLIGHT):
        verdict = "The model is of no use for prediction" if useless else "That gain may be luck"
        if useless and skill.unseen > -2 * skill.std_error and _has_signal(evidence):
            useless = False
            verdict = "The columns do go with the target, but validation shows no gain from them"
        message = (
            f"On unseen rows the {skill.metric} is {skill.values[0]}, against {skill.values[1]} "
            f"for always predicting {baseline}. {verdict}."
        )
        yield Finding("no_better_than_baseline", Finding.grade(useless), (), message)


def _has_signal(evidence: Evidence) -> bool:
    """Say whether a plain fit's terms together pass their test, and by a margin of some use."""
    result, fit = evidence.result, evidence.result.fit
    # The test takes the rows to be independent.
    if result.uncertainty.kind != "classical" or {Role.GROUP, Role.TIME} & set(evidence.roles):
        return False
    terms = evidence.spent - max(len(result.classes) - 1, 1)
    if result.classes:
        chance = chdtrc(terms, max((fit.null_deviance or 0.0) - (fit.deviance or 0.0), 0.0))
    else:
        chance = fdtrc(terms, evidence.cases - evidence.spent, fit.f_statistic or 0.0)
    return bool(chance < CHANCE and _adjusted_skill(evidence) >= WORTHLESS)


def _adjusted_skill(evidence: Evidence) -> float:
    """Return the skill on the fitted rows, less what the terms would gain by chance."""
    fit = evidence.result.fit
    if evidence.result.classes and fit.deviance is not None and fit.null_deviance:
        terms = evidence.spent - (len(evidence.result.classes) - 1)
        return 1 - (fit.deviance + 2 * terms) / fit.null_deviance
    if fit.r2 is None or fit.adjusted_r2 is None:
        return 1.0
    # Adjusted R² takes off what chance adds to the fit. As much again is lost in predicting.
    return 2 * fit.adjusted_r2 - fit.r2
