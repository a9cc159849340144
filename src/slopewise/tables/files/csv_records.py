"""Split text into records, by a separator that may have to be found."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress

from slopewise.errors import InputError

_SEPARATORS = "\t;|,"  # by preference: the later ones are more often part of a cell
_SNIFFED_LINES = 10
_LONE_DECIMALS = re.compile(r"[^\t;|,\n0-9][^\t;|,\n]*(?:\n[^\t;|,\n]*(?:(?<=[0-9]),[0-9]+\r?)?)+")
_CONTENT = re.compile(r'"[^"]*"|[^\t;|,\n"]+|"')


def find_separator(head: str) -> str:
    """Return the separator of the first run of lines that agree on one, below any title."""
    if _LONE_DECIMALS.fullmatch(head):
        return ";"
    lines = _CONTENT.sub("x", head).split("\n")
    lines = [line for line in lines if line]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    for start, line in enumerate(lines):
        if line.strip("x"):
            with suppress(csv.Error):
                run = "\n".join(lines[start : start + _SNIFFED_LINES])
                return sniffer.sniff(run, _SEPARATORS).delimiter
    return ","


def records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each record with its first line, forgiving quote marks that are out of place."""
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))  # cells have their own limit
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    for record in reader:
        yield line, record
        line = reader.line_num + 1


def requote(
    text: str, separator: str, first_line: int, source: str, earlier: int = 0
) -> tuple[bytes, int]:
    """Return the records from a line on with standard quoting, and the length of the longest.

    `earlier` lines of the file come before the text.
    """
    lines = text.split("\n")[first_line - 1 :]
    text, standard, width = "\n".join(lines), io.StringIO(), 0
    writer = csv.writer(standard, delimiter=separator, lineterminator="\n")
    for line, record in records(text, separator):
        # A misplaced quote mark is harmless within a line, but across lines it swallows rows.
        if breaks := sum(cell.count("\n") for cell in record):
            try:
                spanned = [each.rstrip() + "\n" for each in lines[line - 1 : line + breaks]]
                next(csv.reader(spanned, delimiter=separator, skipinitialspace=True, strict=True))
            except csv.Error:
                raise InputError(
                    f"A quote mark on line {earlier + first_line + line - 1:,} of {source} opens a "
                    'cell and is never closed. Close it, or write it as "" inside a quoted cell.'
                ) from None
        writer.writerow(record)
        width = max(width, len(record))
    return b"\n" * (first_line - 1) + standard.getvalue().encode(), width
