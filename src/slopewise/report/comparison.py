"""A comparison of models, as text."""

from slopewise.report import text
from slopewise.report.digits import NONE, counted
from slopewise.report.scores import METRIC_NAMES, score
from slopewise.results.comparison import Contender, Standings


def comparison_text(standings: Standings) -> str:
    """Return each model's scores beside the first one's."""
    first, *others = standings.models
    opening = (
        f"Each recipe was refitted on the same {standings.method} of "
        f"{counted(standings.rows, 'row')}. The best {METRIC_NAMES[standings.metric]} is that of "
        f"{standings.best}."
    )
    heading = text.paragraph(f"Models of {standings.target}", "")
    sections = (_against(first, other, standings.metric) for other in others)
    return text.page([heading + text.paragraph(opening), *sections])


def _against(first: Contender, other: Contender, metric: str) -> list[str]:
    rows = [["", "first", "this", "difference", "95% interval"]]
    for name, gap in other.differences.items():
        figures = first.metrics[name].value, other.metrics[name].value
        *values, low, high = (
            score(name, x, gap.std_error) for x in (*figures, gap.value, gap.ci_low, gap.ci_high)
        )
        rows.append([METRIC_NAMES[name], *values, NONE if low == NONE else f"{low} to {high}"])
    return [
        *text.paragraph(f"{other.name}, against {first.name}", ""),
        *text.table(rows),
        *text.paragraph(f"On {METRIC_NAMES[metric]} it is {other.verdict}."),
    ]
