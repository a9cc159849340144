"""Telling whoever is watching how far a long job has come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[str, float], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def stage(name: str, done: float) -> None:
    """Report that a stage begins, with about the share `done` of the job behind it."""
    if watcher := _watcher.get():
        watcher(name, done)


@contextmanager
def watched(watcher: Watcher) -> Iterator[None]:
    """Send the stages of the work done in this context to a watcher."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)
