"""Are there enough rows for the number of terms?"""

from collections.abc import Iterator

import numpy as np

from slopewise.diagnostics.evidence import Evidence
from slopewise.diagnostics.phrases import amount, named, shrinking
from slopewise.results.result import Finding

# Rows, or cases of the rarest class, for each term. Ten is the usual rule of thumb; estimates and
# intervals only go clearly wrong at about half of that.
ENOUGH, TOO_FEW = 10, 5


def few_rows(evidence: Evidence) -> Iterator[Finding]:
    """Compare the rows, or the cases of the rarest class, with the terms they must settle."""
    result, layout = evidence.result, evidence.layout
    terms = evidence.factor.rank - 1 if evidence.factor else len(layout.term_names) - 1
    noun = "term"
    if result.pca:
        terms, noun = result.pca.components, "component"
    count, what = float(result.rows.used), amount(result.rows.used, "row")
    if result.classes:
        rarest = int(np.argmin(evidence.by_class[0]))
        count = evidence.by_class[0, rarest]
        what = f"{amount(count, 'case')} of {named([result.classes[rarest]])}"
    if count >= ENOUGH * terms:
        return
    message = f"There are only {what} for {amount(terms, noun)}, fewer than {ENOUGH} for each."
    largest = max(layout.effects, key=lambda effect: effect.terms)
    columns = largest.columns if largest.terms > max(terms / 2, 2) else ()
    if columns:
        message += f" {named([largest.name])} brings {largest.terms:,} terms."
    if result.penalty.alpha:
        message += " The penalty steadies the predictions, but single estimates say little."
        yield Finding("few_rows", "note", columns, message)
    else:
        message += " The estimates would change a good deal with another sample."
        severity = Finding.grade(count < TOO_FEW * terms)
        yield Finding("few_rows", severity, columns, message, shrinking(evidence))
