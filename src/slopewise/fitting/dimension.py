"""How many principal components stand out from noise."""

import numpy as np
from scipy.special import gammaln

from slopewise.blocks.block import Vector
from slopewise.solvers.factor import EPS


def likeliest_count(variances: Vector, rows: int) -> int:
    """Return the count of components with the most evidence, given the variances of them all.

    The evidence is Laplace's approximation under probabilistic PCA (Minka, "Automatic choice of
    dimensionality for PCA", 2000, equation 30).
    """
    counts = range(1, min(int(np.count_nonzero(variances)) + 1, len(variances)))
    return max(counts, key=lambda count: _log_evidence(variances, rows, count), default=1)


def _log_evidence(variances: Vector, rows: int, count: int) -> float:
    width, kept = len(variances), variances[:count]
    noise = max(variances[count:].mean(), EPS**2 * kept[-1])
    modelled = np.concatenate([kept, np.full(width - count, noise)])
    halves = (width - np.arange(count)) / 2
    prior = (gammaln(halves) - halves * np.log(np.pi) - np.log(2)).sum()
    likelihood = -rows / 2 * np.log(modelled).sum()
    # Each kept axis can turn towards each later one, and the likelihood curves with their gap.
    i, j = np.triu_indices(count, 1, width)
    curvatures = (1 / modelled[j] - 1 / modelled[i]) * (variances[i] - variances[j])
    volume = (len(i) + count) * np.log(2 * np.pi / rows) - np.log(np.maximum(curvatures, EPS)).sum()
    return float(prior + likelihood + volume / 2)
