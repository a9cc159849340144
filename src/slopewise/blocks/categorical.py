"""Indicator columns, held as one code for each category."""

import numpy as np
from scipy.sparse import csr_array

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.blocks.bordered import MANY_LEVELS, Bordered, Gram
from slopewise.blocks.sparse import Sparse


class Categorical(Sparse):
    """Rows with exactly one entry in each of several consecutive groups of columns.

    Group g has `sizes[g]` columns, and row i has its entry in column `codes[g, i]` of them. The
    entry is 1, or `values[g, i]`, which is how a number interacts with a category. A first group
    of very many columns makes the Gram matrix `Bordered`.
    """

    def __init__(self, codes: Indices, sizes: Indices, values: Matrix | None = None) -> None:
        self._codes, self._sizes, self._values = codes, sizes, values
        self._starts = np.cumsum(sizes) - sizes
        groups, rows = codes.shape
        self._columns = codes + self._starts[:, None]
        entries = np.ones(codes.size) if values is None else values.T.ravel()
        layout = self._columns.T.ravel(), np.arange(0, codes.size + 1, groups)
        super().__init__(csr_array((entries, *layout), shape=(rows, int(sizes.sum()))))

    @classmethod
    def concatenated(cls, blocks: list["Categorical"]) -> "Categorical":
        """Return the rows of several blocks with the same columns."""
        values = [each._values for each in blocks if each._values is not None]
        codes = np.hstack([each._codes for each in blocks])
        return cls(codes, blocks[0]._sizes, np.hstack(values) if values else None)

    def take(self, rows: slice | Indices) -> "Categorical":
        values = None if self._values is None else self._values[:, rows]
        return Categorical(self._codes[:, rows], self._sizes, values)

    def gram(self, weights: Vector | None = None) -> Gram:
        width, first = self.shape[1], int(self._sizes[0])
        levels = first if first >= max(MANY_LEVELS, width / 2) else 0
        # Each group is tabulated against itself and all earlier groups in one count.
        rows = np.zeros((width - levels, width))
        for g in range(bool(levels), len(self._sizes)):
            start, size = self._starts[g], self._sizes[g]
            end = start + size
            cells = self._codes[g].astype(np.intp) * end + self._columns[: g + 1]
            amounts = self._products(g, weights)
            if amounts is not None:
                amounts = np.broadcast_to(amounts, cells.shape).ravel()
            table = np.bincount(cells.ravel(), amounts, size * end).reshape(size, end)
            rows[start - levels : end - levels, :end] = table
            rows[: start - levels, start:end] = table[:, levels:start].T
        if not levels:
            return rows
        amounts = self._products(0, weights)
        own = np.bincount(self._codes[0], None if amounts is None else amounts.ravel(), width)
        return Bordered.of(own.astype(np.float64), np.arange(levels, width), rows.T)

    def quadratic(self, A: Matrix) -> Vector:
        result = np.zeros(self.shape[0])
        entries = A.ravel()
        for g, columns in enumerate(self._columns):
            pairs = entries.take(columns * len(A) + self._columns[: g + 1])
            if (products := self._products(g, None)) is not None:
                pairs *= products
            result += pairs[g] + 2 * pairs[:g].sum(axis=0)
        return result

    def _products(self, g: int, weights: Vector | None) -> Matrix | None:
        """Return group g's weighted entries times those of groups 0 to g; None for all ones."""
        if self._values is None:
            return weights
        own = self._values[g] if weights is None else self._values[g] * weights
        products: Matrix = own * self._values[: g + 1]
        return products
