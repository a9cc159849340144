"""Filling the templates of a page, which holds all it needs and asks the network for nothing."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from slopewise.report import digits
from slopewise.tables.wording import printable


class Panel(NamedTuple):
    """A plot from `inline_svg`, with its heading and a line on how to read it."""

    title: str
    caption: str
    svg: str


class Cell(NamedTuple):
    """A table's cell, which sorts by its number if it has one, and otherwise by its text."""

    text: str
    number: float | None = None


class Grid(NamedTuple):
    """A table. The columns at the positions in `words` hold text, and the others numbers.

    Those in `minor` give way on a narrow screen.
    """

    heads: list[str]
    rows: list[list[Cell]]
    words: tuple[int, ...] = (0,)
    minor: tuple[int, ...] = ()


def render(template: str, **values: Any) -> str:
    """Return a filled template. Every value is escaped, so that users' text stays text."""
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"printable": printable, "counted": digits.counted}
    return environment
