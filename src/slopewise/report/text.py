"""Laying out plain text in 80 columns. Users' text is made printable on its way through."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from itertools import chain

from slopewise.results.result import Finding
from slopewise.tables.wording import printable

WIDTH = 80
INDENT = "  "

# A table's first column is never squeezed below this.
NARROWEST_LABEL = 12


def paragraph(text: str, first: str = INDENT, rest: str | None = None) -> list[str]:
    """Return text wrapped into lines, which start with `first` and then with `rest`."""
    text, rest = printable(text), " " * len(first) if rest is None else rest
    width = WIDTH
    while True:
        lines = textwrap.wrap(
            text, width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
        )
        # Wrapping counts characters, and those of East Asian scripts take two cells.
        if width <= WIDTH // 2 or all(cells(line) <= WIDTH for line in lines):
            return lines
        width -= 4


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return rows as aligned lines: labels on the left, and the other cells to the right.

    A label too long for the room that the other columns leave gets a line of its own.
    """
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cells, column)) for column in zip(*rows, strict=True)]
    room = WIDTH - len(INDENT) - sum(width + 2 for width in widths[1:])
    label_width = min(widths[0], max(room, NARROWEST_LABEL))
    lines = []
    for label, *rest in rows:
        if cells(label) > label_width:
            lines += paragraph(label)
            label = ""
        right = (
            " " * (2 + w - cells(cell)) + cell for cell, w in zip(rest, widths[1:], strict=True)
        )
        lines.append(
            (INDENT + label + " " * (label_width - cells(label)) + "".join(right)).rstrip()
        )
    return lines


def findings(found: Iterable[Finding], otherwise: str) -> list[str]:
    """Return the section of findings, each with its fix on a line of its own."""
    lines, offered = ["Findings"], set()
    for finding in found:
        lines += paragraph(finding.message, f"{INDENT}{finding.severity:<9}")
        if finding.fix and (finding.severity == "warning" or finding.fix not in offered):
            lines += _fix(finding.fix)
            offered.add(finding.fix)
    return lines if len(lines) > 1 else lines + paragraph(otherwise)


def _fix(fix: str) -> list[str]:
    """Return a fix as lines. Options that need several get one each, so that none is cut."""
    first = f"{INDENT}{'':<9}Fix: "
    lines = paragraph(fix, first)
    if len(lines) == 1 or not fix.startswith("--"):
        return lines
    options = re.split(" (?=--)", fix)
    starts = [first, *[" " * len(first)] * (len(options) - 1)]
    return list(chain.from_iterable(map(paragraph, options, starts)))


def page(sections: Iterable[Sequence[str]]) -> str:
    """Return sections of lines as one text."""
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def cells(text: str) -> int:
    """Return how many cells of a terminal some text takes."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
