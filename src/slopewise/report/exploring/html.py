"""An exploration as one HTML file."""

from collections.abc import Iterable

from slopewise import __version__
from slopewise.report.exploring import charts, grids, wording
from slopewise.report.page import Panel, render
from slopewise.report.plots.chart import Chart
from slopewise.report.plots.svg import inline_svg
from slopewise.results.exploration import Overview

# Drawing is most of a page's time, and tables are most of its size.
MOST_DRAWN, MOST_COLUMNS, LISTED = 12, 2_000, 12

WIDE = 400, 260


def exploration_html(result: Overview) -> str:
    """Return the whole page."""
    notable = wording.notable(result)
    usable = [each for each in notable if (each.distribution or each.levels) and not each.unusable]
    cover = charts.classes(result)
    if result.target is not None:
        cover = cover or charts.distribution(result, usable[0])
        usable = usable[1:]
    columns = result.columns if len(notable) <= MOST_COLUMNS else notable[:MOST_COLUMNS]
    pca, pairs = result.pca, result.correlations[:LISTED]
    return render(
        "exploration.html",
        result=result,
        version=__version__,
        listed=LISTED,
        title=wording.title(result),
        opening=grids.opening(result),
        cover=_panels([cover], *WIDE),
        problems=[each.problem for each in result.columns if each.problem],
        notes=[(each.name, each.note) for each in result.columns if each.note],
        distributions=_panels(charts.distribution(result, c) for c in usable[:MOST_DRAWN]),
        usable=len(usable),
        near=_panels([charts.target_correlations(result)], *WIDE),
        pairs=grids.correlation_grid(pairs),
        meanings=wording.meanings([*result.target_correlations[:LISTED], *pairs]),
        repeats=wording.repeats(result),
        outliers=grids.outlier_grid(result, LISTED),
        outlier_rule=wording.OUTLIER_RULE,
        variance=pca and wording.variance(pca.variance_shares, len(pca.columns)),
        components=_panels([charts.explained_variance(result), charts.components(result)], *WIDE),
        missing=_panels([charts.missing(result)], *WIDE),
        numbers=grids.number_grid(columns),
        categories=grids.category_grid(columns),
        hidden=len(notable) - len(columns),
    )


def _panels(drawings: Iterable[Chart | None], *size: float) -> list[Panel]:
    return [
        Panel(each.title, each.caption, inline_svg(each.draw, each.title, *size))
        for each in drawings
        if each
    ]
