"""Are some terms exact combinations of others?"""

from collections.abc import Iterator

import numpy as np

from slopewise.diagnostics.evidence import Evidence
from slopewise.diagnostics.phrases import by_number, ignoring, named
from slopewise.results.result import Finding

# A term that is absent from the coefficients must be accounted for, so the list may run long.
MOST_NAMED = 40


def aliased(evidence: Evidence) -> Iterator[Finding]:
    """Name each term that earlier terms determine, and say what the fit did about it."""
    factor, names = evidence.factor, evidence.layout.term_names
    if factor is None or factor.rank == len(names):
        return
    left_out = np.setdiff1d(np.arange(len(names)), factor.kept)
    involved = factor.dependences != 0
    involved[0] = False
    count = len(left_out)
    message = f"{named([names[term] for term in left_out], MOST_NAMED)} "
    if count == 1:
        sources = [names[term] for term in np.flatnonzero(involved[:, 0]) if term != left_out[0]]
        message += f"follows exactly from {named(sources)}" if sources else "never varies"
    else:
        message += "follow exactly from earlier terms"
    if evidence.shrunk or evidence.result.solver.learning_rate:
        message += ". This fit shares the effect among them, so read none of their estimates alone."
    else:
        message += (
            f", so {by_number(count, 'it was', 'they were')} left out. Predictions are the same, "
            "but the terms that stay carry the effect of both."
        )
    kept = evidence.columns_of(factor.kept)
    spare = [name for name in evidence.columns_of(left_out) if name not in kept]
    columns = evidence.columns_of([*left_out, *np.flatnonzero(involved.any(axis=1))])
    yield Finding("aliased", "note", columns, message, ignoring(evidence, spare))
