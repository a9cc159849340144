"""The records that results are made of, and their form in strict JSON."""

import json
import math
from typing import Any, Literal

import msgspec


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A frozen value whose fields are those of its JSON, and are checked when that is read."""


def _builtin(value: Any) -> Any:
    """Return one of NumPy's arrays or scalars as Python's own."""
    return value.tolist()


def encoded(value: Any, order: Literal["sorted"] | None = None) -> bytes:
    """Return a value as compact JSON, with null for NaN and infinity."""
    try:
        return msgspec.json.encode(value, enc_hook=_builtin, order=order)
    except UnicodeEncodeError:  # a file's name or an argument that was not UTF-8
        text = json.dumps(msgspec.to_builtins(value, enc_hook=_builtin), ensure_ascii=False)
        return encoded(json.loads(text.encode(errors="replace")), order)


def plain(value: Any) -> Any:
    """Return a value as dictionaries, lists and scalars, with None for NaN and infinity."""
    return msgspec.json.decode(encoded(value))


def finite(number: Any) -> float | None:
    """Return a number as a float, or None if it is undefined."""
    return float(number) if number is not None and math.isfinite(number) else None
