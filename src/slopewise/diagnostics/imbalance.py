"""Is one class so rare that accuracy misleads?"""

from collections.abc import Iterator

import numpy as np

from slopewise.diagnostics.evidence import Evidence
from slopewise.diagnostics.phrases import named, percent
from slopewise.results.result import Finding

# A class's share, as a part of an even share: of two classes, 10% and 7.5%.
RARE, VERY_RARE = 0.2, 0.15
# A threshold that finds fewer of the rare cases than this defeats the usual purpose of the model.
POOR_RECALL = 0.5


def imbalance(evidence: Evidence) -> Iterator[Finding]:
    """Give the accuracy of always answering the commonest class, and the recall of the rarest."""
    result = evidence.result
    if not result.classes:
        return
    shares = evidence.by_class[0] / evidence.by_class[0].sum()
    rarest, commonest = int(shares.argmin()), int(shares.argmax())
    if (evenness := shares[rarest] * len(shares)) >= RARE:
        return
    message = (
        f"Only {percent(shares[rarest])} of cases are {named([result.classes[rarest]])}, so always "
        f"answering {named([result.classes[commonest]])} is {percent(shares[commonest])} accurate."
    )
    recall = _recall(evidence, rarest)
    if recall is not None:
        at = f"At a threshold of {result.threshold.value:.3g} the" if result.threshold else "The"
        message += f" {at} model finds {percent(recall) if recall else 'none'} of them."
    message += " Judge it by recall and precision, not accuracy."
    misses = recall is not None and recall < POOR_RECALL
    fixable = misses and result.threshold is not None and result.threshold.rule == "default"
    yield Finding(
        "imbalance",
        Finding.grade(fixable and evenness < VERY_RARE),
        (result.target,),
        message,
        "--threshold balanced" if fixable else None,
    )


def _recall(evidence: Evidence, rarest: int) -> float | None:
    """Return the share of a class's cases that are predicted as it."""
    result = evidence.result
    assessment = result.validation or result.test
    if assessment and assessment.confusion:
        cases = assessment.confusion[rarest]
        return cases[rarest] / sum(cases) if sum(cases) else None
    if result.threshold is None:
        return None
    (ranking,), cut = evidence.rankings, result.threshold.value
    own = ranking.positives if rarest else ranking.negatives
    return float(own[(ranking.scores >= np.log(cut / (1 - cut))) == rarest].sum() / own.sum())
