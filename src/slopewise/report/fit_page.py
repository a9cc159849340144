"""A fit as one HTML file, to send to someone who was not there."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from slopewise import __version__
from slopewise.report import grids, sentences
from slopewise.report.digits import counted
from slopewise.report.page import Panel, render
from slopewise.report.plots import classes, columns, errors, search
from slopewise.report.plots.chart import Chart
from slopewise.report.plots.gallery import Maker
from slopewise.report.plots.svg import inline_svg
from slopewise.report.scores import score
from slopewise.report.terminal import MOST_SHOWN, method_text, title
from slopewise.results.pictures import Pictures
from slopewise.results.result import Finding, Result
from slopewise.tables.column import spell

# Drawing is most of a report's time, so columns' shapes only fill it up to this many plots.
MOST_PLOTS = 17
SHAPES_IN_ROW, MOST_SHAPES = 3, 9

# The sizes of plots that take half the page's width.
WIDE, LOW = (400, 265), (400, 220)

QUALITY: tuple[Maker, ...] = (
    errors.predicted,
    errors.residuals,
    errors.quantiles,
    classes.confusion,
    classes.roc,
    classes.precision_recall,
    classes.calibration,
    classes.thresholds,
    classes.cost,
)
METHOD: tuple[Maker, ...] = (
    search.validation_curve,
    search.coefficient_path,
    search.explained_variance,
    search.loss_curve,
)

# The plots that show each finding. The first that the model has is used.
EVIDENCE: dict[str, tuple[Maker, ...]] = {
    "collinear": (columns.overlap,),
    "curvature": (errors.residuals, classes.calibration),
    "dependent_rows": (errors.neighbours,),
    "few_rows": (search.scores,),
    "imbalance": (classes.thresholds, classes.confusion),
    "influential_rows": (errors.leverage,),
    "miscalibrated": (classes.calibration,),
    "missing": (columns.missing,),
    "no_better_than_baseline": (search.scores,),
    "not_converged": (search.loss_curve,),
    "overfit": (search.scores,),
    "separation": (classes.roc,),
    "skewed_target": (errors.quantiles,),
    "uneven_spread": (errors.residuals,),
}
# These are best shown by the shape of the column that they name, which is read like this.
SHOWN_BY_SHAPE = {
    "curvature": "Dots are the data. A bend in them is what the model's line misses.",
    "leakage": "How far this one column moves the prediction.",
    "rare_levels": "The prediction for each level, with its number of rows in brackets.",
    "separation": "The predicted chance along the column that splits the classes.",
}


class Shown(NamedTuple):
    """Findings, and the plot that shows them."""

    findings: list[Finding]
    panel: Panel


class _Easel:
    """Draws each of a fit's plots once, for the first part of the page that asks for it."""

    def __init__(self, result: Result, pictures: Pictures) -> None:
        self.result, self.pictures = result, pictures
        self.drawn: set[Hashable] = set()

    def panels(self, makers: Iterable[Maker], *size: float) -> list[Panel]:
        new = (
            (make, make(self.result, self.pictures)) for make in makers if make not in self.drawn
        )
        return [self._draw(make, chart, *size) for make, chart in new if chart]

    def shapes(self) -> list[Panel]:
        """Draw the largest effects, in whole rows, as far as the time for plots goes."""
        room = min(max(MOST_PLOTS - len(self.drawn), SHAPES_IN_ROW), MOST_SHAPES)
        left = [s for s in self.pictures.shapes if s.importance and s.column not in self.drawn]
        chosen = left if len(left) <= room else left[: room - room % SHAPES_IN_ROW]
        return [self._draw(each.column, columns.shape(self.result, each)) for each in chosen]

    def beside(self, findings: Sequence[Finding]) -> tuple[list[Shown], list[Finding]]:
        """Return findings beside their plots, and those that no plot shows."""
        shown: dict[Hashable, Shown] = {}
        bare = []
        for finding in findings:
            if found := self._evidence(finding):
                key, chart = found
                if key not in shown:
                    shown[key] = Shown([], self._draw(key, chart, *LOW))
                shown[key].findings.append(finding)
            else:
                bare.append(finding)
        return list(shown.values()), bare

    def _evidence(self, finding: Finding) -> tuple[Hashable, Chart] | None:
        """Return the plot that shows a finding best, after what tells it from other plots."""
        result, pictures, named = self.result, self.pictures, finding.columns[:1]
        if finding.code == "dependent_rows" and not named:
            return None  # No plot of errors shows that rows are copies.
        shape = next((each for each in pictures.shapes if (each.column,) == named), None)
        if shape and finding.code in SHOWN_BY_SHAPE:
            chart = columns.shape(result, shape)
            caption = f"{SHOWN_BY_SHAPE[finding.code]} {chart.caption}"
            return shape.column, chart._replace(caption=caption)
        along = next((each for each in pictures.errors_along if (each.column,) == named), None)
        if along and finding.code in ("dependent_rows", "uneven_spread"):
            return along, errors.along(result, along)
        charts = ((make, make(result, pictures)) for make in EVIDENCE.get(finding.code, ()))
        return next(((make, chart) for make, chart in charts if chart), None)

    def _draw(self, key: Hashable, chart: Chart, *size: float) -> Panel:
        self.drawn.add(key)
        return Panel(chart.title, chart.caption, inline_svg(chart.draw, chart.title, *size))


def report_html(result: Result, pictures: Pictures) -> str:
    """Return the whole report."""
    easel = _Easel(result, pictures)
    shown, bare = easel.beside(result.findings)
    cover = easel.panels([columns.importance], *WIDE) or easel.panels([search.scores], *WIDE)
    effects = easel.panels([columns.effects], *WIDE)
    quality = easel.panels([*QUALITY, *[errors.leverage] * (result.task != "multinomial")])
    # Two components tell the whole story only of a model that has no more, or was fitted on them.
    is_flat = result.pca or len({each.term for each in result.coefficients}) == 3
    method = easel.panels([*METHOD, *[classes.decision_boundary] * bool(is_flat)])
    coefficients = list(result.coefficients)
    if len(coefficients) > MOST_SHOWN:
        coefficients.sort(key=lambda c: (c.standardised is not None, -abs(c.standardised or 0.0)))
    return render(
        "report.html",
        result=result,
        version=__version__,
        most_rows=MOST_SHOWN,
        kind=title(result),
        against=spell(result.classes[0]) if result.classes else None,
        headline=sentences.headline(result),
        opening=sentences.opening(result, pictures),
        tiles=_tiles(result),
        cover=cover,
        shown=shown,
        bare=bare,
        effects=effects,
        quality=quality,
        curves=len(pictures.curves),
        method=method,
        method_text=method_text(result),
        shapes=easel.shapes(),
        scores=grids.score_grids(result),
        coefficients=grids.coefficient_grid(result, coefficients),
        rows=grids.row_grid(result),
        columns=grids.column_grid(result),
    )


def _tiles(result: Result) -> list[tuple[str, str, str]]:
    """Return the few figures to remember: a name, a value and what to hold it against."""
    judged, tiles = result.test or result.validation, []
    metrics = {
        name: each
        for name, each in (judged.metrics if judged else {}).items()
        if each.value is not None
    }
    for name, heading in (("mae", "Average error"), ("cost", "Cost per case")):
        if name in metrics:
            own, baseline = sentences.beside_baseline(metrics[name])
            tiles.append((heading, own, f"guessing: {baseline}"))
    if r2 := metrics.get("r2"):
        share = sentences.percent(max(r2.value or 0.0, 0.0))
        tiles.append(("Variation explained", share, f"R² {score('r2', r2.value, None)}"))
    if accuracy := metrics.get("accuracy"):
        against = f"guessing: {sentences.percent(accuracy.baseline or 0.0)}"
        tiles.append(("Right answers", sentences.percent(accuracy.value or 0.0), against))
    if auc := metrics.get("auc"):
        tiles.append(("Ranking (AUC)", score("auc", auc.value, None), "guessing: 0.5"))
    warnings = sum(each.severity == "warning" for each in result.findings)
    notes = counted(len(result.findings) - warnings, "note")
    return [
        *tiles,
        ("Rows fitted", f"{result.rows.used:,}", f"of {result.rows.read:,} read"),
        ("Warnings", str(warnings), f"and {notes}"),
    ]
