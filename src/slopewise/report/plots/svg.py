"""A plot as SVG to set inside a page. It is drawn once, and its text stays text."""

import io
import re
import warnings
from collections.abc import Callable
from html import escape
from math import ceil
from typing import Any

from matplotlib import rcParams, rcParamsDefault
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FixedFormatter, FixedLocator, FuncFormatter

from slopewise.report.plots.style import FONT_SIZE, Plain, legend_height, styled
from slopewise.report.text import cells

# In points, which are about pixels on a telephone.
WIDTH, HEIGHT = 350, 250

# The room for a line of text, and for a named row.
LINE, ROW = 1.5 * FONT_SIZE, 19

# The widest tick label is looked for among so many of the longest.
MEASURED = 3


def inline_svg(
    draw: Callable[[Axes], object], title: str, width: float = WIDTH, height: float = HEIGHT
) -> str:
    """Return what `draw` puts on some axes as an `<svg>` element, named `title` for the blind.

    The plot grows past `height` if it has many named rows.
    """
    # The salt keeps one plot's identifiers apart from another's, and the same on every run.
    with styled(**_defaults() | {"svg.hashsalt": title}), warnings.catch_warnings():
        # The browser draws the text, with fonts that Matplotlib may lack.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(dpi=72, frameon=False)
        ax = figure.add_axes((0, 0, 1, 1), facecolor="none")
        draw(ax)
        height = _arrange(figure, ax, width, height)
        text = io.StringIO()
        FigureCanvasSVG(figure).print_svg(text, metadata={"Date": None})  # type: ignore[no-untyped-call]
    body = text.getvalue().partition("</defs>")[2]
    body = re.sub(r'<g id="[^"]*"', "<g", body)
    return f'<svg viewBox="0 0 {width:g} {height:g}" role="img" aria-label="{escape(title)}">{body}'


def _defaults() -> dict[str, Any]:
    """Return what undoes the user's own Matplotlib style, so that a page is the same anywhere."""
    # Asking for the backend would make Matplotlib choose one.
    names = (name for name in rcParamsDefault if "." in name)
    return {
        name: rcParamsDefault[name] for name in names if rcParams[name] != rcParamsDefault[name]
    }


def _arrange(figure: Figure, ax: Axes, width: float, height: float) -> float:
    """Leave room for the labels without drawing them, and return the height."""
    formatter, labels = ax.yaxis.get_major_formatter(), list(_ticks(ax.yaxis).values())
    left = (
        8
        + max(map(_width, sorted(labels, key=cells)[-MEASURED:]), default=0)
        + (LINE + 4) * bool(ax.get_ylabel())
    )
    ticked = bool(len(ax.xaxis.get_majorticklocs()))
    bottom, right, top = 9 + LINE * (ticked + bool(ax.get_xlabel())), 16.0, 8.0
    top += legend_height(ax)
    if isinstance(formatter, FixedFormatter | FuncFormatter):
        # Rows are neither squeezed nor, unless they are those of a grid, spread far apart.
        is_grid = ticked and not ax.spines["bottom"].get_visible()
        least, most = (room * len(labels) + bottom + top for room in (ROW, 2.6 * ROW))
        height = max(height if is_grid else min(height, most), least)
    height = round(height)
    inner = width - left - right, height - bottom - top
    _thin(ax.xaxis, inner[0])
    figure.set_size_inches(width / 72, height / 72)
    ax.set_position((left / width, bottom / height, inner[0] / width, inner[1] / height))
    # A long label is centred on the figure, as the axes may be much narrower.
    overhangs = _width(ax.get_xlabel()) > inner[0]
    centre = (width / 2 - left) / inner[0] if overhangs else 0.5
    ax.xaxis.set_label_coords(centre, -(LINE * ticked + 7) / inner[1])
    ax.yaxis.set_label_coords(-(left - LINE + 2) / inner[0], 0.5)
    return height


def _ticks(axis: Axis) -> dict[float, str]:
    """Return the place and the label of each tick that is in view."""
    places, (low, high) = list(axis.get_majorticklocs()), sorted(axis.get_view_interval())
    labels = axis.get_major_formatter().format_ticks(places)
    return {at: text for at, text in zip(places, labels, strict=True) if low <= at <= high}


def _thin(axis: Axis, room: float) -> None:
    """Drop ticks of numbers so long that they would run into each other."""
    ticks = _ticks(axis)
    if ticks and isinstance(axis.get_major_formatter(), Plain):
        needed = len(ticks) * (_width(max(ticks.values(), key=len)) + 4)
        if needed > room:
            axis.set_major_locator(FixedLocator(list(ticks)[:: ceil(needed / room)]))


def _width(text: str) -> float:
    """Return the width of a label in Matplotlib's font, which is wider than most browsers'."""
    font = FontProperties(size=FONT_SIZE)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
