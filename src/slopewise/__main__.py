"""The command line as a process: `slopewise`, or `python -m slopewise`."""

import gc
import sys


def run() -> None:
    """Run the command that the arguments name, and exit with its status."""
    # Most objects are made by imports and live to the end. Searching them for cycles, on the way
    # and again at exit, takes a fifth of a small fit's time.
    gc.set_threshold(100_000)
    from slopewise.cli.main import main

    status = main()
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    run()
