"""Several recipes scored on the same folds."""

from slopewise.results.plain import Record
from slopewise.results.result import Metric


class Difference(Record, frozen=True):
    """A model's score minus the first model's, with a 95% interval."""

    value: float | None
    std_error: float | None
    ci_low: float | None
    ci_high: float | None


class Contender(Record, frozen=True):
    """One model's scores. `verdict` says how it stands to the first on the deciding metric."""

    name: str
    metrics: dict[str, Metric]
    differences: dict[str, Difference]
    verdict: str | None


class Standings(Record, frozen=True):
    """The models in the order given, the deciding `metric`, and the name of the `best` on it."""

    target: str
    method: str
    rows: int
    metric: str
    best: str
    models: tuple[Contender, ...]
