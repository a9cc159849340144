"""Everything that is reported about a fit. The field names are those of the JSON."""

from collections.abc import Mapping
from typing import Any, Literal

from msgspec import field, structs

from slopewise.results.plain import Record
from slopewise.tables.column import Kind, Label

Task = Literal["linear", "logistic", "multinomial"]
PenaltyKind = Literal["none", "ridge", "lasso", "elasticnet", "firth"]


class Dropped(Record, frozen=True):
    """Rows left out for one reason. `first_rows` counts the table's data rows from 1."""

    reason: str
    count: int
    first_rows: tuple[int, ...]


class RowAccount(Record, frozen=True):
    """What became of the rows: `used`, `test` and the dropped ones add up to `read`.

    `cases` is what the used rows stand for, where weights are counts.
    """

    read: int
    used: int
    test: int
    dropped: tuple[Dropped, ...]
    cases: float | None = None


class ColumnAccount(Record, frozen=True):
    """What became of a column. `reference` is the level that a category is compared against."""

    name: str
    kind: Kind
    missing: int
    note: str | None = None
    reference: Label | None = None


class PenaltyChoice(Record, frozen=True):
    """The penalty that was used, and why."""

    kind: PenaltyKind
    alpha: float | None
    reason: str


class Coefficient(Record, frozen=True):
    """One term's coefficient, in its column's own units, and readable forms of its effect.

    `step` is a round change of about the term's spread (1 for a level). `marginal_effect` is the
    average change in probability, in percentage points, for that step in the term's column.
    `standardised` is the estimate per standard deviation of the term and of a numeric target. A
    level's is capped by its contrast with all the others, which a rare reference cannot inflate.
    """

    term: str
    estimate: float
    std_error: float | None = None
    statistic: float | None = None
    p_value: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    odds_ratio: float | None = None
    class_: Label | None = field(name="class", default=None)
    step: float | None = None
    odds_ratio_per_step: float | None = None
    marginal_effect: float | None = None
    standardised: float | None = None


class Uncertainty(Record, frozen=True):
    """How standard errors were found (None if there are none), and why any are missing.

    Tests use Student's t with `degrees_of_freedom`, or the normal distribution where that is None.
    """

    kind: str | None
    degrees_of_freedom: int | None = None
    reason: str | None = None


class JointTest(Record, frozen=True):
    """Wald's test that all of an effect's terms are zero: F for linear fits, else chi-squared."""

    effect: str
    degrees_of_freedom: int
    statistic: float | None
    p_value: float | None


class Goodness(Record, frozen=True):
    """How well the model fits the rows that it was fitted to, as R reports it."""

    r2: float | None = None
    adjusted_r2: float | None = None
    residual_sd: float | None = None
    f_statistic: float | None = None
    f_p_value: float | None = None
    log_likelihood: float | None = None
    aic: float | None = None
    bic: float | None = None
    deviance: float | None = None
    null_deviance: float | None = None
    auc: float | None = None


class Metric(Record, frozen=True):
    """A score on unseen rows, beside the baseline's there and the model's on its training rows."""

    value: float | None
    std_error: float | None
    baseline: float | None
    training: float | None = None


class ClassScores(Record, frozen=True):
    """How well one class is told from the rest."""

    class_: Label = field(name="class")
    cases: float
    precision: float | None
    recall: float | None
    f1: float | None
    auc: float | None
    average_precision: float | None


class CalibrationBin(Record, frozen=True):
    """Cases with similar predicted probabilities of a class, and the share that were of it."""

    class_: Label = field(name="class")
    cases: float
    predicted: float
    observed: float


class Assessment(Record, frozen=True):
    """Scores on rows that the model had not seen.

    `confusion` has a row for each true class and a column for each predicted one, in the order
    of `Result.classes`. `folds` holds each fold's own scores.
    """

    method: str
    metrics: dict[str, Metric]
    rows: int
    folds: tuple[dict[str, float | None], ...] = ()
    confusion: tuple[tuple[float, ...], ...] | None = None
    classes: tuple[ClassScores, ...] = ()
    calibration: tuple[CalibrationBin, ...] = ()


class Threshold(Record, frozen=True):
    """The probability from which the positive class is predicted, and the rule that set it.

    `cost` holds the costs of a false negative (`fn`) and a false positive (`fp`), if given.
    """

    value: float
    rule: str
    cost: dict[str, float] | None = None


class Candidate(Record, frozen=True):
    """One setting that was tried, and its cross-validated score (None if it diverged)."""

    penalty: PenaltyKind
    alpha: float | None
    components: int | None
    learning_rate: float | None
    score: float | None
    std_error: float | None


class Tuning(Record, frozen=True):
    """The search over settings. `chosen` is a position in `candidates`."""

    metric: str
    candidates: tuple[Candidate, ...]
    chosen: int


class Projection(Record, frozen=True):
    """The principal components of the standardised terms on which the model was fitted.

    `loadings` has a row for each kept component, and a column for each of `terms`.
    `variance_shares` goes on past the kept ones: to the end, unless there are very many terms.
    """

    components: int
    variance_shares: tuple[float, ...]
    terms: tuple[str, ...]
    loadings: tuple[tuple[float, ...], ...]


class SolverReport(Record, frozen=True):
    """How the coefficients were reached. `loss_history` is gradient descent's, thinned if long."""

    route: str
    passes: int
    rank: int | None
    condition: float | None
    converged: bool
    steps: int = 0
    learning_rate: float | None = None
    loss_history: tuple[float, ...] = ()


class Finding(Record, frozen=True):
    """Something to know about the data or the model. `fix` is what to do, as an option if any."""

    code: str
    severity: Literal["note", "warning"]
    columns: tuple[str, ...]
    message: str
    fix: str | None = None

    def __getitem__(self, key: str) -> Any:
        """Return a field by name, as in the JSON."""
        return structs.asdict(self)[key]

    @staticmethod
    def grade(changes_a_decision: object) -> Literal["note", "warning"]:
        """Return the severity of a finding."""
        return "warning" if changes_a_decision else "note"


class Diagnostics(Record, frozen=True):
    """The classical diagnostic figures, or None where one does not apply.

    `vif` has each column's variance inflation factor, generalised and per term where it has
    several. The two tests are made on `tested_rows` rows, which of a long table are a sample.
    """

    vif: Mapping[str, float | None]
    max_leverage: float | None
    max_cooks_distance: float | None
    breusch_pagan_p: float | None
    reset_p: float | None
    tested_rows: int | None


class Result(Record, frozen=True):
    """A fit, as `--json` prints it.

    Coefficients are log odds against the first of `classes`. `notes` tells of choices made in
    reading the table, and `command` repeats the fit.
    """

    task: Task
    target: str
    positive: Label | None
    classes: tuple[Label, ...]
    log_target: bool
    rows: RowAccount
    columns: tuple[ColumnAccount, ...]
    penalty: PenaltyChoice
    coefficients: tuple[Coefficient, ...]
    uncertainty: Uncertainty
    joint_tests: tuple[JointTest, ...]
    fit: Goodness
    validation: Assessment | None
    test: Assessment | None
    threshold: Threshold | None
    tuning: Tuning | None
    pca: Projection | None
    findings: tuple[Finding, ...]
    solver: SolverReport
    notes: tuple[str, ...]
    command: str
    diagnostics: Diagnostics | None = None
