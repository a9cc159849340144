"""Recipes are compared on the same folds."""

import json

import numpy as np
import pytest
from invented import houses

import slopewise as sw
from slopewise.cli.main import main


def test_differences_are_paired_over_each_models_own_validation():
    frame = houses()
    frame.loc[::10, "age"] = np.nan
    models = [sw.fit(frame, "price", features=f) for f in (["area"], ["size", "age", "area"])]
    found = sw.compare(*models).result
    folds = [[fold["mae"] for fold in model.result.validation.folds] for model in models]
    gaps, difference = np.subtract(*folds[::-1]), found.models[1].differences["mae"]
    assert difference.value == pytest.approx(gaps.mean())
    assert difference.std_error == pytest.approx(gaps.std(ddof=1) * (1 / 5 + 1 / 4) ** 0.5)
    assert (found.best, found.models[1].verdict) == ("model 2", "better")


def test_the_same_recipe_under_another_seed_does_not_differ():
    first, second = (sw.fit(houses(), "sold", features="size", seed=seed) for seed in (1, 2))
    other = sw.compare(first, second).result.models[1]
    assert other.differences["log_loss"].value == 0
    assert other.verdict == "not clearly different"


def test_one_models_groups_bind_them_all():
    frame = houses().assign(street=np.arange(300) // 10)
    models = [sw.fit(frame, "price", features="size", **o) for o in ({}, {"cluster": "street"})]
    assert sw.compare(*models).result.method == "5 folds grouped by street"


def test_models_of_different_targets_are_refused():
    with pytest.raises(sw.InputError, match="different targets"):
        sw.compare(*(sw.fit(houses(), target, features="size") for target in ("price", "age")))


def test_the_command_compares_saved_models(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    houses().to_csv("houses.csv", index=False)
    sw.fit("houses.csv", "grade", features=["size", "age", "area"], penalty="ridge").save("a.json")
    sw.fit("houses.csv", "grade", features="age").save("b.json")
    assert main(["compare", "a.json", "b.json", "--data", "houses.csv", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["best"] == "a.json"
    assert main(["compare", "a.json", "b.json", "--data", "houses.csv"]) == 0
    assert "b.json, against a.json" in capsys.readouterr().out
    with pytest.raises(sw.InputError, match="--data"):
        sw.compare("a.json", "b.json")
