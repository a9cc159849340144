"""The log loss of two classes, and of many, as functions of margins (log odds)."""

from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement

import numpy as np
from scipy.special import expit, log_expit, log_softmax

from slopewise.blocks.block import Block, Indices, Matrix, Vector, weighted

# Just below where exp overflows. Beyond it the loss is a straight line, to the last bit.
LARGEST_EXPONENT = 700.0


@dataclass(frozen=True)
class Binomial:
    """Classes 0 and 1, with one margin for each row: the log odds of class 1."""

    classes = 2
    outputs = 1

    def log_probabilities(self, margins: Matrix) -> Matrix:
        """Return the log probability of every class."""
        return np.asarray(log_expit(margins * np.array([-1.0, 1.0])))

    def probabilities(self, margins: Matrix) -> Matrix:
        """Return the probability of every class."""
        return np.asarray(expit(margins * np.array([-1.0, 1.0])))

    def margins_of(self, shares: Vector) -> Vector:
        """Return the margins at which the classes have probabilities in these proportions."""
        return np.asarray(np.log(shares[1:] / shares[0]))

    def evaluate(self, margins: Matrix, y: Indices, weights: Vector | None) -> tuple[float, Matrix]:
        """Return the total loss, and its derivative in each margin."""
        sign = 1.0 - 2.0 * y
        against = margins[:, 0] * sign
        odds = np.exp(np.minimum(against, LARGEST_EXPONENT))
        losses = np.maximum(np.log1p(odds), against, out=against)
        sign *= odds
        odds += 1.0
        sign /= odds
        total = losses.sum() if weights is None else losses @ weights
        return float(total), weighted(sign[:, None], weights)

    def variance(self, margins: Matrix) -> Vector:
        """Return p(1 − p) for each row, without losing it in either tail."""
        odds = np.exp(-np.abs(margins[:, 0]))
        variance: Vector = odds / (1.0 + odds) ** 2
        return variance

    def hessian(self, X: Block, margins: Matrix, weights: Vector | None) -> Matrix:
        """Return the total loss's second derivatives in the coefficients."""
        variance = self.variance(margins)
        return X.gram(variance if weights is None else variance * weights)

    def lead(self, margins: Matrix, y: Indices) -> Vector:
        """Return how far each row's own class is ahead of its nearest rival."""
        lead: Vector = margins[:, 0] * (2.0 * y - 1.0)
        return lead

    def leverage(self, X: Block, margins: Matrix, inverse: Matrix) -> tuple[Vector, Matrix]:
        """Return the leverage of one case in each row, and its derivative in the margins.

        `inverse` is that of the Hessian, and is held fixed in the derivative.
        """
        leverage = X.quadratic(inverse) * self.variance(margins)
        return leverage, leverage[:, None] * -np.tanh(margins / 2)


@dataclass(frozen=True)
class Multinomial:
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

    @property
    def classes(self) -> int:
        return int(self.coding.shape[0])

    @property
    def outputs(self) -> int:
        return int(self.coding.shape[1])

    def log_probabilities(self, margins: Matrix) -> Matrix:
        return np.asarray(log_softmax(self.coding @ margins.T, axis=0)).T

    def probabilities(self, margins: Matrix) -> Matrix:
        return np.asarray(np.exp(self.log_probabilities(margins)))

    def margins_of(self, shares: Vector) -> Vector:
        centred = self.coding - self.coding.mean(axis=0)
        return np.linalg.lstsq(centred, np.log(shares))[0]

    def evaluate(self, margins: Matrix, y: Indices, weights: Vector | None) -> tuple[float, Matrix]:
        # With a row for each class, sums over the classes run along whole rows at a time.
        own = y, np.arange(len(y))
        scores = self.coding @ margins.T
        scores -= scores.max(axis=0)
        losses = -scores[own]
        np.exp(scores, out=scores)
        totals = scores.sum(axis=0)
        losses += np.log(totals)
        # Summing the rivals' shares keeps 1 − p exact where p is nearly 1.
        scores[own] = 0.0
        scores[own] = -scores.sum(axis=0)
        scores *= 1 / totals if weights is None else weights / totals
        total = losses.sum() if weights is None else losses @ weights
        return float(total), scores.T @ self.coding

    def hessian(self, X: Block, margins: Matrix, weights: Vector | None) -> Matrix:
        # diag(p) − ppᵀ is the sum over pairs of classes of pⱼpₖ(eⱼ − eₖ)(eⱼ − eₖ)ᵀ.
        p = self.probabilities(margins).T
        pw = p if weights is None else p * weights
        width = X.shape[1]
        by_class = np.zeros((self.classes, self.classes, width, width))
        for j, k in combinations(range(self.classes), 2):
            gram = X.gram(p[j] * pw[k])
            by_class[j, k] = by_class[k, j] = -gram
            by_class[j, j] += gram
            by_class[k, k] += gram
        coded = np.tensordot(self.coding, np.tensordot(self.coding, by_class, (0, 1)), (0, 1))
        return coded.transpose(0, 2, 1, 3).reshape(self.outputs * width, -1)

    def lead(self, margins: Matrix, y: Indices) -> Vector:
        own = y, np.arange(len(y))
        scores = self.coding @ margins.T
        ahead = scores[own]
        scores[own] = -np.inf
        lead: Vector = ahead - scores.max(axis=0)
        return lead

    def leverage(self, X: Block, margins: Matrix, inverse: Matrix) -> tuple[Vector, Matrix]:
        p = self.probabilities(margins).T
        diagonal, spread = self.score_covariance(X, p, inverse)
        mean = (p * spread).sum(axis=0)
        leverage = (p * diagonal).sum(axis=0) - mean
        return leverage, (p * (diagonal - 2 * spread + mean - leverage)).T @ self.coding

    def score_covariance(self, X: Block, p: Matrix, covariance: Matrix) -> tuple[Matrix, Matrix]:
        """Return diag(Q) and Q p, a row for each class; Q is the covariance of a row's scores."""
        width = X.shape[1]
        coded = covariance.reshape(self.outputs, width, self.outputs, width)
        by_class = np.tensordot(self.coding, np.tensordot(self.coding, coded, (1, 2)), (1, 1))
        diagonal, spread = np.zeros(p.shape), np.zeros(p.shape)
        for j, k in combinations_with_replacement(range(self.classes), 2):
            entry = X.quadratic((by_class[j, k] + by_class[k, j]) / 2)
            spread[j] += entry * p[k]
            if j == k:
                diagonal[j] = entry
            else:
                spread[k] += entry * p[j]
        return diagonal, spread


LogLoss = Binomial | Multinomial
