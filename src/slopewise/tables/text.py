"""Turn the bytes of a text file into UTF-8, and split them into records."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress

from slopewise.errors import InputError
from slopewise.tables.content import BLOCK, Content, blocks

_SEPARATORS = "\t;|,"  # by preference: the later ones are more often part of a cell
_SAMPLE_BYTES = 2**16
_SNIFFED_LINES = 10
_LONE_RETURN = re.compile(rb"\r\r\n|\r(?!\n)")
_LONE_DECIMALS = re.compile(r"[^\t;|,\n0-9][^\t;|,\n]*(?:\n[^\t;|,\n]*(?:(?<=[0-9]),[0-9]+\r?)?)+")
_NOT_WORDS = re.compile(rb'[\t,;"\r\n0-9.]+')
_CONTENT = re.compile(r'"[^"]*"|[^\t;|,\n"]+|"')


def to_utf8(data: Content, encoding: str | None, source: str) -> Content:
    """Return text as UTF-8 with no byte order mark, and with lines that end in a line feed."""
    encoding = encoding or find_encoding(data)
    if encoding is not None:
        try:
            data = str(data, encoding).encode()
        except UnicodeError as error:
            raise not_text(data, error, encoding, source) from None
    return tidied(data, source)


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
    """Return the encoding, or None for UTF-8, which needs no detector to be imported."""
    sample = data[:_SAMPLE_BYTES]
    if b"\0" not in sample:
        if (stop := _utf8_length(data)) == len(data):
            return None
        # The detector expects prose, and is misled by digits and by labels that repeat.
        cells = _NOT_WORDS.split(data[data.rfind(b"\n", 0, stop) + 1 : stop + _SAMPLE_BYTES])
        sample = b" ".join(dict.fromkeys(cell for cell in cells if not cell.isascii()))
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    return chardet.detect(sample, encoding_era=era, prefer_superset=True)["encoding"] or "utf-8"


def _utf8_length(data: Content) -> int:
    """Return how many bytes at the start are valid UTF-8, without holding them as text."""
    at, view = 0, memoryview(data)
    try:
        while at < len(data):
            at += codecs.utf_8_decode(view[at : at + BLOCK], None, at + BLOCK >= len(data))[1]
    except UnicodeDecodeError as error:
        return at + error.start
    return at


def find_separator(head: str) -> str:
    """Return the separator of the first run of lines that agree on one, below any title."""
    if _LONE_DECIMALS.fullmatch(head):
        return ";"
    lines = _CONTENT.sub("x", head).split("\n")
    lines = [line for line in lines if line]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    for start, line in enumerate(lines):
        if line.strip("x"):
            with suppress(csv.Error):
                run = "\n".join(lines[start : start + _SNIFFED_LINES])
                return sniffer.sniff(run, _SEPARATORS).delimiter
    return ","


def records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each record with its first line, forgiving quote marks that are out of place."""
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))  # cells have their own limit
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    for record in reader:
        yield line, record
        line = reader.line_num + 1


def requote(
    data: Content, separator: str, first_line: int, source: str, earlier: int = 0
) -> tuple[bytes, int]:
    """Return the records from a line on with standard quoting, and the length of the longest.

    `earlier` lines of the file come before the data.
    """
    lines = str(data, "utf-8").split("\n")[first_line - 1 :]
    text, standard, width = "\n".join(lines), io.StringIO(), 0
    writer = csv.writer(standard, delimiter=separator, lineterminator="\n")
    for line, record in records(text, separator):
        # A misplaced quote mark is harmless within a line, but across lines it swallows rows.
        if breaks := sum(cell.count("\n") for cell in record):
            try:
                spanned = [each.rstrip() + "\n" for each in lines[line - 1 : line + breaks]]
                next(csv.reader(spanned, delimiter=separator, skipinitialspace=True, strict=True))
            except csv.Error:
                raise InputError(
                    f"A quote mark on line {earlier + first_line + line - 1:,} of {source} opens a "
                    'cell and is never closed. Close it, or write it as "" inside a quoted cell.'
                ) from None
        writer.writerow(record)
        width = max(width, len(record))
    return b"\n" * (first_line - 1) + standard.getvalue().encode(), width
