"""Marks that several plots make: binned points, guide lines, bars and shaded grids."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D

from slopewise.blocks.block import Matrix, Vector
from slopewise.report.plots.style import BLUE, FONT_SIZE, INK, MUTED, ORANGE, label, name_rows
from slopewise.results.pictures import Cloud

GUIDE: dict[str, Any] = {"color": MUTED, "linewidth": 0.9, "linestyle": (0, (4, 3))}

# For each depth of a cloud's cells, the size of its dot and the strength of its colour.
DOTS = (3.4, 0.55), (4.0, 0.55), (4.6, 0.68), (5.1, 0.84), (5.6, 1.0)
# Fewer dots than this have room to be larger.
SPARSE = 120


def points(cloud: Cloud) -> tuple[Vector, Vector, Vector]:
    """Return the centre and the depth of each of a cloud's cells that is not empty."""
    filled = [
        (across + up % 2 / 2, up, int(mark))
        for up, row in enumerate(cloud.rows)
        for across, mark in enumerate(row)
        if mark != " "
    ]
    across, up, depth = np.array(filled).reshape(-1, 3).T
    (left, right), (bottom, top) = cloud.x_span, cloud.y_span
    x = left + (right - left) * np.minimum(across / (cloud.columns - 1), 1)
    return x, bottom + (top - bottom) * up / (len(cloud.rows) - 1), depth


def dots(
    ax: Axes, x: Vector, y: Vector, depth: Vector, colour: str = BLUE, marker: str = "o"
) -> Line2D:
    """Draw a cloud's `points`, larger and darker where they stand for more rows."""
    scale = 1.35 if len(x) < SPARSE else 1.0
    for level, (size, strength) in enumerate(DOTS):
        own = depth == level
        (drawn,) = ax.plot(
            x[own], y[own], marker, ms=scale * size, mew=0, color=colour, alpha=strength
        )
    return drawn


def intervals(
    ax: Axes, rows: Vector, figures: Matrix, colour: str = BLUE, marker: str = "o"
) -> Line2D:
    """Draw a dot on a line in each row, given `figures`: the values, the lows and the highs."""
    values, low, high = figures
    ends = np.column_stack([low, high, np.full(len(rows), np.nan)]).ravel()
    ax.plot(ends, rows.repeat(3), color=colour, linewidth=2, alpha=0.5)
    return ax.plot(values, rows, marker, markersize=6.5, color=colour)[0]


def bars(ax: Axes, names: Sequence[str], lengths: Sequence[float], texts: Sequence[str]) -> None:
    """Draw a named bar for each length, with a text at its end."""
    boxes = [
        [(0, k - 0.32), (length, k - 0.32), (length, k + 0.32), (0, k + 0.32)]
        for k, length in enumerate(lengths)
    ]
    ax.add_collection(PolyCollection(boxes, facecolors=BLUE, linewidths=0))
    reach = max(lengths) or 1.0
    for k, (length, text) in enumerate(zip(lengths, texts, strict=True)):
        ax.text(length + reach / 50, k, text, va="center", color=MUTED, fontsize=FONT_SIZE - 1)
    name_rows(ax, names)
    ax.set(xlim=(0, 1.25 * reach), xticks=[])
    ax.grid(False)
    ax.spines["bottom"].set_visible(False)


def grid(
    ax: Axes,
    rows: Sequence[str],
    columns: Sequence[str],
    shades: Matrix,
    texts: Sequence[Sequence[str]],
) -> None:
    """Draw a table whose cells are shaded from -1 (orange) through 0 to 1 (blue)."""
    up, across = np.indices(shades.shape).reshape(2, -1)
    corners = 0.48 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    flat = shades.reshape(-1, 1)
    hues = np.where(flat < 0, to_rgb(ORANGE), to_rgb(BLUE))
    colours = 0.96 + np.abs(flat) * (hues - 0.96)
    boxes = np.column_stack([across, up])[:, None] + corners
    ax.add_collection(PolyCollection(list(boxes), facecolors=colours, linewidths=0))
    size = FONT_SIZE - (len(columns) > 4) * 1.5
    for i, row in enumerate(texts):
        for j, text in enumerate(row):
            colour = "white" if abs(shades[i, j]) > 0.65 else INK
            ax.text(j, i, text, ha="center", va="center", color=colour, fontsize=size)
    name_rows(ax, rows)
    names = [label(name, max(48 // (len(columns) + 1), 3)) for name in columns]
    ax.set_xticks(range(len(columns)), names, parse_math=False, color=INK)
    ax.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(rows) - 0.5, -0.5))
    ax.grid(False)
    ax.spines["bottom"].set_visible(False)
