"""The entry point: it lists the commands, and turns what goes wrong into an exit status.

A command imports the workflow only when it runs, so that `--help` is quick.
"""

import io
import os
import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from slopewise import __version__
from slopewise.cli import check, compare, demo, explore, fit, predict
from slopewise.cli.output import complain
from slopewise.errors import InputError

WRONG_INPUT, INTERRUPTED, CLOSED_PIPE = 2, 130, 141

app = App(
    name="slopewise",
    help="Regression that predicts, explains itself and says what is wrong.",
    version=__version__,
    suppress_keyboard_interrupt=False,
    help_format="plaintext",
    default_parameter=Parameter(negative=(), show_default=False),
)
COMMANDS: list[Callable[..., int | None]] = [
    fit.fit,
    predict.predict,
    check.check,
    explore.explore,
    compare.compare,
    demo.demo,
]
for order, command in enumerate(COMMANDS):
    app.command(command, sort_key=order)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = app(
            arguments, exit_on_error=False, print_error=False, result_action="return_value"
        )
        sys.stdout.flush()
    except CycloptsError as error:
        complain(f"{error} See --help for the options.")
        return WRONG_INPUT
    except InputError as error:
        complain(str(error))
        return WRONG_INPUT
    except MemoryError:
        complain("There is not enough memory. Leave columns out with --ignore, or use fewer rows.")
        return WRONG_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        # Whatever is still buffered would fail again when Python closes the stream.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return CLOSED_PIPE
        complain(f"{error.strerror or error}. Check the disk, or write somewhere else with -o.")
        return WRONG_INPUT
    return int(status or 0)
