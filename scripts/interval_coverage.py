"""How often the 95% interval of a coefficient holds its true value, in seeded simulation.

python scripts/interval_coverage.py [--repeats 4000]
"""

import argparse

import numpy as np

import slopewise as sw

ROWS, CLUSTERS = 500, 100
TRUTH = {"a": 1.0, "b": -0.5, "c": 0.0}


def _columns(rng, shared=0.0):
    """Return three correlated columns, and the mean that they give the target."""
    X = 0.7 * rng.normal(size=(3, ROWS)) + 0.7 * rng.normal(size=ROWS) + shared
    return dict(zip(TRUTH, X, strict=True)), 2.0 + X.T @ list(TRUTH.values())


def even_noise(rng):
    table, mean = _columns(rng)
    return table | {"y": mean + rng.normal(size=ROWS)}


def uneven_noise(rng):
    table, mean = _columns(rng)
    return table | {"y": mean + (0.3 + np.abs(table["a"])) * rng.normal(size=ROWS)}


def clustered_noise(rng):
    site = np.arange(ROWS) % CLUSTERS
    table, mean = _columns(rng, rng.normal(size=(3, CLUSTERS))[:, site])
    return table | {
        "y": mean + rng.normal(size=CLUSTERS)[site] + rng.normal(size=ROWS),
        "site": site,
    }


def cells_missing_at_random(rng):
    table = even_noise(rng)
    for name in TRUTH:
        table[name][rng.random(ROWS) < 0.04] = np.nan
    return table


# Validation changes no interval, so it is skipped except where the settings must be the defaults.
SIMULATIONS = {
    "classical, even noise": (even_noise, {"folds": 0}),
    "HC3, uneven noise": (uneven_noise, {"folds": 0, "robust": "HC3"}),
    "clustered, clustered noise": (clustered_noise, {"folds": 0, "cluster": "site"}),
    "default settings, cells missing at random": (cells_missing_at_random, {}),
}


def covered(make, options, repeats):
    """Return whether each coefficient's interval held its true value, a row for each table."""
    hits = []
    for seed in range(repeats):
        fit = sw.fit(make(np.random.default_rng(seed)), target="y", **options).result
        own = (each for each in fit.coefficients if each.term in TRUTH)
        hits.append([each.ci_low <= TRUTH[each.term] <= each.ci_high for each in own])
    return np.array(hits)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=4_000)
    repeats = parser.parse_args().repeats
    print(f"| intervals and data | coverage | {' | '.join(TRUTH)} |\n" + "| --- " * 5 + "|")
    for name, (make, options) in SIMULATIONS.items():
        hits = covered(make, options, repeats)
        error = 100 * hits.mean(axis=1).std() / repeats**0.5
        each = " | ".join(f"{share:.1%}" for share in hits.mean(axis=0))
        print(f"| {name} | {hits.mean():.1%} ± {error:.1f} | {each} |", flush=True)


if __name__ == "__main__":
    main()
