"""Parts that stay on Dask's workers, while only their summaries travel.

Everything is a graph of tasks, so what a lost worker held is made again by the others.
"""

import io
import pickle
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

import cloudpickle
import dask
import dask.base
from msgspec import Struct

from slopewise.errors import InputError
from slopewise.sources.memory import Memory
from slopewise.sources.parts import Homebound, Made, Parts, Piece, condensed, merged
from slopewise.sources.progress import Pass
from slopewise.sources.source import Summary
from slopewise.sources.threads import own_threads

# Summaries merge this many at a time, so that no worker receives them all.
BRANCHES = 8


class Cluster(Struct, Parts[Piece], Homebound, frozen=True):
    """Parts that are Dask's delayed values or futures, run by a client or the current scheduler.

    Examples
    --------
    >>> parts = Cluster([dask.delayed(range)(3), dask.delayed(range)(5)])
    >>> parts.kept(lambda k, numbers: list(numbers)).reduce(lambda k, numbers: sum(numbers))
    13
    """

    pieces: Sequence[Any]
    client: Any = None
    remote = True

    def reduce(
        self, summarise: Callable[[int, Piece], Summary], only: Sequence[int] | None = None
    ) -> Summary:
        numbers = range(len(self.pieces)) if only is None else only
        level = self._tasks(lambda k, piece: condensed(summarise(k, piece)), numbers)
        while len(level) > 1:
            groups = (level[at : at + BRANCHES] for at in range(0, len(level), BRANCHES))
            level = [dask.delayed(_merge, pure=False)(*group) for group in groups]
        if only is None:
            Pass().report(0.0)
        summary: Summary = unless_refused(level[0].compute(scheduler=self.client))
        return summary

    def each(self, make: Callable[[int, Piece], Made]) -> Iterator[Made]:
        tasks, progress = self.mapped(make).pieces, Pass()
        for at in range(0, len(tasks), BRANCHES):
            progress.report(at / len(tasks))
            made = dask.compute(*tasks[at : at + BRANCHES], scheduler=self.client)
            yield from map(unless_refused, made)

    def kept(self, make: Callable[[int, Piece], Made]) -> "Cluster[Made]":
        tasks = self._tasks(make, range(len(self.pieces)))
        if self.client or has_workers():
            tasks = dask.persist(*tasks, scheduler=self.client)
        return Cluster(tasks, self.client)

    def mapped(self, make: Callable[[int, Piece], Made]) -> "Cluster[Made]":
        """Return what is made of each piece, made anew whenever it is needed."""
        return Cluster(self._tasks(make, range(len(self.pieces))), self.client)

    def _tasks(self, work: Callable[[int, Piece], Any], numbers: Sequence[int]) -> list[Any]:
        sent = dask.delayed(packed(work), pure=False, traverse=False)
        return [dask.delayed(_run, pure=False)(sent, k, self.pieces[k]) for k in numbers]


def has_workers() -> bool:
    """Say whether a distributed client is current.

    Its workers move what they keep to disk when memory is short; Dask's local schedulers cannot.
    """
    return type(getattr(dask.base.get_scheduler(), "__self__", None)).__name__ == "Client"


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """Leaves sources out. A function that sums one block often holds, but never reads, them all."""

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, Memory | Homebound):
            return SimpleNamespace, (), value.facts() if isinstance(value, Homebound) else {}
        return super().reducer_override(value)


def packed(work: Callable[..., Any]) -> bytes:
    """Return a function as it is sent to the workers."""
    content = io.BytesIO()
    _Packer(content).dump(work)
    return content.getvalue()


_unpacked = lru_cache(maxsize=2)(pickle.loads)


def _run(work: bytes, number: int, piece: Any) -> Any:
    """Do one part's work. Bad input is a result, so that the earliest fault is the one told."""
    if isinstance(piece, InputError):
        return piece
    try:
        with own_threads():
            return _unpacked(work)(number, piece)
    except InputError as refusal:
        return refusal


def unless_refused(result: Any) -> Any:
    """Return a task's result, or raise the refusal that it is."""
    if isinstance(result, InputError):
        raise result
    return result


def _merge(*summaries: Any) -> Any:
    refusals = [each for each in summaries if isinstance(each, InputError)]
    return refusals[0] if refusals else condensed(merged(summaries))
