"""Everything that is reported about a table before any fit. The names are those of the JSON."""

from typing import Literal

from msgspec import field

from slopewise.results.plain import Record
from slopewise.tables.column import Kind, Label

Measure = Literal["pearson", "correlation_ratio", "cramers_v"]


class Histogram(Record, frozen=True):
    """Rows between `edges`, and in each class. Far values are counted as `below` or `above`."""

    edges: tuple[float, ...]
    counts: tuple[int, ...]
    below: int
    above: int
    by_class: tuple[tuple[int, ...], ...]


class ClassSpread(Record, frozen=True):
    """A column's values within one class."""

    class_: Label = field(name="class")
    count: int
    mean: float | None
    sd: float | None


class Distribution(Record, frozen=True):
    """A column of numbers, or of dates as days since 1970. `sd` divides by one less than n."""

    mean: float | None
    sd: float | None
    min: float
    p1: float
    q1: float
    median: float
    q3: float
    p99: float
    max: float
    histogram: Histogram
    by_class: tuple[ClassSpread, ...]


class Level(Record, frozen=True):
    """One label's rows, its share of the rows that have a label, and its rows in each class."""

    label: Label
    count: int
    share: float
    by_class: tuple[int, ...] = ()


class Profile(Record, frozen=True):
    """One column. `levels` holds the commonest of a category's `distinct` labels, in order.

    `problem` is why it could not be typed, and `unusable` why a fit would leave it out.
    """

    name: str
    kind: Kind
    missing: int
    missing_share: float
    note: str | None = None
    problem: str | None = None
    unusable: str | None = None
    distribution: Distribution | None = None
    distinct: int | None = None
    levels: tuple[Level, ...] = ()


class Correlation(Record, frozen=True):
    """How strongly two columns go together, over the `rows` that have both."""

    columns: tuple[str, str]
    measure: Measure
    value: float
    rows: int
    beyond_chance: bool


class Repeat(Record, frozen=True):
    """A column of which other columns, its `sources`, explain a large `share`."""

    column: str
    sources: tuple[str, ...]
    share: float


class Redundancy(Record, frozen=True):
    """Columns that are linked by some of them repeating others."""

    columns: tuple[str, ...]
    repeats: tuple[Repeat, ...]


class FarValue(Record, frozen=True):
    """A value, its data row counted from 1, and where to find that in the file."""

    value: float
    row: int
    where: str


class Outliers(Record, frozen=True):
    """A column's values beyond its fences. The furthest is `reach` middle ranges out."""

    column: str
    count: int
    low_fence: float
    high_fence: float
    reach: float
    furthest: tuple[FarValue, ...]


class Scatter(Record, frozen=True):
    """Rows on the first two components, with neighbours of one class drawn together.

    Each point lies at the mean of its `rows`. `target` is their class or their mean target.
    """

    x: tuple[float, ...]
    y: tuple[float, ...]
    rows: tuple[int, ...]
    target: tuple[Label | None, ...]


class Projection(Record, frozen=True):
    """The leading principal components of standardised `columns`, and the first two's loadings."""

    columns: tuple[str, ...]
    variance_shares: tuple[float, ...]
    loadings: tuple[tuple[float, ...], ...]
    scatter: Scatter


class Overview(Record, frozen=True):
    """A table, as `explore --json` prints it. `classes` gives the order of every `by_class`."""

    rows: int
    complete_rows: int
    target: str | None
    classes: tuple[Level, ...]
    columns: tuple[Profile, ...]
    target_correlations: tuple[Correlation, ...] = ()
    correlations: tuple[Correlation, ...] = ()
    redundant: tuple[Redundancy, ...] = ()
    outliers: tuple[Outliers, ...] = ()
    pca: Projection | None = None
    notes: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    command: str = ""

    def column(self, name: str) -> Profile:
        """Return a column by its name."""
        return next(each for each in self.columns if each.name == name)
