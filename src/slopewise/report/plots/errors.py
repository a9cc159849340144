"""Plots of the fitted rows' errors, and of the rows that pull the hardest."""

import numpy as np
from matplotlib.axes import Axes

from slopewise.report.plots import style
from slopewise.report.plots.chart import Chart
from slopewise.report.plots.columns import fitted_name
from slopewise.report.plots.marks import GUIDE, dots, intervals, points
from slopewise.report.plots.style import BLUE, FONT_SIZE, INK, ORANGE, dress, label
from slopewise.results.pictures import Errors, Leverage, Pictures
from slopewise.results.result import Result

ERROR = "error, in standard deviations"
READING = "The thick line, their average, should stay at 0, and the thin ones evenly apart."

# The shares of a plot's width and height that a row's name takes.
NAME_WIDTH, NAME_HEIGHT = 0.33, 0.06


def predicted(result: Result, pictures: Pictures) -> Chart | None:
    found = pictures.residuals
    if found is None:
        return None

    def draw(ax: Axes) -> None:
        dress(ax, f"predicted {label(result.target)}", f"actual {label(result.target)}")
        (x, y, depth), ends = points(found.actual), np.array(found.actual.x_span)
        if result.log_target:
            x, y, ends = (np.exp(each.clip(-300, 300)) for each in (x, y, ends))
            for axis in (ax.xaxis, ax.yaxis):
                style.logarithmic(axis, *ends)
        dots(ax, x, y, depth)
        ax.plot(ends, ends, **GUIDE)

    caption = "Perfect predictions would lie on the dashes. Darker dots hold more rows."
    return Chart("Predicted and actual", caption, draw)


def residuals(result: Result, pictures: Pictures) -> Chart | None:
    found = pictures.residuals
    if found is None:
        return None

    def draw(ax: Axes) -> None:
        dress(ax, f"predicted {fitted_name(result)}", _error_name(result))
        _draw_errors(ax, found.errors)

    return Chart("Errors (residuals)", READING, draw)


def along(result: Result, found: Errors) -> Chart:
    """Return the plot of the errors along a column."""
    name = found.column or ""

    def draw(ax: Axes) -> None:
        if found.cloud:
            dress(ax, name, _error_name(result))
            _draw_errors(ax, found)
            if any(each.name == name and each.kind == "date" for each in result.columns):
                style.dates(ax.xaxis)
            return
        dress(ax, _error_name(result))
        mean, reach = np.array(found.trend.y), 2 * np.array(found.spread)
        intervals(ax, np.array(found.trend.x), np.array([mean, mean - reach, mean + reach]))
        ax.axvline(0, **GUIDE)
        style.name_rows(ax, found.levels)

    levels = "Dots, the averages, should be at 0, and the lines that hold most errors equally long."
    return Chart(f"Errors by {name}", READING if found.cloud else levels, draw)


def _error_name(result: Result) -> str:
    return ERROR if result.classes else "actual − predicted"


def _draw_errors(ax: Axes, found: Errors) -> None:
    if found.cloud:
        dots(ax, *points(found.cloud))
    ax.axhline(0, **GUIDE)
    x, mean, reach = found.trend.x, np.array(found.trend.y), 2 * np.array(found.spread)
    ax.plot(x, mean - reach, x, mean + reach, color=ORANGE, linewidth=0.8)
    ax.plot(x, mean, color=ORANGE, linewidth=2.2)


def quantiles(result: Result, pictures: Pictures) -> Chart | None:
    found = pictures.residuals
    if found is None:
        return None

    def draw(ax: Axes) -> None:
        dress(ax, "expected from a normal distribution", ERROR)
        x = found.quantiles.x
        ax.plot([x[0], x[-1]], [x[0], x[-1]], **GUIDE)
        ax.plot(x, found.quantiles.y, "o", markersize=4.5, color=BLUE)

    caption = "Ends that leave the dashes mean more large errors, or fewer, than a bell curve has."
    return Chart("Errors against a bell curve", caption, draw)


def leverage(result: Result, pictures: Pictures) -> Chart | None:
    found = pictures.leverage
    if found is None:
        return None

    def draw(ax: Axes) -> None:
        dress(ax, "leverage: how unusual the row is", ERROR)
        dots(ax, *points(found.cloud))
        ax.axhline(0, **GUIDE)
        _name_flagged(ax, found)

    caption = "A row that is both unusual and badly predicted bends the model. Rings pull the most."
    return Chart("Rows that pull", caption, draw)


def _name_flagged(ax: Axes, found: Leverage) -> None:
    x, y = ([getattr(row, name) for row in found.flagged] for name in ("leverage", "residual"))
    ax.plot(x, y, "o", markersize=8, markerfacecolor="none", mec=ORANGE, markeredgewidth=1.3)
    across, up = np.interp(x, found.cloud.x_span, (0, 1)), np.interp(y, found.cloud.y_span, (0, 1))
    # Where each ring, with its name once it has one, starts and ends.
    starts, ends = across.copy(), across.copy()
    for k, row in enumerate(found.flagged):
        beside = (np.abs(up - up[k]) < NAME_HEIGHT) & (np.arange(len(up)) != k)
        room = [
            (low, high)
            for low, high in [
                (across[k], across[k] + NAME_WIDTH),
                (across[k] - NAME_WIDTH, across[k]),
            ]
            if low > -0.1 and high < 1.1 and not (beside & (starts < high) & (ends > low)).any()
        ]
        if row.where is None or not room:
            continue
        starts[k], ends[k] = room[0]
        name, leftwards = label(row.where, 18), starts[k] < across[k]
        ax.annotate(
            name,
            (row.leverage, row.residual),
            (-7 if leftwards else 7, 0),
            textcoords="offset points",
            ha="right" if leftwards else "left",
            va="center",
            color=INK,
            fontsize=FONT_SIZE - 1,
        )


def neighbours(result: Result, pictures: Pictures) -> Chart | None:
    found = pictures.neighbours
    if found is None:
        return None

    def draw(ax: Axes) -> None:
        dress(ax, "error of the row before", _error_name(result))
        _draw_errors(ax, found)

    caption = "The thick line is level for independent rows. It slants if neighbours are alike."
    return Chart("Neighbouring rows", caption, draw)
