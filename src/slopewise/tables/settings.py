"""The options for reading a table, and the limits on what is read."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from slopewise.errors import InputError

Mark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]
Ragged = Literal["error", "fill", "trim"]

MAX_COLUMNS = 100_000  # gene expression tables, the widest in common use, have about 60,000
MAX_CELL_LENGTH = 1_000_000  # bytes; thirty times what a spreadsheet's cell holds
MAX_WORKBOOK_BYTES = 2**30  # unpacked; a full sheet of 25 columns
MAX_SHEET_CELLS = 50_000_000  # the rectangle around a sheet's cells, all held in memory
MAX_GZIP_RATIO = 200  # tables shrink 3 to 30 times
FREE_GZIP_BYTES = 2**28  # so little is harmless at any ratio

DEFAULT_MEMORY = "1GB"  # what any laptop can spare; streaming past it costs little time
_SIZE = r"([0-9]+(?:\.[0-9]*)?) ?([kmgt])(i?)b?|[0-9]{6,}"

_SEPARATOR_NAMES = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    "\\t": "\t",
    "bar": "|",
    "pipe": "|",
    "space": " ",
}


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a table, where the file itself does not say.

    Parameters
    ----------
    sheet
        The workbook sheet to read, by name or by number from 1. Default: the first with a table.
    encoding
        The text encoding, such as cp1252. Default: detected.
    separator
        The character between cells, or tab or space. Default: detected.
    header
        The line that holds the column names, or 0 if none does. Default: detected.
    footer
        How many rows to leave out at the end of each file, such as totals or notes.
    na
        A further spelling of a missing cell, such as -999.
    decimal
        The decimal mark, for columns such as 1,234 that can be read both ways.
    date_order
        The order of day, month and year, for columns such as 03/04/2026.
    ragged
        For rows of the wrong length: fill short ones with gaps, or also trim long ones.
    repeated_headers
        Number repeated column names (price, price_2), and skip rows that repeat the header.
    memory
        The memory for rows, such as 4GB. A larger table is read in parts. Default: 1GB.
    scheduler
        The address of a Dask scheduler whose workers are to read the files.

    Examples
    --------
    >>> Reading(separator="tab", na="call us").na
    ('call us',)
    """

    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: int | None = None
    footer: int | None = None
    na: Sequence[str] = ()
    decimal: Mark | None = None
    date_order: DateOrder | None = None
    ragged: Ragged = "error"
    repeated_headers: bool = False
    memory: str | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        words = [self.na] if isinstance(self.na, str | int | float) else self.na or ()
        object.__setattr__(self, "na", tuple(str(word).strip() for word in words))
        if any(word.encode(errors="ignore").decode() != word for word in self.na):
            raise InputError("--na holds bytes that are not text. Type it in a UTF-8 terminal.")
        if self.separator is not None:
            object.__setattr__(self, "separator", _separator(str(self.separator)))
        if self.encoding is not None:
            _check_encoding(self.encoding)
        for option, count in [("--header", self.header or 0), ("--footer", self.footer or 0)]:
            if not isinstance(count, int) or count < 0:
                raise InputError(f"{option} must be a whole number from 0 up, not {count!r}.")
        for option, value, choices in [
            ("--decimal", self.decimal or ".", get_args(Mark)),
            ("--date-order", self.date_order or "dmy", get_args(DateOrder)),
            ("--ragged", self.ragged, get_args(Ragged)),
        ]:
            if value not in choices:
                listed = " or ".join(f'"{choice}"' for choice in choices)
                raise InputError(f"{option} must be {listed}, not {value!r}.")
        if self.memory is not None and not self.budget:
            raise InputError(f"--memory must be a size such as 500MB or 4GB, not {self.memory!r}.")

    @property
    def budget(self) -> int:
        """`memory` in bytes, or 0 if it is no size."""
        given = DEFAULT_MEMORY if self.memory is None else self.memory
        if not (size := re.fullmatch(_SIZE, str(given).strip().lower())):
            return 0
        if not size[1]:
            return int(size[0])
        return int(float(size[1]) * (1024 if size[3] else 1000) ** (1 + "kmgt".index(size[2])))


def _separator(given: str) -> str:
    separator = _SEPARATOR_NAMES.get(given.lower(), given)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise InputError(
            f'--separator must be one ASCII character such as ";", or tab or space, not {given!r}.'
        )
    return separator


def _check_encoding(name: str) -> None:
    try:
        codecs.lookup(name)
        "a".encode(name)
    except (LookupError, TypeError, ValueError):
        raise InputError(
            f"--encoding {name!r} is not a known text encoding. Try utf-8, utf-16 or cp1252."
        ) from None
