"""The binned summaries that the plots draw. They are small, however many rows there were."""

from slopewise.results.plain import Record

Numbers = tuple[float, ...]


class Line(Record, frozen=True):
    """Points, in the order in which they are joined."""

    x: Numbers
    y: Numbers


class Cloud(Record, frozen=True):
    """A scatter plot, binned on a honeycomb whose corner cells are centred on the two spans.

    `rows` runs upwards, with every second one shifted right by half of one of its `columns`
    cells. A cell is a space if it is empty, and otherwise a digit that grows with its count.
    """

    x_span: Numbers
    y_span: Numbers
    columns: float
    rows: tuple[str, ...]


class Trace(Record, frozen=True):
    """A prediction along a column, with its 95% band if it has one. `label` names its class.

    `observed` is the prediction plus the mean error, in bins of a number.
    """

    label: str | None
    values: Numbers
    low: Numbers = ()
    high: Numbers = ()
    observed: Line | None = None


class Shape(Record, frozen=True):
    """How the prediction follows one column, while the others stay as they are.

    A number or a date is traced at `x`, and a category at `levels`, which hold `shares` of the
    rows and may be only some of its `level_count`. `typical` holds two of `x`: a low and a high
    value that are both common. `importance` is the column's share in the margins' variance.
    """

    column: str
    kind: str
    importance: float
    traces: tuple[Trace, ...]
    x: Numbers = ()
    typical: Numbers = ()
    levels: tuple[str, ...] = ()
    shares: Numbers = ()
    level_count: float = 0.0


class Errors(Record, frozen=True):
    """Errors along something, with their local mean (`trend`) and standard deviation (`spread`).

    Along a category there is no `cloud`, and the trend has a point for each of `levels`.
    """

    cloud: Cloud | None
    trend: Line
    spread: Numbers
    levels: tuple[str, ...] = ()
    column: str | None = None


class Residuals(Record, frozen=True):
    """A linear fit's errors along its predictions, on the scale that was fitted.

    `quantiles` sets standardised errors against those of a normal distribution.
    """

    actual: Cloud
    errors: Errors
    quantiles: Line


class Flagged(Record, frozen=True):
    """A row that pulls hard on the fit. `where` is its place in the table, such as "line 12"."""

    where: str | None
    leverage: float
    residual: float


class Leverage(Record, frozen=True):
    """Standardised residuals against leverage, in a fit that spent so many `coefficients`."""

    cloud: Cloud
    flagged: tuple[Flagged, ...]
    coefficients: float


class Curve(Record, frozen=True):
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


class Plane(Record, frozen=True):
    """The classes on the terms' first two principal components, which hold `shares` of variance.

    `margins` has each class's log odds against the first: a constant, and a slope for each axis.
    """

    shares: Numbers
    labels: tuple[str, ...]
    clouds: tuple[Cloud, ...]
    margins: tuple[Numbers, ...]


class CoefficientPath(Record, frozen=True):
    """The largest coefficients, per standard deviation of their terms, at each of `alphas`.

    `fitted_to` says which rows they come from.
    """

    alphas: Numbers
    terms: tuple[str, ...]
    values: tuple[Numbers, ...]
    fitted_to: str


class Overlap(Record, frozen=True):
    """The share of each of some columns' variance that the other columns explain."""

    columns: tuple[str, ...]
    shares: Numbers


class Pictures(Record, frozen=True):
    """What the plots need beyond a `Result`. A part that does not apply is None or empty.

    `shapes` come largest first. `confusion` is that of fitted rows, for a fit without validation.
    The last three are kept only for findings: errors along the columns that those name, errors
    against that of the row before, and the overlap of collinear columns.
    """

    shapes: tuple[Shape, ...] = ()
    residuals: Residuals | None = None
    leverage: Leverage | None = None
    curves: tuple[Curve, ...] = ()
    confusion: tuple[Numbers, ...] | None = None
    plane: Plane | None = None
    path: CoefficientPath | None = None
    errors_along: tuple[Errors, ...] = ()
    neighbours: Errors | None = None
    overlap: Overlap | None = None
