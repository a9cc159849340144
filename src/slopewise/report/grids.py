"""A fit's figures as the tables of a page."""

from collections.abc import Mapping, Sequence
from html import escape
from itertools import accumulate

from slopewise.report.digits import NONE, counted, justified, p_value, rounded, short
from slopewise.report.page import Cell, Grid
from slopewise.report.scores import METRIC_NAMES, score
from slopewise.results.result import Coefficient, Result
from slopewise.tables.column import spell

# Two tables of this many bytes, and the plots, keep a report under 3 MB.
TABLE_BYTES = 1_100_000
CELL_MARKUP = 32

MEANINGS = {
    "rmse": "typical error, with large ones counting more",
    "mae": "average size of an error",
    "r2": "share of the variation explained; 1 is perfect",
    "log_loss": "surprise at the true answers; lower is better",
    "brier": "squared error of the chances; lower is better",
    "auc": "how well cases are ranked; 0.5 is a coin, 1 is perfect",
    "average_precision": "precision over all thresholds; 1 is perfect",
    "accuracy": "share of answers that are right",
    "precision": "share of flagged cases that are real",
    "recall": "share of real cases that are caught",
    "f1": "precision and recall in one; 1 is perfect",
    "cost": "average cost of its mistakes",
}


def score_grids(result: Result) -> list[tuple[str, Grid]]:
    """Return the scores in validation and in the test, each under a heading."""
    found = []
    for kind, judged in (("Cross-validation", result.validation), ("Test", result.test)):
        if judged:
            figures = {
                name: (each.value, each.std_error, each.baseline, each.training)
                for name, each in judged.metrics.items()
            }
            grid = score_grid(["Model", "± s.e.", "Baseline", "Training"], figures)
            found.append((f"{kind} on {counted(judged.rows, 'row')}: {judged.method}", grid))
    return found


def score_grid(heads: list[str], figures: Mapping[str, Sequence[float | None]]) -> Grid:
    """Return each metric's figures, of which the second is its standard error, and its meaning."""
    rows = [
        [
            Cell(METRIC_NAMES[name]),
            *(Cell(score(name, x, own[1])) for x in own),
            Cell(MEANINGS[name]),
        ]
        for name, own in figures.items()
    ]
    return Grid(["Score", *heads, "Meaning"], rows, (0, len(heads) + 1))


def coefficient_grid(result: Result, coefficients: Sequence[Coefficient]) -> Grid:
    """Return as many of some coefficients as fit in a page."""
    labels = ["Term", *["Class"] * (result.task == "multinomial")]
    has_errors = result.uncertainty.kind is not None
    heads = [*labels, "Estimate", *["Std error", "95% from", "to", "p"] * has_errors]
    heads += ["Odds ratio"] * bool(result.classes) + ["Standardised"]

    def row(each: Coefficient) -> list[Cell]:
        cells = [Cell(each.term), *([] if each.class_ is None else [Cell(spell(each.class_))])]
        figures = [each.estimate, *[each.std_error, each.ci_low, each.ci_high] * has_errors]
        cells += [Cell(justified(x, each.std_error), x) for x in figures]
        cells += [Cell(p_value(each.p_value), each.p_value)] * has_errors
        cells += [Cell(rounded(each.odds_ratio), each.odds_ratio)] * bool(result.classes)
        size = each.standardised
        return [*cells, Cell(NONE if size is None else f"{round(size, 3) + 0.0:.3f}", size)]

    return Grid(heads, _within_budget(list(map(row, coefficients))), tuple(range(len(labels))))


def row_grid(result: Result) -> Grid:
    """Return what became of the rows."""
    account = result.rows
    fates = [("Fitted", account.used, "")]
    fates += [("Held back for the test", account.test, "")] * bool(account.test)
    for each in account.dropped:
        first = ", ".join(f"{row:,}" for row in each.first_rows)
        more = ", …" * (each.count > len(each.first_rows))
        fates.append((f"Left out with {each.reason}", each.count, first + more))
    fates.append(("Read in all", account.read, ""))
    width = 3 if account.dropped else 2
    rows = [[Cell(fate), Cell(f"{count:,}"), Cell(first)][:width] for fate, count, first in fates]
    return Grid(["What happened", "Rows", "Which rows"][:width], rows, (0, 2))


def column_grid(result: Result) -> Grid:
    """Return what became of as many of the columns as fit in a page."""
    rows = []
    for each in result.columns:
        against = None if each.reference is None else f"compared with {spell(each.reference)}"
        note = "; ".join(filter(None, [each.note, against]))
        kind = "not used" if each.kind == "ignored" else each.kind
        rows.append(
            [Cell(each.name), Cell(kind), Cell(short(each.missing), each.missing), Cell(note)]
        )
    return Grid(["Column", "Read as", "Gaps", "Note"], _within_budget(rows), (0, 1, 3))


def _within_budget(rows: list[list[Cell]]) -> list[list[Cell]]:
    sizes = (
        len(escape("".join(cell.text for cell in row)).encode(errors="replace"))
        + CELL_MARKUP * len(row)
        for row in rows
    )
    return rows[: sum(total <= TABLE_BYTES for total in accumulate(sizes))]
