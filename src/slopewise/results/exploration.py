"""Everything that is reported about a table before any fit. The names are those of the JSON."""

from dataclasses import dataclass
from typing import Literal

from slopewise.tables.column import Kind, Label

Measure = Literal["pearson", "correlation_ratio", "cramers_v"]


@dataclass(frozen=True)
class Histogram:
    """Rows between `edges`, and in each class. Far values are counted as `below` or `above`."""

    edges: tuple[float, ...]
    counts: tuple[int, ...]
    below: int
    above: int
    by_class: tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class ClassSpread:
    """A column's values within one class."""

    class_: Label
    count: int
    mean: float | None
    sd: float | None


@dataclass(frozen=True)
class Distribution:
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


@dataclass(frozen=True)
class Level:
    """One label's rows, its share of the rows that have a label, and its rows in each class."""

    label: Label
    count: int
    share: float
    by_class: tuple[int, ...] = ()


@dataclass(frozen=True)
class Profile:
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


@dataclass(frozen=True)
class Correlation:
    """How strongly two columns go together, over the `rows` that have both."""

    columns: tuple[str, str]
    measure: Measure
    value: float
    rows: int
    beyond_chance: bool


@dataclass(frozen=True)
class Repeat:
    """A column of which other columns, its `sources`, explain a large `share`."""

    column: str
    sources: tuple[str, ...]
    share: float


@dataclass(frozen=True)
class Redundancy:
    """Columns that are linked by some of them repeating others."""

    columns: tuple[str, ...]
    repeats: tuple[Repeat, ...]


@dataclass(frozen=True)
class FarValue:
    """A value, its data row counted from 1, and where to find that in the file."""

    value: float
    row: int
    where: str


@dataclass(frozen=True)
class Outliers:
    """A column's values beyond its fences. The furthest is `reach` middle ranges out."""

    column: str
    count: int
    low_fence: float
    high_fence: float
    reach: float
    furthest: tuple[FarValue, ...]


@dataclass(frozen=True)
class Scatter:
    """Rows on the first two components, with neighbours of one class drawn together.

    Each point lies at the mean of its `rows`. `target` is their class or their mean target.
    """

    x: tuple[float, ...]
    y: tuple[float, ...]
    rows: tuple[int, ...]
    target: tuple[Label | None, ...]


@dataclass(frozen=True)
class Projection:
    """The leading principal components of standardised `columns`, and the first two's loadings."""

    columns: tuple[str, ...]
    variance_shares: tuple[float, ...]
    loadings: tuple[tuple[float, ...], ...]
    scatter: Scatter


@dataclass(frozen=True)
class Overview:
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
