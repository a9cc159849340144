"""A check of new rows as the text that the command line prints."""

from slopewise.report import text
from slopewise.report.digits import counted
from slopewise.report.scores import METRIC_NAMES, score
from slopewise.results.checkup import Checkup

COLUMNS_SHOWN = 10


def checkup_text(checkup: Checkup) -> str:
    """Return what was checked, how well it is predicted, its odd cells and the findings."""
    quiet = "The new rows look like those that the model was fitted on."
    return text.page(
        [
            _opening(checkup),
            _scores(checkup),
            _columns(checkup),
            text.findings(checkup.findings, quiet),
        ]
    )


def _opening(checkup: Checkup) -> list[str]:
    rows, target = checkup.rows, checkup.target
    sentences = [
        f"Compared {counted(len(checkup.columns), 'column')} with training; predict would flag "
        f"{counted(rows.flagged, 'row') if rows.flagged else 'no row'}.",
        *checkup.notes,
    ]
    if checkup.metrics is None:
        sentences.append(f"No row has a value of '{target}' to score the predictions against.")
    heading = f"Check of {counted(rows.read, 'new row')} against the model of {target}"
    return text.paragraph(heading, "") + [line for s in sentences for line in text.paragraph(s)]


def _scores(checkup: Checkup) -> list[str]:
    if checkup.metrics is None:
        return []
    rows = [["", "new rows", "± s.e.", "validated", "baseline"]]
    for name, each in checkup.metrics.items():
        figures = each.value, each.std_error, each.validated, each.baseline
        rows.append([METRIC_NAMES[name], *(score(name, x, each.std_error) for x in figures)])
    return [f"Scores on {counted(checkup.rows.scored, 'row')} with a target", *text.table(rows)]


def odd_columns(checkup: Checkup) -> list[list[str]]:
    """Return each name with its gaps, unseen levels and far values, if any, the oddest first."""
    odd = [each for each in checkup.columns if each.missing or each.unseen or each.outside]
    odd.sort(key=lambda each: (-each.unseen - each.outside, -each.missing))
    return [[c.name, *(f"{n:,}" for n in (c.missing, c.unseen, c.outside))] for c in odd]


def _columns(checkup: Checkup) -> list[str]:
    if not (odd := odd_columns(checkup)):
        return []
    rows = [["column", "missing", "unseen level", "far outside"], *odd[:COLUMNS_SHOWN]]
    lines = ["Cells", *text.table(rows)]
    if others := odd[COLUMNS_SHOWN:]:
        lines += text.paragraph(f"--json also has {counted(len(others), 'other column')}.")
    return lines
