"""Printing: results to standard output, and progress and errors to standard error."""

import json
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from slopewise.tables.wording import printable

# Work that ends sooner than this many seconds shows no progress bar.
PATIENCE = 1.0


def show(text: str) -> None:
    """Print a result, with its headings and warnings picked out on a terminal."""
    if not sys.stdout.isatty():
        print(text)
        return
    from rich.console import Console
    from rich.text import Text

    styled = Text(text)
    styled.highlight_regex(r"(?m)^\S.*$", "bold")
    styled.highlight_regex(r"(?m)^  warning(?=  )", "bold yellow")
    Console().print(styled, soft_wrap=True)


def show_json(value: Any) -> None:
    """Print one strict JSON object."""
    print(json.dumps(value, indent=2, allow_nan=False))


def complain(message: str, label: str = "error") -> None:
    """Print a message on standard error. It is left on one line, for logs and for grep."""
    print(f"{label}: {printable(' '.join(message.split()))}", file=sys.stderr)


@contextmanager
def progress() -> Iterator[None]:
    """Show how far the work inside has come, if it is long and there is a terminal to see it."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import Progress

    from slopewise.sources.progress import watched

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task("Starting", total=1.0)
    timer = threading.Timer(PATIENCE, bar.start)
    timer.start()
    try:
        with watched(lambda name, done: bar.update(task, description=name, completed=done)):
            yield
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
