"""Each column's mean and size, without the cross-products of columns."""

from typing import NamedTuple

import numpy as np

from slopewise.blocks.block import Vector
from slopewise.sources.source import Rows


class Sizes(NamedTuple):
    """Σ w, Σ w x and Σ w x² of some rows, whose columns were shifted to lie near zero."""

    weight: float
    sums: Vector
    squares: Vector

    @classmethod
    def of(cls, rows: Rows) -> "Sizes":
        """Summarise a block."""
        weights = rows.each_weight
        sums = rows.X.transposed_times(weights[:, None])[:, 0]
        return cls(float(weights.sum()), sums, rows.X.squares(rows.weights))

    @property
    def mean(self) -> Vector:
        return self.sums / self.weight

    def spread(self, centre: Vector) -> Vector:
        """Return each column's root mean square about a centre."""
        square = self.squares / self.weight
        about = square - centre * (2 * self.mean - centre)
        # What is left of a constant column is rounding, of either sign.
        return np.sqrt(np.where(about > 1e-13 * square, about, 0.0))
