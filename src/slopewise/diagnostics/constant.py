"""Do some columns never vary?"""

from collections.abc import Iterator

import numpy as np

from slopewise.diagnostics.evidence import CONSTANT, EMPTY, Evidence
from slopewise.diagnostics.phrases import by_number, named
from slopewise.results.result import Finding


def constant(evidence: Evidence) -> Iterator[Finding]:
    """Name the columns that are empty, or the same in every row that was fitted."""
    columns = evidence.result.columns
    empty = [each.name for each in columns if each.note == EMPTY]
    same = [each.name for each in columns if each.note == CONSTANT]
    # A column may vary only in rows that were left out for their gaps.
    varying = set(evidence.columns_of(np.flatnonzero(evidence.moments.variance)))
    same += [name for name in evidence.layout.columns if name not in varying]
    facts = [
        f"{named(names)} {by_number(len(names), 'is', 'are')} {state}"
        for names, state in [(same, "the same in every fitted row"), (empty, "empty")]
        if names
    ]
    if facts:
        whose = by_number(len(same) + len(empty), "its effect", "their effects")
        message = f"{', and '.join(facts)}, so {whose} cannot be estimated."
        yield Finding("constant", "note", (*same, *empty), message)
