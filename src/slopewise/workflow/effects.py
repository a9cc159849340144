"""Choosing the model's effects from the surveyed columns and the added terms."""

import re
from collections.abc import Container
from itertools import product

import numpy as np
from msgspec.structs import replace

from slopewise.blocks.block import Vector
from slopewise.blocks.dense import choose_shift
from slopewise.design.factors import Category, Factor, Number
from slopewise.design.layout import Effect, Layout
from slopewise.design.terms import Part
from slopewise.diagnostics.evidence import CONSTANT, EMPTY, IDENTIFIER
from slopewise.errors import InputError
from slopewise.tables.batch import Batch
from slopewise.tables.column import Column
from slopewise.tables.wording import shown
from slopewise.workflow.options import Options
from slopewise.workflow.roles import Roles
from slopewise.workflow.survey import Survey, Tally
from slopewise.workflow.target import find_label

# Each fold holds a few square matrices of this order, which comes to several gigabytes.
MOST_LEVELS = 5_000
MOST_COEFFICIENTS = 6_000

# Text names its rows when it has a different label in this share of them. With many labels,
# half is enough: most of them would be estimated from one row.
NAMING_SHARE = 0.9
MANY_LABELS = 100

# Whole numbers that never repeat are often real measurements, such as years, so they are taken
# for an identifier only under a name that says so.
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|pid|uid|idx)$|^(index|order|key|obs|row[\W_]?(names?|number|no|num)?"
    r"|unnamed.*|__index_level_\d+__)$)|[a-z]I[Dd]$"
)


def unusable(roles: Roles, survey: Survey) -> dict[str, str]:
    """Return the features that cannot help to predict new rows, each with the reason."""
    reasons = {}
    in_terms = {part.column for term in roles.terms for part in term}
    for name in roles.features:
        column, tally = survey.sample[name], survey.columns[name]
        if name in in_terms:
            continue
        if tally.gaps.rows == survey.rows:
            reasons[name] = EMPTY
        elif _is_constant(tally):
            reasons[name] = CONSTANT
        elif name not in roles.chosen and _is_identifier(column, tally, survey):
            reasons[name] = IDENTIFIER
    return reasons


def _is_constant(tally: Tally) -> bool:
    if tally.span is not None:
        return tally.span.low == tally.span.high
    return tally.counts is not None and np.count_nonzero(tally.counts) == 1


def _is_identifier(column: Column, tally: Tally, survey: Survey) -> bool:
    if tally.counts is not None:
        labels, rows = (
            np.count_nonzero(tally.counts),
            tally.counts.sum() * survey.cases.sum() / survey.rows,
        )
        return bool(labels > rows * (0.5 if labels > MANY_LABELS else NAMING_SHARE) and rows > 4)
    if column.kind != "number" or not _ID_NAME.search(column.name):
        return False
    values = column.values[~column.gaps]
    return bool((values % 1 == 0).all() and len(np.unique(values)) >= NAMING_SHARE * len(values))


def plan_layout(roles: Roles, survey: Survey, options: Options, imputing: bool) -> Layout:
    """Return the main effects, then the added terms, then an indicator for each imputed number."""
    sample, references = survey.sample, _references(roles, options)
    gappy = [name for name in roles.inputs if survey.columns[name].gaps.rows]

    def factors(part: Part) -> list[Factor]:
        name = part.column
        column, tally = sample[name], survey.columns[name]
        if column.kind == "category":
            return [_category(column, tally, references.get(name), imputing)]
        return [_centred(number, column) for number in _numbers(part, column, tally)]

    effects: dict[frozenset[Factor], tuple[Factor, ...]] = {}
    for term in [*((Part(name),) for name in roles.features), *roles.terms]:
        if len(set(term)) < len(term):
            raise InputError(
                f"--terms multiplies '{shown(term[0].column)}' by itself. Use poly() for powers."
            )
        for combination in product(*map(factors, term)):
            effects.setdefault(frozenset(combination), combination)
    chosen = [Effect(tuple(_coded(f, key, effects) for f in each)) for key, each in effects.items()]
    gappy = [name for name in gappy if sample[name].kind != "category"]
    if imputing:
        chosen += [Effect((Number(name, "gap"),)) for name in gappy]
    return Layout(tuple(chosen), tuple(gappy))


def check_size(layout: Layout, outputs: int) -> None:
    """Refuse a model too large to fit, naming the effect with the most terms."""
    count = (1 + sum(effect.terms for effect in layout.effects)) * outputs
    if count > MOST_COEFFICIENTS or layout.width > 2 * MOST_COEFFICIENTS:
        largest = max(layout.effects, key=lambda effect: effect.terms)
        raise InputError(
            f"The model would have {count:,} coefficients, and the limit is {MOST_COEFFICIENTS:,}. "
            f"'{shown(largest.name)}' brings {largest.terms * outputs:,} of them. Leave columns "
            "out with --ignore, or use the estimators, such as sw.LassoCV, for wider data."
        )


def _coded(
    factor: Factor, effect: frozenset[Factor], effects: Container[frozenset[Factor]]
) -> Factor:
    """Give a category's reference a term too, unless the rest of the effect stands for it."""
    rest = effect - {factor}
    if isinstance(factor, Category) and rest and rest not in effects:
        return replace(factor, reference=None)
    return factor


def _references(roles: Roles, options: Options) -> dict[str, str]:
    categories = [name for name in roles.inputs if roles.columns[name].kind == "category"]
    references = {}
    for pair in options.reference:
        named = [n for n in categories if pair.casefold().startswith(n.casefold() + "=")]
        if not named:
            raise InputError(
                f"--reference '{shown(pair)}' must be COLUMN=LEVEL for a category in the model. "
                "For number codes, add --categorical."
            )
        name = max(named, key=lambda name: (pair.startswith(name), len(name)))
        references[name] = pair[len(name) + 1 :]
    return references


def _category(column: Column, tally: Tally, reference: str | None, imputing: bool) -> Category:
    counts = tally.counts if imputing else tally.complete
    assert counts is not None
    if (levels := np.count_nonzero(counts)) > MOST_LEVELS:
        raise InputError(
            f"'{shown(column.name)}' has {levels:,} levels, and the limit is {MOST_LEVELS:,}. "
            "Pool its rare levels, or leave it out with --ignore."
        )
    labels = [column.labels[code] for code in np.flatnonzero(counts)]
    first = 0
    if reference is not None:
        first = labels.index(find_label(labels, reference, f"--reference for '{column.name}'"))
    return Category(column.name, tuple(labels), first, imputing and tally.gaps.rows > 0)


def _numbers(part: Part, column: Column, tally: Tally) -> list[Number]:
    name, plain = part.column, Number(part.column)
    assert tally.span is not None
    if part.shape == "log":
        if tally.span.low <= 0:
            raise InputError(
                f"log({shown(name)}) needs values above 0, but '{shown(name)}' goes down to "
                f"{tally.span.low:g}. Use spline({shown(name)}, 4), or add a constant to it."
            )
        return [Number(name, "log")]
    if part.shape == "plain":
        return [plain]
    values = column.values[~column.gaps]
    if (distinct := len(np.unique(values))) <= part.count:
        raise InputError(
            f"{part.shape}({shown(name)}, {part.count}) needs more than {part.count} different "
            f"values, and '{shown(name)}' has {distinct}. Lower the number, or use --categorical."
        )
    if part.shape == "poly":
        return [plain, *(Number(name, "power", order) for order in range(2, part.count + 1))]
    knots = _knots(values, np.ones(len(values)), part.count)
    return [plain, *(Number(name, "spline", order, knots) for order in range(1, part.count))]


def _centred(number: Number, column: Column) -> Number:
    values = number.values(column)
    if not len(values := values[~np.isnan(values)]):
        return number
    return replace(number, centre=float(choose_shift(values[:, None])[0]))


def with_knots(layout: Layout, training: Batch, counts: bool) -> Layout:
    """Return the layout with its splines' knots at the quantiles of some training rows."""

    def placed(factor: Factor) -> Factor:
        if not (isinstance(factor, Number) and factor.knots):
            return factor
        column = training[factor.column]
        weights = training.weights if counts else np.ones(len(training))
        knots = _knots(column.values[~column.gaps], weights[~column.gaps], len(factor.knots) - 1)
        return replace(factor, knots=knots)

    effects = (Effect(tuple(map(placed, effect.factors))) for effect in layout.effects)
    return Layout(tuple(effects), layout.gappy)


def _knots(values: Vector, counts: Vector, pieces: int) -> tuple[float, ...]:
    """Return knots at even quantiles, as R does, or at those of the distinct values if they tie."""
    shares = np.linspace(0, 1, pieces + 1)
    distinct, which = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return tuple(shares.tolist())
    counts = np.bincount(which, counts / min(counts.min(), 1.0))
    ends = counts.cumsum()
    ranks = np.column_stack([ends - counts, ends - 1]).ravel()
    knots = np.interp(shares * ranks[-1], ranks, distinct.repeat(2))
    if not (np.diff(knots) > 0).all():
        knots = np.quantile(distinct, shares)
    return tuple(knots.tolist())
