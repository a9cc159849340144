"""Everything that is reported about new rows. The field names are those of the JSON."""

from slopewise.results.plain import Record
from slopewise.results.result import Finding, Task
from slopewise.tables.column import Kind


class CheckedRows(Record, frozen=True):
    """How many rows were `read`, would be `flagged` by `predict`, and were `scored`."""

    read: int
    flagged: int
    scored: int


class CheckedColumn(Record, frozen=True):
    """How many of a column's cells are gaps, unseen levels, or far `outside` the training range."""

    name: str
    kind: Kind
    missing: int
    unseen: int
    outside: int


class CheckedMetric(Record, frozen=True):
    """A score on the new rows, beside the baseline's there and the model's in validation."""

    value: float | None
    std_error: float | None
    baseline: float | None
    validated: float | None


class Checkup(Record, frozen=True):
    """New rows held against a model, as `check --json` prints it.

    `metrics` is None where no row has a target.
    """

    task: Task
    target: str
    rows: CheckedRows
    columns: tuple[CheckedColumn, ...]
    metrics: dict[str, CheckedMetric] | None
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]
