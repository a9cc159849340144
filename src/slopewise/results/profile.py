"""What a column held in training, in bins, for holding new rows against it."""

import numpy as np

from slopewise.blocks.block import Indices, Vector
from slopewise.results.plain import Record
from slopewise.tables.column import UNSEEN, Column, Kind, Label

# A value is far outside the training range once it is beyond it by this share of its width.
FAR = 0.5


class Spread(Record, frozen=True):
    """Where a column's numbers lay.

    `cuts` divide them into bins, each closed above. `typical` is the median size of those that
    are not 0, which a change of units would multiply.
    """

    low: float
    high: float
    typical: float
    cuts: tuple[float, ...]

    def bins(self, values: Vector) -> Indices:
        """Count numbers into the bins, passing over gaps."""
        # With so few cuts, comparing every number to each is quicker than searching for it.
        up_to = [0, *(np.count_nonzero(values <= cut) for cut in (*self.cuts, np.inf))]
        return np.diff(np.array(up_to))

    def far(self, values: Vector) -> Vector:
        """Say which numbers are far outside the range."""
        reach = FAR * (self.high - self.low)
        return np.asarray((values < self.low - reach) | (values > self.high + reach))


class Profile(Record, frozen=True):
    """A column's `rows` in training, of which `gaps` had no value.

    A category's `counts` are those of its `labels`, which are the levels that were fitted. A
    number's are those of the bins of its `spread`, and in a long table come from a sample.
    """

    name: str
    kind: Kind
    rows: int
    gaps: int
    counts: tuple[int, ...]
    labels: tuple[Label, ...] = ()
    spread: Spread | None = None

    def count(self, column: Column) -> Indices:
        """Return the same counts of new rows, which were read by this profile's labels."""
        if self.spread:
            return self.spread.bins(column.values)
        return np.bincount(column.values - UNSEEN, minlength=len(self.labels) - UNSEEN)[-UNSEEN:]


def typical_size(ordered: Vector) -> float:
    """Return the median size of sorted numbers other than 0, to three digits, or 0 for none."""
    rows = len(ordered)
    zeros = int(ordered.searchsorted(0, "right") - ordered.searchsorted(0))
    if zeros == rows:
        return 0.0
    # The k + 1 smallest sizes are neighbours, and the largest of them is at an end of their run.
    middles = (rows + zeros - 1) // 2, (rows + zeros) // 2
    low, high = (np.maximum(-ordered[: rows - k], ordered[k:]).min() for k in middles)
    return float(f"{low / 2 + high / 2:.3g}")
