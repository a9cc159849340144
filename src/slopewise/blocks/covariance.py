"""The inverse of a Gram matrix, or a covariance of coefficients, held as a root."""

from functools import cached_property

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from slopewise.blocks.block import Block, Indices, Matrix, Vector
from slopewise.blocks.mapped import Mapping


class Covariance(Struct, frozen=True, dict=True):
    """The matrix `root` `root`ᵀ + diag(`own`²), over each output's coefficients in turn.

    It is kept as a root because, for an ill-conditioned design, the variance of a prediction
    cancels to nothing in the matrix itself. `own` is for the levels of one large category, each
    of which would otherwise need a column of the root to itself.
    """

    root: Matrix
    ill_conditioned: bool = False
    own: Vector | None = None

    @cached_property
    def matrix(self) -> Matrix:
        matrix: Matrix = self.root @ self.root.T
        return matrix if self.own is None else matrix + np.diag(self.own**2)

    @property
    def rank(self) -> int:
        """How many coefficients are free to vary."""
        return int(self.root.shape[1] + (0 if self.own is None else np.count_nonzero(self.own)))

    @cached_property
    def variances(self) -> Vector:
        """The matrix's diagonal."""
        variances: Vector = np.vecdot(self.root, self.root)
        return variances if self.own is None else variances + self.own**2

    def times(self, V: Matrix) -> Matrix:
        """Return the matrix times V."""
        product: Matrix = self.root @ (self.root.T @ V)
        return product if self.own is None else product + self.own[:, None] ** 2 * V

    def along(self, X: Block) -> Vector:
        """Return the variance of each fitted row's margin, for a model with one output."""
        if self.own is None and not self.ill_conditioned:
            return np.maximum(X.quadratic(self.matrix), 0.0)
        # A fitted row has one level, so all the levels can share a column.
        whitened = X.times(self.root if self.own is None else np.c_[self.root, self.own])
        variance: Vector = np.einsum("ij,ij->i", whitened, whitened)
        return variance

    def take(self, chosen: Indices) -> "Covariance":
        """Return the covariance of some of the coefficients."""
        own = self.own[chosen] if self.own is not None and self.own[chosen].any() else None
        return replace(self, root=self.root[chosen], own=own)

    def scaled(self, variance: float) -> "Covariance":
        """Return the matrix times a number."""
        own = None if self.own is None else self.own * variance**0.5
        return replace(self, root=self.root * variance**0.5, own=own)

    def mapped(self, mapping: Mapping, outputs: int) -> "Covariance":
        """Return the covariance of the coefficients once spread by a map that mixes no levels."""
        roots = [mapping.spread(root) for root in np.split(self.root, outputs)]
        own = None if self.own is None else mapping.spread(self.own)
        return replace(self, root=np.concatenate(roots), own=own)

    def in_full(self) -> "Covariance":
        """Return the same matrix with all of it in the root."""
        if self.own is None:
            return self
        return replace(self, root=np.c_[self.root, np.diag(self.own)[:, self.own != 0]], own=None)

    def std_errors(self, shift: Vector) -> Matrix:
        """Return standard errors in the columns' own units, a column for each output."""
        roots = self.root.reshape(len(self.root) // len(shift), len(shift), self.root.shape[1])
        errors: Matrix = np.sqrt(self.variances).reshape(-1, len(shift)).T
        errors[0] = np.linalg.norm(roots[:, 0] - shift @ roots, axis=1)
        return errors
