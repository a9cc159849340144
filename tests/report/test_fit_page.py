"""What the report and the notebook display say, and what they cost."""

import re
import subprocess
import sys
from html import unescape

import matplotlib
import numpy as np
import pytest
from invented import houses
from msgspec.structs import replace
from real import table

import slopewise as sw
from slopewise.errors import InputError
from slopewise.report.fit_page import report_html
from slopewise.report.sentences import opening

FEATURES = ["size", "age", "area"]


def words(html):
    text = re.sub(r"<style>.*?</style>|<[^>]*>", " ", html, flags=re.S)
    return " ".join(unescape(text).split())


def said(model):
    return " ".join(text for _, text in opening(model.result, model.pictures))


def test_the_opening_gives_the_error_beside_the_baseline_and_the_main_effect():
    rng = np.random.default_rng(0)
    area, noise = rng.uniform(0, 100, 20_000), rng.choice([-5.0, 5.0], 20_000)
    model = sw.fit({"area": area, "price": 1000 + 4 * area + noise}, "price")
    assert "from 1 other column. It learnt from 20,000 rows." in said(model)
    assert re.search(r"off by 5 on average\. Always .* off by (99\.\d|10[01])\.", said(model))
    told = re.search(
        r"from (\d+) to (\d+), the prediction rises from (\S+) to (\S+)\.", said(model)
    )
    low, high, before, after = (float(each.replace(",", "")) for each in told.groups())
    # The deciles are a sample's, and the predictions have three digits.
    assert (low, high) == pytest.approx((10, 90), abs=1.5)
    assert (before, after) == pytest.approx((1000 + 4 * low, 1000 + 4 * high), abs=5)


@pytest.mark.parametrize("target", ["price", "sold", "grade"])
def test_the_opening_has_no_jargon(target):
    text = said(sw.fit(houses(), target, features=FEATURES)).lower()
    assert "depends most on 'size'" in text
    assert not re.search("residual|coefficient|odds|rmse|auc|varian|validat|p-value|r²", text)


def test_the_opening_tells_how_many_of_a_rare_class_are_caught():
    text = said(sw.fit(table("ISLR/Default"), "default"))
    assert "against 96.7% for always giving the commonest answer" in text
    assert re.search(r"It catches 3\d% of the 'Yes' cases", text)
    assert "so rare" in text


def test_the_opening_warns_of_a_leak_and_names_no_driver_of_noise():
    frame = houses()
    leaky = frame.assign(tax=frame["price"] * 0.2 + frame["age"] * 1e-4)
    assert "'tax' seems to give the answer away" in said(sw.fit(leaky, "price"))
    noise = frame.assign(price=np.random.default_rng(1).normal(size=len(frame)))
    assert "depends most" not in said(sw.fit(noise, "price", features=FEATURES))


def test_a_loaded_model_writes_the_same_report_under_any_matplotlib_style(tmp_path):
    frame = houses()
    frame.loc[[3, 7], "price"] = np.nan
    model = sw.fit(frame, "price", features=FEATURES, penalty="lasso")
    model.report(tmp_path / "fitted.html")
    model.save(tmp_path / "model.json")
    with matplotlib.rc_context({"axes.grid.which": "both", "xtick.labeltop": True}):
        sw.load(tmp_path / "model.json").report(tmp_path / "loaded.html")
    html = (tmp_path / "fitted.html").read_text(encoding="utf-8")
    assert html == (tmp_path / "loaded.html").read_text(encoding="utf-8")
    assert "://" not in html
    text = words(html)
    assert "(rows 4, 8) 2 Read in all 300" in text
    assert "Coefficient path" in text
    assert model.result.command in text
    assert all(finding.message in text for finding in model.findings)


def test_many_thousands_of_long_terms_stay_under_three_megabytes():
    model = sw.fit(houses(), "sold", features=FEATURES)
    result, names = model.result, [f"<{k}> {'東' * 40}" for k in range(8_000)]
    result = replace(
        result,
        coefficients=tuple(replace(result.coefficients[1], term=name) for name in names),
        columns=tuple(replace(result.columns[0], name=name) for name in names),
    )
    html = report_html(result, model.pictures)
    assert len(html.encode()) < 3_000_000
    assert "largest of 8,000 estimates" in words(html)


def test_a_report_never_replaces_the_table(tmp_path):
    houses().to_csv(path := tmp_path / "houses.csv", index=False)
    with pytest.raises(InputError, match="also an input"):
        sw.fit(path, "price").report(path)


def test_only_a_report_imports_matplotlib_and_never_pyplot(tmp_path):
    houses().to_csv(tmp_path / "houses.csv", index=False)
    script = """
import contextlib, sys
from slopewise.cli.main import main
for more in (["-o", "model.json"], ["--report", "report.html"]):
    sys.argv = ["slopewise", "fit", "houses.csv", "--target", "price", *more]
    with contextlib.suppress(SystemExit):
        main()
    print(sorted({"jinja2", "matplotlib", "matplotlib.pyplot"} & set(sys.modules)), file=sys.stderr)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stderr.splitlines()[-2:] == ["[]", "['jinja2', 'matplotlib']"]
    assert "<h1>Predicting price</h1>" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_model_and_a_check_display_their_figures_in_a_notebook():
    model = sw.fit(houses(), "price", features=FEATURES)
    assert "Linear regression of price" in words(model._repr_html_())
    assert "area[north]" in words(model._repr_html_())
    new = houses(seed=1)
    new.loc[:29, "area"] = "<b>moon</b>"
    check = model.check(new)
    text = words(check._repr_html_())
    assert "area 0 30 0" in text
    assert "RMSE" in text
    assert "<b>moon</b>" in text


def test_copies_of_rows_are_not_shown_as_a_series():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 100)).repeat(3, axis=1)
    model = sw.fit({"x": x, "y": x + noise}, "y")
    page = words(report_html(model.result, model.pictures))
    assert "repeat an earlier row" in page
    assert "neighbours are alike" not in page
