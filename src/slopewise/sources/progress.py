"""Telling whoever is watching how far a long job has come."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from msgspec import Struct

Watcher = Callable[[str, float], None]


class _Job(Struct):
    watcher: Watcher
    stage: str = "Reading"
    done: float = 0.0
    passes: int = 0
    aside: str | None = None


_job: ContextVar[_Job | None] = ContextVar("job", default=None)


def stage(name: str, done: float) -> None:
    """Report that a stage begins, with about the share `done` of the job behind it."""
    if job := _job.get():
        job.stage, job.done = name, done
        job.watcher(name, done)


@contextmanager
def aside(name: str) -> Iterator[None]:
    """Report the reading done in this context by a name of its own, and not as a further pass."""
    job = _job.get() or _Job(lambda name, done: None)
    outer, job.aside = job.aside, name
    try:
        yield
    finally:
        job.aside = outer


class Pass:
    """A pass over a table that is not in memory, which begins now."""

    def __init__(self) -> None:
        self._job, self._began = _job.get(), time.monotonic()
        if self._job and not self._job.aside:
            self._job.passes += 1

    def report(self, share: float) -> None:
        """Report the share of the pass that is done, or 0 if that is not known."""
        if job := self._job:
            text = job.aside or f"{job.stage}, pass {job.passes}"
            if share:
                left = round((time.monotonic() - self._began) * (1 - share) / share)
                text += f" ({share:.0%}, {left // 60}:{left % 60:02} left)"
            job.watcher(text, job.done)


@contextmanager
def watched(watcher: Watcher) -> Iterator[None]:
    """Send the stages of the work done in this context to a watcher."""
    token = _job.set(_Job(watcher))
    try:
        yield
    finally:
        _job.reset(token)
