"""Reading and writing each row's score for its own class."""

import numpy as np

from slopewise.blocks.block import Indices, Matrix
from slopewise.blocks.device import DeviceArray, beside


class _ByPosition:
    def __init__(self, scores: Matrix, y: Indices) -> None:
        self._flat, self._own = scores.reshape(*scores.shape[:-2], -1), np.arange(len(y))
        self._own += y.astype(np.intp, copy=False) * len(y)

    def get(self) -> Matrix:
        return self._flat.take(self._own, axis=-1)

    def set(self, values: Matrix | float) -> None:
        self._flat[..., self._own] = values


class _ByMask:
    """For a device, as the array API cannot write at positions."""

    def __init__(self, scores: Matrix, y: Indices) -> None:
        self._scores, self._own = scores, beside(scores, np.arange(scores.shape[-2])[:, None]) == y

    def get(self) -> Matrix:
        own: Matrix = np.where(self._own, self._scores, 0.0).sum(axis=-2)
        return own

    def set(self, values: Matrix | float) -> None:
        values = values if isinstance(values, float) else values[..., None, :]
        self._scores[...] = np.where(self._own, values, self._scores)


def own_class(scores: Matrix, y: Indices) -> _ByPosition | _ByMask:
    """Return a view of the entries `scores[..., y[i], i]`, of scores laid out by rows."""
    return _ByMask(scores, y) if isinstance(scores, DeviceArray) else _ByPosition(scores, y)
