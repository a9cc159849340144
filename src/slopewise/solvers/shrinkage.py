"""An elastic-net penalty, as the solvers meet it."""

import numpy as np
from msgspec import Struct

from slopewise.blocks.block import Matrix


class Shrinkage(Struct, frozen=True):
    """Σ l1 |β| + Σ l2 β² / 2, with a strength for each row of β. Without `l1` it is smooth."""

    l2: Matrix
    l1: Matrix | None = None

    @property
    def binds(self) -> bool:
        """Whether there is any penalty at all."""
        return self.l1 is not None or bool(self.l2.any())

    def slope(self, coefficients: Matrix, gradient: Matrix) -> Matrix:
        """Return the shortest subgradient of a loss plus this penalty: zero at the optimum."""
        slope: Matrix = gradient + self.l2 * coefficients
        if self.l1 is None:
            return slope
        held = np.where(coefficients, -self.l1 * np.sign(coefficients), slope)
        slope -= np.clip(held, -self.l1, self.l1)
        return slope

    def rise(self, coefficients: Matrix, step: Matrix) -> float:
        """Return how much a step adds to the penalty, with no digit lost if it is short."""
        rise = float(np.vdot(self.l2 * step, coefficients + step / 2))
        if self.l1 is None:
            return rise
        signs = np.sign(coefficients + step)
        growth = signs * step + (signs * coefficients - np.abs(coefficients))
        return rise + float((self.l1 * growth).sum())
