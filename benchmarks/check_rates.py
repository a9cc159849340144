"""How often `check` warns, on fresh rows from the training source and on rows with a fault.

Run `python -m benchmarks.check_rates [REPEATS]`.
"""

import sys
from collections import Counter
from collections.abc import Callable

import numpy as np

import slopewise as sw

Table = dict[str, np.ndarray]

SIZES = [(600, 10), (600, 30), (600, 300), (600, 20_000), (20_000, 30), (20_000, 20_000)]
TOWNS = np.array([f"town {k}" for k in range(60)])


def source(rng: np.random.Generator, rows: int) -> Table:
    """Return rows with even, skewed, whole and gappy numbers, and few and many levels."""
    popularity = 1 / np.arange(1, len(TOWNS) + 1) ** 1.3
    table = {
        "normal": rng.normal(50, 10, rows),
        "skewed": rng.lognormal(3, 0.8, rows),
        "count": rng.poisson(2, rows).astype(float),
        "gappy": np.where(rng.random(rows) < 0.05, np.nan, rng.uniform(0, 1, rows)),
        "colour": rng.choice(["red", "green", "blue"], rows, p=[0.5, 0.3, 0.2]),
        "town": rng.choice(TOWNS, rows, p=popularity / popularity.sum()),
    }
    signal = table["normal"] / 10 + table["count"] / 2 + (table["colour"] == "red")
    return table | {"y": signal + rng.normal(size=rows)}


def _every(step: int, value: object) -> Callable[[np.ndarray], np.ndarray]:
    return lambda x: np.where(np.arange(len(x)) % step == 0, value, x)


# Each fault: the column, the change, the code that should tell of it, and a word of its message.
FAULTS = {
    "shift of 0.5 sd": ("normal", lambda x: x + 5, "drift", ""),
    "shift of 1 sd": ("normal", lambda x: x + 10, "drift", ""),
    "spread doubled": ("normal", lambda x: 2 * x - 50, "drift", ""),
    "units times 1,000": ("skewed", lambda x: x * 1000, "drift", "units"),
    "units over 2.54": ("normal", lambda x: x / 2.54, "drift", "units"),
    "a level from 20% to 60%": ("colour", _every(2, "blue"), "drift", ""),
    "a third missing": ("normal", _every(3, np.nan), "drift", "missing"),
    "a new level in 5%": ("colour", _every(20, "pink"), "unseen_levels", ""),
    "one value 10 sd out": ("normal", _every(10**9, 150.0), "extrapolation", ""),
    "errors doubled": ("y", lambda y: y + 3**0.5 * (-1) ** np.arange(len(y)), "drift", "worse"),
}


def rates(training: int, new: int, repeats: int) -> dict[str, float]:
    """Return the share of seeded trials with any warning on fresh rows, and with each fault's."""
    hits: Counter[str] = Counter()
    for seed in range(repeats):
        rng = np.random.default_rng([training, new, seed])
        model, fresh = sw.fit(source(rng, training), "y"), source(rng, new)
        hits["fresh rows"] += any(f.severity == "warning" for f in model.check(fresh).findings)
        for fault, (name, change, code, word) in FAULTS.items():
            hits[fault] += any(
                (f.code, f.severity) == (code, "warning")
                and name in f.columns
                and word in f.message
                for f in model.check(fresh | {name: change(fresh[name])}).findings
            )
    return {name: count / repeats for name, count in hits.items()}


def main(repeats: int) -> None:
    columns = [rates(*size, repeats) for size in SIZES]
    print("| training rows; new rows |", " | ".join(f"{m:,}; {n:,}" for m, n in SIZES), "|")
    print("| --- " * (len(SIZES) + 1) + "|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(f"{each[name]:.0%}" for each in columns), "|")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
