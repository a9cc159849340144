"""The files that a command will read, found beforehand so that no output replaces one."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from slopewise.errors import InputError
from slopewise.tables.atomic import check_output

STANDARD_INPUT = Path("/dev/stdin")


def input_paths(*tables: Any) -> list[Path]:
    """Return the files behind paths, globs, lists of them and a redirected standard input."""
    paths: list[Path] = []
    for table in tables:
        for each in table if isinstance(table, list | tuple) else [table]:
            if isinstance(each, str | os.PathLike):
                name = os.path.expanduser(each)  # noqa: PTH111  (keeps an unknown ~name)
                found = [name] if os.path.exists(name) else glob.glob(name, recursive=True)  # noqa: PTH110, PTH207
                paths += [STANDARD_INPUT] if name == "-" else map(Path, found)
    return paths


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path]) -> None:
    """Refuse outputs that cannot be written, or that would replace an input or each other."""
    taken = set()
    for path in filter(None, outputs):
        if path == Path("-"):
            raise InputError("Standard output already has the result. Name a file in place of -.")
        check_output(path, inputs)
        if (place := path.expanduser().resolve()) in taken:
            raise InputError(f"Two outputs are both named '{path}'. Give each a name of its own.")
        taken.add(place)
