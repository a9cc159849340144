"""A saved model is small, predicts as it did, outlives releases, and is not trusted."""

import contextlib
import json
import pickle
import random
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from invented import houses
from polars.testing import assert_frame_equal

import slopewise as sw

FOLDER = Path(__file__).parents[1] / "saved"
KEPT = sorted(path for path in FOLDER.glob("v*.json") if len(path.suffixes) == 1)
FEATURES = ["size", "age", "area"]


def expected(path):
    return json.loads(path.with_suffix(".expected.json").read_text())


def test_a_model_of_each_task_is_kept():
    assert {sw.load(path).result.task for path in KEPT} == {"linear", "logistic", "multinomial"}


@pytest.mark.parametrize("path", KEPT, ids=lambda path: path.stem)
def test_a_model_from_any_release_predicts_as_it_did(path):
    model, then = sw.load(path), expected(path)
    found = model.predict(then["new"], interval=0.95, explain=True)
    # The last bits depend on the machine's BLAS.
    assert_frame_equal(found, pl.DataFrame(then["predicted"]), rel_tol=1e-9, abs_tol=1e-12)
    assert model.result.target in str(model)
    assert "extrapolation" in [each["code"] for each in model.check(then["new"]).findings]


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("price", {}),
        ("price", {"terms": ["poly(size, 7)", "age:area"], "penalty": "none", "log_target": 1}),
        ("price", {"penalty": "lasso", "seed": np.int64(3), "test": houses(40, 1)}),
        ("price", {"cluster": "grade", "missing": "impute"}),
        ("price", {"solver": "gd", "learning_rate": [0.1, 50.0], "steps": 50}),
        ("price", {"pca": 0.8, "time": "age"}),
        ("sold", {"threshold": "f1", "robust": "HC3", "reference": {"area": "west"}}),
        ("grade", {"penalty": "ridge"}),
    ],
)
def test_a_loaded_or_unpickled_model_is_the_same_to_the_bit(tmp_path, target, options):
    frame, new = houses(), pl.from_pandas(houses(500, 2))
    frame.loc[::30, "size"] = np.nan
    model = sw.fit(frame, target, features=FEATURES, **options)
    model.save(tmp_path / "a.json")
    wanted = model.predict(new, interval=0.9, explain=True)
    for again in (sw.load(tmp_path / "a.json"), pickle.loads(pickle.dumps(model))):
        assert again.predict(new, interval=0.9, explain=True).equals(wanted)
        assert (str(again), again.to_dict()) == (str(model), model.to_dict())
        assert (again.options, again.options.test) == (model.options, None)
        assert again.check(new).to_dict() == model.check(new).to_dict()
        again.save(tmp_path / "b.json")
        assert (tmp_path / "b.json").read_bytes() == (tmp_path / "a.json").read_bytes()
        with pytest.raises(sw.InputError, match="holds no training rows"):
            _ = again.residuals


@pytest.mark.parametrize("target", ["price", "sold"])
def test_the_file_holds_no_rows_and_does_not_grow_with_them(tmp_path, target):
    frame = houses(60_000)
    frame["size"] += np.random.default_rng(0).random(len(frame))
    model = sw.fit(frame, target, features=FEATURES)
    model.save(tmp_path / "model.json")
    text = (tmp_path / "model.json").read_text()
    assert max(len(text), len(pickle.dumps(model))) < 50_000
    numbers = []
    json.loads(text, parse_float=lambda word: numbers.append(float(word)))
    # The two ends of the range, and the value that the column is centred on.
    assert len(set(numbers) & set(frame["size"])) <= 3


def test_saving_never_replaces_a_table_that_was_read(tmp_path):
    train, test = tmp_path / "train.csv", tmp_path / "test.csv"
    houses().to_csv(train, index=False)
    houses(30, 1).to_csv(test, index=False)
    model = sw.fit(train, "price", test=test)
    for path in (train, test):
        with pytest.raises(sw.InputError, match="also an input"):
            model.save(path)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "not valid JSON"),
        (lambda text: "", "not valid JSON"),
        (lambda text: '{"a":' * 100_000, "not valid JSON"),
        (lambda text: '{"task": "linear"}', "not a slopewise model"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "version 2.*Upgrade"),
        (lambda text: text.replace('"version": 1', '"version": "1"'), "no valid format version"),
        (lambda text: text.replace('"smearing":1.0', '"smearing":NaN'), "not valid JSON"),
        (lambda text: text.replace('"smearing":1.0', '"smearing":2.0'), "checksum"),
        (lambda text: text.replace('"means"', '"mean"'), "missing.*`means`.*scorer"),
    ],
)
def test_a_damaged_or_newer_file_is_refused_with_the_cause(tmp_path, damage, message):
    (tmp_path / "model.json").write_text(damage((FOLDER / "v1_linear.json").read_text()))
    with pytest.raises(sw.InputError, match=message):
        sw.load(tmp_path / "model.json")


def test_spacing_key_order_and_whole_floats_are_no_damage(tmp_path):
    def as_other_tools_do(word):
        return int(float(word)) if word.endswith(".0") else float(word)

    path = FOLDER / "v1_logistic.json"
    document = json.loads(path.read_text(), parse_float=as_other_tools_do)
    (tmp_path / "model.json").write_text(json.dumps(document, sort_keys=True), "utf-16")
    assert sw.load(tmp_path / "model.json").to_dict() == sw.load(path).to_dict()


def test_a_file_cannot_point_a_refit_at_a_table_or_a_cluster(tmp_path):
    document = json.loads((FOLDER / "v1_linear.json").read_text()) | {"checksum": None}
    document["options"] |= {"test": "other.csv", "scheduler": "elsewhere"}
    (tmp_path / "model.json").write_text(json.dumps(document))
    options = sw.load(tmp_path / "model.json").options
    assert (options.test, options.scheduler) == (None, None)


def places(node):
    """Yield each container with each of its keys, but only the ends of a list."""
    keys = list(node) if isinstance(node, dict) else sorted({0, len(node) - 1} if node else ())
    for key in keys:
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


TRIALS = 120
ODD = [None, True, 0, -1, 1, 7, 10**30, 10**400, 0.5, 1e308, -1e308, "", "x", "log", [], [[]], {}]


@pytest.mark.parametrize("kind", ["terms", "imputed", "logistic", "multinomial"])
def test_an_edited_file_either_works_or_is_refused(tmp_path, kind):
    path, rng, used = FOLDER / f"v1_{kind}.json", random.Random(kind), 0
    targets = {
        "price": [300.0] * 5,
        "sold": [True, False, True, True, False],
        "grade": list("ABCAB"),
    }
    new = pl.concat([pl.DataFrame(expected(path)["new"] | targets)] * 3)
    for _ in range(TRIALS):
        document = json.loads(path.read_text())
        del document["checksum"]
        part = rng.choice(["scorer", "scorer", "scorer", "result", "options"])
        node, key = rng.choice(list(places(document[part])))
        if rng.random() < 0.2:
            del node[key]
        else:
            node[key] = rng.choice(ODD)
        (tmp_path / "model.json").write_text(json.dumps(document))
        with contextlib.suppress(sw.InputError):
            model = sw.load(tmp_path / "model.json")
            assert len(model.predict(new, interval=0.9, explain=True)) == len(new)
            assert len(model.coefficients) >= len(model.effects)
            json.dumps([model.to_dict(), str(model), str(model.check(new))], allow_nan=False)
            model.save(tmp_path / "again.json")
            used += 1
    assert 0 < used < TRIALS


def test_five_terms_of_four_classes_take_under_50_kilobytes(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3_000, 5))
    y = (X @ rng.normal(size=(5, 4)) + rng.gumbel(size=(3_000, 4))).argmax(axis=1)
    frame = pl.DataFrame(X).with_columns(y=np.array(list("abcd"))[y])
    sw.fit(frame, "y").save(tmp_path / "model.json")
    assert (tmp_path / "model.json").stat().st_size < 50_000


@pytest.mark.parametrize("shift", [-50, -2, 0, 3])
def test_a_profile_counts_its_bins_and_knows_the_median_size(shift):
    rng = np.random.default_rng(0)
    x = rng.poisson(3, 501) + float(shift)
    (profile,) = sw.fit({"x": x, "y": x + rng.normal(size=501)}, "y", folds=0).scorer.columns
    counts, _ = np.histogram(x, [-np.inf, *profile.spread.cuts, np.inf])
    assert profile.counts == tuple(counts)
    assert profile.spread.typical == np.median(np.abs(x[x != 0]))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_name_that_is_not_utf8_does_not_stop_a_save(tmp_path):
    houses().to_csv(path := tmp_path / "caf\udce9.csv", index=False)
    model = sw.fit(path, "price", features=FEATURES, folds=0)
    model.save(tmp_path / "model.json")
    assert "caf?.csv" in model.to_dict()["command"]
    assert sw.load(tmp_path / "model.json").to_dict() == model.to_dict()
