"""The figures and sentences of an exploration, which the terminal and the page share."""

import math
from collections.abc import Sequence
from itertools import accumulate
from statistics import fmean

import numpy as np

from slopewise.blocks.block import Indices
from slopewise.report.digits import NONE, counted, short
from slopewise.report.sentences import date, percent
from slopewise.results.exploration import Correlation, Outliers, Overview, Profile, Repeat, Scatter
from slopewise.tables.column import spell
from slopewise.tables.wording import listed, more, shown

BLOCKS = "_▁▂▃▄▅▆▇█"
PLAIN_BLOCKS = str.maketrans(BLOCKS, "_.:-=+*%#")  # for output that is not in Unicode
MEASURES = {"pearson": "r", "correlation_ratio": "eta", "cramers_v": "V"}
_MEANINGS = {
    "pearson": "r is Pearson's correlation of two numbers, from -1 to 1.",
    "correlation_ratio": "Eta links a number with a category, from 0 to 1.",
    "cramers_v": "V is Cramer's measure for two categories, from 0 to 1.",
}
OUTLIER_RULE = (
    "Outliers lie more than 3 interquartile ranges beyond the quartiles. Where those are equal, "
    "the 1st and 99th percentiles stand in."
)

# Beyond this many days from 1970 a date has no four-digit year.
LAST_DAY = 2_900_000
ENOUGH_VARIANCE = 0.9


def figure(value: float | None, column: Profile) -> str:
    """Write a value of a column, with the digits that tell it from the column's others."""
    spread = column.distribution
    if value is None or spread is None:
        return NONE
    span = spread.max - spread.min
    if column.kind == "date" and abs(value) < LAST_DAY:
        return date(value, math.inf) + (date(value, 0)[-6:] if 0 < span < 3 else "")
    ratio = abs(value) / (spread.q3 - spread.q1 or span) if span else 1.0
    shared = math.floor(math.log10(ratio)) if 10 <= ratio < math.inf else 0
    return amount(value, 3 + min(shared, 13) * (abs(value) > span))


def amount(value: float | None, digits: int = 3) -> str:
    """Write a number briefly.

    Examples
    --------
    >>> amount(180796.06), amount(12_345_678), amount(1.5e-9), amount(1e15 + 2, 16)
    ('180,796', '12.3M', '1.5e-09', '1,000,000,000,000,002')
    """
    if value is None:
        return NONE
    size = abs(value)
    if digits > 6 and 1 <= size < 1e16:
        return f"{value:,.{digits}g}" if size < 10**digits else f"{value:,.0f}"
    if 0 < size < 1e-4 or size >= 1e12:
        return f"{value:.{digits}g}"
    if size >= 1e6:
        return short(value / 1e9, digits) + "B" if size >= 1e9 else short(value / 1e6, digits) + "M"
    return short(value, digits)


def share(part: float) -> str:
    """Write a share for a table, never rounded to all or nothing."""
    return percent(part).replace("under ", "<").replace("over ", ">")


def sparkline(counts: Sequence[int], width: int) -> str:
    """Return a histogram as a line of blocks, in which a bar with any rows shows.

    Examples
    --------
    >>> sparkline([80, 40, 0, 1], 4), sparkline([80, 40, 0, 1], 2)
    ('█▄_▁', '█▁')
    """
    step = math.ceil(len(counts) / width)
    bars = [fmean(counts[start : start + step]) for start in range(0, len(counts), step)]
    return "".join(BLOCKS[math.ceil(bar / (max(bars) or 1) * (len(BLOCKS) - 1))] for bar in bars)


def commonest(column: Profile, most: int) -> str:
    """Return a category's first labels with their shares."""
    return ", ".join(
        f"{shown(spell(level.label))} {share(level.share)}" for level in column.levels[:most]
    )


def notable(result: Overview) -> list[Profile]:
    """Return the columns with the target first, then those nearest to it, and unusable last."""
    ranks = {each.columns[0]: k for k, each in enumerate(result.target_correlations)}
    return sorted(
        result.columns,
        key=lambda c: (c.name != result.target, ranks.get(c.name, len(ranks)), bool(c.unusable)),
    )


def title(result: Overview) -> str:
    """Return the table's size."""
    return f"{counted(result.rows, 'row')} and {counted(len(result.columns), 'column')}"


def contents(result: Overview) -> str:
    """Say what kinds of column there are, and how many rows have gaps."""
    kinds = [each.kind for each in result.columns]
    nouns = [("number", "numbers"), ("category", "categories"), ("date", "dates")]
    parts = [counted(kinds.count(kind), kind, plural) for kind, plural in nouns if kind in kinds]
    if "ignored" in kinds:
        parts.append(f"{kinds.count('ignored'):,} that cannot be used")
    gappy = sorted((c for c in result.columns if c.missing), key=lambda c: -c.missing)
    gaps = "No cell is missing."
    if gappy:
        several = f"{len(gappy):,} columns, most in " * (len(gappy) > 1)
        gaps = (
            f"There are gaps in {several}'{shown(gappy[0].name)}' "
            f"({percent(gappy[0].missing_share)}). Complete rows: {result.complete_rows:,} "
            f"({percent(result.complete_rows / result.rows)})."
        )
    return f"Columns: {', '.join(parts)}. {gaps}"


def left_out(result: Overview) -> list[str]:
    """Say which columns a fit would not use, if any."""
    reasons: dict[str, list[str]] = {}
    for each in result.columns:
        if each.unusable:
            reasons.setdefault(each.unusable, []).append(each.name)
    told = "; ".join(f"{listed(names, 4)} ({why})" for why, names in reasons.items())
    return [f"A fit would leave out {told}."] if reasons else []


def balance(result: Overview) -> str:
    """Say what there is to beat in predicting the target."""
    column = result.column(result.target or "")
    gaps = f" It is missing in {counted(column.missing, 'row')}." if column.missing else ""
    if spread := column.distribution:
        low, q1, median, q3, high = (
            figure(each, column)
            for each in (spread.min, spread.q1, spread.median, spread.q3, spread.max)
        )
        return (
            f"'{shown(column.name)}' runs from {low} to {high}. Half of its values lie between "
            f"{q1} and {q3}, around a median of {median}.{gaps}"
        )
    top = column.levels[0]
    return (
        f"'{shown(column.name)}' has {len(result.classes)} classes. Always answering "
        f"'{shown(spell(top.label))}' is right {percent(top.share)} of the time.{gaps}"
    )


def strength(found: Correlation) -> str:
    """Write a correlation, with a question mark if chance could explain it."""
    return f"{found.value:.2f}{'' if found.beyond_chance else '?'}"


def meanings(correlations: Sequence[Correlation]) -> str:
    """Explain the measures that some correlations use."""
    used = {each.measure for each in correlations}
    told = [text for measure, text in _MEANINGS.items() if measure in used]
    if not all(each.beyond_chance for each in correlations):
        told.append("A ? marks one that chance could explain, among so many comparisons.")
    return " ".join(told)


def repeats(result: Overview) -> list[str]:
    """Return a sentence for each set of columns that repeat the same others, the closest first."""
    alike: dict[tuple[str, ...], list[Repeat]] = {}
    found = (each for group in result.redundant for each in group.repeats)
    for each in sorted(found, key=lambda each: -round(each.share, 9)):
        alike.setdefault(each.sources, []).append(each)
    sentences = []
    for sources, own in alike.items():
        least, most = (percent(round(each.share, 9)) for each in (own[-1], own[0]))
        verb, whose = ("repeats", "its") if len(own) == 1 else ("repeat", "their")
        sentences.append(
            f"{listed([each.column for each in own], 4)} {verb} {listed(sources, 6)}: "
            f"{least}{f' to {most}' * (least != most)} of {whose} variation."
        )
    return sentences


def furthest(result: Overview, found: Outliers, most: int) -> str:
    """Return a column's furthest values, each with its place."""
    column, first = result.column(found.column), found.furthest[:most]
    told = ", ".join(f"{figure(each.value, column)} on {each.where}" for each in first)
    return told + more(found.count - len(first))


def variance(shares: Sequence[float], columns: int) -> str:
    """Say how much of the numbers' variance a few components hold."""
    totals = list(accumulate(shares))
    sentence = (
        f"Two components hold {totals[1]:.2%} of the variance of {columns:,} standardised columns"
    )
    needed = 1 + sum(total < ENOUGH_VARIANCE for total in totals)
    if needed > len(totals):
        return f"{sentence}, and {len(totals)} hold {percent(totals[-1])}."
    return f"{sentence}, and it takes {needed} to hold 90%." if needed > 2 else f"{sentence}."


def class_groups(result: Overview, most: int) -> tuple[list[str], Indices]:
    """Return names for at most `most` groups of classes, largest first, and each class's group."""
    order = np.argsort([-each.count for each in result.classes], kind="stable")
    names = [shown(spell(result.classes[k].label)) for k in order]
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1} others"]
    return names, np.minimum(order.argsort(), most - 1)


def groups(result: Overview, scatter: Scatter, most: int) -> tuple[list[str], Indices]:
    """Return the names of the scatter's groups, and each point's: -1 if it has no target.

    A target of numbers is cut at its quartiles.
    """
    if result.target is None:
        return [""], np.zeros(len(scatter.rows), np.intp)
    column = result.column(result.target)
    if (spread := column.distribution) is None:
        names, places = class_groups(result, most)
        by_label = dict(zip((each.label for each in result.classes), places, strict=True))
        return names, np.array([-1 if t is None else by_label[t] for t in scatter.target])
    cuts = [spread.q1, spread.q3] if spread.q1 < spread.q3 else [spread.median] * 2
    low, high = (figure(cut, column) for cut in cuts)
    names = [f"under {low}", f"{low} to {high}" if low != high else low, f"over {high}"]
    y = np.array(scatter.target, dtype=float)
    return names, np.where(np.isnan(y), -1, (y >= cuts[0]).astype(np.intp) + (y > cuts[1]))
