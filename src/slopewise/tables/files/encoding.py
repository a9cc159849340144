"""Turn the bytes of a text file into UTF-8 lines."""

import codecs
import re

from slopewise.errors import InputError
from slopewise.tables.files.input import BLOCK, Content, blocks

_SAMPLE_BYTES = 2**16
_LONE_RETURN = re.compile(rb"\r\r\n|\r(?!\n)")
_NOT_WORDS = re.compile(rb'[\t,;"\r\n0-9.]+')


def to_utf8(data: Content, encoding: str | None, source: str) -> Content:
    """Return text as UTF-8 with no byte order mark, and with lines that end in a line feed.

    What is taken for UTF-8 already is not checked here, as Polars checks it while it parses.
    """
    if encoding := encoding or find_encoding(data):
        data = decoded(data, encoding, source).encode()
    return tidied(data, source)


def decoded(data: Content, encoding: str, source: str, lines: int = 0) -> str:
    """Return the text of bytes that follow some `lines`."""
    try:
        return str(data, encoding)
    except UnicodeError as error:
        raise not_text(data, error, encoding, source, lines) from None


def not_text(
    data: Content, error: UnicodeError, encoding: str | None, source: str, lines: int = 0
) -> InputError:
    """Return the refusal of bytes, which follow some `lines`, that could not be decoded."""
    line = lines + data[: getattr(error, "start", 0)].count(b"\n") + 1
    return InputError(
        f"Line {line:,} of {source} is not {encoding or 'utf-8'} text. Pass --encoding with the "
        "file's encoding, such as cp1252 or utf-8."
    )


def tidied(data: Content, source: str, lines: int = 0) -> Content:
    """Return UTF-8, which follows some `lines`, without a byte order mark or lone returns."""
    if not lines and (zero := data.find(b"\0", 0, _SAMPLE_BYTES)) >= 0:
        line = data[:zero].count(b"\n") + 1
        raise InputError(
            f"Line {line:,} of {source} has a zero byte, so the file is damaged or is not text. "
            "Save it as CSV, Parquet, Arrow, JSON Lines or xlsx, or pass --encoding if it is text."
        )
    if data[:3] == codecs.BOM_UTF8 or data[-1:] in (b"\x1a", b"\r"):
        data = data[:].removeprefix(codecs.BOM_UTF8).rstrip(b"\x1a\r")
    return _LONE_RETURN.sub(b"\n", data) if _has_lone_returns(data) else data


def _has_lone_returns(data: Content) -> bool:
    return data.find(b"\r") >= 0 and any(
        ((block[:-1] == ord("\r")) & (block[1:] != ord("\n"))).any()
        for block in blocks(data, overlap=1)
    )


def find_encoding(data: Content) -> str | None:
    """Return the encoding, or None for UTF-8."""
    if not (sample := _sample(data)):
        return None
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(sample, encoding_era=era, prefer_superset=True)["encoding"]
    return None if found in ("utf-8", "UTF-8-SIG") else found


def _sample(data: Content) -> bytes:
    """Return the first words that are not ASCII: digits and repeats would mislead the detector."""
    if b"\0" in (head := data[:_SAMPLE_BYTES]):
        return head  # UTF-16 has no bytes at which to split it
    for number, block in enumerate(blocks(data)):
        if block.max() > 127:
            start = number * BLOCK + int((block > 127).argmax())
            lines = data[data.rfind(b"\n", 0, start) + 1 : start + _SAMPLE_BYTES]
            words = _NOT_WORDS.split(lines)
            return b" ".join(dict.fromkeys(word for word in words if not word.isascii()))
    return b""
