"""How few of the sampled rows a picture needs."""

import numpy as np
from msgspec.structs import replace

from slopewise.diagnostics.evidence import CHECKED_CASES, CHECKED_ROWS, Evidence
from slopewise.workflow.survey import luck

# A wide table is drawn from fewer rows than the checks see: those that make this many cells.
CELLS, FEWEST_DRAWN = 1_000_000, 2_000

# A row's leverage costs the square of its cells. The rows that matter most are among the
# extremes in any case, so a wide table's cloud needs only enough to show where the rest lie.
PRODUCTS, FEWEST_MEASURED = 50_000_000, 500


def for_shapes(evidence: Evidence) -> Evidence:
    """Keep as many rows as the checks look at, so that a plot shows what a finding tells of."""
    rows = max(min(CELLS / evidence.layout.stored_per_row, CHECKED_ROWS), FEWEST_DRAWN)
    if evidence.result.classes:
        cases = evidence.by_class[0]
        rows = max(rows, CHECKED_CASES * cases.sum() / (cases.sum() - cases.max() or 1.0))
    return _thinned(evidence, rows)


def for_errors(evidence: Evidence) -> Evidence:
    """Keep as many rows as can have their leverage measured in a moment."""
    cells = evidence.layout.stored_per_row * evidence.predictor.coefficients.shape[1]
    return _thinned(evidence, max(PRODUCTS / cells**2, FEWEST_MEASURED))


def _thinned(evidence: Evidence, rows: float) -> Evidence:
    """Keep about so many rows, in the runs that a smaller sample of the table would have had."""
    sample = evidence.sample
    if len(sample) <= rows:
        return evidence
    draws = luck(sample)
    return replace(evidence, sample=sample.take(draws <= np.partition(draws, int(rows))[int(rows)]))
