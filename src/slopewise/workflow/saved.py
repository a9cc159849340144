"""A model as a JSON file: writing it, and reading it back without trusting it."""

import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import fields, is_dataclass, replace
from numbers import Number
from pathlib import Path
from typing import Any

import msgspec

from slopewise import __version__
from slopewise.errors import InputError
from slopewise.results.pictures import Pictures
from slopewise.results.plain import Record, encoded
from slopewise.results.result import Result
from slopewise.tables.wording import printable, reason, shown
from slopewise.workflow.options import Options
from slopewise.workflow.scorer import Scorer
from slopewise.workflow.soundness import require_sound

FORMAT, VERSION = "slopewise model", 1

# The largest model that can be fitted, with all its principal components, takes about this much.
MOST_BYTES = 2**30

# A library's account of what is wrong with a file may quote the file, and is cut off here.
LONGEST_CAUSE = 200

_DAMAGE = msgspec.DecodeError, ValueError, TypeError, LookupError, ArithmeticError, RecursionError


class Saved(Record, frozen=True):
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


def to_json(saved: Saved) -> bytes:
    """Return the content of a model's file."""
    heading = {"format": FORMAT, "version": VERSION, "written_by": f"slopewise {__version__}"}
    document = heading | {"checksum": _checksum(saved)} | msgspec.structs.asdict(saved)
    return b"".join([*_laid_out(document, b"\n"), b"\n"])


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
    return from_json(content, source)


def from_json(content: bytes, source: str) -> Saved:
    """Return what the content of a model's file holds, or raise `InputError`."""
    try:
        document = msgspec.json.decode(content.decode(json.detect_encoding(content)))
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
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
        saved = msgspec.convert(document, Saved)
        if checksum is not None and checksum != _checksum(document):
            raise ValueError("its contents do not match its checksum")
        require_sound(saved.scorer, saved.result)
        return msgspec.structs.replace(saved, options=recipe(saved.options))
    except _DAMAGE as error:
        cause = printable(str(error).partition(". ")[0].rstrip(".")[:LONGEST_CAUSE])
        raise InputError(
            f"The model {source} is damaged: {cause}. Restore it from a copy, or fit it again."
        ) from None


def _checksum(body: Any) -> str:
    """Return the CRC-32 of some data, which stays as it is when a tool only rewrites the JSON."""
    # JSON has one kind of number, and many tools write 1.0 as 1.
    text = re.sub(rb"\.0(?=[,\]}])", b"", encoded(body, "sorted"))
    return f"{zlib.crc32(text):08x}"


def _laid_out(value: Any, newline: bytes) -> Iterator[bytes]:
    """Yield JSON with a line for each field, and for each record or row of a list."""
    inner = newline + b" "
    if members := _members(value):
        for k, (key, each) in enumerate(members.items()):
            yield (b"," if k else b"{") + inner + encoded(key) + b": "
            yield from _laid_out(each, inner)
        yield newline + b"}"
    elif isinstance(value, tuple) and value and not isinstance(value[0], str | Number):
        yield from (b"[" + inner, (b"," + inner).join(map(encoded, value)), newline + b"]")
    else:
        yield encoded(value)


def _members(value: Any) -> dict[str, Any]:
    """Return a record's fields by their names in JSON, and nothing for any other value."""
    if isinstance(value, msgspec.Struct) and not value.__struct_config__.tag:
        return dict(
            zip(value.__struct_encode_fields__, msgspec.structs.astuple(value), strict=True)
        )
    if is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in fields(value)}
    return value if isinstance(value, dict) else {}
