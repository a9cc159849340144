"""Accounting for every row and every column of the table."""

from slopewise.design.factors import Category
from slopewise.results.result import ColumnAccount, Dropped, RowAccount
from slopewise.tables.batch import Role
from slopewise.tables.wording import listed
from slopewise.workflow.sieve import Listed
from slopewise.workflow.study import Study


def account_for_rows(
    study: Study, cases: float, test: int, test_dropped: dict[str, Listed]
) -> RowAccount:
    """Count the rows by what became of them, given what became of those held back."""
    survey, encoder = study.survey, study.encoder
    dropped, used = dict(survey.dropped), survey.rows
    if survey.incomplete.rows and not encoder.imputing:
        gappy = sorted(encoder.gappy, key=lambda name: -survey.columns[name].gaps.rows)
        dropped[f"a gap in {listed(gappy, 4)}"] = survey.incomplete
        used -= survey.incomplete.rows
    records = tuple(
        Dropped(reason, each.rows, tuple(position + 1 for position in each.first))
        for reason, each in (dropped | test_dropped).items()
    )
    read = used + test + sum(record.count for record in records)
    return RowAccount(read, used, test, records, cases if encoder.sieve.counts else None)


def account_for_columns(study: Study) -> tuple[ColumnAccount, ...]:
    """Say what each column of the table was read as, or why it was not used."""
    table, roles = study.table, study.roles
    references = {
        factor.column: factor.labels[factor.reference]
        for factor in study.encoder.layout.factors
        if isinstance(factor, Category) and factor.reference is not None
    }
    target = roles.columns[Role.TARGET]

    def account(name: str) -> ColumnAccount:
        if name == target.name:
            note = "; ".join(filter(None, ["the target", target.note]))
            return ColumnAccount(name, target.kind, table.gaps(name), note)
        if name not in roles.columns:
            return ColumnAccount(name, "ignored", table.gaps(name), roles.unused[name])
        column, tally = roles.columns[name], study.survey.columns[name]
        # Rows that were dropped or held back are not in the survey.
        gaps = tally.gaps.rows if study.survey.rows == table.rows else table.gaps(name)
        return ColumnAccount(name, column.kind, gaps, column.note, references.get(name))

    return tuple(map(account, table.names))
