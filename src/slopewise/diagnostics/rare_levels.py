"""Do some levels have too few rows to estimate their effects?"""

from collections.abc import Iterator

import numpy as np

from slopewise.blocks.block import Vector
from slopewise.design.factors import Category
from slopewise.diagnostics.evidence import Evidence
from slopewise.diagnostics.phrases import (
    amount,
    by_number,
    joined,
    named,
    option,
    percent,
    shrinking,
)
from slopewise.results.result import Finding
from slopewise.tables.batch import Role
from slopewise.tables.column import spell
from slopewise.tables.wording import shown

# The mean of this many rows is still off by nearly half the noise.
RARE = 5
# With this share of the rows in one column's rare levels, predictions suffer as a whole.
COSTLY_SHARE = 0.2


def rare_levels(evidence: Evidence) -> Iterator[Finding]:
    """Count the rare levels of each column, and offer a commoner reference where that is one."""
    rare: dict[str, list[str]] = {}
    references, share = {}, 0.0
    for category in evidence.layout.factors:
        if not isinstance(category, Category):
            continue
        rows = _rows(evidence, category)
        scarce = (rows > 0) & (rows < RARE + 0.5)
        if scarce.any():
            names = category.level_names
            rare[category.column] = [shown(names[k]) for k in np.flatnonzero(scarce)]
            share = max(share, rows[scarce].sum() / rows.sum())
            commonest = int(rows[: len(category.labels)].argmax())
            if category.reference is not None and scarce[category.reference] > scarce[commonest]:
                references[category.column] = spell(category.labels[commonest])
    if not rare:
        return
    columns = sorted(rare, key=lambda name: -len(rare[name]))
    levels = [level for name in columns for level in rare[name]]
    told = joined(levels) if len(levels) <= 6 else f"{len(levels):,} levels of {named(columns, 3)}"
    message = (
        f"{told} {by_number(len(levels), 'has', 'have')} {amount(RARE, 'row')} or fewer, so "
        f"{by_number(len(levels), 'its effect is', 'their effects are')} mostly noise."
    )
    fix = None
    costly = share >= COSTLY_SHARE and not evidence.shrunk
    if costly:
        message += f" Such levels hold {percent(share)} of the rows. Pool them if you can."
        fix = shrinking(evidence)
    elif references and evidence.result.uncertainty.kind:
        message += f" The reference of {named(list(references))} is rare, which blurs every level."
        fix = option("--reference", *(f"{name}={level}" for name, level in references.items()))
    yield Finding("rare_levels", Finding.grade(costly), tuple(columns), message, fix)


def _rows(evidence: Evidence, category: Category) -> Vector:
    """Return each level's rows, or cases. Precisions are no counts, so the sample is asked."""
    if Role.WEIGHT in evidence.roles and not evidence.result.classes:
        codes = category.codes(evidence.sample[category.column])
        counts = np.bincount(codes, minlength=category.levels)[: category.levels]
        return counts * (evidence.result.rows.used / max(len(codes), 1))
    return np.asarray(np.multiply(evidence.predictor.design.average[category], evidence.cases))
