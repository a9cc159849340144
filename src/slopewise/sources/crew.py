"""Threads that share a pass with their caller, and wait for the next one between passes."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

from slopewise.sources.source import Summary, merge

Task = TypeVar("Task")

# Threads are only started as they are needed, so this merely has to be enough for any machine.
MOST_THREADS = 1_024


def share_out(work: Callable[[Task], Summary], tasks: Sequence[Task], threads: int) -> Summary:
    """Do the tasks on some threads, the caller's among them, and merge the results in order."""
    waiting, lock = iter(enumerate(tasks)), threading.Lock()
    early: dict[int, Summary] = {}
    total: Any = None
    merged = 0

    def take_turns() -> None:
        nonlocal total, merged
        try:
            for k, task in waiting:
                early[k] = work(task)
                with lock:
                    while merged in early:
                        total, merged = merge(total, early.pop(merged)), merged + 1
        finally:
            # After an error or an interrupt, the others must find nothing left to do.
            list(waiting)

    # The context carries NumPy's error settings.
    pool, count = _pool(os.getpid()), min(threads, len(tasks)) - 1
    others = [pool.submit(copy_context().run, take_turns) for _ in range(count)]
    try:
        take_turns()
    finally:
        failures = [other.exception() for other in others if not other.cancel()]
    for failure in filter(None, failures):
        raise failure
    result: Summary = total
    return result


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Return a process's own pool: a forked child inherits its parent's, but not the threads."""
    return ThreadPoolExecutor(MOST_THREADS, "slopewise")
