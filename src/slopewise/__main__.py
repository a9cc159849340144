"""Runs the command line as `python -m slopewise`."""

import sys

from slopewise.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
