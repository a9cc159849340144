"""A plot that has not been drawn yet."""

from collections.abc import Callable
from typing import NamedTuple

from matplotlib.axes import Axes


class Chart(NamedTuple):
    """What draws a plot, with its title and a plain line on how to read it."""

    title: str
    caption: str
    draw: Callable[[Axes], None]
