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
    """`run` is timed. `read` is not: it turns what `run` returned into an answer to judge."""

    run: Callable[[], Any]
    read: Callable[[Any], Any] = lambda result: None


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
    """One input. Each contender turns the data into a trial, and imports what that needs."""

    label: str
    recipe: Recipe
    contenders: dict[str, Callable[[Any], Trial]]
    judge: Callable[[Any, Any], Verdict] = lambda data, answer: Verdict(note=answer or "")


class Job(NamedTuple):
    """Cases that share a target."""

    title: str
    target: str
    cases: list[Case]
