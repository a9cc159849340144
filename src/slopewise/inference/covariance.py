"""The covariance of coefficients."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from slopewise.blocks.block import Block, Matrix, Vector
from slopewise.blocks.mapped import Mapping


@dataclass(frozen=True)
class Covariance:
    """The matrix `root` `root`ᵀ, over the first output's coefficients, then the second's, ...

    It is kept as a root because, for an ill-conditioned design, the variance of a prediction
    cancels to nothing in the matrix itself.
    """

    root: Matrix
    ill_conditioned: bool = False

    @cached_property
    def matrix(self) -> Matrix:
        return self.root @ self.root.T

    def along(self, X: Block) -> Vector:
        """Return the variance of each row's margin, for a model with one output."""
        if not self.ill_conditioned:
            return np.maximum(X.quadratic(self.matrix), 0.0)
        whitened = X.times(self.root)
        variance: Vector = np.einsum("ij,ij->i", whitened, whitened)
        return variance

    def mapped(self, mapping: Mapping, outputs: int) -> "Covariance":
        """Return the covariance of the coefficients once they are spread by a map."""
        roots = [mapping.spread(root) for root in np.split(self.root, outputs)]
        return replace(self, root=np.concatenate(roots))

    def std_errors(self, shift: Vector) -> Matrix:
        """Return standard errors in the columns' own units, a column for each output."""
        roots = self.root.reshape(len(self.root) // len(shift), len(shift), self.root.shape[1])
        errors: Matrix = np.linalg.norm(roots, axis=2).T
        errors[0] = np.linalg.norm(roots[:, 0] - shift @ roots, axis=1)
        return errors
