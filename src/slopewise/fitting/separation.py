"""Proof that classes separate: a direction that helps some rows and harms none."""

from collections.abc import Iterable

import numpy as np

from slopewise.blocks.block import Matrix
from slopewise.fitting.dataset import Dataset
from slopewise.losses.logistic import LogLoss
from slopewise.sources.source import Rows

# Newton's steps along such a direction keep their length, while the other coefficients settle.
# What still moves by less than this share of the step is taken to have settled.
SETTLED = 1e-5

# A row on the boundary may seem harmed by this share of the terms that cancel in its margin.
# The share is each row's own, so that one huge value cannot excuse the other rows.
BOUNDARY = 1e-6


def separating(
    data: Dataset, loss: LogLoss, candidates: Iterable[Matrix], scale: Matrix
) -> Matrix | None:
    """Return the first candidate that separates the classes, completely or in part."""
    for candidate in candidates:
        size = np.abs(candidate * scale)
        direction = np.where(size > SETTLED * size.max(), candidate, 0.0)
        if direction.any() and _harms_no_row(data, loss, direction):
            return direction
    return None


def _harms_no_row(data: Dataset, loss: LogLoss, direction: Matrix) -> bool:
    squares = np.diag((direction**2).sum(axis=1))

    def harmed(rows: Rows) -> int:
        lead = loss.lead(rows.X.times(direction), rows.y)
        behind = np.flatnonzero((lead < 0) & (rows.each_weight > 0))
        if not len(behind):
            return 0
        terms = np.sqrt(np.abs(rows.X.take(behind).quadratic(squares)))
        return int(np.count_nonzero(lead[behind] < -BOUNDARY * terms))

    return data.source.reduce(harmed) == 0
