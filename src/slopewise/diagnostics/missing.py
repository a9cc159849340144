"""What did gaps in the table cost?"""

from collections.abc import Iterator

from slopewise.diagnostics.evidence import Evidence
from slopewise.diagnostics.phrases import amount, by_number, ignoring, joined, named, percent
from slopewise.results.result import Finding

# Losing this share of the rows can shift the estimates, if those rows differ from the rest.
COSTLY_SHARE = 0.1
# However odd they are, so few rows leave the sample much as it was.
HARMLESS_SHARE = 0.02


def missing(evidence: Evidence) -> Iterator[Finding]:
    """Say which columns have gaps, and whether their rows were left out or filled in."""
    result, gaps = evidence.result, evidence.gaps
    gappy = sorted(gaps, key=lambda name: -gaps[name])
    told = joined([f"{named([name])} ({gaps[name]:,})" for name in gappy], 3)
    lost = evidence.incomplete / (result.rows.used + evidence.incomplete)
    sentences, fix = [], None
    if evidence.imputed:
        sentences.append(
            f"Gaps in {told} were imputed. That keeps every row, but rules out standard errors."
        )
        fix = ignoring(evidence, gappy)
    elif evidence.incomplete:
        were = by_number(evidence.incomplete, "was", "were")
        sentences.append(
            f"{amount(evidence.incomplete, 'row')} ({percent(lost)}) {were} left out for gaps in "
            f"{told if len(gappy) > 1 else named(gappy)}."
        )
        if lost >= HARMLESS_SHARE:
            sentences.append(
                "The estimates describe the complete rows, which may differ from the rest."
            )
        fix = "--missing impute" if lost >= COSTLY_SHARE else None
    unknown = next(each.missing for each in result.columns if each.name == result.target)
    if unknown:
        sentences.append(f"{amount(unknown, 'row')} without {named([result.target])} went unused.")
    if sentences:
        columns = (*gappy, *[result.target] * bool(unknown))
        severity = Finding.grade(lost >= COSTLY_SHARE)
        yield Finding("missing", severity, columns, " ".join(sentences), fix)
