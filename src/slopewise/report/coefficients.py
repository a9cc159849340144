"""Coefficients and their effects, as text."""

from collections.abc import Sequence
from itertools import groupby

from slopewise.report import text
from slopewise.report.digits import NONE, justified, p_value, rounded, short
from slopewise.results.result import Coefficient
from slopewise.tables.column import spell

# Digits before the point are kept up to this many, as in a price, and are zeros beyond.
MOST_DIGITS = 6


def by_size(coefficients: Sequence[Coefficient]) -> list[Coefficient]:
    """Return the terms that have an effect, the largest standardised one first."""
    effects = (each for each in coefficients if each.standardised)
    return sorted(effects, key=lambda each: -abs(each.standardised or 0.0))


def coefficient_table(coefficients: Sequence[Coefficient]) -> list[str]:
    """Return estimates with their uncertainty or, where they have none, their relative size."""
    if any(each.std_error is not None for each in coefficients):
        heads, line = ["estimate", "std error", "95% interval", "p"], _with_errors
    else:
        heads, line = ["estimate", "standardised"], _without_errors
    rows = [["term", *heads]]
    for label, own in groupby(coefficients, lambda each: each.class_):
        if label is not None:
            rows.append([f"{spell(label)}:", *[""] * len(heads)])
        rows += [["  " * (label is not None) + each.term, *line(each)] for each in own]
    return text.table(rows)


def _with_errors(each: Coefficient) -> list[str]:
    estimate, error, low, high = (
        justified(x, each.std_error)
        for x in (each.estimate, each.std_error, each.ci_low, each.ci_high)
    )
    interval = NONE if each.std_error is None else f"{low} to {high}"
    return [estimate, error, interval, p_value(each.p_value)]


def _without_errors(each: Coefficient) -> list[str]:
    size = "" if each.standardised is None else f"{round(each.standardised, 3) + 0.0:.3f}"
    return [rounded(float(f"{each.estimate:.{MOST_DIGITS}g}"), 3), size]


def effect_table(coefficients: Sequence[Coefficient], levels: Sequence[bool]) -> list[str]:
    """Return odds ratios and changes in probability, per step unless a term is a level."""
    rows = [["term", "per", "odds ratio", "probability"]]
    for each, is_level in zip(coefficients, levels, strict=True):
        name = each.term if each.class_ is None else f"{spell(each.class_)}: {each.term}"
        change = NONE
        if each.marginal_effect is not None and abs(each.marginal_effect) <= 100:
            change = (
                f"{each.marginal_effect:+.{1 if abs(each.marginal_effect) >= 1 else 2}f} points"
            )
        step = "" if is_level or not each.step else f"+{short(each.step)}"
        rows.append([name, step, rounded(each.odds_ratio_per_step, 3), change])
    return text.table(rows)
