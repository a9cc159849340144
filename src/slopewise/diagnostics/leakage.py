"""Does a column give the target away?"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from slopewise.blocks.block import Indices, Vector
from slopewise.design.factors import Category, Factor
from slopewise.diagnostics import names
from slopewise.diagnostics.evidence import Evidence
from slopewise.diagnostics.phrases import by_number, ignoring, named, percent
from slopewise.diagnostics.related import most_related
from slopewise.diagnostics.residuals import standardised
from slopewise.diagnostics.skill import skill_of
from slopewise.metrics.ranking import Ranking
from slopewise.results.result import Finding
from slopewise.tables.batch import Role

# Honest predictors seldom reach these alone: the share of a target's variance, the AUC between
# two classes or between each of several, and the share of the baseline's mistakes avoided.
EXPLAINED = 0.98
TWO_CLASS_AUC, MANY_CLASS_AUC = 0.985, 0.995
AVOIDED = 0.88
# Skill on unseen rows that only a formula reaches.
CERTAIN = 1 - 1e-9

# A number with this few values is judged as a category, and levels need this many rows each.
FEW_VALUES, ROWS_PER_LEVEL = 10, 5
FEWEST_ROWS, FEWEST_CASES = 30, 10


def leakage(evidence: Evidence) -> Iterator[Finding]:
    """Name the columns that alone all but determine the target, or that together do exactly."""
    if len(evidence.residuals) < FEWEST_ROWS:
        return
    target = named([evidence.result.target])
    judge = _tells_class if evidence.result.classes else _tells_number
    found = {f.column: how for f in most_related(evidence) if (how := judge(evidence, f))}
    columns = tuple(found)
    if found:
        gives = by_number(len(found), "gives", "each give")
        it = by_number(len(found), "it", named(columns[:1]))
        fact = f"{named(columns)} {gives} {target} away: alone, {it} {found[columns[0]]}."
    elif _is_a_formula(evidence):
        size = np.abs(evidence.predictor.coefficients[:, 0]) * evidence.moments.variance**0.5
        columns = evidence.columns_of(np.argsort(-size)[: np.sum(size > 1e-6 * size.max())])
        fact = f"{target} follows exactly from {named(columns)}."
    else:
        return
    message = (
        f"{fact} If {by_number(len(columns), 'it', 'one of them')} is known only after the "
        "outcome, the scores will not hold in use."
    )
    fix = ignoring(evidence, columns if found else columns[:1])
    # Whoever fits one column alone has chosen it knowingly.
    severity = Finding.grade(len(evidence.layout.columns) > 1)
    yield Finding("leakage", severity, columns, message, fix)


def _is_a_formula(evidence: Evidence) -> bool:
    """Say whether the fit is exact, and not just by having a term for nearly every row."""
    skill = skill_of(evidence)
    holds = evidence.cases - evidence.spent >= FEWEST_ROWS or (skill and skill.unseen > CERTAIN)
    return evidence.is_exact and bool(holds)


def _is_time(evidence: Evidence, name: str) -> bool:
    is_date = evidence.residuals.batch[name].kind == "date"
    return is_date or name == evidence.roles.get(Role.TIME) or bool(names.TIME.match(name))


def _values(evidence: Evidence, factor: Factor) -> tuple[Vector, Vector]:
    """Return a factor's values or codes, and which rows have one."""
    column = evidence.residuals.batch[factor.column]
    values = factor.codes(column) if isinstance(factor, Category) else factor.values(column)
    present = ~np.isnan(values)
    return values[present], present


def _tells_number(evidence: Evidence, factor: Factor) -> str | None:
    x, present = _values(evidence, factor)
    y = evidence.residuals.batch[Role.TARGET].values[present]
    # A steady trend is no leak, as the time is known beforehand.
    if len(x) < max(FEWEST_ROWS, len(present) / 2) or _is_time(evidence, factor.column):
        return None
    z = standardised(y)
    if isinstance(factor, Category):
        counts = np.bincount(x)
        levels = np.count_nonzero(counts)
        if not 1 < levels <= len(x) / ROWS_PER_LEVEL:
            return None
        if levels > 2 and np.count_nonzero(np.diff(x[np.argsort(y)])) < levels:
            return "cuts the target into bands"
        share = (np.bincount(x, z) ** 2 / counts.clip(min=1)).sum() / len(x)
        share = 1 - (1 - share) * len(x) / (len(x) - levels)
    else:
        # Ranks see through any rising or falling transformation. They also keep one huge row,
        # which may hold nearly all of the variance, from passing for a perfect line.
        share = np.mean(_ranks(x) * _ranks(y)) ** 2
        line = np.mean(standardised(x) * z) ** 2
        share = line if line >= EXPLAINED and share > 1 / 2 else share
        if share >= EXPLAINED > line:
            return "puts the rows in almost the same order"
    return f"explains {percent(min(share, 1.0))} of the variance" if share >= EXPLAINED else None


def _ranks(values: Vector) -> Vector:
    """Return standardised ranks, with ties at their middle."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return standardised((counts.cumsum() - counts / 2)[which])


def _tells_class(evidence: Evidence, factor: Factor) -> str | None:
    x, present = _values(evidence, factor)
    rows, classes = evidence.residuals.rows, len(evidence.result.classes)
    y, weights = rows.y[present], rows.each_weight[present]
    cases = np.bincount(y, weights, classes)
    if not cases.all() or (others := cases.sum() - cases.max()) < FEWEST_CASES:
        return None
    distinct, codes = np.unique(x, return_inverse=True)
    if not isinstance(factor, Category) and len(distinct) > FEW_VALUES:
        auc = _least_auc(codes, y, weights)
        wanted = TWO_CLASS_AUC if classes == 2 else MANY_CLASS_AUC
        return f"ranks the classes with an AUC of {auc:.3f}" if auc >= wanted else None
    table = np.bincount(codes * classes + y, weights, len(distinct) * classes)
    mistakes = cases.sum() - table.reshape(-1, classes).max(axis=1).sum()
    # Each spare level gets one case right for nothing.
    if mistakes + max(len(distinct) - classes, 0) / 2 > (1 - AVOIDED) * others:
        return None
    return f"tells the class of {percent(1 - mistakes / cases.sum())} of the cases"


def _least_auc(ranks: Indices, y: Indices, weights: Vector) -> float:
    """Return the AUC of the two classes that a number tells apart least well."""
    order = np.argsort(np.bincount(y, ranks * weights) / np.bincount(y, weights))
    aucs = []
    for lower, upper in pairwise(order):
        pair = (y == lower) | (y == upper)
        concordant, pairs, *_ = Ranking.of(ranks[pair], y[pair] == upper, weights[pair]).sums()
        aucs.append(float(concordant / pairs))
    return min(aucs)
