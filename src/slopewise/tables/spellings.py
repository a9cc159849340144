"""A text column as its spellings and a code for each row, so that each is examined once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from slopewise.tables.wording import shown

_PROBE = 2_000  # cells, spread over the column, that show whether it repeats itself
_PADDING = " \t\r\n\u00a0\u202f\u2009\u3000\u200b\ufeff"


@dataclass(frozen=True)
class Spellings:
    """Row `i` reads `text[codes[i]]`, without padding, and "" if it is empty.

    A spelling may be listed more than once, or be used by no row.
    """

    text: pl.Series
    codes: NDArray[Any]
    repeats: NDArray[Any] | None = None

    @classmethod
    def of(cls, cells: pl.Series, repeats: NDArray[Any] | None = None) -> Self:
        """Encode a column of text, in which each cell may stand for several rows."""
        probe = cells.gather_every(len(cells) // _PROBE + 1).drop_nulls()
        text = probe.unique()
        if len(text) > 0.95 * len(probe) > _PROBE / 4:
            # Hashing cells that hardly ever repeat would cost more than it saves.
            text = cells.fill_null("").str.strip_chars(_PADDING)
            return cls(text, np.arange(len(cells)), repeats)
        encode = pl.first().cast(pl.Enum(text), strict=False)
        codes = cells.to_frame().lazy().select(encode).collect().to_series()
        if codes.null_count() > cells.null_count():
            text = pl.concat([text, cells.filter(codes.is_null()).drop_nulls().unique()])
            codes = cells.cast(pl.Enum(text))
        codes = codes.to_physical()
        if codes.null_count():
            codes = codes.cast(pl.UInt32).fill_null(len(text))
            text = pl.concat([text, pl.Series([""])])
        return cls(text.str.strip_chars(_PADDING), codes.to_numpy(), repeats)

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """How many rows use each spelling."""
        return np.bincount(self.codes, self.repeats, len(self.text)).astype(np.int64, copy=False)

    def among(self, words: Any) -> NDArray[np.bool_]:
        """Which spellings are one of some words."""
        return self.text.is_in(list(words)).to_numpy()

    def first_row(self, chosen: NDArray[np.bool_]) -> int:
        """Return the first row that uses one of the chosen spellings."""
        return int(chosen[self.codes].argmax())

    def quote(self, chosen: NDArray[np.bool_], locate: Callable[[int], str]) -> str:
        """Return the first use of a chosen spelling, as in `"call us" on line 12`."""
        row = self.first_row(chosen)
        return f'"{shown(self.text[int(self.codes[row])])}" on {locate(row)}'
