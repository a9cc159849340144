"""Plots of what the model says: the largest effects, and the prediction along each column."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from slopewise.report.coefficients import by_size
from slopewise.report.digits import short
from slopewise.report.plots import style
from slopewise.report.plots.chart import Chart
from slopewise.report.plots.marks import GUIDE, bars, intervals
from slopewise.report.plots.style import COLOURS, INK, MARKERS, dress, label
from slopewise.report.sentences import percent, predicted
from slopewise.results.pictures import Pictures, Shape
from slopewise.results.result import Coefficient, Result
from slopewise.tables.column import spell

EFFECTS_SHOWN, COLUMNS_SHOWN = 12, 8

# A ratio's log is cut off here, where an interval says no more than "unknown".
WIDEST_RATIO = 14.0


def effects(result: Result, pictures: Pictures) -> Chart | None:
    largest = by_size(result.coefficients)[:EFFECTS_SHOWN]
    if not largest:
        return None
    # Classes of one term stay together, and the terms run from the largest rise downwards.
    heights = {c.term: c.estimate * (c.step or 1.0) for c in reversed(largest)}
    largest.sort(key=lambda c: (-heights[c.term], c.term, (*result.classes, None).index(c.class_)))
    figures = np.array([[c.estimate, c.ci_low, c.ci_high] for c in largest], dtype=float)
    figures *= np.array([[c.step or 1.0] for c in largest])
    is_ratio, classes = result.log_target or bool(result.classes), result.classes
    axis = f"{'factor on' if is_ratio else 'change in'} {label(result.target)}"
    if classes:
        odds = f"{label(spell(classes[1]), 12)} " * (len(classes) == 2)
        axis = f"odds ratio, {odds}against {label(spell(classes[0]), 14)}"
    if is_ratio:
        figures = np.exp(figures.clip(-WIDEST_RATIO, WIDEST_RATIO))

    def draw(ax: Axes) -> None:
        dress(ax, axis)
        if is_ratio:
            reach = np.nanmin(figures, initial=1.0), np.nanmax(figures, initial=1.0)
            style.logarithmic(ax.xaxis, reach[0] / 1.02, reach[1] * 1.02, "×")
        ax.axvline(float(is_ratio), **GUIDE)
        rows = np.arange(len(largest), dtype=float)
        owners = np.array([classes.index(c.class_) if c.class_ is not None else 0 for c in largest])
        # Past the palette, a class is named beside each of its terms instead.
        coloured = 2 < len(classes) <= len(COLOURS)
        groups = np.unique(owners) if coloured else [0]
        handles = [
            intervals(ax, rows[own], figures[own].T, COLOURS[k], MARKERS[k])
            for k in groups
            for own in [(owners == k) | (not coloured)]
        ]
        style.name_rows(ax, [_step_name(c, not coloured) for c in largest], style.AXIS_CELLS - 6)
        if coloured:
            style.legend(ax, handles, [spell(classes[k]) for k in groups])

    caption = "What goes with a step up in a number, or with a level in place of its reference."
    if result.uncertainty.kind:
        caption += " Lines are 95% intervals: one that crosses the dashes may be no effect at all."
    return Chart("The largest effects", caption, draw)


def _step_name(each: Coefficient, with_class: bool) -> str:
    prefix = f"{spell(each.class_)}: " if with_class and each.class_ is not None else ""
    is_level = each.step == 1 and each.term.endswith("]")
    return prefix + each.term + ("" if is_level else f" +{short(each.step or 1.0)}")


def importance(result: Result, pictures: Pictures) -> Chart | None:
    shapes = [each for each in pictures.shapes[:COLUMNS_SHOWN] if each.importance]
    if len(shapes) < 2:
        return None

    names, shares = [each.column for each in shapes], [each.importance for each in shapes]
    draw = _shares(names, shares, "share of the variation in predictions")
    return Chart("What matters most", "The columns that make predictions differ.", draw)


def fitted_name(result: Result) -> str:
    """Return the name of the target on the scale that was fitted."""
    return f"log({label(result.target)})" if result.log_target else label(result.target)


def shape(result: Result, of: Shape) -> Chart:
    """Return the plot of one column's effect."""
    caption = ""
    if len(of.levels) < of.level_count:
        caption = f"It shows {len(of.levels)} levels of {of.level_count:,.0f}."
    draw = _draw_levels if of.levels else _draw_curve
    return Chart(of.column, caption, lambda ax: draw(ax, result, of))


def _draw_curve(ax: Axes, result: Result, of: Shape) -> None:
    dress(ax, of.column, predicted(result))
    handles = []
    for trace, colour, dashes, marker in zip(
        of.traces, COLOURS, style.DASHES, MARKERS, strict=False
    ):
        if trace.low:
            ax.fill_between(of.x, trace.low, trace.high, color=colour, alpha=0.16, linewidth=0)
        handles += ax.plot(of.x, trace.values, color=colour, linestyle=dashes)
        if seen := trace.observed:
            shade = colour if len(of.traces) > 1 else INK
            ax.plot(seen.x, seen.y, marker, markersize=4.2, color=shade, alpha=0.8, zorder=3)
    if result.classes:
        ax.yaxis.set_major_formatter(style.Percent())
        ax.update_datalim([(of.x[0], 0)])
    if of.kind == "date":
        style.dates(ax.xaxis)
    elif of.x[-1] - of.x[0] >= 1 and all(x.is_integer() for x in (of.x[0], of.x[-1], *of.typical)):
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    if len(handles) > 1:
        style.legend(ax, handles, [trace.label or "" for trace in of.traces])


def _draw_levels(ax: Axes, result: Result, of: Shape) -> None:
    dress(ax, predicted(result))
    order = np.argsort(-np.array(of.traces[0].values), kind="stable")
    rows, handles = np.argsort(order).astype(float), []
    for trace, colour, marker in zip(of.traces, COLOURS, MARKERS, strict=False):
        figures = np.array([each or trace.values for each in (trace.values, trace.low, trace.high)])
        handles.append(intervals(ax, rows, figures, colour, marker))
    cases = result.rows.cases or result.rows.used
    counts = [f"{short(round(share * cases), 1)}" for share in of.shares]
    style.name_rows(ax, [f"{label(of.levels[k], 28)} ({counts[k]})" for k in order], 40)
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    if result.classes:
        ax.xaxis.set_major_formatter(style.Percent())
        ax.update_datalim([(0, 0)])
        ax.autoscale_view()
    if len(handles) > 1:
        style.legend(ax, handles, [trace.label or "" for trace in of.traces])


def overlap(result: Result, pictures: Pictures) -> Chart | None:
    found = pictures.overlap
    if found is None:
        return None
    caption = "Near 100%, a column adds little that the others do not already say."
    axis = "share that the other columns explain"
    return Chart("Columns that overlap", caption, _shares(found.columns, found.shares, axis))


def _shares(names: Sequence[str], shares: Sequence[float], axis: str) -> Callable[[Axes], None]:
    def draw(ax: Axes) -> None:
        dress(ax, axis)
        bars(ax, names, shares, list(map(percent, shares)))

    return draw


def missing(result: Result, pictures: Pictures) -> Chart | None:
    gappy = (each for each in result.columns if each.missing and each.kind != "ignored")
    worst = sorted(gappy, key=lambda each: -each.missing)[:COLUMNS_SHOWN]
    if not worst:
        return None

    shares = [each.missing / result.rows.read for each in worst]
    draw = _shares([each.name for each in worst], shares, "share of rows without a value")
    return Chart("Gaps", "The columns with the most empty cells.", draw)
