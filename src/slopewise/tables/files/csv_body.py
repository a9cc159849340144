"""The lines of a CSV file below its header: parsing them, and seeing what parsing hides."""

import re
from functools import cached_property

import numpy as np
import polars as pl
from msgspec import Struct
from numpy.typing import NDArray

from slopewise.tables.files.input import BLOCK, Content, Mapped, blocks

_LONGEST_CODE = 20  # digits that are followed to see where they end
_ZERO = np.uint8(ord("0"))


class Body(Struct, frozen=True, dict=True):
    """UTF-8 text whose records begin on `first_line` and have at most `width` cells."""

    data: Content
    separator: str
    first_line: int
    width: int

    def parse(
        self, numbers: dict[int, str], decimal: str = ".", only: str | None = None
    ) -> pl.DataFrame:
        """Read as text, except for `numbers`, which gives each such column's word for a gap.

        Columns are named by their positions, and a blank line is a record.
        """
        schema = {str(i): pl.Float64 if i in numbers else pl.String for i in range(self.width)}
        lines = pl.scan_csv(
            self.data.path if isinstance(self.data, Mapped) else self.data,
            glob=False,
            has_header=False,
            separator=self.separator,
            skip_lines=self.first_line - 1,
            schema=schema,
            null_values={str(i): word for i, word in numbers.items()} or None,
            decimal_comma=decimal == ",",
            missing_columns="insert",
        )
        return (lines if only is None else lines.select(only)).collect()

    @cached_property
    def text(self) -> NDArray[np.uint8]:
        """The records' bytes, not copied."""
        return np.frombuffer(self.data, np.uint8)[self._start :]

    @cached_property
    def _start(self) -> int:
        return after_lines(self.data, self.first_line - 1)

    def has(self, text: str) -> bool:
        """Say whether some text occurs."""
        return self.data.find(text.encode(), self._start) >= 0

    def ends_with(self, character: str) -> bool:
        """Say whether a character is the very last."""
        return self.data[-1:] == character.encode()

    def count(self, character: str) -> int:
        """Count a character."""
        pieces = blocks(self.data, self._start)
        return sum(int(np.count_nonzero(block == ord(character))) for block in pieces)

    def find(self, character: str) -> NDArray[np.int64]:
        """Return every position of a character."""
        return np.flatnonzero(self.text == ord(character))

    def is_well_quoted(self) -> bool:
        """Say whether each quote mark begins a cell, ends one, or is one of a doubled pair.

        Polars reads any other as part of a cell, or joins rows at it, or panics.
        """
        if not self.has('"'):
            return True
        is_edge, is_open = _among(f'{self.separator}\r\n"'), 0
        for number, block in enumerate(blocks(self.data, self._start)):
            outside = np.flatnonzero(block == ord('"'))
            outside[is_open::2] += number * BLOCK - 1
            outside[1 - is_open :: 2] += number * BLOCK + 1
            # At either end of the text, the quote mark stands in for its own neighbour.
            if not is_edge.take(self.text.take(outside, mode="clip")).all():
                return False
            is_open ^= len(outside) % 2
        return not is_open

    def padded_codes(self) -> int:
        """Count the runs of digits, such as 007, that start with a zero and may fill a cell."""
        text = self.text
        found = int(bool(re.match(rb"0[0-9]+(?![-/.:0-9])", text[:BLOCK].tobytes())))
        is_edge = _among(f'{self.separator}\n\r\t "')
        for number, block in enumerate(blocks(self.data, self._start, overlap=2)):
            # Spaces, quotes, commas and line ends all sort before the signs and the digits.
            hit = block[:-2] <= ord(",")
            if self.separator > ",":
                hit |= block[:-2] == ord(self.separator)
            hit &= block[1:-1] == _ZERO
            hit &= block[2:] - _ZERO < 10
            at = np.flatnonzero(hit) + (number * BLOCK + 3)
            for _ in range(_LONGEST_CODE):
                if not len(at):
                    break
                following = text[at[at < len(text)]]
                found += len(at) - len(following) + int(is_edge[following].sum())
                at = at[: len(following)][following - _ZERO < 10] + 1
            found += len(at)
        return found


def _among(characters: str) -> NDArray[np.bool_]:
    """Return, for each byte, whether it is one of some characters."""
    return np.bincount(list(characters.encode()), minlength=256) > 0


def after_lines(data: Content, lines: int, start: int = 0) -> int:
    """Return the position that follows some lines, or the end."""
    for _ in range(lines):
        start = data.find(b"\n", start) + 1
        if not start:
            return len(data)
    return start
