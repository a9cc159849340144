"""The plots of an exploration, and `exploration.plot`, which draws them on Matplotlib axes."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import MaxNLocator

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.errors import InputError
from slopewise.report.digits import counted
from slopewise.report.exploring import wording
from slopewise.report.plots import style
from slopewise.report.plots.chart import Chart
from slopewise.report.plots.gallery import drawn
from slopewise.report.plots.marks import DOTS, bars, dots
from slopewise.results.exploration import Correlation, Distribution, Overview, Profile
from slopewise.tables.column import spell
from slopewise.tables.wording import listed, shown

MOST_BARS, MOST_LEVELS, MOST_COMPONENTS = 12, 8, 20
ROUND = 1, 2, 5, 10

# The dots across the scatter and up it. With more than its cells, rare classes would gain places.
PLACES = 60, 34

# Matplotlib's own sums overflow beyond this.
LARGEST_DRAWN = 1e300

# For a target's lowest quarter, middle half and highest quarter.
LOW_TO_HIGH = style.BLUE, style.FAINT, style.ORANGE


def _bars(
    title: str, caption: str, names: list[str], lengths: list[float], texts: list[str], axis: str
) -> Chart | None:
    def draw(ax: Axes) -> None:
        style.dress(ax, axis)
        bars(ax, names[:MOST_BARS], lengths[:MOST_BARS], texts[:MOST_BARS])

    return Chart(title, caption, draw) if names else None


def _shares(title: str, caption: str, shares: list[tuple[str, float]]) -> Chart | None:
    names, lengths = [name for name, _ in shares], [part for _, part in shares]
    return _bars(title, caption, names, lengths, [*map(wording.share, lengths)], "share of rows")


def missing(result: Overview) -> Chart | None:
    """Return the columns with the most gaps."""
    gappy = sorted((c for c in result.columns if c.missing), key=lambda c: -c.missing)
    shares = [(each.name, each.missing_share) for each in gappy]
    return _shares("Missing values", "The columns with the most gaps.", shares)


def classes(result: Overview) -> Chart | None:
    """Return the share of each class."""
    levels = result.column(result.target or "").levels if result.classes else ()
    shares = [(spell(each.label), each.share) for each in levels]
    return _shares("Class balance", f"The classes of {result.target}.", shares)


def target_correlations(result: Overview) -> Chart | None:
    """Return the columns that go most with the target."""
    found = [each for each in result.target_correlations if each.beyond_chance]
    caption = "Each column on its own."
    if any(each.value < 0 for each in found[:MOST_BARS]):
        caption += " A minus sign means that one falls as the other rises."
    names = [each.columns[0] for each in found]
    return _strengths(f"What goes with {result.target}", caption, names, found)


def correlations(result: Overview) -> Chart | None:
    """Return the pairs of other columns that go most together."""
    found = [each for each in result.correlations if each.beyond_chance]
    names = [" & ".join(style.label(name, 11) for name in each.columns) for each in found]
    return _strengths("Strongest pairs", "The columns that go most together.", names, found)


def _strengths(
    title: str, caption: str, names: list[str], found: list[Correlation]
) -> Chart | None:
    texts = [f"{each.value:.2f}".replace("-", "−") for each in found]
    return _bars(title, caption, names, [abs(each.value) for each in found], texts, "strength")


def explained_variance(result: Overview) -> Chart | None:
    """Return each principal component's share of the variance."""
    if result.pca is None:
        return None
    shares = np.array(result.pca.variance_shares[:MOST_COMPONENTS])

    def draw(ax: Axes) -> None:
        style.dress(ax, "component", "share of variance")
        places = np.arange(1, len(shares) + 1)
        each = ax.bar(places, shares, 0.7, color=style.BLUE)
        (total,) = ax.plot(places, shares.cumsum(), "o-", ms=4, color=style.INK, linewidth=1.2)
        ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=ROUND))
        ax.yaxis.set_major_formatter(style.Percent())
        ax.set_xlim(0.4, len(shares) + 0.6)
        ax.grid(False, axis="x")
        style.legend(ax, [each[0], total], ["each", "so far"])

    caption = "The faster the line rises, the more the columns repeat each other."
    return Chart("Variance held by each component", caption, draw)


def components(result: Overview) -> Chart | None:
    """Return the rows on the first two principal components, coloured by the target."""
    if (pca := result.pca) is None:
        return None
    x, y, rows = (np.array(each) for each in (pca.scatter.x, pca.scatter.y, pca.scatter.rows))
    names, groups = wording.groups(result, pca.scatter, len(style.COLOURS))
    colours = LOW_TO_HIGH if result.target and not result.classes else style.COLOURS
    chosen, rows = _on_top(x, y, rows)
    x, y, groups = x[chosen], y[chosen], groups[chosen]
    depth = np.rint(np.log(rows) / np.log(max(rows.max(), 16)) * (len(DOTS) - 1))

    def draw(ax: Axes) -> None:
        axes = (f"PC{k + 1} ({wording.share(pca.variance_shares[k])} of variance)" for k in (0, 1))
        style.dress(ax, *axes)
        handles = {}
        for k in sorted(set(groups), key=lambda k: (k >= 0, -rows[groups == k].sum())):
            own = groups == k
            look = (colours[k], style.MARKERS[k]) if k >= 0 else (style.INK, "X")
            handles[k] = dots(ax, x[own], y[own], depth[own], *look)
        if result.target is not None:
            order = sorted(handles, key=lambda k: (k < 0, k))
            style.legend(ax, [handles[k] for k in order], [[*names, "missing"][k] for k in order])

    caption = "Rows that are alike lie close together, and larger dots stand for more of them."
    if result.target is not None:
        caption += f" The colour shows {result.target}."
    return Chart("The rows on two components", caption, draw)


def _on_top(x: Vector, y: Vector, rows: Vector) -> tuple[Indices, Vector]:
    """Choose one point for each place that a dot covers, and count the rows in that place.

    The choice is by lot, in proportion to rows. Were all drawn, the last class would hide the rest.
    """
    across, up = (
        np.rint((each - each.min()) / (np.ptp(each) or 1.0) * count)
        for each, count in zip((x, y), PLACES, strict=True)
    )
    order = np.argsort(np.random.default_rng(0).exponential(size=len(rows)) / rows)
    places = (across * (PLACES[1] + 1) + up)[order]
    _, first, which = np.unique(places, return_index=True, return_inverse=True)
    return order[first], np.bincount(which, rows[order])


def distribution(result: Overview, column: Profile) -> Chart | None:
    """Return a column's histogram or commonest labels, for each class if there are classes."""
    if spread := column.distribution:
        is_drawable = max(map(abs, spread.histogram.edges)) < LARGEST_DRAWN
        return _histogram(result, column, spread) if is_drawable else None
    levels = column.levels[:MOST_LEVELS]
    caption = f"{counted(column.distinct or 0, 'level')}."
    if len(levels) < (column.distinct or 0):
        caption = f"The {len(levels)} commonest of {caption}"
    if not result.classes or column.name == result.target or not levels:
        return _shares(column.name, caption, [(spell(each.label), each.share) for each in levels])
    names, counts = _pooled(result, np.array([each.by_class for each in levels]).T)
    ends = np.vstack([np.zeros(len(levels)), counts.cumsum(axis=0)])

    def draw(ax: Axes) -> None:
        style.dress(ax, "rows")
        parts = []
        for start, end, colour in zip(ends, ends[1:], style.COLOURS, strict=False):
            boxes = [
                [(a, k - 0.32), (b, k - 0.32), (b, k + 0.32), (a, k + 0.32)]
                for k, (a, b) in enumerate(zip(start, end, strict=True))
            ]
            parts.append(ax.add_collection(PolyCollection(boxes, facecolors=colour, linewidths=0)))
        style.name_rows(ax, [spell(each.label) for each in levels])
        ax.set_xlim(0, 1.04 * (ends.max() or 1))
        ax.grid(False, axis="y")
        style.legend(ax, parts, names)

    return Chart(column.name, caption, draw)


def _pooled(result: Overview, counts: Matrix) -> tuple[list[str], Matrix]:
    """Return the names and counts of as many groups of classes as there are colours."""
    names, places = wording.class_groups(result, len(style.COLOURS))
    return names, np.array([counts[places == k].sum(axis=0) for k in range(len(names))])


def _histogram(result: Overview, column: Profile, spread: Distribution) -> Chart:
    found = spread.histogram

    def draw(ax: Axes) -> None:
        style.dress(ax, column.name, "share of each class" if result.classes else "rows")
        ax.grid(False, axis="x")
        if column.kind == "date":
            ax.xaxis.set(major_formatter=style.Days(), major_locator=MaxNLocator(3))
        elif found.edges[0] % 1 == 0.5:
            ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=ROUND, min_n_ticks=1))
        if not result.classes:
            widths = np.diff(found.edges)
            ax.bar(found.edges[:-1] + widths / 2, found.counts, 0.9 * widths, color=style.BLUE)
            ax.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=ROUND))
            return
        names, counts = _pooled(result, np.array(found.by_class))
        _, totals = _pooled(result, np.array([[each.count] for each in spread.by_class]))
        lines = []
        for shares, colour in zip(counts / totals.clip(1), style.COLOURS, strict=False):
            ax.stairs(shares, found.edges, fill=True, color=colour, alpha=0.16, linewidth=0)
            lines += ax.step(found.edges, [shares[0], *shares], color=colour, linewidth=1.5)
        ax.yaxis.set_major_formatter(style.Percent())
        style.legend(ax, lines, names)

    low, median, high = (wording.figure(v, column) for v in (spread.min, spread.median, spread.max))
    caption = f"From {low} to {high}; median {median}."
    if beyond := found.below + found.above:
        caption += f" Off the axis: {counted(beyond, 'row')}."
    return Chart(column.name, caption, draw)


_WHOLE_TABLE = classes, missing, target_correlations, correlations, explained_variance, components


class ExplorationPlots:
    """An exploration's plots. Each draws on `ax`, or on a new figure, and returns the axes.

    Iterating gives the names of those that apply to the table. Any other raises `InputError`.
    """

    def __init__(self, result: Overview) -> None:
        self._result = result

    def distribution(self, column: str | None = None, ax: Axes | None = None) -> Axes:
        """Draw a column's values, by class if there are classes. Default: the target, if any."""
        columns = [c for c in wording.notable(self._result) if c.distribution or c.levels]
        for each in columns:
            if column in (None, each.name):
                return self._draw(distribution(self._result, each), ax)
        raise InputError(
            f"'{shown(str(column))}' has no values to draw. Name one of "
            f"{listed([each.name for each in columns])}."
        )

    def classes(self, ax: Axes | None = None) -> Axes:
        """Draw the share of each class."""
        return self._draw(classes(self._result), ax)

    def missing(self, ax: Axes | None = None) -> Axes:
        """Draw the columns with the most gaps."""
        return self._draw(missing(self._result), ax)

    def target_correlations(self, ax: Axes | None = None) -> Axes:
        """Draw the strongest correlations with the target."""
        return self._draw(target_correlations(self._result), ax)

    def correlations(self, ax: Axes | None = None) -> Axes:
        """Draw the strongest correlations between the other columns."""
        return self._draw(correlations(self._result), ax)

    def explained_variance(self, ax: Axes | None = None) -> Axes:
        """Draw each principal component's share of the variance."""
        return self._draw(explained_variance(self._result), ax)

    def components(self, ax: Axes | None = None) -> Axes:
        """Draw the rows on the first two principal components, coloured by the target."""
        return self._draw(components(self._result), ax)

    def __iter__(self) -> Iterator[str]:
        if any(each.distribution or each.levels for each in self._result.columns):
            yield "distribution"
        yield from (make.__name__ for make in _WHOLE_TABLE if make(self._result))

    def __repr__(self) -> str:
        return f"Plots: {', '.join(self)}"

    def _draw(self, chart: Chart | None, ax: Axes | None) -> Axes:
        if chart is None:
            raise InputError(f"This table has nothing for that plot. It has {', '.join(self)}.")
        return drawn(chart, ax)
