"""Columns that are linear combinations of another block's columns."""

from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct
from scipy.sparse import csr_array

from slopewise.blocks.block import Block, Indices, Matrix, Vector
from slopewise.blocks.bordered import Bordered, Gram

# Up to this many entries a dense product beats the fixed cost of a sparse one.
SMALL_MAP = 10_000
# Up to this many mixed columns are formed sooner than a Gram matrix is.
MOST_MIXED = 50
# Up to this many coupled columns are multiplied sooner as an array.
FEW_COUPLED = 50


class Mapping:
    """A matrix T that turns columns X into columns X T.

    Choosing, imputing, scaling and rotating columns are all such maps, so each can be applied to
    a summary of the rows in place of the rows themselves.
    """

    def __init__(self, matrix: Any) -> None:
        if not isinstance(matrix, np.ndarray) and np.prod(matrix.shape) <= SMALL_MAP:
            matrix = matrix.toarray()
        self.matrix, self._transposed = matrix, matrix.T
        self._borders: dict[bytes, tuple[Indices, Any]] = {}

    @classmethod
    def choosing(cls, columns: Indices, width: int, scale: Vector | float = 1.0) -> "Mapping":
        """Return the map that keeps some of `width` columns, each times its `scale`."""
        count = len(columns)
        entries = np.ones(count) * scale
        return cls(csr_array((entries, (columns, np.arange(count))), shape=(width, count)))

    @cached_property
    def is_identity(self) -> bool:
        """Whether the new columns are the old."""
        rows, columns = self.matrix.shape
        is_diagonal = rows == columns == (self.matrix != 0).sum()
        return bool(is_diagonal and (self.matrix.diagonal() == 1).all())

    def then(self, other: "Mapping") -> "Mapping":
        """Return the map that applies this one and then the other."""
        return Mapping(self.matrix @ other.matrix)

    def spread(self, V: Matrix) -> Matrix:
        """Return T V: coefficients of the new columns as coefficients of the old."""
        return np.asarray(self.matrix @ V)

    def gather(self, V: Matrix) -> Matrix:
        """Return Tᵀ V: sums over the old columns as sums over the new."""
        return np.asarray(self._transposed @ V)

    def spread_both(self, A: Matrix) -> Matrix:
        """Return T A Tᵀ for a symmetric A, such as a covariance."""
        return self.spread(self.spread(A).T)

    def gather_both(self, A: Gram) -> Gram:
        """Return Tᵀ A T for a symmetric A, which stays bordered while levels are not mixed."""
        if isinstance(A, Bordered):
            coupled, columns = self._border(A)
            if len(coupled) < self.matrix.shape[1]:
                return Bordered.of(self._squared @ A.own, coupled, self.gather(A @ columns))
        return self.gather(self.gather(np.asarray(A)).T)

    def gather_squares(self, X: Block, weights: Matrix) -> Matrix:
        """Return the diagonal of Tᵀ Xᵀ W X T for each row of weights."""
        if len(self._mixed) > MOST_MIXED:
            return np.column_stack([self.gather_both(X.gram(each)).diagonal() for each in weights])
        # Most new columns are one old column, scaled, plus a multiple of the first.
        first = np.eye(self.matrix.shape[0], 1)
        with_first = X.transposed_times(X.times(first) * weights.T)
        with_first[0] = 0.0
        squares: Matrix = self._squared @ X.squares(weights).T
        squares += 2 * self.gather(first) * self.gather(with_first)
        if len(self._mixed):
            columns = csr_array(self.matrix)[:, self._mixed].toarray()
            squares[self._mixed] = (weights @ X.times(columns) ** 2).T
        return np.maximum(squares, 0.0)

    @cached_property
    def _mixed(self) -> Indices:
        """The new columns that mix several old ones besides the first."""
        return np.flatnonzero((self.matrix[1:] != 0).sum(axis=0) > 1)

    def _border(self, A: Bordered) -> tuple[Indices, Any]:
        """Return which new columns are not made of levels of their own, and those columns of T."""
        if (key := A.coupled.tobytes()) not in self._borders:
            used = csr_array(self.matrix) != 0
            shared = ~A.is_level | (used.sum(axis=1) > 1)
            coupled = np.flatnonzero(used.T @ shared)
            columns = csr_array(self.matrix)[:, coupled]
            self._borders[key] = (
                coupled,
                columns if len(coupled) > FEW_COUPLED else columns.toarray(),
            )
        return self._borders[key]

    @cached_property
    def _squared(self) -> Any:
        return self._transposed**2


class Mapped(Struct, frozen=True):
    """The block X T, which is never formed."""

    base: Block
    mapping: Mapping

    @property
    def shape(self) -> tuple[int, int]:
        return self.base.shape[0], self.mapping.matrix.shape[1]

    @property
    def stored(self) -> float:
        return self.base.stored

    def take(self, rows: slice | Indices) -> "Mapped":
        return Mapped(self.base.take(rows), self.mapping)

    def columns(self, chosen: Indices) -> "Mapped":
        return Mapped(self.base, Mapping(self.mapping.matrix[:, chosen]))

    def times(self, V: Matrix) -> Matrix:
        return self.base.times(self.mapping.spread(V))

    def transposed_times(self, R: Matrix) -> Matrix:
        return self.mapping.gather(self.base.transposed_times(R))

    def gram(self, weights: Vector | None = None) -> Gram:
        return self.mapping.gather_both(self.base.gram(weights))

    def squares(self, weights: Vector | None = None) -> Vector:
        each = np.ones((1, self.shape[0])) if weights is None else np.atleast_2d(weights)
        squares = self.mapping.gather_squares(self.base, each).T
        return squares if weights is not None and weights.ndim > 1 else squares[0]

    def nonzeros(self) -> Vector:
        # A combination is counted as if its columns had their entries in different rows.
        counts = (self.mapping.matrix != 0).T @ self.base.nonzeros()
        return np.asarray(np.minimum(counts, self.shape[0]))

    def quadratic(self, A: Matrix) -> Vector:
        return self.base.quadratic(self.mapping.spread_both(A))

    def dense(self) -> Matrix:
        return self.mapping.gather(np.asarray(self.base.dense()).T).T
