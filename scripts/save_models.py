"""Save one model of each kind into tests/saved, with its predictions of some awkward rows.

Every later release must load those files and predict the same. A file that is already there is
kept unless `--replace` is given, which is only right before its format has been released.
"""

import json
import sys
from pathlib import Path

import numpy as np

import slopewise as sw
from slopewise.workflow.saved import VERSION

FOLDER = Path(__file__).parents[1] / "tests" / "saved"
COLUMNS = ["size", "built", "area"]

KINDS = {
    "linear": {"target": "price"},
    "terms": {
        "target": "price",
        "log_target": True,
        "terms": ["log(size)", "spline(built, 3)", "poly(size, 2)", "size:area"],
        "penalty": "none",
    },
    "imputed": {"target": "price", "features": [*COLUMNS, "garden", "heating"]},
    "weighted": {"target": "price", "weights": "count", "robust": "HC3", "test_size": 0.2},
    "ridge": {"target": "price", "penalty": "ridge", "alpha": [0.1, 10]},
    "lasso": {"target": "price", "penalty": "lasso", "alpha": 3},
    "pca": {"target": "price", "pca": 3},
    "descent": {"target": "price", "solver": "gd", "steps": 200},
    "logistic": {"target": "sold", "cost": {"fn": 3, "fp": 1}},
    "firth": {"target": "sold", "penalty": "firth"},
    "multinomial": {"target": "grade"},
}

# An ordinary row, an unseen level, gaps, a log of 0, and a value far outside the range.
NEW = {
    "size": [80.0, 120.5, None, 0.0, 900.0],
    "built": ["1990-05-17", "1975-01-01", None, "2001-12-31", "1999-09-09"],
    "area": ["north", "moon", None, "east", "west"],
    "garden": [10.0, None, 30.0, 0.0, 5.0],
    "heating": ["gas", None, "oil", "gas", "wood"],
}


def houses(rows: int = 200) -> dict[str, object]:
    """Return an invented table with every kind of column and of target."""
    rng = np.random.default_rng(0)
    size, days = rng.uniform(40, 200, rows).round(1), rng.integers(0, 15_000, rows)
    area = rng.choice(["east", "north", "west"], rows)
    signal = (size - 120) / 40 + (days - 7_500) / 6_000 + (area == "north")
    return {
        "size": size,
        "built": days.astype("datetime64[D]"),
        "area": area,
        "garden": np.where(rng.random(rows) < 0.3, np.nan, rng.uniform(0, 50, rows)),
        "heating": rng.choice(np.array(["gas", "oil", None]), rows),
        "count": rng.integers(1, 5, rows),
        "price": 300 + 30 * signal + rng.normal(0, 20, rows),
        "sold": signal + rng.logistic(size=rows) > 0.5,
        "grade": np.array(["A", "B", "C"])[np.digitize(signal + rng.logistic(size=rows), [-1, 1])],
    }


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    for kind, options in KINDS.items():
        path = FOLDER / f"v{VERSION}_{kind}.json"
        if path.exists() and "--replace" not in sys.argv:
            continue
        model = sw.fit(houses(), **{"features": COLUMNS} | options)
        model.save(path)
        predicted = model.predict(NEW, interval=0.95, explain=True).to_dict(as_series=False)
        expected = json.dumps({"new": NEW, "predicted": predicted})
        path.with_suffix(".expected.json").write_text(expected + "\n")
        print(f"{path.name}: {path.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
