"""The binned summaries that the plots draw. They are small, however many rows there were."""

from dataclasses import dataclass

Numbers = tuple[float, ...]


@dataclass(frozen=True)
class Line:
    """Points, in the order in which they are joined."""

    x: Numbers
    y: Numbers


@dataclass(frozen=True)
class Cloud:
    """A scatter plot, binned on a honeycomb whose corner cells are centred on the two spans.

    `rows` runs upwards, with every second one shifted right by half of one of its `columns`
    cells. A cell is a space if it is empty, and otherwise a digit that grows with its count.
    """

    x_span: Numbers
    y_span: Numbers
    columns: float
    rows: tuple[str, ...]


@dataclass(frozen=True)
class Trace:
    """A prediction along a column, with its 95% band if it has one. `label` names its class."""

    label: str | None
    values: Numbers
    low: Numbers = ()
    high: Numbers = ()


@dataclass(frozen=True)
class Shape:
    """How the prediction follows one column, while the others stay as they are.

    A number or a date is traced at `x`, and a category at `levels`, which hold `shares` of the
    rows and may be only some of its `level_count`. `observed` is the trace plus the mean error in
    bins of the column. `spread` is the standard deviation of the column's part in the margins.
    `typical` holds two of `x`: a low and a high value that are both common.
    """

    column: str
    kind: str
    spread: float
    traces: tuple[Trace, ...]
    x: Numbers = ()
    typical: Numbers = ()
    observed: Line | None = None
    levels: tuple[str, ...] = ()
    shares: Numbers = ()
    level_count: float = 0.0


@dataclass(frozen=True)
class Residuals:
    """A linear fit's errors, on the scale that was fitted.

    `trend` and `spread` are their local mean and standard deviation along the predictions.
    `quantiles` sets standardised errors against those of a normal distribution.
    """

    actual: Cloud
    errors: Cloud
    trend: Line
    spread: Numbers
    quantiles: Line


@dataclass(frozen=True)
class Flagged:
    """A row that pulls hard on the fit. `where` is its place in the table, such as "line 12"."""

    where: str
    leverage: float
    residual: float


@dataclass(frozen=True)
class Leverage:
    """Standardised residuals against leverage, in a fit that spent so many `coefficients`."""

    cloud: Cloud
    flagged: tuple[Flagged, ...]
    coefficients: float


@dataclass(frozen=True)
class Curve:
    """How one class is told from the rest, at falling thresholds of its probability.

    `found` is the share of its `positives` at or above each threshold, and `alarms` that of the
    `negatives`. `calibration` sets the observed share against the predicted one.
    """

    label: str
    positives: float
    negatives: float
    thresholds: Numbers
    found: Numbers
    alarms: Numbers
    calibration: Line


@dataclass(frozen=True)
class Plane:
    """The classes on the terms' first two principal components, which hold `shares` of variance.

    `margins` has each class's log odds against the first: a constant, and a slope for each axis.
    """

    shares: Numbers
    labels: tuple[str, ...]
    clouds: tuple[Cloud, ...]
    margins: tuple[Numbers, ...]


@dataclass(frozen=True)
class CoefficientPath:
    """The largest coefficients, per standard deviation of their terms, at each of `alphas`.

    `fitted_to` says which rows they come from.
    """

    alphas: Numbers
    terms: tuple[str, ...]
    values: tuple[Numbers, ...]
    fitted_to: str


@dataclass(frozen=True)
class Correlations:
    """The correlation of each pair of some terms."""

    terms: tuple[str, ...]
    values: tuple[Numbers, ...]


@dataclass(frozen=True)
class Pictures:
    """What the plots need beyond a `Result`. A part that does not apply is None or empty.

    `shapes` come largest first. `confusion` is that of fitted rows, for a fit without validation.
    `neighbours` sets each error against that of the row before.
    """

    shapes: tuple[Shape, ...] = ()
    residuals: Residuals | None = None
    leverage: Leverage | None = None
    neighbours: Cloud | None = None
    curves: tuple[Curve, ...] = ()
    confusion: tuple[Numbers, ...] | None = None
    plane: Plane | None = None
    path: CoefficientPath | None = None
    correlations: Correlations | None = None
