"""One column of a table, typed by what its cells mean."""

from typing import Any, Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Kind = Literal["number", "category", "date", "ignored"]
Label = str | bool | int | float

MISSING = -1
UNSEEN = -2
EXACT = 2**53  # floats hold every whole number below this

# Why a column that names its rows is not used.
IDENTIFIER = "an identifier"


class Column(Struct, frozen=True):
    """A column's cells as one array.

    Numbers are float64 and dates are float64 days since 1970, with NaN for a gap. A category
    holds int32 positions in `labels`, or `MISSING`, or `UNSEEN` for a label that a model never
    met. An ignored column only tells gaps (NaN) from other cells, and `note` says why.
    """

    name: str
    kind: Kind
    values: NDArray[Any]
    labels: tuple[Label, ...] = ()
    note: str | None = None

    @property
    def gaps(self) -> NDArray[np.bool_]:
        """Which rows have no value."""
        is_category = self.kind == "category"
        return np.asarray(self.values == MISSING if is_category else np.isnan(self.values))

    def take(self, rows: NDArray[Any] | slice) -> "Column":
        """Return the column on some of its rows."""
        return Column(self.name, self.kind, self.values[rows], self.labels, self.note)


def spell(label: Label) -> str:
    """Return a label as it is written in the name of a term, such as `cyl[6]`."""
    if isinstance(label, bool):
        return str(label).lower()
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)
