"""What a fit returns."""

import numpy as np
from msgspec import Struct

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.solvers.factor import Factor
from slopewise.summaries.moments import Moments


class Solution(Struct, frozen=True):
    """Coefficients, a column for each output, with how they were reached.

    They are in the dataset's shifted coordinates: `Dataset.own_units` converts them. `distance`
    estimates their error in scaled units. `factor` is that of the design, where one was needed;
    columns that it left out have a coefficient of zero. `separation` is a direction in which the
    coefficients of a logistic fit could improve for ever. `gap` is the duality gap of each output
    of an L1 fit, and `singular` holds the design's singular values where a route came by them,
    as `moments` does the rows' moments.
    """

    coefficients: Matrix
    route: str
    passes: int
    distance: float = 0.0
    converged: bool = True
    steps: int = 0
    factor: Factor | None = None
    separation: Matrix | None = None
    gap: Vector | None = None
    singular: Vector | None = None
    moments: Moments | None = None

    @property
    def kept(self) -> Indices:
        """The columns that do not depend on earlier ones."""
        return self.factor.kept if self.factor else np.arange(len(self.coefficients))

    def shortest(self, penalised: Matrix) -> Matrix:
        """Return the equally good coefficients whose `penalised` entries have the least norm."""
        if self.factor is None or self.factor.rank == len(self.coefficients):
            return self.coefficients
        null, counted = self.factor.dependences, penalised[:, None]
        null = null / np.linalg.norm(null * counted, axis=0)
        amounts = np.linalg.lstsq(null * counted, self.coefficients * counted)[0]
        shortest: Matrix = self.coefficients - null @ amounts
        return shortest
