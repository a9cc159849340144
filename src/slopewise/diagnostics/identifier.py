"""Do some columns only name or count the rows?"""

from collections.abc import Iterator

import numpy as np

from slopewise.diagnostics import names
from slopewise.diagnostics.evidence import IDENTIFIER, Evidence
from slopewise.diagnostics.phrases import by_number, ignoring, named
from slopewise.results.result import Finding
from slopewise.tables.batch import Role

# Consecutive numbers that start past 1 may be years, unless there are more than this many.
LONGEST_RUN_OF_YEARS = 300
# In fewer rows, a measurement runs 1, 2, 3 by chance or by design.
FEWEST_ROWS = 20


def identifier(evidence: Evidence) -> Iterator[Finding]:
    """Name the identifiers that were left out, and any that are in the model as numbers."""
    left_out = [each.name for each in evidence.result.columns if each.note == IDENTIFIER]
    numbers = [name for name in evidence.residuals.whole_numbers if not names.TIME.match(name)]
    counters = [name for name in numbers if _counts_rows(evidence, name)]
    codes = [name for name in numbers if names.LABEL.search(name) and name not in counters]
    sentences = []
    if left_out:
        they = by_number(len(left_out), "names the rows, so it was", "name the rows, so they were")
        sentences.append(f"{named(left_out)} {they} left out.")
    if counters:
        they = by_number(len(counters), "counts the rows, yet is", "count the rows, yet are")
        sentences.append(
            f"{named(counters)} {they} in the model. Unless the order is a trend in time, the "
            "effect will not carry over to new rows."
        )
    if codes:
        they = by_number(
            len(codes), "is named like a label, yet is", "are named like labels, yet are"
        )
        sentences.append(f"{named(codes)} {they} fitted with a slope, which would mean nothing.")
    if sentences:
        fitted = (*counters, *codes)
        fix = ignoring(evidence, fitted)
        yield Finding("identifier", "note", (*left_out, *fitted), " ".join(sentences), fix)


def _counts_rows(evidence: Evidence, name: str) -> bool:
    """Say whether a column numbers the rows one by one, in any order."""
    column, rows = evidence.residuals.batch[name], evidence.result.rows.read
    if column.kind != "number" or name == evidence.roles.get(Role.TIME):
        return False
    if len(column.values) < FEWEST_ROWS:
        return False
    low, high = column.values.min(), column.values.max()
    if not 0.9 * rows <= high - low + 1 <= rows or (low > 1 and rows <= LONGEST_RUN_OF_YEARS):
        return False
    return bool(np.diff(np.sort(column.values)).all())
