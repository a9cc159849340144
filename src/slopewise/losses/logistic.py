"""The log loss of two classes, and of many, as functions of margins (log odds)."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct

from slopewise.blocks.block import Block, Indices, Matrix, Vector
from slopewise.blocks.bordered import Gram
from slopewise.blocks.covariance import Covariance
from slopewise.blocks.stacked import grams, quadratics, upper_pairs
from slopewise.losses.log_sums import sum_of_log1p, weighted_sum_of_log1p
from slopewise.losses.own_class import own_class

# Just below where exp overflows. Beyond it the loss is a straight line, to the last bit.
LARGEST_EXPONENT = 700.0

# A margin as the log odds of each of two classes, a row for each.
SIGNS = np.array([[-1.0], [1.0]])


class _Pointwise(Struct, frozen=True):
    """A loss that adds up over rows."""

    @abstractmethod
    def _parts(self, margins: Matrix, y: Indices) -> tuple[Matrix, Matrix, Matrix]:
        """Return `odds` and `rest`, where a row's loss is log(1 + odds) + rest, and its slopes."""

    def pointwise(self, margins: Matrix, y: Indices) -> tuple[Matrix, Matrix]:
        """Return each row's loss, and its derivative in each margin.

        Margins have a row for each row. Axes before those may stack the margins of several fits.
        """
        odds, rest, slopes = self._parts(margins, y)
        rest += np.log1p(odds, out=odds)
        return rest, slopes

    def evaluate(self, margins: Matrix, y: Indices, weights: Vector | None) -> tuple[float, Matrix]:
        """Return the total loss, and its derivative in each margin."""
        odds, rest, slopes = self._parts(margins, y)
        if weights is None:
            return sum_of_log1p(odds) + float(rest.sum()), slopes
        slopes *= weights[:, None]
        return weighted_sum_of_log1p(odds, weights) + float(rest @ weights), slopes


class Binomial(_Pointwise, frozen=True):
    """Classes 0 and 1, with one margin for each row: the log odds of class 1."""

    classes = 2
    outputs = 1
    decoding = np.ones((1, 1))

    def log_probabilities(self, margins: Matrix) -> Matrix:
        """Return the log probability of every class."""
        logs: Matrix = np.minimum(SIGNS * margins.T, 0.0) - np.log1p(np.exp(-np.abs(margins.T)))
        return logs.T

    def probabilities(self, margins: Matrix) -> Matrix:
        """Return the probability of every class."""
        with np.errstate(over="ignore"):
            against: Matrix = np.exp(-SIGNS * margins.T)
        against += 1.0
        return (1 / against).T

    def margins_of(self, shares: Vector) -> Vector:
        """Return the margins at which the classes have probabilities in these proportions."""
        return np.asarray(np.log(shares[1:] / shares[0]))

    def _parts(self, margins: Matrix, y: Indices) -> tuple[Matrix, Matrix, Matrix]:
        sign = 1.0 - 2.0 * y
        against = np.multiply(margins[..., 0], sign, order="C")
        odds = np.minimum(against, LARGEST_EXPONENT)
        np.exp(odds, out=odds)
        slopes = odds + 1.0
        np.divide(odds, slopes, out=slopes)
        slopes *= sign
        against -= LARGEST_EXPONENT
        return odds, np.maximum(against, 0.0, out=against), slopes[..., None]

    def score_variances(self, margins: Matrix) -> Matrix:
        """Return the loss's second derivative in each score alone, a row for each score."""
        return self.variance(margins)[None]

    def variance(self, margins: Matrix) -> Vector:
        """Return p(1 − p) for each row, without losing it in either tail."""
        odds = np.exp(-np.abs(margins[:, 0]))
        variance: Vector = odds / (1.0 + odds) ** 2
        return variance

    def hessian(self, X: Block, margins: Matrix, weights: Vector | None) -> Gram:
        """Return the total loss's second derivatives in the coefficients."""
        variance = self.variance(margins)
        return X.gram(variance if weights is None else variance * weights)

    def lead(self, margins: Matrix, y: Indices) -> Vector:
        """Return how far each row's own class is ahead of its nearest rival."""
        lead: Vector = margins[:, 0] * (2.0 * y - 1.0)
        return lead

    def leads(self, margins: Matrix, y: Indices) -> Matrix:
        """Return how far each row's own class is ahead of each rival, a row for each rival."""
        return self.lead(margins, y)[None]

    def contest_gram(self, X: Block, y: Indices, weights: Matrix) -> Gram:
        """Return the matrix of Σ weights × leads², as a quadratic form in the coefficients."""
        return X.gram(weights[0])

    def leverage(self, X: Block, margins: Matrix, inverse: Covariance) -> tuple[Vector, Matrix]:
        """Return the leverage of one case in each row, and its derivative in the margins.

        `inverse` is that of the Hessian, and is held fixed in the derivative.
        """
        leverage = inverse.along(X) * self.variance(margins)
        return leverage, leverage[:, None] * -np.tanh(margins / 2)


class Multinomial(_Pointwise, frozen=True, dict=True):
    """Classes 0 to K − 1, whose K scores are `coding` times a row's margins."""

    coding: Matrix

    @classmethod
    def against_first(cls, classes: int) -> "Multinomial":
        """Margins are log odds against class 0, which is how coefficients are reported."""
        return cls(np.eye(classes)[:, 1:])

    @classmethod
    def symmetric(cls, classes: int) -> "Multinomial":
        """Scores sum to zero and are as long as the margins, so a ridge favours no class."""
        return cls(np.linalg.qr(np.eye(classes)[:, 1:] - 1 / classes)[0])

    @classmethod
    def per_class(cls, classes: int) -> "Multinomial":
        """Margins are the scores themselves, so that a lasso can set each class's to zero."""
        return cls(np.eye(classes))

    @property
    def classes(self) -> int:
        return int(self.coding.shape[0])

    @property
    def outputs(self) -> int:
        return int(self.coding.shape[1])

    @cached_property
    def decoding(self) -> Matrix:
        """The matrix that turns scores into margins that give the same probabilities."""
        if self.outputs == self.classes:
            return np.linalg.inv(self.coding)
        return np.linalg.pinv(self.coding - self.coding.mean(axis=0))

    def log_probabilities(self, margins: Matrix) -> Matrix:
        scores: Matrix = self.coding @ margins.T
        scores -= scores.max(axis=0)
        scores -= np.log(np.exp(scores).sum(axis=0))
        return scores.T

    def probabilities(self, margins: Matrix) -> Matrix:
        scores: Matrix = self.coding @ margins.T
        scores -= scores.max(axis=0)
        np.exp(scores, out=scores)
        scores *= 1 / scores.sum(axis=0)
        return scores.T

    def margins_of(self, shares: Vector) -> Vector:
        scores = np.log(shares)
        margins: Vector = self.decoding @ (scores - scores.mean())
        return margins

    def _parts(self, margins: Matrix, y: Indices) -> tuple[Matrix, Matrix, Matrix]:
        # With a row for each class, sums over the classes run along whole rows at a time.
        scores = self.coding @ margins.mT
        own = own_class(scores, y)
        scores -= scores.max(axis=-2, keepdims=True)
        behind = own.get()
        np.exp(scores, out=scores)
        mine = own.get()
        # Summing the rivals' shares keeps 1 − p, and the loss, exact where p is nearly 1.
        own.set(0.0)
        rivals = scores.sum(axis=-2)
        own.set(-rivals)
        scores *= 1 / (mine + rivals)[..., None, :]
        return mine - 1 + rivals, -behind, (self.coding.T @ scores).mT

    def score_variances(self, margins: Matrix) -> Matrix:
        logs = self.log_probabilities(margins).T
        variances: Matrix = -np.exp(logs) * np.expm1(logs)
        return variances

    def hessian(self, X: Block, margins: Matrix, weights: Vector | None) -> Matrix:
        # diag(p) − ppᵀ is the sum over pairs of classes of pⱼpₖ(eⱼ − eₖ)(eⱼ − eₖ)ᵀ.
        p = self.probabilities(margins).T
        pw = p if weights is None else p * weights
        return self._over_pairs(X, lambda j, k, rows: p[j, rows] * pw[k, rows])

    def contest_gram(self, X: Block, y: Indices, weights: Matrix) -> Matrix:
        def contested(j: Any, k: Any, rows: slice) -> Matrix:
            is_j, is_k = y[rows] == j[..., None], y[rows] == k[..., None]
            both: Matrix = is_j * weights[k, rows] + is_k * weights[j, rows]
            return both

        return self._over_pairs(X, contested)

    def _over_pairs(self, X: Block, weights: Callable[[Any, Any, slice], Matrix]) -> Matrix:
        """Return the matrix of Σ weights(j, k) (score j − score k)², over rows and pairs."""
        width = X.shape[1]
        by_class = np.zeros((self.classes, self.classes, width, width))
        (j, k), same = upper_pairs(self.classes, 1), np.arange(self.classes)
        stack = grams(X, len(j), lambda pairs, rows: weights(j[pairs], k[pairs], rows))
        by_class[j, k] = by_class[k, j] = -stack
        by_class[same, same] = -by_class.sum(axis=0)
        half = self.coding.T @ by_class.reshape(self.classes, -1)
        coded = self.coding.T @ half.reshape(self.outputs, self.classes, -1)
        by_output = coded.reshape(self.outputs, self.outputs, width, width).transpose(0, 2, 1, 3)
        return np.asarray(by_output.reshape(self.outputs * width, -1))

    def lead(self, margins: Matrix, y: Indices) -> Vector:
        lead: Vector = self.leads(margins, y).min(axis=0)
        return lead

    def leads(self, margins: Matrix, y: Indices) -> Matrix:
        leads: Matrix = self.coding @ margins.T
        own = own_class(leads, y)
        np.subtract(own.get(), leads, out=leads)
        own.set(np.inf)
        return leads

    def leverage(self, X: Block, margins: Matrix, inverse: Covariance) -> tuple[Vector, Matrix]:
        p = self.probabilities(margins).T
        diagonal, spread = self.score_covariance(X, p, inverse)
        mean = (p * spread).sum(axis=0)
        leverage = (p * diagonal).sum(axis=0) - mean
        return leverage, (p * (diagonal - 2 * spread + mean - leverage)).T @ self.coding

    def score_covariance(self, X: Block, p: Matrix, inverse: Covariance) -> tuple[Matrix, Matrix]:
        """Return diag(Q) and Q p, a row for each class; Q is the covariance of a row's scores."""
        if p.size <= len(inverse.root):
            # So few rows are whitened sooner than the covariance is formed.
            whitened = np.stack([X.times(root) for root in np.split(inverse.root, self.outputs)], 1)
            scores = self.coding @ whitened
            Q = scores @ scores.mT
            return np.einsum("nkk->kn", Q), np.einsum("njk,kn->jn", Q, p)
        # The margins' covariance is found first, as there are fewer of them than of scores.
        j, k = upper_pairs(self.outputs)
        squares = self.coding[:, j] * self.coding[:, k] * np.where(j == k, 1.0, 2.0)
        pulls, diagonal, spread = self.coding.T @ p, np.empty(p.shape), np.empty(p.shape)
        for rows, Q in self.margin_covariance(X, inverse):
            diagonal[:, rows] = squares @ Q[j, k]
            spread[:, rows] = self.coding @ np.einsum("jkn,kn->jn", Q, pulls[:, rows])
        return diagonal, spread

    def margin_covariance(self, X: Block, inverse: Covariance) -> Iterator[tuple[slice, Matrix]]:
        """Yield runs of rows, each with the covariance of margins j and k in row n at [j, k, n]."""
        blocks = inverse.matrix.reshape(self.outputs, X.shape[1], self.outputs, X.shape[1])
        j, k = upper_pairs(self.outputs)
        pair = np.empty((self.outputs, self.outputs), np.intp)
        pair[j, k] = pair[k, j] = np.arange(len(j))
        for rows, entries in quadratics(X, (blocks[j, :, k] + blocks[k, :, j]) / 2):
            yield rows, entries[pair]


LogLoss = Binomial | Multinomial
