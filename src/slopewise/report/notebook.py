"""Models and checks as a notebook shows them: sentences and tables, without Matplotlib."""

from slopewise.report import grids, sentences
from slopewise.report.checkup import odd_columns
from slopewise.report.coefficients import by_size
from slopewise.report.page import Cell, Grid, render
from slopewise.report.terminal import LARGEST_SHOWN, MOST_SHOWN, title
from slopewise.results.checkup import Checkup
from slopewise.results.pictures import Pictures
from slopewise.results.result import Result

ODD_COLUMNS_SHOWN = 20


def model_html(result: Result, pictures: Pictures) -> str:
    """Return a fit's opening sentences, scores, largest coefficients and findings."""
    shown = list(result.coefficients)
    if len(shown) > MOST_SHOWN:
        shown = by_size(shown)[:LARGEST_SHOWN]
    return render(
        "model.html",
        result=result,
        kind=title(result),
        opening=sentences.opening(result, pictures),
        scores=grids.score_grids(result),
        coefficients=grids.coefficient_grid(result, shown),
    )


def checkup_html(checkup: Checkup) -> str:
    """Return the scores on new rows, their odd cells and the findings."""
    odd = odd_columns(checkup)
    cells = [list(map(Cell, row)) for row in odd[:ODD_COLUMNS_SHOWN]]
    figures = {
        name: (each.value, each.std_error, each.validated, each.baseline)
        for name, each in (checkup.metrics or {}).items()
    }
    return render(
        "checkup.html",
        checkup=checkup,
        scores=grids.score_grid(["New rows", "± s.e.", "Validated", "Baseline"], figures),
        cells=Grid(["Column", "Missing", "Unseen level", "Far outside"], cells),
        unlisted=len(odd) - len(cells),
    )
