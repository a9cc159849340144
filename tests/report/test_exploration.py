"""An exploration as text, plots, a notebook display and a page."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from real import table

import slopewise as sw
from slopewise.report.exploring.terminal import exploration_text
from slopewise.report.text import cells

HOSTILE = ["<img src=x onerror=alert(1)>", "$x^2$", "東京"]

rng = np.random.default_rng(0)
x = rng.normal(size=200)
TABLES = {
    "one column": ({"a": [1.5, 2, 7]}, None),
    "one row": ({"a": [1.5], "b": ["x"]}, "a"),
    "three rows": ({"a": [1, 2, 4], "b": [3, 1, 2], "y": ["u", "v", "u"]}, "y"),
    "all text": ({name: rng.choice([*"abc"], 200) for name in "pqr"}, "p"),
    "nothing readable": ({"a": [1, np.inf, 2]}, "a"),
    "no shared rows": (
        {"a": np.where(x > 0, x, np.nan), "b": np.where(x < 0, x, np.nan), "y": x > 0},
        "y",
    ),
    "odd columns": (
        {
            "day": pd.date_range("2020", periods=200),
            "minute": pd.date_range("2020", periods=200, freq="min"),
            "empty": [None] * 200,
            "offset": 1e15 + rng.integers(0, 9, 200),
            "vast": np.tanh(x) * 1.7e308,
            "y": np.where(x > 2, np.nan, x * 1e-300),
        },
        "y",
    ),
    "many classes": (
        {"a": x, "b": x * x, "c": x > 0, "y": [f"class number {k % 60}" for k in range(200)]},
        "y",
    ),
    "hostile": (
        {
            HOSTILE[0]: x,
            HOSTILE[1]: x + rng.normal(size=200),
            HOSTILE[2]: rng.choice([*HOSTILE, "\x1b[31m", "東京" * 60], 200),
            "long" * 50: np.where(x > 2, 1e6, x),
            "y": rng.choice([*HOSTILE, None], 200),
        },
        "y",
    ),
}


def explored(name):
    columns, target = TABLES[name]
    return sw.explore(pd.DataFrame(columns), target)


@pytest.mark.parametrize("name", TABLES)
def test_any_table_can_be_shown_in_every_way(name):
    found = explored(name)
    text = f"{found}\n{exploration_text(found.result, everything=True)}"
    assert max(map(cells, text.splitlines())) <= 80
    assert "\x1b" not in text
    assert len(json.loads(json.dumps(found.to_dict(), allow_nan=False))["columns"]) == len(
        TABLES[name][0]
    )
    assert "A table of" in found._repr_html_()
    assert "<img" not in found._repr_html_()
    for plot in found.plot:
        ax = Figure().add_subplot()
        assert getattr(found.plot, plot)(ax=ax) is ax
        assert ax.has_data()


def test_a_wide_table_stays_short_unless_everything_is_asked_for():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 300))).add_prefix("x")
    found = sw.explore(frame.assign(y=frame["x250"] + 0.1 * frame["x3"]), "y")
    assert len(str(found).splitlines()) < 130
    assert "And 281 more" in str(found)
    assert "  x250 " in str(found).partition("And 281 more")[0]
    assert len(exploration_text(found.result, everything=True).splitlines()) > 600


def test_plots_show_the_tables_own_figures():
    frame = table("datasets/iris")
    found = sw.explore(frame, "Species")
    ax = found.plot.components(Figure().add_subplot())
    assert ax.get_xlabel() == "PC1 (73% of variance)"
    assert [each.get_text() for each in ax.get_legend().get_texts()] == [*frame["Species"].unique()]
    ax = sw.explore(frame).plot.distribution("Petal.Width", Figure().add_subplot())
    assert sum(bar.get_height() for bar in ax.patches) == 150
    with pytest.raises(sw.InputError, match="It has distribution, classes"):
        found.plot.missing()
    with pytest.raises(sw.InputError, match="Name one of"):
        found.plot.distribution("Petal")


def test_the_page_keeps_labels_as_text_and_fits_any_screen(tmp_path, visit):
    explored("hostile").report(tmp_path / "page.html")
    for width in (390, 1280):
        page = visit(tmp_path / "page.html", width)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert set(HOSTILE) <= {*page.locator("td").all_text_contents()}
    assert set(HOSTILE[1:]) <= {*page.locator("svg text").all_text_contents()}
    assert page.locator("img").count() == 0
    for _ in range(2):
        page.locator("#numbers th", has_text="max").click()
    assert page.locator("#numbers td").first.text_content() == "long" * 50


@pytest.mark.parametrize("name", ["one row", "nothing readable", "odd columns"])
def test_a_page_has_no_empty_section(name, tmp_path):
    explored(name).report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<tbody>\n</tbody>" not in page
    assert ("Principal components" in page) == (name == "odd columns")
    assert ("infinite value" in page) == (name == "nothing readable")


def test_no_class_hides_another_in_a_crowded_scatter():
    a, b, luck = np.random.default_rng(0).uniform(size=(3, 60_000))
    ax = sw.explore({"a": a, "b": b, "y": luck < 0.2}, "y").plot.components(Figure().add_subplot())
    dots = [sum(len(line.get_xdata()) for line in ax.lines if line.get_marker() == m) for m in "os"]
    assert dots[1] / sum(dots) == pytest.approx(0.2, abs=0.04)
