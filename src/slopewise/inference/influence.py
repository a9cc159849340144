"""Each row's residual, leverage and Cook's distance."""

from typing import NamedTuple

import numpy as np

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.blocks.covariance import Covariance
from slopewise.losses.logistic import LogLoss, Multinomial
from slopewise.sources.source import Rows

# A row with a leverage this close to 1 is fitted exactly, whatever its target.
ALONE = 1 - 1e-9


class Influence(NamedTuple):
    """Figures for some rows, which for count weights are those of one case in the row.

    `residuals` are Pearson's: in standard deviations of a class, or times the root of a
    precision weight. `pull` is Cook's distance times the number of coefficients and, for least
    squares, the variance of the noise; it is NaN for a row that is fitted exactly.
    """

    positions: Indices
    y: Matrix
    margins: Matrix
    residuals: Vector
    leverage: Vector
    pull: Vector

    @classmethod
    def of(
        cls, rows: Rows, coefficients: Matrix, loss: LogLoss | None, inverse: Covariance
    ) -> "Influence":
        """Measure a block, given the inverse information."""
        margins = rows.X.times(coefficients)
        if loss is None:
            residuals = (rows.y - margins)[:, 0] * np.sqrt(rows.each_weight)
        elif isinstance(loss, Multinomial):
            own = np.take_along_axis(loss.log_probabilities(margins), rows.y[:, None], axis=1)
            residuals = np.sqrt(np.expm1(np.minimum(-own[:, 0], 600)))
        else:
            lead = np.maximum(loss.lead(margins, rows.y), -600)
            residuals = (2.0 * rows.y - 1) * np.exp(-lead / 2)
        each = leverage(rows, margins, loss, inverse) / margins.shape[1]
        pull = residuals**2 * each / np.where(each < ALONE, 1 - each, np.nan) ** 2
        positions = np.arange(len(rows)) if rows.positions is None else rows.positions
        return cls(positions, rows.y, margins, residuals, each, pull)

    def merge(self, other: "Influence") -> "Influence":
        return Influence(*map(np.concatenate, zip(self, other, strict=True)))

    def take(self, rows: Indices) -> "Influence":
        """Return some of the rows."""
        return Influence(*(each[rows] for each in self))


def leverage(rows: Rows, margins: Matrix, loss: LogLoss | None, inverse: Covariance) -> Vector:
    """Return how far each row's own target moves its fitted value, summed over the outputs."""
    if loss is None:
        return inverse.along(rows.X) * rows.each_weight
    return loss.leverage(rows.X, margins, inverse)[0]
