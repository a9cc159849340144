"""The lines of a CSV file below its header: parsing them, and seeing what parsing hides."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

_BLOCK = 2**17  # bytes scanned at a time, so that the masks stay in the cache
_LONGEST_CODE = 20  # digits that are followed to see where they end
_ZERO = np.uint8(ord("0"))


@dataclass(frozen=True)
class Body:
    """UTF-8 text whose records begin on `first_line` and have at most `width` cells."""

    data: bytes
    separator: str
    first_line: int
    width: int

    def parse(self, numbers: dict[int, str], only: str | None = None) -> pl.DataFrame:
        """Read as text, except for `numbers`, which gives each such column's word for a gap.

        Columns are named by their positions, and a blank line is a record.
        """
        schema = {str(i): pl.Float64 if i in numbers else pl.String for i in range(self.width)}
        lines = pl.scan_csv(
            self.data,
            has_header=False,
            separator=self.separator,
            skip_lines=self.first_line - 1,
            schema=schema,
            null_values={str(i): word for i, word in numbers.items()} or None,
            missing_columns="insert",
        )
        return (lines if only is None else lines.select(only)).collect()

    @cached_property
    def text(self) -> NDArray[np.uint8]:
        """The records' bytes, not copied."""
        return np.frombuffer(self.data, np.uint8)[after_lines(self.data, self.first_line - 1) :]

    def count(self, character: str) -> int:
        """Count a character."""
        blocks = (self.text[at : at + _BLOCK] for at in range(0, len(self.text), _BLOCK))
        return sum(int(np.count_nonzero(block == ord(character))) for block in blocks)

    def find(self, character: str) -> NDArray[np.int64]:
        """Return every position of a character."""
        return np.flatnonzero(self.text == ord(character))

    def padded_codes(self) -> int:
        """Count the runs of digits, such as 007, that start with a zero and may fill a cell."""
        text = self.text
        found = int(bool(re.match(rb"0[0-9]+(?![-/.:0-9])", text[:_BLOCK].tobytes())))
        is_edge = np.zeros(256, bool)
        is_edge[list(f'{self.separator}\n\r\t "'.encode())] = True
        for start in range(0, len(text) - 2, _BLOCK):
            block = text[start : start + _BLOCK + 2]
            # Spaces, quotes, commas and line ends all sort before the signs and the digits.
            hit = block[:-2] <= ord(",")
            if self.separator > ",":
                hit |= block[:-2] == ord(self.separator)
            hit &= block[1:-1] == _ZERO
            hit &= block[2:] - _ZERO < 10
            at = np.flatnonzero(hit) + start + 3
            for _ in range(_LONGEST_CODE):
                if not len(at):
                    break
                following = text[at[at < len(text)]]
                found += len(at) - len(following) + int(is_edge[following].sum())
                at = at[: len(following)][following - _ZERO < 10] + 1
            found += len(at)
        return found


def after_lines(data: bytes, lines: int, start: int = 0) -> int:
    """Return the position that follows some lines, or the end."""
    for _ in range(lines):
        start = data.find(b"\n", start) + 1
        if not start:
            return len(data)
    return start
