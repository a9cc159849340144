"""What the engine asks of some rows of a design matrix."""

from typing import Any, Protocol, TypeAlias

from numpy.typing import NDArray

from slopewise.blocks.bordered import Gram

Vector: TypeAlias = NDArray[Any]
Matrix: TypeAlias = NDArray[Any]
Indices: TypeAlias = NDArray[Any]


class Block(Protocol):
    """Rows of a design matrix X. Every result is float64, however X is stored."""

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""

    @property
    def stored(self) -> float:
        """How many numbers are stored for each row, which is what a product costs."""

    def take(self, rows: slice | Indices) -> "Block":
        """Return some of the rows, without a copy where a slice allows it."""

    def columns(self, chosen: Indices) -> "Block":
        """Return some of the columns, given in rising order."""

    def times(self, V: Matrix) -> Matrix:
        """Return X V."""

    def transposed_times(self, R: Matrix) -> Matrix:
        """Return Xᵀ R."""

    def gram(self, weights: Vector | None = None) -> Gram:
        """Return Xᵀ W X, for weights that are not negative."""

    def squares(self, weights: Vector | None = None) -> Vector:
        """Return the diagonal of Xᵀ W X, which is all that very many columns have room for.

        Several rows of weights give a row for each.
        """

    def nonzeros(self) -> Vector:
        """Return how many entries of each column are not zero."""

    def quadratic(self, A: Matrix) -> Vector:
        """Return xᵀ A x for each row x, where A is symmetric."""

    def dense(self) -> Matrix:
        """Return X as an array, which the caller must not change."""


def weighted(values: Matrix, weights: Vector | None) -> Matrix:
    """Return each row of `values` times its weight."""
    return values if weights is None else values * weights[:, None]
