"""Write a file whole or not at all, and never over an input."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from slopewise.errors import InputError


def check_output(path: str | Path, inputs: Sequence[Path] = ()) -> None:
    """Refuse an output path that cannot or must not be written, before any work is done."""
    path = Path(path).expanduser()
    with _explained(path):
        if path.is_dir():
            raise InputError(f"The output '{path}' is a folder. Name a file inside it.")
        if not path.resolve().parent.is_dir():
            raise InputError(
                f"The folder '{path.parent}' does not exist. Create it, or write somewhere else."
            )
        if path.is_file() and any(Path(each).exists() and path.samefile(each) for each in inputs):
            raise InputError(f"The output '{path}' is also an input. Choose another name.")
        if not os.access(path if path.exists() else path.resolve().parent, os.W_OK):
            raise InputError(f"There is no permission to write '{path}'. Write somewhere else.")


@contextmanager
def replacing(path: str | Path, inputs: Sequence[Path] = ()) -> Iterator[Path]:
    """Yield a temporary path, and move it to `path` if the block ends without an error.

    Examples
    --------
    >>> folder = getfixture("tmp_path")
    >>> with replacing(folder / "model.json") as temporary:
    ...     _ = temporary.write_text("{}")
    >>> [each.name for each in folder.iterdir()]
    ['model.json']
    """
    check_output(path, inputs)
    path = Path(path).expanduser()
    with _explained(path):
        if path.exists() and not path.is_file():
            yield path  # a device or a pipe is written to, not replaced
            return
        target = path.resolve()
        temporary = target.with_name(f".slopewise-{os.urandom(6).hex()}{target.suffix}")
        try:
            temporary.touch(exist_ok=False)
            if target.exists():
                temporary.chmod(target.stat().st_mode)
            yield temporary
            # Some file systems only report a full disk when the data is flushed.
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"Could not write '{path}': {error.strerror or error}. Any earlier file of that name "
            "is unchanged. Free some space, or write somewhere else."
        ) from None
