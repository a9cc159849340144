"""A table that is awkward to cut into parts, and what it means for two results to be the same."""

import numpy as np
import pytest
from invented import houses

# A budget under which a few thousand rows are already several parts.
TINY = "100kB"
TARGETS = {"price": 1e-9, "sold": 1e-6, "grade": 1e-6}


def awkward(rows=9_000):
    """Return houses sorted by class, with gaps, a date, names, and a level that comes late."""
    frame = houses(rows).sort_values(["sold", "area"], ignore_index=True)
    rng = np.random.default_rng(1)
    frame.loc[rng.random(rows) < 0.03, "age"] = np.nan
    frame.loc[rng.random(rows) < 0.01, "area"] = None
    frame.loc[rng.random(rows) < 0.01, "price"] = np.nan
    return frame.assign(
        roof=np.where((np.arange(rows) > rows / 3) & (rng.random(rows) < 0.2), "thatch", "tile"),
        listed=np.datetime64("2020-01-01", "us") + rng.integers(0, 900, rows).astype("m8[D]"),
        street=rng.integers(0, 60, rows),
        count=rng.integers(1, 4, rows),
        name=[f"house {row}" for row in range(rows)],
    )


def options_for(target, **options):
    return {"target": target, "ignore": [each for each in TARGETS if each != target], **options}


def assert_same_fit(found, expected, target):
    """Compare coefficients to the target's tolerance, and all else but the solver's own path."""
    found, expected = found.to_dict(), expected.to_dict()
    estimates = [[each["estimate"] for each in fit["coefficients"]] for fit in (found, expected)]
    assert estimates[0] == pytest.approx(estimates[1], rel=TARGETS[target], abs=1e-12)
    aucs = [fit["fit"].pop("auc", None) for fit in (found, expected)]
    assert aucs[0] == pytest.approx(aucs[1], abs=1e-4)
    for part in ("rows", "columns", "penalty", "coefficients", "fit"):
        assert_close(found[part], expected[part], 1e-5)
    for part in ("validation", "test"):
        scores = [fit[part] and fit[part]["metrics"] for fit in (found, expected)]
        if target == "price":
            assert_close(*scores, 1e-8)
        for name, figures in (scores[1] or {}).items():
            assert scores[0][name] == pytest.approx(figures, abs=1e-4)
    assert [(f["code"], f["columns"]) for f in found["findings"]] == [
        (f["code"], f["columns"]) for f in expected["findings"]
    ]


def assert_close(found, expected, tolerance=1e-9):
    """Compare two JSON values."""
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        found, expected = [found[key] for key in expected], list(expected.values())
    if isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_close(*pair, tolerance)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=tolerance, abs=tolerance / 10)
    else:
        assert found == expected
