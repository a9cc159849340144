"""Read one sheet of a workbook."""

import io
import re
import zipfile
import zlib

import fastexcel
import polars as pl

from slopewise.errors import InputError
from slopewise.tables.files.grid import GridCells
from slopewise.tables.files.header import HEAD_ROWS, check_header, find_header, is_units, tidy
from slopewise.tables.settings import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES, Reading
from slopewise.tables.wording import listed, reason, shown

_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')
_MOMENT = r"^[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9:.]+$"
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>]*(?<!/)>')


class SheetCells(GridCells):
    """A sheet, whose columns may mix numbers, dates and text."""

    unit = "row"

    def __init__(self, data: bytes, source: str, reading: Reading) -> None:
        try:
            _check_size(data, source)
            book = fastexcel.read_excel(data)
            sheet, text = _choose_sheet(book, source, reading)
            numbers = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="float")
        except (
            fastexcel.FastExcelError,
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            RuntimeError,
        ) as error:
            raise InputError(
                f"Could not read {source} as a workbook ({reason(error)}). Save it again as "
                "xlsx, without a password, or as CSV."
            ) from None
        head = text.head(max(HEAD_ROWS, reading.header or 0)).fill_null("").rows()
        self._above = reading.header
        if self._above is None:
            self._above = (find_header(head) or 0) + 1
            check_header(head[self._above - 1], f"row {self._above} of {source}")
        if self._above > len(head):
            raise InputError(f"--header {self._above} is past the last row of {source}.")
        header = tidy(head[self._above - 1]) if self._above else []
        if has_units := bool(header) and is_units(head[self._above :]):
            self._above += 1
        pairs = zip(text[self._above :], pl.DataFrame(numbers)[self._above :], strict=True)
        super().__init__(pl.DataFrame([_merge(*pair) for pair in pairs]), header, source, reading)
        if reading.sheet is None and len(book.sheet_names) > 1:
            self.notes += (f"Sheet '{shown(sheet)}' was read; --sheet chooses another.",)
        if has_units:
            self._note_units(source)

    def _line(self, record: int) -> int:
        return (self._above or 0) + int(record) + 1


def _merge(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Join the two readings of a column: as text, numbers come rounded to nine decimals."""
    if text.str.contains(_MOMENT).all() and text.count():
        moments = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
        if moments.count() == text.count():
            is_dates = (moments.dt.date() == moments).all()
            return moments.dt.date() if is_dates else moments
    rounded = text.cast(pl.Float64, strict=False)
    if rounded.null_count() == text.null_count() and not text.str.contains(r"^\+|^0\d").any():
        whole = text.cast(pl.Int64, strict=False)
        is_whole = whole.null_count() == text.null_count() and (whole == numbers).all()
        return whole if is_whole else numbers.zip_with(numbers.is_not_null(), rounded)
    return numbers.cast(pl.String).zip_with((rounded != numbers).fill_null(False), text)


def _choose_sheet(
    book: fastexcel.ExcelReader, source: str, reading: Reading
) -> tuple[str, pl.DataFrame]:
    names = book.sheet_names
    if reading.sheet is not None:
        wanted = str(reading.sheet).strip().casefold()
        matches = [name for name in names if name.strip().casefold() == wanted]
        matches += [name for number, name in enumerate(names, 1) if str(number) == wanted]
        if not matches:
            raise InputError(
                f"--sheet '{shown(str(reading.sheet))}' is not in {source}. "
                f"Its sheets are {listed(names)}."
            )
        names = matches[:1]
    cover = None
    for name in names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if sheet.width and (reading.sheet is not None or sheet.visible == "visible"):
            cells = pl.DataFrame(sheet)
            # A title or a few notes do not have two rows of several cells.
            if cells.select(pl.sum_horizontal(pl.all().is_not_null()) > 1).sum().item() > 1:
                return name, cells
            cover = cover or (name, cells)
    if cover:
        return cover
    raise InputError(
        f"There is nothing on sheet {listed(names)} of {source}. Pass --sheet with one that "
        "holds a table."
    )


def _check_size(data: bytes, source: str) -> None:
    if not data.startswith(b"PK"):
        return  # the older xls format is not compressed, and has few cells
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"Unpacked, {source} takes {size / 2**30:.1f} GiB, and the limit for a workbook "
                f"is {MAX_WORKBOOK_BYTES / 2**30:.0f} GiB. Save the sheet as CSV."
            )
        for member in archive.namelist():
            if member.startswith("xl/worksheets/") and member.endswith(".xml"):
                _check_extent(archive, member, source)


def _check_extent(archive: zipfile.ZipFile, member: str, source: str) -> None:
    """Refuse a sheet on which a stray cell far from the table would fill the memory."""
    with archive.open(member) as xml:
        declared = _EXTENT.search(xml.read(4096))
    if declared and 1 < _column(declared[1]) * int(declared[2]) <= MAX_SHEET_CELLS:
        return
    # The declared extent also covers cells that are formatted but empty, which cost nothing.
    letters, rows = b"A", 0
    for cell in _FILLED_CELL.finditer(archive.read(member)):
        letters = max(letters, cell[1], key=lambda each: (len(each), each))
        rows = max(rows, int(cell[2]))
    if _column(letters) * rows > MAX_SHEET_CELLS:
        raise InputError(
            f"A sheet of {source} reaches column {letters.decode()} and row {rows:,}, and the "
            f"limit is {MAX_SHEET_CELLS:,} cells. Delete stray cells far from the table, or "
            "save it as CSV."
        )


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
