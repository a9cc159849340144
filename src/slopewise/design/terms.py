"""The language of added terms, which is parsed into plain values and never evaluated.

term   = part, { ":", part }
part   = name | "log(" name ")" | "poly(" name "," count ")" | "spline(" name "," count ")"
name   = plain text, or any text between a pair of ` or " or ' (doubled to stand for itself)
"""

import re
from typing import Literal, NoReturn, cast

from msgspec import Struct

from slopewise.errors import InputError
from slopewise.tables.wording import shown

Shape = Literal["plain", "log", "poly", "spline"]

# Higher powers are lost to rounding, and more pieces only follow the noise.
MOST_COLUMNS = {"poly": 10, "spline": 30}
MOST_PARTS = 4

_PLAIN = r"""[^:(),`"'*]+"""
_NAME = rf"""\s*+(?P<name>`(?:[^`]|``)*`|"(?:[^"]|"")*"|'(?:[^']|'')*'|{_PLAIN})\s*+"""
_CALL = re.compile(rf"\s*+(?P<shape>\w++)\s*+\({_NAME}(?:,\s*+(?P<count>[0-9]{{1,6}})\s*+)?\)\s*+")
_BARE = re.compile(_NAME)


class Part(Struct, frozen=True):
    """A column under a shape that makes `count` columns of it."""

    column: str
    shape: Shape = "plain"
    count: int = 1


def parse_term(text: str) -> tuple[Part, ...]:
    """Return the parts whose product a term is.

    Examples
    --------
    >>> parse_term("log(size):`rooms: all`")
    (Part(column='size', shape='log', count=1), Part(column='rooms: all', shape='plain', count=1))
    """
    parts, position = [], 0
    while True:
        match = _CALL.match(text, position) or _BARE.match(text, position)
        if match is None:
            _refuse(text, f"a column name is missing at character {position + 1}")
        parts.append(_part(text, match))
        position = match.end()
        if len(parts) > MOST_PARTS:
            _refuse(text, f"a term may multiply at most {MOST_PARTS} columns")
        if position == len(text):
            return tuple(parts)
        if text[position] != ":":
            _refuse(text, f"'{shown(text[position])}' is out of place at character {position + 1}")
        position += 1


def quoted(name: str) -> str:
    """Return a column's name as a term must spell it."""
    if re.fullmatch(_PLAIN, name) and name == name.strip():
        return name
    return "`" + name.replace("`", "``") + "`"


def _part(text: str, match: re.Match[str]) -> Part:
    name, found = match["name"].strip(), match.groupdict()
    if name[0] in "`\"'":
        name = name[1:-1].replace(name[0] * 2, name[0])
    shape, count = found.get("shape", "plain").lower(), found.get("count")
    if shape in MOST_COLUMNS:
        if not 2 <= int(count or 0) <= MOST_COLUMNS[shape]:
            _refuse(text, f"{shape} needs a column and a number from 2 to {MOST_COLUMNS[shape]}")
    elif "shape" in found and (shape != "log" or count):
        _refuse(text, f"there is no {shown(shape)}() of that form")
    return Part(name, cast(Shape, shape), int(count or 1))


def _refuse(text: str, cause: str) -> NoReturn:
    raise InputError(
        f"--terms '{shown(text)}' cannot be read: {cause}. Write a:b, log(a), poly(a, 3) or "
        "spline(a, 4), and put a name with punctuation in `backticks`."
    )
