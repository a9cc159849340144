"""Weighted cross-products of columns and targets."""

from typing import NamedTuple

import numpy as np

from slopewise.blocks.block import Matrix, Vector, weighted
from slopewise.blocks.bordered import Gram, chosen_columns
from slopewise.blocks.mapped import Mapping
from slopewise.sources.source import Rows


class Moments(NamedTuple):
    """XᵀWX, XᵀWy and yᵀWy of some rows, whose columns were shifted to lie near zero.

    All blocks share one shift, so moments merge by adding. They are never subtracted: the
    difference of two sums loses every digit when the rows taken away hold an outlier.
    """

    rows: int
    weight: float
    xx: Gram
    xy: Matrix
    yy: Vector

    @classmethod
    def of(cls, rows: Rows) -> "Moments":
        """Summarise a block. Rows of weight zero are not counted, nor class codes multiplied."""
        weights = rows.weights
        count = len(rows) if weights is None else int(np.count_nonzero(weights))
        weight = float(len(rows) if weights is None else weights.sum())
        xx = rows.X.gram(weights)
        if rows.y.ndim == 1 or not rows.y.size:
            return cls(count, weight, xx, np.zeros((len(xx), 0)), np.zeros(0))
        wy = weighted(rows.y, weights)
        return cls(count, weight, xx, rows.X.transposed_times(wy), np.vecdot(wy.T, rows.y.T))

    def mapped(self, mapping: Mapping) -> "Moments":
        """Return the moments that the mapped columns would have."""
        return self._replace(xx=mapping.gather_both(self.xx), xy=mapping.gather(self.xy))

    @property
    def sums(self) -> Vector:
        """Each column's weighted sum, given that the first column is the intercept's."""
        return chosen_columns(self.xx, np.zeros(1, np.intp))[:, 0]

    @property
    def mean(self) -> Vector:
        """Each column's mean, given an intercept as for `sums`."""
        return self.sums / self.weight

    @property
    def target_scatter(self) -> float:
        """The first target's weighted sum of squares about its mean, given an intercept."""
        return max(float(self.yy[0] - self.xy[0, 0] ** 2 / self.weight), 0.0)

    @property
    def variance(self) -> Vector:
        """Each column's variance (over the total weight), given an intercept as for `sums`."""
        square = self.xx.diagonal() / self.weight
        variance = square - self.mean**2
        # What is left of a constant column is rounding, of either sign.
        return np.where(variance > 1e-13 * square, variance, 0.0)
