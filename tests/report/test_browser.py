"""The report in Chromium: quiet, self-contained, sortable, unclipped, and with text as typed."""

import numpy as np
import pytest
from invented import houses
from real import table

import slopewise as sw

IMAGE, DOLLARS, TOKYO = "<img src=x onerror=...>", "$x^2$", "東京"
SCRIPT = "</script><script>alert(1)</script>"

OVERFLOWING = """() => {
  const wide = document.documentElement.clientWidth, found = [];
  if (document.documentElement.scrollWidth > wide) found.push("the page");
  for (const box of document.querySelectorAll(".scroll, pre"))
    if (box.scrollWidth > box.clientWidth + 1) found.push(box.textContent.slice(0, 40));
  for (const text of document.querySelectorAll("svg text")) {
    const own = text.getBoundingClientRect(), plot = text.ownerSVGElement.getBoundingClientRect();
    if (own.left < plot.left - 8 || own.right > plot.right + 8) found.push(text.textContent);
  }
  return found;
}"""

OVERLAPPING = """() => [...document.querySelectorAll("svg")].flatMap((plot) => {
  const texts = [...plot.querySelectorAll("text")];
  const boxes = texts.map((text) => text.getBoundingClientRect());
  const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
  return texts.filter((_, i) => boxes.some((box, j) => i < j && meet(boxes[i], box)))
    .map((text) => `${plot.ariaLabel}: ${text.textContent}`);
})"""


def oddly_named():
    frame = houses().drop(columns=["price", "sold"])
    frame["area"] = frame["area"].replace({"east": TOKYO, "north": DOLLARS, "west": IMAGE})
    frame["grade"] = frame["grade"].replace({"A": IMAGE, "B": DOLLARS, "C": TOKYO})
    frame["x" * 200] = 1
    return frame.rename(columns={"size": IMAGE, "age": DOLLARS, "area": TOKYO, "grade": SCRIPT})


@pytest.fixture(scope="module")
def reports(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    models = {
        "ames": sw.fit(table("openintro/ames"), "price"),
        "default": sw.fit(table("ISLR/Default"), "default"),
        "beps": sw.fit(table("carData/BEPS"), "vote"),
        "odd": sw.fit(oddly_named(), SCRIPT),
    }
    for name, model in models.items():
        model.report(folder / f"{name}.html")
    return {name: folder / f"{name}.html" for name in models}


@pytest.mark.parametrize("width", [390, 1280])
@pytest.mark.parametrize("name", ["ames", "default", "beps", "odd"])
def test_nothing_overflows_and_no_labels_overlap(reports, visit, name, width):
    page = visit(reports[name], width)
    assert page.locator("svg").count() >= 9
    assert page.evaluate(OVERFLOWING) == []
    assert page.evaluate(OVERLAPPING) == []


def test_long_numbers_and_many_classes_do_not_crowd_their_axes(visit, tmp_path):
    frame = houses(600)
    frame["size"] += 1.7e12
    frame["band"] = [f"price band {k}" for k in frame["price"].rank().astype(int) // 61]
    sw.fit(frame, "band", features="size").report(tmp_path / "report.html")
    assert visit(tmp_path / "report.html").evaluate(OVERLAPPING) == []


def test_labels_appear_as_typed_in_tables_and_plots(reports, visit):
    page = visit(reports["odd"])
    cells = page.locator("#coefficients td.words").all_text_contents()
    drawn = page.locator("svg text").all_text_contents()
    for label in (IMAGE, DOLLARS, TOKYO):
        assert label in cells
        assert label in drawn
    assert page.locator("h1").text_content() == f"Predicting {SCRIPT}"
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 1


def test_coefficients_sort_by_number_and_by_name_in_both_directions(reports, visit):
    page = visit(reports["default"])

    def terms_after_clicking(heading):
        page.locator("#coefficients").get_by_role("button", name=heading).click()
        return page.locator("#coefficients td:first-child").all_text_contents()

    # The estimates are -10.9, -0.65, 0.000003 and 0.0057, which as text would sort otherwise.
    rising = ["Intercept", "student[Yes]", "income", "balance"]
    assert terms_after_clicking("Estimate") == rising
    assert terms_after_clicking("Estimate") == rising[::-1]
    assert terms_after_clicking("Term") == ["balance", "income", "Intercept", "student[Yes]"]
    # The intercept has no standardised estimate.
    assert terms_after_clicking("Standardised") == [*rising[1:], "Intercept"]
    assert terms_after_clicking("Standardised") == [*rising[:0:-1], "Intercept"]


def test_a_long_table_sorts_from_the_keyboard_and_prints_whole(reports, visit):
    page = visit(reports["ames"])
    page.locator("#coefficients").get_by_role("button", name="Estimate").press("Enter")
    cells = page.locator("#coefficients td:nth-child(2)").all_text_contents()
    assert len(cells) > 200
    assert (np.diff([float(cell.replace(",", "")) for cell in cells]) >= 0).all()
    hidden = "box => box.scrollHeight - box.clientHeight"
    assert page.locator("#effects .scroll").evaluate(hidden) > 1000
    page.emulate_media(media="print")
    assert page.locator("#effects .scroll").evaluate(hidden) <= 1


def test_a_finding_sits_beside_the_plot_that_shows_it(reports, visit):
    shown = visit(reports["default"]).locator(".shown", has_text="imbalance")
    words, plot = (shown.locator(each).bounding_box() for each in (".finding", "svg"))
    assert shown.locator("svg").get_attribute("aria-label") == "Choosing the threshold"
    assert plot["x"] >= words["x"] + words["width"]
    assert abs(plot["y"] - words["y"]) < 20


def test_a_notebook_display_leaves_the_page_around_it_alone(visit, tmp_path):
    path, outside = tmp_path / "notebook.html", "<table><td id='outside'>cell</td></table>"
    style = "cell => [cell.offsetWidth, cell.offsetHeight, getComputedStyle(cell).font]"
    path.write_text(f"<meta charset='utf-8'>{outside}")
    before = visit(path).locator("#outside").evaluate(style)
    display = sw.fit(oddly_named(), SCRIPT)._repr_html_()
    path.write_text(f"<meta charset='utf-8'>{outside}{display}", encoding="utf-8")
    page = visit(path)
    assert page.locator("#outside").evaluate(style) == before
    assert IMAGE in page.locator(".slopewise td").all_text_contents()
    assert page.locator("img, script").count() == 0
