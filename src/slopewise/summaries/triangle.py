"""The triangular factor of a QR decomposition, built block by block."""

import numpy as np
from msgspec import Struct
from scipy.linalg import qr

from slopewise.blocks.block import Matrix, weighted
from slopewise.blocks.device import DeviceArray
from slopewise.sources.source import Rows


class Triangle(Struct, frozen=True):
    """An upper triangular R with RᵀR = XᵀWX, found without squaring X's condition number."""

    upper: Matrix

    @classmethod
    def of(cls, rows: Rows) -> "Triangle":
        """Summarise a block."""
        roots = None if rows.weights is None else np.sqrt(rows.weights)
        return cls.reducing(weighted(rows.X.dense(), roots))

    @classmethod
    def reducing(cls, matrix: Matrix) -> "Triangle":
        """Return the triangle with the same cross-products as a matrix."""
        if isinstance(matrix, DeviceArray):
            return cls(matrix.device.get(matrix.device.xp.linalg.qr(matrix.array)[1]))
        return cls(qr(matrix, mode="raw", check_finite=False)[1])

    def merge(self, other: "Triangle") -> "Triangle":
        return self.reducing(np.concatenate([self.upper, other.upper]))
