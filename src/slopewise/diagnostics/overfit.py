"""Does the model do much better on its own rows than on unseen ones?"""

from collections.abc import Iterator

from slopewise.diagnostics.evidence import Evidence
from slopewise.diagnostics.phrases import shrinking
from slopewise.diagnostics.skill import skill_of
from slopewise.results.result import Finding

# Skill lost on unseen rows. A sound fit loses about 2 terms / rows of what it leaves unexplained,
# so the first is reached at about 15 rows for each term.
NOTABLE_GAP, COSTLY_GAP = 0.12, 0.2


def overfit(evidence: Evidence) -> Iterator[Finding]:
    """Compare the loss on the fitted rows with that on unseen rows."""
    skill = skill_of(evidence)
    if skill is None or (gap := skill.training - skill.unseen) < NOTABLE_GAP:
        return
    # A fit that explains next to nothing has nothing to carry over.
    if skill.training < NOTABLE_GAP / 2:
        return
    unseen, _, training = skill.values
    message = (
        f"The {skill.metric} is {training} on the fitted rows but {unseen} on unseen ones, so "
        "part of the fit does not carry over. Expect the second figure."
    )
    if evidence.result.penalty.alpha:
        yield Finding("overfit", "note", (), message)
    else:
        severity = Finding.grade(gap >= max(COSTLY_GAP, skill.std_error))
        yield Finding("overfit", severity, (), message, shrinking(evidence))
