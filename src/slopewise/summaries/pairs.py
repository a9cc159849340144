"""How strongly each two columns go together, over the rows in which both have a value."""

from typing import NamedTuple

import numpy as np

from slopewise.blocks.block import Block, Indices, Matrix, Vector
from slopewise.blocks.categorical import Categorical
from slopewise.blocks.dense import Dense
from slopewise.sources.memory import BLOCK_NUMBERS, evenly

# A centred sum of squares below this share of the plain one is taken for rounding.
ROUNDING = 1e-13
# Below this share it has fewer than ten sure digits.
DOUBTFUL = 1e-5


class Within(NamedTuple):
    """The count, sum and sum of squares of each number (column) in each set of rows (row)."""

    rows: Matrix
    total: Matrix
    squares: Matrix


class Strengths(NamedTuple):
    """For each two columns: a correlation or NaN, its rows, and its degrees of `freedom`.

    A table of two categories has `dimensions`, by which V² scales to chi-squared. Others have 0.
    """

    value: Matrix
    rows: Matrix
    freedom: Matrix
    dimensions: Matrix

    def surprise(self, first: Indices, second: Indices) -> Vector:
        """Return how far some pairs stand out from chance, as about a standard normal score."""
        value, rows, freedom, dimensions = (each[first, second] for each in self)
        # Bartlett's form of the F test as chi-squared, then Wilson and Hilferty's cube root.
        deviance = -np.log1p(-(value**2) * (1 - ROUNDING)) * (rows - 2 - freedom / 2)
        statistic = np.where(dimensions > 0, value**2 * rows * dimensions, deviance)
        variance = 2 / (9 * freedom)
        score = (np.cbrt(statistic / freedom) - 1 + variance) / np.sqrt(variance)
        return np.where((dimensions > 0) | (rows > freedom + 1), score, -np.inf)


class Pairs(NamedTuple):
    """The sums behind every correlation of some numbers and some categories.

    `shared` sums the numbers over all rows and then over the rows that each gappy number has,
    and `levels` sums them over each level. `table` counts the rows of each two levels.
    """

    products: Matrix
    shared: Within
    levels: Within
    table: Matrix

    @classmethod
    def of(cls, X: Matrix, gappy: Vector, codes: Indices, sizes: Indices) -> "Pairs":
        """Summarise numbers that lie near zero, and each category's row of codes.

        Only the `gappy` numbers may hold NaN. A category's code 0 stands for a gap.
        """
        present = np.column_stack([np.ones(len(X)), ~np.isnan(X[:, gappy])])
        X = np.where(np.isnan(X), 0.0, X) if gappy.any() else X
        parts = present, X, X * X

        def within(sets: Block) -> Within:
            counts, total, squares = map(sets.transposed_times, parts)
            return Within(counts[:, _sets(gappy)], total, squares)

        levels, table = Within(*np.zeros((3, 0, X.shape[1]))), np.zeros((0, 0))
        if len(sizes):
            block = Categorical(codes, sizes)
            levels, table = within(block), np.asarray(block.gram())
        return cls(X.T @ X, within(Dense(present)), levels, table)

    def strengths(self, gappy: Vector, sizes: Indices) -> Strengths:
        """Return Pearson's r, the correlation ratio and Cramér's V. Numbers come first."""
        with np.errstate(divide="ignore", invalid="ignore"):
            numbers = self._pearson(gappy)
            if not len(sizes):
                return numbers
            starts = sizes.cumsum() - sizes
            real = np.ones((sizes.sum(), 1))
            real[starts] = 0
            parts = numbers, self._ratio(starts, real), self._cramer(starts, sizes, real)
        return Strengths(*(np.block([[a, b.T], [b, c]]) for a, b, c in zip(*parts, strict=True)))

    def doubtful(self, gappy: Vector) -> tuple[Indices, Indices, Matrix]:
        """Return the pairs of numbers whose shared rows lie far from zero, and their means."""
        rows, total, squares = self._shared(gappy)
        means = total / np.maximum(rows, 1)
        lost = (squares - total * means < DOUBTFUL * squares) & (rows > 2)
        first, second = np.nonzero(np.triu(lost | lost.T, 1))
        return first, second, np.array([means[second, first], means[first, second]])

    def filled_scatter(self, gappy: Vector) -> Matrix:
        """Return the numbers' centred cross-products, with each gap filled by the mean."""
        rows, total, _ = self._shared(gappy)
        mean = self.shared.total[0] / self.shared.rows[0]
        moved = mean[:, None] * total
        return np.asarray(self.products - moved - moved.T + rows * np.outer(mean, mean))

    def _shared(self, gappy: Vector) -> Within:
        """Return the sums of each number (column) over the rows that each number (row) has."""
        return Within(*(sums[_sets(gappy)] for sums in self.shared))

    def _pearson(self, gappy: Vector) -> Strengths:
        shared = self._shared(gappy)
        rows, total, spread = shared.rows, shared.total, np.sqrt(_scatter(shared))
        value = (self.products - total * total.T / rows) / (spread * spread.T)
        return Strengths(value.clip(-1, 1), rows, np.ones(rows.shape), np.zeros(rows.shape))

    def _ratio(self, starts: Indices, real: Matrix) -> Strengths:
        rows, total, squares = (sums * real for sums in self.levels)
        whole = Within(*(np.add.reduceat(sums, starts) for sums in (rows, total, squares)))
        between = np.add.reduceat(total**2 / np.maximum(rows, 1), starts)
        between -= whole.total**2 / whole.rows
        freedom = np.add.reduceat(rows > 0, starts) - 1.0
        value = np.where(freedom > 0, np.sqrt(between.clip(0) / _scatter(whole)), np.nan)
        return Strengths(value.clip(0, 1), whole.rows, freedom, np.zeros(value.shape))

    def _cramer(self, starts: Indices, sizes: Indices, real: Matrix) -> Strengths:
        table = self.table * real * real.T
        margins = np.add.reduceat(table, starts, axis=1)
        own = np.maximum(margins, 1).repeat(sizes, axis=1)
        terms = np.add.reduceat(np.add.reduceat(table**2 / (own * own.T), starts), starts, axis=1)
        rows, free = np.add.reduceat(margins, starts), np.add.reduceat(margins > 0, starts) - 1.0
        fewer = np.minimum(free, free.T)
        value = np.where(fewer > 0, np.sqrt((terms - 1).clip(0) / fewer), np.nan)
        return Strengths(value.clip(0, 1), rows, free * free.T, fewer)


class Recentred(NamedTuple):
    """The sums of some pairs of numbers, each taken about the pair's own two means."""

    sums: Within
    products: Vector

    @classmethod
    def of(cls, X: Matrix, first: Indices, second: Indices, means: Matrix) -> "Recentred":
        """Summarise the pairs that `Pairs.doubtful` returned."""
        sums, products = np.zeros((3, 2, len(first))), np.zeros(len(first))
        for part in evenly(len(first), len(first) * len(X) // BLOCK_NUMBERS + 1):
            both = X.T[np.array([first[part], second[part]])] - means[:, part, None]
            gaps = np.isnan(both).any(axis=0)
            both[:, gaps] = 0.0
            sums[0, :, part], sums[1, :, part] = (~gaps).sum(axis=1), both.sum(axis=2)
            sums[2, :, part], products[part] = np.vecdot(both, both), np.vecdot(*both)
        return cls(Within(*sums), products)

    def pearson(self) -> Vector:
        """Return each pair's correlation, or NaN if either column is constant in it."""
        centred = self.products - self.sums.total.prod(axis=0) / self.sums.rows[0]
        return np.asarray(centred / np.sqrt(_scatter(self.sums)).prod(axis=0)).clip(-1, 1)


def _sets(gappy: Vector) -> Indices:
    """Return which of the shared sets of rows each number has."""
    return np.where(gappy, gappy.cumsum(), 0)


def _scatter(sums: Within) -> Matrix:
    """Return centred sums of squares, with NaN where nothing varies."""
    scatter = sums.squares - sums.total**2 / sums.rows
    return np.where(scatter > ROUNDING * sums.squares, scatter, np.nan)
