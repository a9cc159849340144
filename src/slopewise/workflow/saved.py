"""A model as a JSON file: writing it, and reading it back without trusting it."""

import json
import re
import zlib
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from slopewise import __version__
from slopewise.errors import InputError
from slopewise.results.decode import decode
from slopewise.results.pictures import Pictures
from slopewise.results.plain import plain
from slopewise.results.result import Result
from slopewise.tables.wording import reason, shown
from slopewise.workflow.options import Options
from slopewise.workflow.scorer import Scorer
from slopewise.workflow.soundness import require_sound

FORMAT, VERSION = "slopewise model", 1

# The largest model that can be fitted, with all its principal components, takes about this much.
MOST_BYTES = 2**30

# A record of plain values is kept to one line, up to this length.
LINE = 300

# JSON has one kind of number, and many tools write 1.0 as 1.
_POINT_ZERO = re.compile(r"\.0(?=[],}])")


@dataclass(frozen=True)
class Saved:
    """What a model file holds, after its heading."""

    options: Options
    result: Result
    scorer: Scorer
    pictures: Pictures


def recipe(options: Options) -> Options:
    """Return options with names and switches in their own types, and nothing of one machine.

    Refitting a model that somebody sent must not open a file or an address that it names.
    """
    casts: dict[Any, Any] = {str: str, str | None: str, bool: bool}
    options = replace(options, test=None, memory=None, scheduler=None)
    values = ((field, getattr(options, field.name)) for field in fields(options))
    return replace(
        options,
        **{f.name: casts[f.type](v) for f, v in values if f.type in casts and v is not None},
    )


def to_text(saved: Saved) -> str:
    """Return the text of a model's file."""
    body = plain(saved)
    heading = {"format": FORMAT, "version": VERSION, "written_by": f"slopewise {__version__}"}
    return _laid_out(heading | {"checksum": _checksum(body)} | body) + "\n"


def read(path: Path) -> Saved:
    """Read a model's file."""
    source = f"'{path}'"
    try:
        with path.expanduser().open("rb") as file:
            # A table that was given in the model's place is refused without reading it all.
            start = file.read(64)
            content = start + file.read(MOST_BYTES) if b"{" in start else start
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"Could not read the model {source}: {getattr(error, 'strerror', None) or error}. "
            "Name a file that was saved by slopewise fit -o."
        ) from None
    return from_text(content, source)


def from_text(text: str | bytes, source: str) -> Saved:
    """Return what the text of a model's file holds, or raise `InputError`."""
    try:
        document = json.loads(text, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{source} is damaged or is not a model, as it is not valid JSON ({reason(error)}). "
            "Name a file that was saved by slopewise fit -o, or save it again."
        ) from None
    if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
        raise InputError(
            f"{source} is not a slopewise model. Name a file that was saved by slopewise fit -o; "
            "what --json prints is only a summary."
        )
    version, checksum = document.pop("version", None), document.pop("checksum", None)
    writer = document.pop("written_by", "a later release")
    if type(version) is int and version > VERSION:
        raise InputError(
            f"{source} has format version {version}, from {shown(str(writer))}, which is newer "
            f"than this slopewise {__version__} reads (version {VERSION}). Upgrade slopewise."
        )
    try:
        if version != VERSION:
            raise ValueError("it has no valid format version")
        saved: Saved = decode(Saved, document)
        if checksum is not None and checksum != _checksum(document):
            raise ValueError("its contents do not match its checksum")
        require_sound(saved.scorer, saved.result)
        return replace(saved, options=recipe(saved.options))
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError) as error:
        cause = str(error).partition(". ")[0].rstrip(".")
        raise InputError(
            f"The model {source} is damaged: {cause}. Restore it from a copy, or fit it again."
        ) from None


def _refuse_constant(word: str) -> None:
    raise ValueError(f"{word} is not a number")


def _checksum(body: Any) -> str:
    """Return the CRC-32 of some data, which stays as it is when a tool only rewrites the JSON."""
    text = json.dumps(body, sort_keys=True)
    return f"{zlib.crc32(_POINT_ZERO.sub('', text).encode()):08x}"


def _laid_out(value: Any, indent: str = "") -> str:
    """Return JSON with a line for each short record and for each list of plain values."""
    is_record = isinstance(value, dict)
    members = value.values() if is_record else value if isinstance(value, list) else ()
    kinds = set(map(type, members))
    if dict not in kinds and (is_record or list not in kinds):
        line = json.dumps(value, allow_nan=False)
        if not is_record or len(line) <= LINE:
            return line
    inner = indent + " "
    keys = [f"{json.dumps(key)}: " for key in value] if is_record else [""] * len(value)
    lines = (inner + key + _laid_out(each, inner) for key, each in zip(keys, members, strict=True))
    opening, closing = "{}" if is_record else "[]"
    return f"{opening}\n" + ",\n".join(lines) + f"\n{indent}{closing}"
