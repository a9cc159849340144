"""What the first lines of a CSV file show: its separator, its header and its plain numbers."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from msgspec import Struct

from slopewise.errors import InputError
from slopewise.tables.files.csv_body import after_lines
from slopewise.tables.files.csv_records import find_separator, records
from slopewise.tables.files.encoding import decoded
from slopewise.tables.files.header import (
    HEAD_ROWS,
    check_header,
    check_width,
    find_header,
    is_units,
    tidy,
)
from slopewise.tables.files.input import Content
from slopewise.tables.meaning.labels import NO_VALUE
from slopewise.tables.settings import Reading

_HEAD_BYTES = 2**16  # the sample of a wide file stops here, if it has a few lines by then
_FEWEST_LINES = 12
_MOST_BYTES = 2**24  # and here in any case
_NOT_ASCII = bytes(range(128, 256))  # a cut among these could split a character
_COMMA_NUMBER = re.compile(r"(?m)^[^A-Za-z\n]*[0-9],[0-9]")
# With either decimal mark: lines of plain numbers, and one in which it cannot group thousands.
_PLAIN = r"^(?: *[-+]?(?:(?:0|[1-9][0-9]*)(?:MARK[0-9]*)?|MARK[0-9]+)(?:[eE][-+]?[0-9]+)?\n)+\Z"
_PROOF = r"MARK(?![0-9]{3}\n)|(?<![0-9])0MARK|[0-9]{4}MARK"

Rows = Sequence[Sequence[str]]


class Layout(Struct, frozen=True):
    """How a file is laid out.

    `numbers` gives the columns that begin with plain numbers, each with its word for a gap, and
    `comma_numbers` does so if they have decimal commas. Parsing the whole file tests either guess.
    """

    separator: str
    header: list[str]
    first_line: int
    width: int
    numbers: dict[int, str]
    comma_numbers: dict[int, str]
    has_title: bool
    has_units: bool


def read_layout(data: Content, source: str, reading: Reading) -> Layout:
    """Examine the start of UTF-8 text."""
    skipped = max((reading.header or 0) - 1, 0)
    head = decoded(_head(data, after_lines(data, skipped)), "utf-8", source, skipped)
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
    header, sample, lines, has_units = [], rows, 0, False
    if reading.header != 0:
        header, sample = tidy(rows[index]), rows[index + 1 :]
        if has_units := is_units(sample):
            sample = sample[1:]
        line, last = numbered[index + has_units]
        lines = line + sum(cell.count("\n") for cell in last)
        is_quoted = all(line.startswith('"') for line in head.split("\n")[lines - 1 : lines + 1])
        if is_quoted and _has_row_names(header, sample):
            header = ["", *header]
    numbers, comma_numbers = _number_columns(sample, separator, reading)
    return Layout(
        separator,
        header,
        first_line=skipped + lines + 1,
        width=max(map(len, [header, *sample])),
        numbers=numbers,
        comma_numbers=comma_numbers,
        has_title=any(cell.strip() for row in rows[:index] for cell in row),
        has_units=has_units,
    )


def _head(data: Content, start: int) -> bytes:
    """Return the first lines from a position, however many blank ones precede them."""
    blank = re.compile(rb"[\s,;|]*").match(data, start)
    first = blank.end() if blank else start
    end = min(after_lines(data, HEAD_ROWS, first), after_lines(data, 1, first + _HEAD_BYTES))
    end = max(end, after_lines(data, _FEWEST_LINES, first))
    return (
        data[start:end]
        if end - start <= _MOST_BYTES
        else data[start : start + _MOST_BYTES].rstrip(_NOT_ASCII)
    )


def _has_row_names(header: Sequence[str], sample: Rows) -> bool:
    """Recognise R's `write.table`, whose header has no cell above the row names."""
    rows = [row for row in sample if row]
    return (
        all(len(row) == len(header) + 1 for row in rows)
        and any(row[-1].strip() for row in rows)
        and len({row[0] for row in rows}) == len(rows)
    )


def _number_columns(
    sample: Rows, separator: str, reading: Reading
) -> tuple[dict[int, str], dict[int, str]]:
    """Return a layout's `numbers` and `comma_numbers`, of which at most one has any columns."""
    gaps, texts, words = {*NO_VALUE, *reading.na}, {}, {}
    for position, column in enumerate(zip_longest(*sample, fillvalue="")):
        cells = set(column) - {""}
        texts[position] = "\n".join(cells - gaps) + "\n"
        if len(found := cells & gaps) < 2:
            words[position] = found.pop() if found else "NA"

    def passing(test: str, mark: str, among: dict[int, str]) -> dict[int, str]:
        pattern = re.compile(test.replace("MARK", re.escape(mark)))
        return {at: word for at, word in among.items() if pattern.search(texts[at])}

    points = passing(_PLAIN, ".", words)
    has_commas = any("," in text and _COMMA_NUMBER.search(text) for text in texts.values())
    if not (has_commas or separator == ";" or reading.decimal == ","):
        return points, {}
    # Where commas may be decimal marks, 1.234 may be a thousand and more.
    if (points := passing(_PROOF, ".", points)) or reading.decimal == ".":
        return points, {}
    commas = passing(_PLAIN, ",", words)
    return {}, commas if passing(_PROOF, ",", commas) else {}
