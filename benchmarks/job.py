"""The parts of a benchmark: a job has cases, and a case has data and contenders."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

US = "slopewise"


class Recipe(Protocol):
    """Seeded data. Equal recipes are made once in a run."""

    def make(self, folder: Path, scale: float) -> Any:
        """Return the data, shrunk by `scale`. Any files go in `folder`."""


class Trial(NamedTuple):
    """`run` is timed. `read` is not: it turns what `run` returned into an answer to judge.

    A run that starts another program, to time only a part of it, has `grace` seconds for the rest.
    """

    run: Callable[[], Any]
    read: Callable[[Any], Any] = lambda result: None
    grace: float = 0.0


class Timed(NamedTuple):
    """What a trial returns if it ran in another program, which measured it."""

    seconds: float
    memory: int | None
    result: Any = None


class Verdict(NamedTuple):
    """How far an answer is from the optimum, where it has one, and anything else worth saying."""

    distance: float | None = None
    note: str = ""


class Case(NamedTuple):
    """One input. Each contender turns the data into a trial, and imports what that needs.

    We come first, then the peer likeliest to be the fastest, as its time caps the others'.
    With `limit`, the machine's limit on the data's X is measured too.
    """

    label: str
    recipe: Recipe
    contenders: dict[str, Callable[[Any], Trial]]
    judge: Callable[[Any, Any], Verdict] = lambda data, answer: Verdict(note=answer or "")
    limit: bool = False


class Target(NamedTuple):
    """The geometric mean and the least that a group's ratios to the fastest peer should reach."""

    group: str
    mean: float
    least: float

    def __str__(self):
        return f"{self.mean:g}×, none under {self.least:g}×"


LOGISTIC = Target("LogisticRegression", 5, 3)
LINEAR = Target("LinearRegression", 2, 1.2)
COMMAND = Target("`slopewise fit`", 5, 2.5)
OTHER = Target("every other job", 2, 0.9)
CLUSTER = Target("Dask arrays", 5, 5)
# A pass contains Polars' reading, so the aim is to add little to it.
PASSING = Target("a streamed pass, against Polars' reading alone", 0.67, 0.67)


class Job(NamedTuple):
    """Cases that share a target, which is given in words if it is not a ratio."""

    title: str
    target: Target | str
    cases: list[Case]
