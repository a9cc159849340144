"""The records that results are made of, and their form in strict JSON."""

import math
from typing import Any

import msgspec


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A frozen value whose fields are those of its JSON, and are checked when that is read."""


def _builtin(value: Any) -> Any:
    """Return one of NumPy's arrays or scalars as Python's own."""
    return value.tolist()


# Both write NaN and infinity as null.
ENCODER = msgspec.json.Encoder(enc_hook=_builtin)
SORTING_ENCODER = msgspec.json.Encoder(enc_hook=_builtin, order="sorted")


def plain(value: Any) -> Any:
    """Return a value as dictionaries, lists and scalars, with None for NaN and infinity."""
    return msgspec.json.decode(ENCODER.encode(value))


def finite(number: Any) -> float | None:
    """Return a number as a float, or None if it is undefined."""
    return float(number) if number is not None and math.isfinite(number) else None
