"""Moments about the means, which leaves the intercept out of a problem."""

from typing import NamedTuple

import numpy as np

from slopewise.blocks.block import Matrix, Vector
from slopewise.fitting.centred import CONSTANT
from slopewise.fitting.dataset import Dataset


class Scatter(NamedTuple):
    """XᵀWX and XᵀWy of the centred columns after the intercept's, and the means taken out."""

    gram: Matrix
    linear: Matrix
    mean: Vector
    target_mean: Vector

    @classmethod
    def of(cls, data: Dataset) -> "Scatter":
        _, weight, gram, xy, _ = data.moments()
        xx = np.asarray(gram)
        if not data.intercept:
            return cls(xx, xy, np.zeros(len(xx)), np.zeros(xy.shape[1]))
        mean = xx[0, 1:] / weight
        gram, linear = xx[1:, 1:] - mean[:, None] * xx[0, 1:], xy[1:] - mean[:, None] * xy[0]
        if (constant := gram.diagonal() <= CONSTANT * xx.diagonal()[1:]).any():
            gram[constant] = gram[:, constant] = linear[constant] = 0.0
        return cls(gram, linear, mean, xy[0] / weight)
