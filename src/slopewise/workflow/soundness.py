"""Whether the parts of a loaded model agree with each other, so that it is safe to use.

Reading has already checked every value's type, and that each number is finite.
"""

from collections.abc import Iterator
from itertools import pairwise
from math import prod

from slopewise.design.factors import Category, Factor
from slopewise.design.rule import NumberRule
from slopewise.design.terms import MOST_COLUMNS, MOST_PARTS
from slopewise.report.terminal import fit_text
from slopewise.results.profile import Profile
from slopewise.results.result import Result
from slopewise.tables.column import spell
from slopewise.tables.meaning.conventions import Conventions
from slopewise.workflow.scorer import Scorer

# Far more slots than any fit allows, yet few enough to lay out at once.
MOST_SLOTS = 100_000

# Counts of rows stay exact as floats.
MOST_ROWS = 2**53


def require_sound(scorer: Scorer, result: Result) -> None:
    """Raise `ValueError`, naming the first part that does not fit the others."""
    Conventions.from_dict(scorer.conventions)
    for part, is_sound in _claims(scorer, result):
        if not is_sound:
            raise ValueError(f"'{part}' does not agree with the rest")
    try:
        fit_text(result)
    except (ValueError, TypeError, LookupError, ArithmeticError):
        raise ValueError("'result' does not agree with itself") from None


def _claims(scorer: Scorer, result: Result) -> Iterator[tuple[str, bool]]:
    """Yield what must hold, in an order in which each claim may rely on those before it."""
    design, rule, layout = scorer.design, scorer.rule, scorer.design.layout
    profiles = {each.name: each for each in scorer.columns}
    yield "columns", tuple(each.name for each in scorer.columns) == layout.columns != ()
    yield "columns", all(map(_is_profile, scorer.columns))
    yield "target", _is_profile(scorer.target) and scorer.target.labels == rule.classes
    yield "design", all(_is_factor(f, profiles[f.column]) for f in layout.factors)
    yield "design", all(0 < len(effect.factors) <= MOST_PARTS for effect in layout.effects)
    yield "design", len(set(layout.effects)) == len(layout.effects)
    yield "design", sum(prod(map(layout.slots, e.factors)) for e in layout.effects) < MOST_SLOTS
    sizes = [f.levels if isinstance(f, Category) else 1 for f in layout.factors]
    yield "averages", list(map(len, design.averages)) == sizes
    if isinstance(rule, NumberRule):
        yield "rule", rule.smearing > 0
    else:
        yield "rule", len(rule.classes) > 1 and 0 < rule.threshold <= 1
        yield "average", all(share > 0 for share in scorer.average)
    yield "result", result.classes == rule.classes
    yield "result", all(each.term for each in result.coefficients) and bool(result.coefficients)
    yield "average", len(scorer.average) == max(len(rule.classes), 1)
    terms, outputs = 1 + sum(e.terms for e in layout.effects), max(len(rule.classes) - 1, 1)
    yield "coefficients", list(map(len, scorer.coefficients)) == [terms] * outputs
    yield "means", len(scorer.means) == terms
    if bands := scorer.bands:
        lengths, dof = list(map(len, bands.root)), bands.degrees_of_freedom
        longest = max(lengths)
        yield "root", lengths == [min(k + 1, longest) for k in range(terms * outputs)]
        yield "bands", bands.noise >= 0 and (dof is None or 0 < dof < MOST_ROWS)


def _is_profile(profile: Profile) -> bool:
    spread, counts = profile.spread, profile.counts
    if not (min(profile.gaps, *counts, 0) == 0 and profile.gaps + sum(counts) <= profile.rows):
        return False
    if not 0 < profile.rows < MOST_ROWS:
        return False
    if spread is None:
        spelt = set(map(spell, profile.labels))
        return profile.kind == "category" and 0 < len(spelt) == len(profile.labels) == len(counts)
    edges = [spread.low, *spread.cuts, spread.high]
    is_binned = len(counts) == len(edges) - 1 and edges == sorted(edges) and not profile.labels
    return profile.kind in ("number", "date") and is_binned


def _is_factor(factor: Factor, profile: Profile) -> bool:
    if isinstance(factor, Category):
        has_reference = factor.reference in (None, *range(len(factor.labels)))
        return profile.spread is None and factor.labels == profile.labels and has_reference
    highest = len(factor.knots) - 2 if factor.shape == "spline" else MOST_COLUMNS["poly"]
    is_shaped = 1 <= factor.order <= highest and all(a < b for a, b in pairwise(factor.knots))
    return profile.spread is not None and is_shaped
