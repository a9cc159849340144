"""What the first lines of a CSV file show: its separator, its header and its plain numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from slopewise.errors import InputError
from slopewise.tables.body import after_lines
from slopewise.tables.content import Content
from slopewise.tables.header import HEAD_ROWS, check_header, check_width, find_header, tidy
from slopewise.tables.labels import NO_VALUE
from slopewise.tables.settings import Reading
from slopewise.tables.text import find_separator, records

_HEAD_BYTES = 2**16  # the sample of a wide file stops here, if it has a few lines by then
_FEWEST_LINES = 12
_MOST_BYTES = 2**24  # and here in any case
_PLAIN = r" *[-+]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_PLAIN_CELLS = re.compile(rf"(?:{_PLAIN}\n)+")
_COMMA_NUMBER = re.compile(r"(?m)^[^A-Za-z\n]*[0-9],[0-9]")
_PROVES_POINT = re.compile(r"\.(?![0-9]{3}\n)|(?<![0-9])0\.|[0-9]{4}\.")

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    """How a file is laid out. `numbers` is a guess, which parsing the whole file tests."""

    separator: str
    header: list[str]
    first_line: int
    width: int
    numbers: dict[int, str]
    has_title: bool
    has_padded_quotes: bool


def read_layout(data: Content, source: str, reading: Reading) -> Layout:
    """Examine the start of UTF-8 text."""
    skipped = max((reading.header or 0) - 1, 0)
    head = _head(data, after_lines(data, skipped))
    separator = reading.separator or find_separator(head)
    numbered = list(records(head, separator))
    rows = [row for _, row in numbered]
    check_width(max(map(len, rows), default=0), source)
    index = find_header(rows)
    if index is None:
        below = f" from line {reading.header} on (see --header)" if skipped else ""
        raise InputError(f"No table is in {source}: it is empty{below}. Give a header and rows.")
    if reading.header is None:
        check_header(rows[index], f"line {numbered[index][0]} of {source}")
    else:
        index = 0
    header, sample, lines = [], rows, 0
    if reading.header != 0:
        header, sample = tidy(rows[index]), rows[index + 1 :]
        lines = numbered[index][0] + sum(cell.count("\n") for cell in rows[index])
        is_quoted = all(line.startswith('"') for line in head.split("\n")[lines - 1 : lines + 1])
        if is_quoted and _has_row_names(header, sample):
            header = ["", *header]
    return Layout(
        separator,
        header,
        first_line=skipped + lines + 1,
        width=max(map(len, [header, *sample])),
        numbers=_number_columns(sample, separator, reading),
        has_title=any(cell.strip() for row in rows[:index] for cell in row),
        has_padded_quotes=bool(re.search(rf'(?m)(^|{re.escape(separator)}) +"[^"]', head)),
    )


def _head(data: Content, start: int) -> str:
    """Return the first lines from a position, however many blank ones precede them."""
    blank = re.compile(rb"[\s,;|]*").match(data, start)
    first = blank.end() if blank else start
    end = min(after_lines(data, HEAD_ROWS, first), after_lines(data, 1, first + _HEAD_BYTES))
    end = max(end, after_lines(data, _FEWEST_LINES, first))
    return data[start : min(end, start + _MOST_BYTES)].decode(errors="ignore")


def _has_row_names(header: Sequence[str], sample: Rows) -> bool:
    """Recognise R's `write.table`, whose header has no cell above the row names."""
    rows = [row for row in sample if row]
    return (
        all(len(row) == len(header) + 1 for row in rows)
        and any(row[-1].strip() for row in rows)
        and len({row[0] for row in rows}) == len(rows)
    )


def _number_columns(sample: Rows, separator: str, reading: Reading) -> dict[int, str]:
    """Return the columns that begin with plain numbers, each with its word for a gap."""
    columns = [set(cells) - {""} for cells in zip_longest(*sample, fillvalue="")]
    # Where commas may be decimal marks, 1.234 may be a thousand and more.
    is_doubtful = (
        separator == ";"
        or reading.decimal == ","
        or any(_COMMA_NUMBER.search("\n".join(cells)) for cells in columns)
    )
    numbers, gaps = {}, {*NO_VALUE, *reading.na}
    for position, cells in enumerate(columns):
        words = cells & gaps
        text = "\n".join(cells - words) + "\n"
        is_plain = len(words) < 2 and _PLAIN_CELLS.fullmatch(text)
        if is_plain and (not is_doubtful or _PROVES_POINT.search(text)):
            numbers[position] = words.pop() if words else "NA"
    return numbers
