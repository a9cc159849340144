"""The files that a command will read, found beforehand so that no output replaces one."""

import glob
import os
from pathlib import Path
from typing import Any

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
