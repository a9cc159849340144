"""What an exploration finds, against pandas, SciPy and the worked study."""

import json

import numpy as np
import pandas as pd
import pytest
from large import TINY, assert_close, awkward
from msgspec.structs import asdict
from real import table
from scipy.stats import f_oneway
from scipy.stats.contingency import association

import slopewise as sw
from slopewise.tables import batch
from slopewise.workflow.exploring import relations


def study():
    random = np.random.RandomState(42)
    X = np.vstack([random.randn(210, 4), random.randn(90, 4) + np.array([1.5, 1.2, 0.8, 1.0])])
    a, b, c, d = X.T
    e = 0.8 * a + 0.3 * b + 0.2 * random.randn(300)
    f = 0.7 * b + 0.4 * c + 0.2 * random.randn(300)
    g = 0.6 * c + 0.5 * d + 0.3 * random.randn(300)
    columns = zip("abcdefgh", (a, b, c, d, e, f, g, 2 * random.randn(300)), strict=True)
    return pd.DataFrame(dict(columns)).assign(y=[0] * 210 + [1] * 90)


def gappy(rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    frame = pd.DataFrame(
        {
            "sorted": np.sort(rng.standard_t(2, rows)),
            "offset": 1e12 + x + rng.normal(size=rows),
            "skewed": np.exp(x),
            "zeros": rng.lognormal(0, 2, rows) * (rng.random(rows) < 0.1),
            "size": np.where(x + rng.normal(size=rows) > 1, "large", "small"),
            "colour": rng.choice(["red", "green", "blue"], rows),
            "y": pd.cut(x + rng.normal(size=rows), [-99, -1, 1, 99], labels=[*"uvw"]).astype(str),
        }
    )
    return frame.mask(rng.random(frame.shape) < 0.1)


@pytest.fixture(scope="module", params=[400, 45_000])
def explored(request):
    frame = gappy(request.param)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batch, "MOST_ROWS", 10_000)
        return frame, sw.explore(frame, "y").result


def test_the_worked_study_comes_out():
    found = sw.explore(study(), "y")
    result = found.result
    assert [(c.label, c.share) for c in result.classes] == [(0, 0.7), (1, 0.3)]
    shares = [0.4610, 0.1727, 0.1436, 0.1107, 0.1013, 0.0062, 0.0028, 0.0018]
    assert result.pca.variance_shares == pytest.approx(shares, abs=5e-5)
    (group,) = result.redundant
    assert {r.column: "".join(r.sources) for r in group.repeats} == {
        "e": "ab",
        "f": "bc",
        "g": "cd",
    }
    assert "Two components hold 63.37%" in str(found)
    assert "Always answering '0' is right 70% of the time" in str(found)


def test_numbers_are_described_exactly(explored):
    frame, result = explored
    for name in frame.select_dtypes("number"):
        values, column = frame[name].dropna(), result.column(name)
        found, centred = column.distribution, frame[name] - values.median()
        assert column.missing == frame[name].isna().sum()
        quantiles = [found.min, found.p1, found.q1, found.median, found.q3, found.p99, found.max]
        expected = values.quantile([0, 0.01, 0.25, 0.5, 0.75, 0.99, 1])
        assert quantiles == pytest.approx(list(expected), rel=1e-14)
        assert found.mean == pytest.approx(values.median() + centred.mean(), rel=1e-12)
        assert found.sd == pytest.approx(centred.std(), rel=1e-12)
        bars = found.histogram
        assert bars.below + sum(bars.counts) + bars.above == len(values)
        for own, counts in zip(found.by_class, bars.by_class, strict=True):
            rows = frame["y"] == own.class_
            assert own.count == frame[name][rows].count()
            assert own.mean == pytest.approx(frame[name][rows].mean(), rel=1e-11)
            assert own.sd == pytest.approx(centred[rows].std(), rel=1e-12)
            assert counts == tuple(np.histogram(frame[name][rows].dropna(), bars.edges)[0])


def test_levels_are_counted_in_each_class(explored):
    frame, result = explored
    expected = pd.crosstab(frame["colour"], frame["y"])
    for level in result.column("colour").levels:
        assert level.count == (frame["colour"] == level.label).sum()
        assert level.by_class == tuple(expected.loc[level.label])
    assert result.complete_rows == len(frame.dropna())


def test_correlations_are_those_of_the_rows_that_have_both(explored):
    frame, result = explored
    found = [*result.target_correlations, *result.correlations]
    assert len(found) == 7 * 6 / 2
    for each in found:
        both = frame[list(each.columns)].dropna()
        numbers = both.select_dtypes("number")
        numbers = numbers - numbers.median()
        if each.measure == "pearson":
            expected = numbers.corr().iloc[0, 1]
        elif each.measure == "cramers_v":
            expected = association(pd.crosstab(both.iloc[:, 0], both.iloc[:, 1]))
        else:
            labels = both.drop(columns=numbers.columns).iloc[:, 0]
            groups = [own for _, own in numbers.iloc[:, 0].groupby(labels)]
            between = f_oneway(*groups).statistic * (len(groups) - 1)
            expected = (between / (between + len(both) - len(groups))) ** 0.5
        assert (each.value, each.rows) == (pytest.approx(expected, abs=1e-10), len(both))


def test_outliers_are_counted_and_placed(explored):
    frame, result = explored
    assert {"sorted", "skewed"} <= {each.column for each in result.outliers}
    for each in result.outliers:
        values = frame[each.column]
        low, high = values.quantile([0.01, 0.99] if each.column == "zeros" else [0.25, 0.75])
        reach = np.maximum(low - values, values - high) / (high - low)
        assert each.count == (reach > 3).sum()
        assert [far.row - 1 for far in each.furthest] == list(reach[reach > 3].nlargest(5).index)


def test_components_fill_gaps_with_the_mean_and_place_every_row(explored):
    frame, result = explored
    X = frame[list(result.pca.columns)]
    X = X - X.median()
    X = (X - X.mean()).fillna(0)
    Z = (X / X.std(ddof=0)).to_numpy()
    _, values, axes = np.linalg.svd(Z, full_matrices=False)
    assert result.pca.variance_shares == pytest.approx(values**2 / Z.size, abs=1e-12)
    assert np.abs(result.pca.loadings) == pytest.approx(np.abs(axes[:2]), abs=1e-9)
    points, scores = pd.DataFrame(asdict(result.pca.scatter)), Z @ result.pca.loadings[0]
    for label, own in points.groupby("target"):
        assert own["rows"].sum() == (frame["y"] == label).sum()
        assert own["rows"] @ own["x"] == pytest.approx(scores[frame["y"] == label].sum())
    assert points["rows"].sum() == len(frame)
    assert len(points) < 8_000


def test_a_correlation_keeps_its_digits_where_the_shared_rows_lie_far_from_the_rest():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 300))
    shared = np.arange(300) < 60
    frame = pd.DataFrame({"a": a + 1e9 * shared, "b": np.where(shared, a + b, np.nan)})
    (found,) = sw.explore(frame).result.correlations
    assert found.value == pytest.approx((frame[shared] - [1e9, 0]).corr().iloc[0, 1], abs=1e-12)


def test_outliers_give_the_lines_of_a_file(tmp_path):
    path = tmp_path / "sizes.csv"
    path.write_text("size,kind\n" + "".join(f"{k},a\n" for k in [3, 4, 5, 900, 6, 4, 5, 3]))
    (found,) = sw.explore(path).result.outliers
    assert [(far.value, far.row, far.where) for far in found.furthest] == [(900, 4, "line 5")]


def test_columns_that_cannot_be_typed_are_reported_and_the_rest_explored():
    frame = study().assign(price=["call us", *map(str, range(299))])
    frame.loc[7, "h"] = np.inf
    result = sw.explore(frame, "y").result
    assert '--na "call us"' in result.column("price").problem
    assert "infinite" in result.column("h").problem
    assert result.pca.columns == tuple("abcdefg")
    mended = sw.explore(frame, "price", na=["call us", "inf"]).result
    assert (mended.target, mended.column("price").missing) == ("price", 1)
    assert sw.explore(frame, "price").result.target is None


def test_options_choose_and_type_the_columns():
    cars = table("datasets/mtcars")
    result = sw.explore(cars, "MPG", features="cyl,wt,hp", ignore="hp", categorical="cyl").result
    kinds = [(each.name, each.kind) for each in result.columns]
    assert kinds == [("mpg", "number"), ("cyl", "category"), ("wt", "number")]
    assert len(sw.explore(cars, "gear", task="logistic").result.classes) == 3
    for options, message in [
        ({"target": "mgp"}, "Did you mean 'mpg'"),
        ({"ignor": "wt"}, "Did you mean ignore"),
        ({"ignore": list(cars)}, "no column"),
    ]:
        with pytest.raises(sw.InputError, match=message):
            sw.explore(cars, **options)


def test_ames_shows_its_identifiers_and_its_total():
    result = sw.explore(table("openintro/ames"), "price").result
    assert [each.name for each in result.columns if each.unusable] == ["Order", "PID"]
    repeats = {r.column: r for group in result.redundant for r in group.repeats}
    assert repeats["Total.Bsmt.SF"].sources == ("BsmtFin.SF.1", "BsmtFin.SF.2", "Bsmt.Unf.SF")
    assert repeats["Total.Bsmt.SF"].share == pytest.approx(1)
    assert all(each.rows > 293 for each in result.correlations)


def test_a_category_that_another_decides_is_the_redundant_one():
    town = np.random.default_rng(0).integers(0, 12, 500)
    frame = {"county": [f"c{k // 4}" for k in town], "town": [f"t{k}" for k in town]}
    (group,) = sw.explore(frame).result.redundant
    assert [(r.column, r.sources) for r in group.repeats] == [("county", ("town",))]


def test_noise_wider_than_it_is_long_shows_only_what_was_planted():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 400))).add_prefix("x")
    frame["x300"] = frame["x7"] + 0.1 * frame["x300"]
    result = sw.explore(frame, "x0").result
    found = [*result.target_correlations, *result.correlations]
    assert [each.columns for each in found if each.beyond_chance] == [("x7", "x300")]
    assert [each.columns for each in result.redundant] == [("x7", "x300")]


def test_every_column_of_a_very_wide_table_meets_the_target(monkeypatch):
    expected = sw.explore(study(), "a").result.target_correlations
    monkeypatch.setattr(relations, "FIRST_WIDTH", 3)
    monkeypatch.setattr(relations, "LATER_WIDTH", 2)
    result = sw.explore(study(), "a").result
    assert [c.columns for c in result.target_correlations] == [c.columns for c in expected]
    assert "the first 3 columns" in result.notes[0]


def test_changing_units_changes_no_correlation_or_component():
    frame = study()
    scaled = frame.assign(a=frame["a"] * 1e300, b=frame["b"] * 1e-300)
    plain, found = (sw.explore(each, "y") for each in (frame, scaled))
    json.dumps(found.to_dict(), allow_nan=False)
    assert found.result.pca.variance_shares == pytest.approx(plain.result.pca.variance_shares)
    values = [[c.value for c in each.result.correlations] for each in (plain, found)]
    assert values[0] == pytest.approx(values[1])


@pytest.mark.parametrize("target", ["price", "grade"])
def test_a_file_read_in_parts_is_explored_as_in_memory(tmp_path, target):
    frame = awkward(3_000).assign(stray=[*range(2_999), "call us"])
    frame.to_csv(path := tmp_path / "houses.csv", index=False)
    streamed, held = (sw.explore(path, target, memory=each).to_dict() for each in (TINY, None))
    assert "line 3,001" in streamed["columns"][-1]["problem"]
    for part in held.keys() - {"command", "pca"}:
        assert_close(streamed[part], held[part])
    assert_close(streamed["pca"]["variance_shares"], held["pca"]["variance_shares"])
