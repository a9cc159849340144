"""A fit's figures as the tables of a page."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

from slopewise.report.digits import NONE, counted, justified, p_value, rounded, short
from slopewise.report.page import Cell, Grid
from slopewise.report.scores import METRIC_NAMES, score
from slopewise.results.result import Coefficient, Result
from slopewise.tables.column import spell
from slopewise.tables.wording import printable

# Two tables of this many bytes, and the plots, keep a report under 3 MB.
TABLE_BYTES = 1_100_000
CELL_MARKUP = 40

MEANINGS = {
    "rmse": "error, stressing large ones",
    "mae": "average size of an error",
    "r2": "share of variation explained",
    "log_loss": "surprise at the truth; 0 is best",
    "brier": "error of the chances; 0 is best",
    "auc": "ranking of cases; 1 is best",
    "average_precision": "at all thresholds; 1 is best",
    "accuracy": "answers that are right",
    "precision": "flagged cases that are real",
    "recall": "real cases that are caught",
    "f1": "those two in one; 1 is best",
    "cost": "average cost of mistakes",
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
    return Grid(["Score", *heads, "Meaning"], rows, (0, len(heads) + 1), (len(heads) + 1,))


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

    spared = ["Std error", "95% from", "to", "Odds ratio"]
    spared += ["Standardised"] * (has_errors or len(labels) > 1)
    minor = tuple(k for k, head in enumerate(heads) if head in spared)
    return Grid(heads, _within_budget(map(row, coefficients)), tuple(range(len(labels))), minor)


def row_grid(result: Result) -> Grid:
    """Return what became of the rows."""
    account = result.rows
    fates = [
        ("Fitted", account.used),
        *[("Held back for the test", account.test)] * bool(account.test),
    ]
    for each in account.dropped:
        first = ", ".join(map(str, each.first_rows)) + ", …" * (each.count > len(each.first_rows))
        which = f" (row{'s' * (each.count > 1)} {first})" * bool(each.first_rows)
        fates.append((f"Left out with {each.reason}{which}", each.count))
    fates.append(("Read in all", account.read))
    return Grid(["What happened", "Rows"], [[Cell(fate), Cell(f"{n:,}")] for fate, n in fates])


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


def _within_budget(rows: Iterable[list[Cell]]) -> list[list[Cell]]:
    kept, room = [], TABLE_BYTES
    for row in rows:
        text = escape(printable("".join(cell.text for cell in row)))
        room -= len(text.encode()) + CELL_MARKUP * len(row)
        if room < 0:
            break
        kept.append(row)
    return kept
