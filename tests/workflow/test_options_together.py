"""Any mix of options, on any size of table, gives a whole model or a clear refusal."""

import json
import os

import numpy as np
import pytest
from invented import houses

import slopewise as sw

ANY_TARGET = {
    "terms": ["size:area", "log(size)", "poly(age, 2):area", "spline(size, 3)", "size:age"],
    "weights": ["count", "share"],
    "missing": ["drop", "impute"],
    "penalty": ["none", "ridge", "lasso", "elasticnet"],
    "alpha": [0.05, [0, 0.1, 1]],
    "pca": [2, 0.8, "auto"],
    "robust": ["HC0", "HC1", "HC2", "HC3"],
    "cluster": ["street"],
    "folds": [0, 2, 3, 7],
    "group": ["street"],
    "time": ["day"],
    "test_size": [0.25],
    "reference": [{"area": "south"}],
}
BY_TARGET = {
    "price": {"log_target": [True], "metric": ["mae", "r2"]},
    "sold": {"threshold": [0.3, "f1", "balanced"], "metric": ["f1", "auc"], "cost": [{"fn": 4}]},
    "grade": {"metric": ["accuracy", "brier"], "penalty": ["firth", "ridge", "lasso"]},
}


@pytest.mark.parametrize("seed", range(int(os.environ.get("SLOPEWISE_MIXES", "60"))))
def test_a_mix_of_options_fits_predicts_and_reloads(seed, tmp_path):
    rng = np.random.default_rng(seed)
    rows, target = rng.choice([9, 25, 120, 200]), list(BY_TARGET)[seed % 3]
    frame = houses(rows, seed).assign(
        count=rng.integers(0, 4, rows),
        share=rng.uniform(0.5, 2, rows),
        street=np.arange(rows) // 4,
        day=np.arange(rows) // 2,
    )
    for name in ("age", "area", target):
        frame[name] = frame[name].mask(rng.random(rows) < rng.choice([0, 0, 0.05, 0.3]))
    choices = ANY_TARGET | BY_TARGET[target]
    options = {name: each[rng.integers(len(each))] for name, each in choices.items()}
    options = {name: value for name, value in options.items() if rng.random() < 0.22}
    if rng.random() < 0.1:
        options |= {"solver": "gd", "steps": 15, "learning_rate": [0.05, 0.2]}

    try:
        model = sw.fit(frame, target, features=["size", "age", "area"], **options)
    except sw.InputError as refusal:
        assert str(refusal).endswith(".")  # noqa: PT017 - either outcome is allowed
        return
    account = json.loads(json.dumps(model.to_dict(), allow_nan=False))["rows"]
    assert account["used"] + account["test"] + sum(d["count"] for d in account["dropped"]) == rows
    assert max(map(len, str(model).splitlines())) <= 80
    predictions = model.predict(frame)
    assert predictions["prediction"].notna().all()
    model.save(tmp_path / "model.json")
    assert sw.load(tmp_path / "model.json").predict(frame).equals(predictions)
