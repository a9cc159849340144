"""The Gram matrix of a design in which one category has very many levels.

No row has two levels of a category, so among those columns the matrix is diagonal. Only the
other columns need storing, and eliminating the levels leaves a system as small as they are few.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

# With fewer levels than this, a dense matrix costs next to nothing.
MANY_LEVELS = 128


class Bordered(Struct, frozen=True, eq=False):
    """A symmetric matrix that is diagonal but for the rows and columns in `coupled`.

    `own` is the whole diagonal, and `border` has those columns with zeros in place of it. NumPy's
    functions take it for the dense matrix, which is right, if slow.
    """

    own: NDArray[Any]
    coupled: NDArray[Any]
    border: NDArray[Any]

    @classmethod
    def of(cls, own: NDArray[Any], coupled: NDArray[Any], columns: NDArray[Any]) -> "Bordered":
        """Take over the whole `coupled` columns, and the rest of the diagonal from `own`."""
        on_diagonal = coupled, np.arange(len(coupled))
        own[coupled], columns[on_diagonal] = columns[on_diagonal], 0.0
        return cls(own, coupled, columns)

    @property
    def is_level(self) -> NDArray[Any]:
        """Whether each column is one of those that are not coupled."""
        is_level = np.ones(len(self), dtype=bool)
        is_level[self.coupled] = False
        return is_level

    def diagonal(self) -> NDArray[Any]:
        return self.own

    def columns(self) -> NDArray[Any]:
        """Return the whole `coupled` columns."""
        columns = self.border.copy()
        columns[self.coupled, np.arange(len(self.coupled))] = self.own[self.coupled]
        return columns

    def corner(self) -> NDArray[Any]:
        """Return the `coupled` rows of those columns."""
        corner: NDArray[Any] = self.border[self.coupled]
        np.fill_diagonal(corner, self.own[self.coupled])
        return corner

    def reciprocals(self) -> NDArray[Any]:
        """Return 1 over the diagonal of each level that has rows, and zero elsewhere."""
        filled = self.is_level & (self.own > 0)
        return np.divide(1.0, self.own, out=np.zeros(len(self)), where=filled)

    def reduced(self) -> "Reduced":
        """Eliminate the levels."""
        return Reduced(self, self.reciprocals())

    def scaled(self, by: NDArray[Any]) -> "Bordered":
        """Return the matrix of the same columns, each multiplied by a number."""
        border = self.border * by[:, None] * by[self.coupled]
        return Bordered(self.own * by * by, self.coupled, border)

    def plus_diagonal(self, extra: NDArray[Any]) -> "Bordered":
        """Return the matrix with more on its diagonal."""
        return replace(self, own=self.own + extra)

    def __len__(self) -> int:
        return len(self.own)

    def __add__(self, other: "Gram") -> "Gram":
        if not (isinstance(other, Bordered) and np.array_equal(self.coupled, other.coupled)):
            return np.asarray(np.add(self, other))
        return Bordered(self.own + other.own, self.coupled, self.border + other.border)

    def __mul__(self, number: float) -> "Bordered":
        return Bordered(self.own * number, self.coupled, self.border * number)

    def __matmul__(self, V: Any) -> NDArray[Any]:
        """Multiply by an array, or by a sparse matrix."""
        product = self.border @ V[self.coupled]
        product[self.coupled] = self.border.T @ V
        return np.asarray(product + self.own[:, None] * V)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        dense = np.diag(self.own)
        dense[:, self.coupled] = columns = self.columns()
        dense[self.coupled] = columns.T
        return dense


class Reduced(NamedTuple):
    """A⁻¹ = diag(`reciprocals`) + L S⁻¹ Lᵀ, for the Schur complement S = Lᵀ A L.

    L takes from each coupled column its mean within each level. Empty columns are left out.
    """

    matrix: Bordered
    reciprocals: NDArray[Any]

    def schur(self) -> NDArray[Any]:
        """Return S."""
        levels = np.flatnonzero(self.reciprocals)
        explained = self.matrix.border[levels]
        explained *= np.sqrt(self.reciprocals[levels, None])
        return self.matrix.corner() - explained.T @ explained

    def lifted(self, V: NDArray[Any]) -> NDArray[Any]:
        """Return L V."""
        A = self.matrix
        lifted: NDArray[Any] = A.border @ V
        lifted *= -self.reciprocals[:, None]
        lifted[A.coupled] = V * (A.own[A.coupled, None] > 0)
        return lifted

    def solve(
        self, solve_schur: Callable[[NDArray[Any]], NDArray[Any]], right: NDArray[Any]
    ) -> NDArray[Any]:
        """Return A⁻¹ `right`, given a function that divides by S."""
        alone = self.reciprocals[:, None] * right
        left = right[self.matrix.coupled] - self.matrix.border.T @ alone
        return alone + self.lifted(solve_schur(left))


Gram: TypeAlias = NDArray[Any] | Bordered


def diagonal_view(gram: Gram) -> NDArray[Any]:
    """Return the diagonal as a view that can be changed."""
    return gram.own if isinstance(gram, Bordered) else np.asarray(np.einsum("ii->i", gram))


def plus_diagonal(gram: Gram, extra: NDArray[Any]) -> Gram:
    """Return a new matrix with more on its diagonal."""
    if isinstance(gram, Bordered):
        return gram.plus_diagonal(extra)
    total = gram.copy()
    diagonal_view(total)[:] += extra
    return total


def chosen_columns(gram: Gram, chosen: NDArray[Any]) -> NDArray[Any]:
    """Return a few whole columns."""
    if isinstance(gram, Bordered):
        return gram @ np.where(np.arange(len(gram))[:, None] == chosen, 1.0, 0.0)
    return gram[:, chosen]
