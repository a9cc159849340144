"""Quantiles from two passes, against NumPy's from all the values at once."""

from functools import reduce

import numpy as np
import pytest

from slopewise.sources.source import merge
from slopewise.summaries.ranks import Ranks, bins_meeting, choose_edges

SHARES = np.array([0, 0.01, 0.25, 0.5, 0.75, 0.99, 1])
DRAWS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "sorted": lambda rng, n: np.sort(rng.standard_cauchy(n)),
    "mostly zero": lambda rng, n: rng.exponential(size=n) * (rng.random(n) < 0.3),
    "few values": lambda rng, n: rng.integers(0, 4, n).astype(float),
    "offset": lambda rng, n: 1e15 + rng.integers(0, 5000, n),
}


def two_passes(values, sample, parts=7):
    edges = choose_edges(np.sort(sample), values.min(), values.max(), len(values))
    batches = [np.sort(each) for each in np.array_split(values, parts)]
    first = reduce(merge, (Ranks.of(each, edges) for each in batches))
    exact = bins_meeting(edges, *first.brackets(edges, SHARES))
    return edges, reduce(merge, (Ranks.of(each, edges, exact) for each in batches))


@pytest.mark.parametrize("rows", [1, 2, 11, 50_001])
@pytest.mark.parametrize("draw", DRAWS)
def test_quantiles_are_exact_even_from_a_useless_sample(draw, rows):
    values = DRAWS[draw](np.random.default_rng(0), rows)
    for sample in (values[::17], values[:5], values[:0]):
        edges, ranks = two_passes(values, sample)
        found = ranks.cumulative(edges).quantiles(SHARES)
        assert found == pytest.approx(np.quantile(values, SHARES), rel=1e-15, abs=1e-15)


@pytest.mark.parametrize("draw", DRAWS)
def test_few_values_are_kept(draw):
    values = DRAWS[draw](np.random.default_rng(0), 200_000)
    edges, ranks = two_passes(values, values[::17])
    assert len(edges) + sum(map(len, ranks.kept)) < len(values) / 40
