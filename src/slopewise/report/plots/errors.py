"""Plots of the fitted rows' errors, and of the rows that pull the hardest."""

import numpy as np
from matplotlib.axes import Axes

from slopewise.report.plots import style
from slopewise.report.plots.chart import Chart
from slopewise.report.plots.columns import fitted_name
from slopewise.report.plots.marks import GUIDE, dots, points
from slopewise.report.plots.style import BLUE, FONT_SIZE, INK, ORANGE, dress, label
from slopewise.results.pictures import Leverage, Pictures
from slopewise.results.result import Result

ERROR = "error, in standard deviations"

# Two rows' names collide when they are closer than these shares of a plot's width and height.
NAME_WIDTH, NAME_HEIGHT = 0.45, 0.08
NAMED_ROWS = 3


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
        dress(ax, f"predicted {fitted_name(result)}", "actual − predicted")
        dots(ax, *points(found.errors))
        ax.axhline(0, **GUIDE)
        x, mean, spread = found.trend.x, np.array(found.trend.y), np.array(found.spread)
        ax.plot(x, mean - 2 * spread, x, mean + 2 * spread, color=ORANGE, linewidth=0.8)
        ax.plot(x, mean, color=ORANGE, linewidth=2.2)

    caption = "The thick line, their average, should stay at 0, and the thin ones evenly apart."
    return Chart("Errors (residuals)", caption, draw)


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
    named: list[tuple[float, float]] = []
    for row in found.flagged[:NAMED_ROWS]:
        across = float(np.interp(row.leverage, found.cloud.x_span, (0, 1)))
        up = float(np.interp(row.residual, found.cloud.y_span, (0, 1)))
        if any(abs(across - a) < NAME_WIDTH and abs(up - u) < NAME_HEIGHT for a, u in named):
            continue
        named.append((across, up))
        name, leftwards = label(row.where), across > 0.5
        ax.text(
            row.leverage,
            row.residual,
            f"{name}  " if leftwards else f"  {name}",
            ha="right" if leftwards else "left",
            va="center",
            color=INK,
            fontsize=FONT_SIZE - 1,
        )


def neighbours(result: Result, pictures: Pictures) -> Chart | None:
    found = pictures.neighbours
    if found is None or not any(found.rows):
        return None

    def draw(ax: Axes) -> None:
        dress(ax, "error of the row before", ERROR)
        dots(ax, *points(found))
        ax.axhline(0, **GUIDE)

    caption = "Independent rows make a round cloud. A slant means that neighbours are alike."
    return Chart("Neighbouring rows", caption, draw)
