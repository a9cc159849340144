"""Plain JSON data back into the frozen values that `plain` wrote, guided by their type hints."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from slopewise.tables.wording import shown


class MismatchError(ValueError):
    """Some data does not have the type that its place calls for."""


def decode(kind: Any, data: Any, place: str = "") -> Any:
    """Return data as a value of type `kind`, or raise `MismatchError` naming the place at fault.

    Examples
    --------
    >>> decode(dict[str, tuple[float, ...]], {"cuts": [1, 2.5]})
    {'cuts': (1.0, 2.5)}
    """
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return _one_of(parts, data, place)
    if kind is Any or type(data) is kind or (origin is Literal and data in parts):
        return data
    if kind is float and (data is None or type(data) is int):
        return math.nan if data is None else float(data)
    if is_dataclass(kind) and isinstance(data, dict):
        return _record(kind, data, place)
    if origin in (dict, Mapping) and isinstance(data, dict):
        return {key: decode(parts[1], each, f"{place}.{key}") for key, each in data.items()}
    if origin in (tuple, Sequence) and isinstance(data, list):
        if origin is Sequence or parts[-1] is ...:
            if set(map(type, data)) <= {parts[0]}:
                return tuple(data)
            parts = parts[:1] * len(data)
        if len(parts) == len(data):
            return tuple(decode(parts[k], each, f"{place}[{k}]") for k, each in enumerate(data))
    raise MismatchError(f"{_named(place)} has a value of the wrong kind")


def _one_of(kinds: tuple[Any, ...], data: Any, place: str) -> Any:
    if type(data) in kinds:
        return data
    *others, last = (kind for kind in kinds if kind is not NoneType)
    for kind in others:
        try:
            return decode(kind, data, place)
        except MismatchError:
            continue
    return decode(last, data, place)


def _record(kind: Any, data: dict[str, Any], place: str) -> Any:
    """Build a dataclass. A field with a default may be absent, as it is from an older file."""
    known, required = _fields(kind)
    for keys, fault in [(required - set(data), "missing"), (set(data) - set(known), "unknown")]:
        if keys:
            raise MismatchError(f"{_named(f'{place}.{min(keys)}')} is {fault}")
    return kind(
        **{known[key][0]: decode(known[key][1], data[key], f"{place}.{key}") for key in data}
    )


@cache
def _fields(kind: Any) -> tuple[dict[str, tuple[str, Any]], set[str]]:
    """Return each key's field and type, and the keys that have no default."""
    hints, own = get_type_hints(kind), {each.name.rstrip("_"): each for each in fields(kind)}
    required = {key for key, f in own.items() if f.default is f.default_factory is MISSING}
    return {key: (each.name, hints[each.name]) for key, each in own.items()}, required


def _named(place: str) -> str:
    return f"'{shown(place.lstrip('.'))}'"
