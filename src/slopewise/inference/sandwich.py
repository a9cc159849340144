"""Covariances that do not trust the model's account of the noise: HC0 to HC3, and clustered.

Each is (inverse information) (Σ score scoreᵀ) (inverse information), with the small-sample
factors of R's sandwich package. A logistic row of weight w counts as w rows.
"""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from scipy.sparse import csr_array, hstack, vstack

from slopewise.blocks.as_sparse import as_sparse
from slopewise.blocks.block import Block, Indices, Matrix, Vector, weighted
from slopewise.blocks.bordered import Gram
from slopewise.blocks.covariance import Covariance
from slopewise.blocks.dense import Dense
from slopewise.blocks.one_hot import FILLED
from slopewise.blocks.sparse import Sparse
from slopewise.fitting.dataset import Dataset
from slopewise.inference.influence import ALONE, leverage
from slopewise.losses.logistic import LogLoss, Multinomial
from slopewise.solvers.cholesky import cholesky
from slopewise.sources.source import Rows

# The power of 1 − leverage by which each kind divides a score.
INFLATION = {"HC0": 0.0, "HC1": 0.0, "HC2": 0.5, "HC3": 1.0}


class _ClusterSums(NamedTuple):
    """The summed scores of each cluster that has been met."""

    clusters: Indices
    sums: csr_array

    @classmethod
    def of(cls, clusters: Indices, amounts: Matrix, X: csr_array) -> "_ClusterSums":
        """Sum rows within each cluster, times each column of `amounts` in turn."""
        met, which = np.unique(clusters, return_inverse=True)
        adders = (csr_array((each, (which, np.arange(len(which))))) for each in amounts.T)
        return cls(met, hstack([adder @ X for adder in adders], format="csr"))

    def merge(self, other: "_ClusterSums") -> "_ClusterSums":
        clusters = np.append(self.clusters, other.clusters)
        return self.of(clusters, np.ones((len(clusters), 1)), vstack([self.sums, other.sums]))


class Sandwich(Struct, frozen=True):
    """A fit, with the inverse of its information."""

    data: Dataset
    coefficients: Matrix
    loss: LogLoss | None
    inverse: Covariance

    def robust(self, kind: str, cases: float) -> tuple[Covariance, Covariance | None]:
        """Return an HC covariance and, if it cannot judge some rows, their part of the inverse.

        HC2 and HC3 divide by zero for a row that is fitted exactly, so they are undefined for
        the coefficients that such rows have a part in.
        """

        def summarise(rows: Rows) -> tuple[Gram, Gram | None]:
            scores, alone = self._scores(rows), None
            if INFLATION[kind]:
                scores, alone = self._inflated(rows, scores, INFLATION[kind])
            X, counts = self._columns(rows), rows.each_weight
            if self.loss is None:
                counts = counts**2
            is_lone = alone is not None and alone.any()
            lone = X.gram(alone * rows.each_weight) if is_lone else None
            return _outer_products(X, scores, counts), lone

        meat, lone = self.data.source.reduce(summarise)
        factor = cases / (cases - self.inverse.rank) if kind == "HC1" else 1.0
        if lone is None:
            return self._around(meat * factor), None
        if (outputs := self.coefficients.shape[1]) > 1:
            lone = np.kron(np.eye(outputs), lone)
        return self._around(meat * factor), self._around(lone)

    def clustered(self, kind: str | None, cases: float) -> tuple[Covariance, int]:
        """Return the covariance over clusters, and how many there are."""

        def summarise(rows: Rows) -> _ClusterSums:
            assert rows.clusters is not None
            scores = weighted(self._scores(rows), rows.weights)
            return _ClusterSums.of(rows.clusters, scores, as_sparse(self._columns(rows)))

        sums = self.data.source.reduce(summarise).sums
        count, width = sums.shape
        factor = count / max(count - 1, 1)
        if kind == "HC1" or (kind is None and self.loss is None):
            factor *= (cases - 1) / (cases - self.inverse.rank)
        if count <= width and self.inverse.own is not None:
            return self._from_root(sums.T.toarray() * factor**0.5), count
        rows = Dense(sums.toarray()) if sums.nnz > FILLED * count * width else Sparse(sums)
        return self._around(rows.gram() * factor), count

    @property
    def _whitens_rows(self) -> bool:
        return self.inverse.ill_conditioned and self.coefficients.shape[1] == 1

    def _columns(self, rows: Rows) -> Block:
        """Return the design, whitened first if its cross-products would lose their digits."""
        return Dense(rows.X.times(self.inverse.root)) if self._whitens_rows else rows.X

    def _from_root(self, root: Matrix) -> Covariance:
        """Return the covariance, given a root of the scores' cross-products."""
        return Covariance(self.inverse.times(root))

    def _around(self, meat: Gram) -> Covariance:
        if self.inverse.own is not None:
            return self._from_root(cholesky(meat).rows().T)
        root, meat = self.inverse.root, np.asarray(meat)
        values, vectors = np.linalg.eigh(meat if self._whitens_rows else root.T @ meat @ root)
        return replace(self.inverse, root=root @ (vectors * np.sqrt(values.clip(0))))

    def _scores(self, rows: Rows) -> Matrix:
        """Return the derivative of one unit of weight's loss in each margin."""
        margins = rows.X.times(self.coefficients)
        return self.loss.evaluate(margins, rows.y, None)[1] if self.loss else margins - rows.y

    def _inflated(self, rows: Rows, scores: Matrix, power: float) -> tuple[Matrix, Vector]:
        """Return scores over a power of 1 − leverage, and which rows have a leverage of 1."""
        margins = rows.X.times(self.coefficients)
        if isinstance(self.loss, Multinomial):
            axes, each = _leverage_axes(rows.X, margins, self.loss, self.inverse)
            stretch = np.where(each < ALONE, 1 - each, np.inf) ** -power
            along = (axes.mT @ scores[:, :, None]) * stretch[:, :, None]
            return np.linalg.solve(axes.mT, along)[:, :, 0], each.max(axis=1) >= ALONE
        each = leverage(rows, margins, self.loss, self.inverse)
        return weighted(scores, np.where(each < ALONE, 1 - each, np.inf) ** -power), each >= ALONE


def _leverage_axes(
    X: Block, margins: Matrix, loss: Multinomial, inverse: Covariance
) -> tuple[Matrix, Matrix]:
    """Diagonalise each row's matrix of leverages, W Q, as A⁻ᵀ diag(h) Aᵀ; return A and h.

    W is the covariance of the row's classes, and Q that of its margins.
    """
    Q = np.concatenate([each.T for _, each in loss.margin_covariance(X, inverse)])
    p = loss.probabilities(margins)[:, 1:, None]
    lower = np.linalg.cholesky(Q)
    each, turn = np.linalg.eigh(lower.mT @ (p * np.eye(loss.outputs) - p * p.mT) @ lower)
    return lower @ turn, each


def _outer_products(X: Block, scores: Matrix, counts: Vector) -> Gram:
    """Return Σ count (s ⊗ x)(s ⊗ x)ᵀ over rows x with scores s."""
    outputs, width = scores.shape[1], X.shape[1]
    if outputs == 1:
        return X.gram(counts * scores[:, 0] ** 2)
    total = np.empty((outputs, width, outputs, width))
    for j, k in combinations_with_replacement(range(outputs), 2):
        products = counts * scores[:, j] * scores[:, k]
        gram = np.asarray(X.gram(np.maximum(products, 0.0)))
        if j != k:
            gram -= X.gram(np.maximum(-products, 0.0))
        total[j, :, k] = total[k, :, j] = gram
    return total.reshape(outputs * width, -1)
