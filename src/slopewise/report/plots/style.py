"""The one look that all plots share. It never outlives a drawing in Matplotlib's settings."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import ceil, floor, log10
from typing import Any

from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, Formatter, MaxNLocator, NullLocator

from slopewise.report.digits import short
from slopewise.report.sentences import date, to_digits
from slopewise.report.text import cells
from slopewise.tables.wording import printable

INK, MUTED, FAINT, GRID = "#1f2933", "#5f6b7a", "#aab4bf", "#e8ecf0"

# From Okabe and Ito's palette, whose colours stay apart in every common colour blindness.
BLUE, ORANGE = "#0072b2", "#d55e00"
COLOURS = BLUE, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", ORANGE
MARKERS = "o", "s", "^", "D", "v", "P"
DASHES: tuple[Any, ...] = "-", (0, (5, 2)), (0, (1, 2)), "-.", (0, (3, 3)), (0, (8, 2))

FONT_SIZE = 10.5

# In a terminal's cells, the longest that a label beside an axis, along it or above it may be.
TICK_CELLS, AXIS_CELLS, LEGEND_CELLS = 26, 40, 58

STYLE: dict[Any, Any] = {
    "font.size": FONT_SIZE,
    "text.color": INK,
    "text.parse_math": False,  # users' dollar signs are not mathematics
    "text.usetex": False,
    "axes.edgecolor": FAINT,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": FONT_SIZE + 1,
    "axes.titley": 1.0,  # spares a search for room
    "axes.xmargin": 0.04,
    "axes.ymargin": 0.06,
    "lines.linewidth": 1.8,
    "lines.markeredgewidth": 0,
    "lines.solid_capstyle": "round",
    "legend.frameon": False,
    "legend.fontsize": FONT_SIZE - 1,
    "legend.handlelength": 1.2,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.25,
    "legend.columnspacing": 1.0,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0.3,
    "svg.fonttype": "none",
}


@contextmanager
def styled(**under: Any) -> Iterator[None]:
    """Make artists in the shared look, which is laid over any other settings given."""
    settings: dict[Any, Any] = under | STYLE
    with rc_context(settings):
        yield


class Plain(Formatter):
    """Ticks as people write them: 12,000, 250k or 0.05, with no offset in a corner."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return short(x, 4).replace("-", "−")

    def format_ticks(self, values: list[float]) -> list[str]:
        """Write ticks with the fewest digits that tell them exactly.

        Examples
        --------
        >>> Plain().format_ticks([0, 250_000, 500_000]), Plain().format_ticks([-0.1, 0.1 + 0.2])
        (['0', '250k', '500k'], ['−0.1', '0.3'])
        """
        if len(values) == 0:
            return []
        reach, gap = max(map(abs, values)), max(values) - min(values)
        units = [(1e12, 1.0, ""), (1e9, 1e9, "B"), (1e6, 1e6, "M"), (2e4, 1e3, "k"), (0, 1.0, "")]
        unit, suffix = next((unit, suffix) for least, unit, suffix in units if reach >= least)
        if gap < unit:
            unit, suffix = 1.0, ""
        digits = next(
            (
                d
                for d in range(1, 15)
                if all(abs(float(f"{x:.{d}g}") - x) <= gap / 500 for x in values)
            ),
            4,
        )
        values = [0.0 if abs(x) < gap * 1e-9 else x / unit for x in values]
        return [to_digits(x, digits).replace("-", "−") + suffix * bool(x) for x in values]


class Percent(Plain):
    """Shares as percentages."""

    def format_ticks(self, values: list[float]) -> list[str]:
        return [f"{each}%" for each in super().format_ticks([100 * x for x in values])]


class Each(Plain):
    """Ticks of very different sizes, each written for itself, after a `prefix`."""

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix

    def format_ticks(self, values: list[float]) -> list[str]:
        plain = super().format_ticks
        return [
            self._prefix + (plain([0, x])[1] if 1e-4 <= x < 1e12 else f"{x:.0e}") for x in values
        ]


class Days(Plain):
    """Days since 1970 as dates."""

    def format_ticks(self, values: list[float]) -> list[str]:
        return [date(x, max(values) - min(values)) for x in values]


def dress(ax: Axes, x: str = "", y: str = "") -> None:
    """Give axes their labels, a few plain ticks and a faint grid. Call it before drawing."""
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(FAINT)
    ax.set_axisbelow(True)
    ax.tick_params(length=0, pad=5, labelsize=FONT_SIZE - 0.5, labelcolor=MUTED)
    ax.grid(True, color=GRID, linewidth=0.8)
    for axis, text in ((ax.xaxis, x), (ax.yaxis, y)):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        axis.set_major_formatter(Plain())
        words = label(text, AXIS_CELLS)
        axis.set_label_text(words, parse_math=False, usetex=False, color=INK, fontsize=FONT_SIZE)


def logarithmic(axis: Axis, low: float, high: float, prefix: str = "") -> None:
    """Put an axis on a log scale, with a few round ticks between two values."""
    getattr(axis.axes, f"set_{'x' if axis is axis.axes.xaxis else 'y'}scale")("log")
    powers = range(floor(log10(low)), ceil(log10(high)) + 1)
    for leads in ((1,), (1, 3), (1, 2, 5), (1, 1.5, 2, 3, 5, 7)):
        ticks = [t for k in powers for lead in leads if low <= (t := lead * 10.0**k) <= high]
        if len(ticks) >= 3 + (leads == (1, 3)):
            break
    if len(ticks) < 3:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(Each(prefix) if prefix else Plain())
    else:
        stride = ceil(len(ticks) / 6)
        axis.set_major_locator(
            FixedLocator(ticks[ticks.index(1) % stride if 1 in ticks else 0 :: stride])
        )
        axis.set_major_formatter(Each(prefix))
    axis.set_minor_locator(NullLocator())


def dates(axis: Axis) -> None:
    """Mark an axis of days since 1970 with a few dates."""
    axis.set_major_locator(MaxNLocator(3))
    axis.set_major_formatter(Days())


def name_rows(ax: Axes, names: Sequence[str], most: int = TICK_CELLS) -> None:
    """Label the rows at 0, 1, 2, ... from the top down."""
    names = [label(name, most) for name in names]
    ax.set_yticks(range(len(names)), names, parse_math=False, color=INK)
    ax.set_ylim(len(names) - 0.4, -0.6)


def legend(ax: Axes, handles: Sequence[Artist], names: Sequence[str]) -> None:
    """Name the series above the axes, where they hide nothing."""
    names = [label(name, 24) for name in names]
    ax.legend(handles, names, loc="lower right", bbox_to_anchor=(1, 1), ncols=_across(names))


def legend_height(ax: Axes) -> float:
    """Return the points that a `legend` takes above the axes."""
    found = ax.get_legend()
    names = [text.get_text() for text in found.get_texts()] if found else []
    return 1.3 * FONT_SIZE * ceil(len(names) / _across(names)) if names else 0.0


def _across(names: Sequence[str]) -> int:
    widths = [cells(name) + 5 for name in names]
    return len(names) if sum(widths) <= LEGEND_CELLS else max(LEGEND_CELLS // max(widths), 1)


def label(text: str, most: int = TICK_CELLS) -> str:
    """Return users' text as it is, or without its middle if it is too long for a plot.

    Examples
    --------
    >>> label("$x^2$"), label("Neighborhood[Northridge_Heights]", 20)
    ('$x^2$', 'Neighborh…e_Heights]')
    """
    text = printable(text)
    kept = min(len(text), most - 1)
    shown = text
    while cells(shown) > most:
        shown, kept = f"{text[: kept // 2]}…{text[len(text) - (kept + 1) // 2 :]}", kept - 1
    return shown
