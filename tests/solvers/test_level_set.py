"""An L1 fit beside many levels meets the conditions of an optimum, whatever depends on what."""

import numpy as np
import pytest

from slopewise.blocks.bordered import Bordered
from slopewise.solvers.level_set import LevelSet


def problem(kind, seed, rows=400, levels=60):
    rng = np.random.default_rng(seed)
    codes = (levels * rng.random(rows) ** 2).astype(int)
    others = np.c_[np.ones(rows), rng.normal(size=(rows, 4))]
    indicators = np.eye(levels)[codes]
    if kind == "constant within levels":
        others[:, 2], others[:, 3] = rng.normal(size=levels)[codes], codes % 3 == 0
    elif kind == "repeated and empty":
        others[:, 2], others[:, 3] = others[:, 1], 0.0
    elif kind == "far units":
        others *= [1, 1e6, 1e-4, 1, 1]
    X = np.c_[others, indicators if kind == "no reference" else indicators[:, 1:]]
    y = 5 + others[:, 2] / others[:, 2].std() + rng.normal(size=levels)[codes]
    gram, coupled = X.T @ X, np.arange(5)
    bordered = Bordered.of(gram.diagonal().copy(), coupled, gram[:, coupled])
    return bordered, X.T @ (y + rng.normal(size=rows))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "kind", ["plain", "constant within levels", "repeated and empty", "no reference", "far units"]
)
def test_no_coefficient_pulls_harder_than_its_penalty(kind, seed):
    gram, linear = problem(kind, seed)
    lengths, search = np.sqrt(gram.own), LevelSet(gram)
    for strength in [30, 3, 1e-4, 0.5, 0.02]:
        l1 = strength * lengths * (np.arange(len(gram)) > 0)
        found = search.minimise(linear, l1)
        pulls = linear - np.asarray(gram) @ found
        excess = np.where(found, np.abs(pulls - l1 * np.sign(found)), np.abs(pulls) - l1)
        assert (excess <= 1e-8 * lengths).all()
    assert search.steps < 100
