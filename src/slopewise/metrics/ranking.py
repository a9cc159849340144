"""How scores order the cases of one class against the rest."""

from dataclasses import dataclass

import numpy as np

from slopewise.blocks.block import Vector

# Past this many distinct scores, merging pools neighbours into bins. Only the order within a
# bin is lost, which moves the AUC by less than 2 / BINS.
MOST_SCORES = 2**19
BINS = 2**16


@dataclass(frozen=True)
class Ranking:
    """The distinct scores, highest first, with the weight of positives and negatives at each."""

    scores: Vector
    positives: Vector
    negatives: Vector

    @classmethod
    def of(cls, scores: Vector, positive: Vector, weights: Vector) -> "Ranking":
        """Summarise cases, given whether each is of the class."""
        positives = weights * positive
        return cls._tidied(scores, positives, weights - positives, np.argsort(scores))

    @classmethod
    def _tidied(cls, scores: Vector, pos: Vector, neg: Vector, order: Vector) -> "Ranking":
        order = order[::-1]
        ranking = cls(scores[order], pos[order], neg[order])
        return ranking._pooled(ranking.scores)

    def merge(self, other: "Ranking") -> "Ranking":
        scores = np.concatenate([self.scores, other.scores])
        positives = np.concatenate([self.positives, other.positives])
        negatives = np.concatenate([self.negatives, other.negatives])
        # The stable sort finds the two sorted runs, and merges them in linear time.
        merged = self._tidied(scores, positives, negatives, np.argsort(scores, kind="stable"))
        if len(merged.scores) <= MOST_SCORES:
            return merged
        # Each class has its own share of the bins, so that a rare one keeps its detail, and they
        # are finest among the highest scores, where one case moves the precision most.
        shares = (w.cumsum() / (w.sum() or 1) for w in (merged.positives, merged.negatives))
        return merged._pooled(np.floor(sum(map(np.sqrt, shares)) * BINS))

    def _pooled(self, keys: Vector) -> "Ranking":
        """Return the ranking with each run of equal keys pooled, at its middle score."""
        starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
        if len(starts) >= len(keys):
            return self
        middles = (starts + np.append(starts[1:], len(keys))) // 2
        positives, negatives = (
            np.add.reduceat(w, starts) for w in (self.positives, self.negatives)
        )
        return Ranking(self.scores[middles], positives, negatives)

    def sums(self) -> Vector:
        """Return the numerator and denominator of the AUC, then those of the average precision.

        Folds are combined by adding these, so that no case is ranked against another fold's,
        which a different model scored.
        """
        found, alarms = self.positives.cumsum(), self.negatives.cumsum()
        concordant = self.negatives @ (found - self.positives / 2)
        precision = found / np.maximum(found + alarms, np.finfo(float).tiny)
        return np.array([concordant, found[-1] * alarms[-1], self.positives @ precision, found[-1]])

    def best_f1_score(self) -> float:
        """Return the cut that gives the highest F1, midway between two scores."""
        found = self.positives.cumsum()
        best = int(np.argmax(found / (found + self.negatives.cumsum() + found[-1])))
        return float(self.scores[best : best + 2].mean())
