"""Would a curve, or a product of two columns, predict clearly better than straight lines?"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from slopewise.blocks.block import Matrix
from slopewise.design.factors import Number
from slopewise.design.terms import quoted
from slopewise.diagnostics import names
from slopewise.diagnostics.evidence import Evidence
from slopewise.diagnostics.phrases import by_number, named, option
from slopewise.diagnostics.residuals import standardised, tamed
from slopewise.results.result import Finding
from slopewise.tables.batch import Role
from slopewise.tables.column import Column

# The chance of any false alarm in a table, which is shared among the terms that could be tried.
CHANCE = 0.01
# The share of the squared error that a term would remove. A class is mostly noise that no term
# can remove, so a log loss counts for more.
NOTABLE_GAIN, COSTLY_GAIN = 0.025, 0.05
LOG_LOSS_WORTH = 2.5

# Four pieces follow most real curves.
PIECES = 4
# A log is tried for a column whose greatest value is this many times its least.
LOG_RANGE = 10
# Products are tried among this many columns, as their number grows with its square.
MULTIPLIED = 6
MOST_IN_FIX = 3
FEWEST_SPARE_ROWS = 15


class _Term(NamedTuple):
    """A term that could be added, the option that adds it, and the columns that it would bring."""

    columns: tuple[str, ...]
    fix: str
    values: Matrix


def curvature(evidence: Evidence) -> Iterator[Finding]:
    """Try splines and products against the residuals, each by one step of Newton's method."""
    residuals = evidence.residuals
    if evidence.is_exact or (evidence.separation.in_table and evidence.result.fit.auc == 1):
        return
    if min(evidence.cases - evidence.spent, len(residuals)) < FEWEST_SPARE_ROWS:
        return
    terms = [*_curves(evidence), *_products(evidence)]
    if not terms:
        return
    worth = LOG_LOSS_WORTH if evidence.result.classes else 1.0
    gains = _gains(evidence, terms, CHANCE / (len(terms) + len(residuals.numbers)))
    found = [k for k in np.argsort(gains)[::-1] if gains[k] * worth >= NOTABLE_GAIN]
    if not found:
        return
    # A curve in one column also shows in its products with the columns that resemble it.
    curves = [k for k in found if len(terms[k].columns) == 1 and gains[k] >= gains[found[0]] / 2]
    best_of = {terms[k].columns: k for k in reversed(curves or found[:1])}
    chosen = [terms[k] for k in found if k in best_of.values()]
    columns = tuple(name for term in chosen for name in term.columns)
    best = gains[(curves or found)[0]]
    loss = "log loss" if evidence.result.classes else "squared error"
    if curves:
        fact = by_number(len(columns), "effect of {} is", "effects of {} are").format(
            named(columns)
        )
        remedy = f"A curve in {named(columns[:1])}"
        fact += " curved, so a straight line is too high in some ranges and too low in others"
    else:
        fact = f"effect of {named(columns[:1])} depends on {named(columns[1:])}"
        remedy = "Their product"
    message = f"The {fact}. {remedy} would cut the {loss} by about {min(best, 0.99):.0%}."
    fix = " ".join(term.fix for term in chosen[:MOST_IN_FIX])
    yield Finding("curvature", Finding.grade(best * worth >= COSTLY_GAIN), columns, message, fix)


def _curves(evidence: Evidence) -> Iterator[_Term]:
    """Yield a spline, and perhaps a log, for each likely column that has no curve yet."""
    residuals, factors = evidence.residuals, evidence.layout.factors
    curved = {f.column for f in factors if isinstance(f, Number) and f.shape in ("spline", "power")}
    shaped = {f.column for f in factors if isinstance(f, Number) and f.shape == "log"}
    codes = {name for name in residuals.whole_numbers if residuals.batch[name].kind == "number"}
    codes -= {*shaped, evidence.roles.get(Role.TIME)}
    for name in residuals.suspects(residuals.scores):
        column = residuals.batch[name]
        z = standardised(column.values)
        ordered = np.sort(z[~column.gaps])
        distinct = ordered[np.diff(ordered, prepend=-np.inf) > 0]
        if name in curved or len(distinct) < 3 or names.LABEL.search(name):
            continue
        pieces = min(PIECES, len(distinct) - 1)
        for values in (ordered, distinct):
            knots = values[np.linspace(0, len(values) - 1, pieces + 1).round().astype(int)]
            if np.diff(knots).all():
                break
        scaled = Column(name, "number", z)
        bends = [Number(name, "spline", k, tuple(knots)).values(scaled) for k in range(1, pieces)]
        if 0 < LOG_RANGE * evidence.least[name] < np.nanmax(column.values) and name not in shaped:
            logs = standardised(np.log(column.values))
            yield _Term((name,), option("--terms", f"log({quoted(name)})"), _beyond([z], [logs]))
        fix = option("--terms", f"spline({quoted(name)}, {pieces})")
        # A knot at every value is a category, which reads better and suits number codes.
        if len(distinct) == pieces + 1 and name in codes:
            fix = option("--categorical", name)
        yield _Term((name,), fix, _beyond([z], bends))


def _products(evidence: Evidence) -> Iterator[_Term]:
    """Yield the products of the numeric columns with the largest effects."""
    residuals = evidence.residuals
    size = np.abs(evidence.predictor.coefficients).max(axis=1) * evidence.moments.variance**0.5
    numbers = set(residuals.numbers)
    largest = [name for name in evidence.columns_of(np.argsort(-size)) if name in numbers]
    z = {name: tamed(residuals.batch[name].values) for name in largest[:MULTIPLIED]}
    present = {frozenset(effect.columns) for effect in evidence.layout.effects}
    for a, b in combinations(z, 2):
        if frozenset([a, b]) not in present:
            fix = option("--terms", f"{quoted(a)}:{quoted(b)}")
            yield _Term((a, b), fix, _beyond([z[a], z[b]], [z[a] * z[b]]))


def _beyond(lines: list[Matrix], columns: list[Matrix]) -> Matrix:
    """Return columns less their straight-line parts, which a penalty leaves in the residuals."""
    X, Z = np.array(lines), np.array(columns)
    Z -= Z.mean(axis=1, keepdims=True)
    rest: Matrix = Z - np.linalg.solve(X @ X.T + 1e-9 * np.eye(len(X)), X @ Z.T).T @ X
    return rest


def _gains(evidence: Evidence, terms: list[_Term], chance: float) -> list[float]:
    """Return the share of the loss that each term would remove, or 0 if that may be chance.

    A term must pass the score test with both the model's variance and the residuals' own. The
    second cannot be passed by uneven noise or by a few wild rows.
    """
    residuals, loss = evidence.residuals, evidence.predictor.rule.loss
    rows, outputs = residuals.rows, residuals.scores.shape[1]
    if loss is None:
        total = float(np.vdot(residuals.pearson, residuals.pearson))
        noise = total / (len(rows) * (1 - evidence.spent / evidence.cases))
    else:
        total, noise = 2 * loss.evaluate(residuals.margins, rows.y, rows.weights)[0], 1.0
    Z = np.concatenate([term.values for term in terms]).T
    ends = np.cumsum([len(term.values) for term in terms])
    gains = np.zeros(len(terms))
    for output in range(outputs):
        scores, weights = residuals.scores[:, output], residuals.curvatures[:, output]
        free = residuals.beyond_terms(Z, output)
        squares = scores**2 / (1.0 if loss is None else rows.each_weight)
        pull = scores @ free
        information, spread = ((free.T * each) @ free for each in (weights, squares))
        # What the model's terms leave of a column that they span is rounding.
        floor = np.diag(1e-9 * (weights @ Z**2) + 1e-12 * weights.sum())
        both = np.stack([information + floor, spread + noise * floor])
        for k, term in enumerate(terms):
            own = slice(ends[k] - len(term.values), ends[k])
            drop, robust = np.linalg.solve(both[:, own, own], pull[own]) @ pull[own]
            if chdtrc(len(term.values), max(min(drop / noise, robust), 0.0)) < chance / outputs:
                gains[k] = max(gains[k], (drop - noise * len(term.values)) / total)
    return list(gains)
