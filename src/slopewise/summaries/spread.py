"""Each column's mean and variance, without the cross-products, and skipping missing values."""

import numpy as np
from msgspec import Struct
from scipy.sparse import csr_array

from slopewise.blocks.block import Matrix, Vector
from slopewise.blocks.sparse import Sparse
from slopewise.sources.source import Rows

# Plain sums are used when centring leaves this share of every sum of squares, which costs at
# most two digits.
LEFT_BY_CENTRING = 0.01


class Spread(Struct, frozen=True):
    """Each column's total weight, mean and centred sum of squares, over its values but NaN."""

    weight: Vector
    mean: Vector
    scatter: Vector

    @classmethod
    def of(cls, rows: Rows) -> "Spread":
        """Summarise a block."""
        if isinstance(rows.X, Sparse):
            return _of_sparse(rows.X.matrix, rows.each_weight)
        X, weights = rows.X.dense(), rows.each_weight
        weight, total = weights.sum(), np.asarray(weights @ X)
        squares = rows.X.squares(rows.weights)
        mean = total / (weight or 1.0)
        scatter = squares - total * mean
        if (scatter >= LEFT_BY_CENTRING * squares).all():
            return cls(np.full(len(mean), weight), mean, scatter)
        return _of_centred(X, weights)

    def merge(self, other: "Spread") -> "Spread":
        weight = self.weight + other.weight
        gap, share = other.mean - self.mean, _divide(other.weight, weight)
        between = gap * share * gap * self.weight
        return Spread(weight, self.mean + gap * share, self.scatter + other.scatter + between)


def _of_centred(X: Matrix, weights: Vector) -> Spread:
    missing = np.isnan(X)
    weight = np.where(missing.any(axis=0), weights @ ~missing, weights.sum())
    weight = np.asarray(weight)
    mean, centred = np.zeros(X.shape[1]), np.where(missing, 0.0, X)
    # The second round removes the rounding error of the first, so a constant leaves zeros.
    for _ in range(2):
        step = _divide(np.asarray(weights @ centred), weight)
        mean += step
        centred -= step
        centred[missing] = 0.0
    return Spread(weight, mean, np.asarray(weights @ np.square(centred, out=centred)))


def _of_sparse(X: csr_array, weights: Vector) -> Spread:
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    missing = np.isnan(X.data)
    each = np.repeat(weights, np.diff(X.indptr))

    def by_column(amounts: Vector) -> Vector:
        return np.bincount(X.indices, amounts, X.shape[1]).astype(np.float64)

    # A column without zeros is told by its count, as a difference of weights leaves rounding.
    has_zeros = by_column(each > 0) < np.count_nonzero(weights)
    zeros = np.where(has_zeros, weights.sum() - by_column(each), 0.0)
    each[missing] = 0.0
    weight = np.where(by_column(missing) > 0, zeros + by_column(each), weights.sum())
    values = np.where(missing, 0.0, X.data)
    mean = _divide(by_column(each * values), weight)
    mean += _divide(by_column(each * (values - mean[X.indices])) - zeros * mean, weight)
    return Spread(weight, mean, by_column(each * (values - mean[X.indices]) ** 2) + zeros * mean**2)


def _divide(total: Vector, weight: Vector) -> Vector:
    """Return an average, which is zero where there was nothing to average."""
    average: Vector = total / np.where(weight > 0, weight, 1.0)
    return average
