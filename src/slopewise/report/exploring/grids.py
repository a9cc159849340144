"""The tables of an exploration's page, and its display in a notebook."""

from collections.abc import Sequence

from slopewise.report.digits import NONE, counted
from slopewise.report.exploring import wording
from slopewise.report.page import Cell, Grid, render
from slopewise.results.exploration import Correlation, Overview, Profile
from slopewise.tables.wording import shown

NOTEBOOK_COLUMNS, LISTED = 25, 10


def number_grid(columns: Sequence[Profile]) -> Grid:
    """Return the columns of numbers and dates."""
    rows = []
    for column in columns:
        if spread := column.distribution:
            places = spread.min, spread.q1, spread.median, spread.q3, spread.max, spread.mean
            rows.append(
                [
                    Cell(column.name),
                    _missing(column),
                    Cell(wording.sparkline(spread.histogram.counts, 12)),
                    *(Cell(wording.figure(each, column), each) for each in places),
                    Cell(wording.amount(spread.sd) + " days" * (column.kind == "date"), spread.sd),
                ]
            )
    heads = ["column", "missing", "shape", "min", "25%", "median", "75%", "max", "mean", "sd"]
    return Grid(heads, rows, (0, 2))


def category_grid(columns: Sequence[Profile]) -> Grid:
    """Return the categories."""
    rows = [
        [
            Cell(c.name),
            _missing(c),
            Cell(f"{c.distinct:,}", c.distinct),
            Cell(wording.commonest(c, 4)),
        ]
        for c in columns
        if c.distinct
    ]
    return Grid(["column", "missing", "levels", "commonest"], rows, (0, 3))


def correlation_grid(found: Sequence[Correlation]) -> Grid:
    """Return pairs of columns, with their strengths."""
    rows = [
        [
            Cell(" and ".join(each.columns)),
            Cell(f"{wording.MEASURES[each.measure]} {wording.strength(each)}", abs(each.value)),
            Cell(f"{each.rows:,}", each.rows),
        ]
        for each in found
    ]
    return Grid(["columns", "strength", "rows"], rows)


def outlier_grid(result: Overview, most: int) -> Grid:
    """Return the columns with the furthest outliers."""
    rows = [
        [Cell(o.column), Cell(f"{o.count:,}", o.count), Cell(wording.furthest(result, o, 3))]
        for o in result.outliers[:most]
    ]
    return Grid(["column", "outliers", "the furthest"], rows, (0, 2))


def opening(result: Overview) -> list[tuple[str, str]]:
    """Return the few things to know about a table, each under a heading."""
    told = [("What it holds.", " ".join([wording.contents(result), *wording.left_out(result)]))]
    if result.target is not None:
        near = [each.columns[0] for each in result.target_correlations if each.beyond_chance]
        names = ", ".join(f"'{shown(name)}'" for name in near[:3])
        link = f"It goes most with {names}." if near else "No column goes with it beyond chance."
        told.append(("The target.", f"{wording.balance(result)} {link}"))
    counts = {
        "that cannot be read": sum(bool(each.problem) for each in result.columns),
        "largely explained by others": sum(len(each.repeats) for each in result.redundant),
        "with outliers": len(result.outliers),
    }
    if cautions := [f"{counted(n, 'column')} {what}" for what, n in counts.items() if n]:
        told.append(("What to look at.", f"{'; '.join(cautions)}."))
    return told


def exploration_notebook(result: Overview) -> str:
    """Return the display in a notebook, which needs no Matplotlib."""
    columns = list(result.columns)
    if len(columns) > NOTEBOOK_COLUMNS:
        columns = wording.notable(result)[:NOTEBOOK_COLUMNS]
    found = [*result.target_correlations[:LISTED], *result.correlations[:LISTED]]
    pca = result.pca
    return render(
        "exploration_notebook.html",
        result=result,
        title=wording.title(result),
        opening=opening(result),
        problems=[each.problem for each in result.columns if each.problem][:LISTED],
        hidden=len(result.columns) - len(columns),
        grids=[
            ("Numbers", number_grid(columns)),
            ("Categories", category_grid(columns)),
            ("Strongest correlations", correlation_grid(found)),
            ("Outliers", outlier_grid(result, LISTED)),
        ],
        sentences=[wording.meanings(found), *wording.repeats(result)[:LISTED]]
        + ([wording.variance(pca.variance_shares, len(pca.columns))] if pca else []),
    )


def _missing(column: Profile) -> Cell:
    return Cell(wording.share(column.missing_share) if column.missing else NONE, column.missing)
