"""A text column as its spellings and a code for each row, so that each is examined once."""

from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from msgspec import Struct
from numpy.typing import NDArray

from slopewise.tables.wording import shown

_PROBE = 2_000  # cells, spread over the column, that show whether it repeats itself
FEW_CELLS = 4_000  # Python goes through so many while Polars plans its few queries
_PADDING = " \t\r\n\u00a0\u202f\u2009\u3000\u200b\ufeff"


class Spellings(Struct, frozen=True, dict=True):
    """Row `i` reads `text[codes[i]]`, without padding, and "" if it is empty.

    A spelling may be listed more than once.
    """

    text: pl.Series
    codes: NDArray[Any]
    repeats: NDArray[Any] | None = None

    @classmethod
    def of(cls, cells: pl.Series, repeats: NDArray[Any] | None = None) -> Self:
        """Encode a column of text, in which each cell may stand for several rows."""
        if len(cells) <= FEW_CELLS:
            listed = cells.to_list()
            places = {cell: place for place, cell in enumerate(dict.fromkeys(listed))}
            codes = np.fromiter(map(places.__getitem__, listed), np.int32, len(listed))
            return cls(_unpadded(places), codes, repeats)
        cells = cells.fill_null("") if cells.has_nulls() else cells
        probe = cells.gather_every(len(cells) // _PROBE + 1).to_list()
        common, filled = sorted(set(probe)), len(probe) - probe.count("")
        if len(common) > 0.95 * filled > _PROBE / 4:
            # Hashing cells that hardly ever repeat would cost more than it saves.
            return cls(cells.str.strip_chars(_PADDING), np.arange(len(cells)), repeats)
        text, codes = _unpadded(common), _encoded(cells, pl.Series(common))
        if (unlisted := codes < 0).any():
            rest, codes = cells.filter(unlisted), codes.copy()
            rare = rest.unique()
            codes[unlisted] = len(text) + _encoded(rest, rare)
            text = text.append(rare.str.strip_chars(_PADDING))
        return cls(text, codes, repeats)

    @cached_property
    def words(self) -> list[str]:
        """The spellings as a list."""
        return self.text.to_list()

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """How many rows use each spelling."""
        return np.bincount(self.codes, self.repeats, len(self.text)).astype(np.int64, copy=False)

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return for each row the value of its spelling."""
        is_same = values.dtype == self.codes.dtype and (values == np.arange(len(values))).all()
        return self.codes if is_same else values.take(self.codes)

    def among(self, words: Collection[str]) -> NDArray[np.bool_]:
        """Which spellings are one of some words."""
        if len(self.text) > FEW_CELLS:
            return self.text.is_in(list(words)).to_numpy()
        return np.fromiter(map(words.__contains__, self.words), bool, len(self.words))

    def first_row(self, chosen: NDArray[np.bool_]) -> int:
        """Return the first row that uses one of the chosen spellings."""
        return int(chosen[self.codes].argmax())

    def quote(self, chosen: NDArray[np.bool_], locate: Callable[[int], str]) -> str:
        """Return the first use of a chosen spelling, as in `"call us" on line 12`."""
        row = self.first_row(chosen)
        return f'"{shown(self.text[int(self.codes[row])])}" on {locate(row)}'


def _unpadded(cells: Iterable[str | None]) -> pl.Series:
    return pl.Series([(cell or "").strip(_PADDING) for cell in cells], dtype=pl.String)


def _encoded(cells: pl.Series, distinct: pl.Series) -> NDArray[np.int32]:
    """Return each cell's place among some distinct ones, or -1, on all of Polars' threads."""
    code = pl.first().cast(pl.Enum(distinct), strict=False).to_physical().cast(pl.Int32)
    return cells.to_frame().lazy().select(code.fill_null(-1)).collect().to_series().to_numpy()
