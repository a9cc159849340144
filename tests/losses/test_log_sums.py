"""Quick sums of logarithms keep the digits of careful ones."""

import math

import numpy as np
import pytest

from slopewise.losses.log_sums import sum_of_log1p, weighted_sum_of_log1p


@pytest.mark.parametrize("count", [3, 1_000, 5_003])
@pytest.mark.parametrize("exponents", [(-3, 3), (-9, -5), (-60, -40), (-40, 700)])
def test_sums_are_exact_for_tiny_and_for_huge_terms(count, exponents):
    rng = np.random.default_rng(0)
    x, weights = np.exp(rng.uniform(*exponents, count)), rng.random(count)
    logs = np.log1p(x)
    assert sum_of_log1p(x) == pytest.approx(math.fsum(logs), rel=1e-13, abs=0)
    expected = math.fsum(logs * weights)
    assert weighted_sum_of_log1p(x, weights) == pytest.approx(expected, rel=1e-13, abs=0)
