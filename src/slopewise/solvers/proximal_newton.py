"""A quadratic model whose minimum under an L1 penalty is found exactly, zeros and all."""

import numpy as np

from slopewise.blocks.block import Indices, Matrix
from slopewise.blocks.bordered import Bordered, Gram, diagonal_view
from slopewise.solvers.active_set import ActiveSet
from slopewise.solvers.level_set import LevelSet, suits_level_set
from slopewise.solvers.newton import Point
from slopewise.solvers.shrinkage import Shrinkage

# An approximate Hessian may be flat where the gradient is not. This much keeps the model bounded.
DAMPING = 1e-12


class Proximal:
    """`hessian` is that of the loss plus the ridge in some `columns`, listed output by output.

    The other columns' coefficients do not move. The L1 penalty in `shrinkage` may be changed.
    """

    def __init__(self, hessian: Gram, columns: Indices, shrinkage: Shrinkage) -> None:
        self.shrinkage = shrinkage
        if not (isinstance(hessian, Bordered) and suits_level_set(hessian)):
            hessian = np.asarray(hessian)
        diagonal_view(hessian)[:] *= 1 + DAMPING
        self._hessian, self._columns = hessian, columns
        self._search: ActiveSet | LevelSet | None = None

    def step(self, point: Point) -> Matrix:
        """Return the step to the minimum."""
        ridge, l1 = self.shrinkage.l2, self.shrinkage.l1
        step = np.zeros(point.coefficients.shape)
        here, gradient, prices = (
            values[self._columns].T.ravel()
            for values in (
                point.coefficients,
                point.gradient + ridge * point.coefficients,
                step if l1 is None else step + l1,
            )
        )
        hessian = self._hessian
        self._search = self._search or (
            LevelSet(hessian, here) if isinstance(hessian, Bordered) else ActiveSet(hessian, here)
        )
        there = self._search.minimise((hessian @ here[:, None])[:, 0] - gradient, prices)
        step[self._columns] = (there - here).reshape(-1, len(self._columns)).T
        return step
