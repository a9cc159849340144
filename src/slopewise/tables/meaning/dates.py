"""Dates and times as people write them, read as days since 1970."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

_MONTHS = [
    "jan january januar janvier janv enero ene",
    "feb february februar février févr febrero",
    "mar march märz mär mrz mars marzo",
    "apr april avril avr abril abr",
    "may mai mayo",
    "jun june juni juin junio",
    "jul july juli juillet juil julio",
    "aug august août agosto ago",
    "sep sept september septembre septiembre",
    "oct october oktober okt octobre octubre",
    "nov november novembre noviembre",
    "dec december dezember dez décembre déc diciembre dic",
]
_MONTH_NUMBERS = {name: month for month, names in enumerate(_MONTHS, 1) for name in names.split()}
_MONTH = "|".join(_MONTH_NUMBERS)
_PIVOT = 69  # as in POSIX: 68 is 2068, and 69 is 1969
_MICROSECONDS_A_DAY = 86_400e6

# A spreadsheet counts days from the end of 1899. Only those from 1970 to 2099 are believed, as the
# smaller numbers are how R, SAS and Stata count the present.
_SERIAL_1970, _SERIAL_2100 = 25_569, 73_051
SERIAL = r"^[0-9]{5}(?:[.,][0-9]+)?$"
_DATE_NAME = re.compile(r"(?:(?<![A-Za-z])d|(?<![A-Z])D)(?i:ate|atetime)(?![a-z])|(?i:datum|fecha)")

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_TIME = (
    r"(?:(?:t|,? +(?:at +)?)(?<hour>[0-9]{1,2}):(?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-6][0-9](?:[.,][0-9]+)?))? *(?<half>[ap])?(?:\.?m\.?)? *(?:z|utc|gmt)?"
    r"(?:(?<sign>[-+])(?<zone_hours>[0-9]{2}):?(?<zone_minutes>[0-9]{2})?)?)?"
)
_DAY = r"(?<day>[0-9]{1,2})(?:st|nd|rd|th|\.)?"
_NAMED = rf"(?<month>{_MONTH})\.?"
_YEAR = r"(?<year>[0-9]{4}|[0-9]{2})"
_LONG_YEAR = r"(?<year>[0-9]{4})"
_D, _M = r"(?<day>[0-9]{1,2})", r"(?<month>[0-9]{1,2})"

_CERTAIN = [
    rf"{_LONG_YEAR}[-/.]{_M}[-/.]{_D}",
    rf"{_DAY}[- /]*{_NAMED}[- /,]*{_YEAR}",
    rf"{_NAMED}[- /]*{_DAY}[- /,]+{_YEAR}",
    rf"{_LONG_YEAR}[- /]{_NAMED}[- /]{_D}",
    rf"{_LONG_YEAR}年{_M}月{_D}日",
    r"(?<year>(?:19|20)[0-9]{2})-(?<month>[0-9]{2})",
    r"(?<month>[0-9]{1,2})/(?<year>(?:19|20)[0-9]{2})",
    rf"{_NAMED}[- /,]+{_LONG_YEAR}",
]
_ORDERED = {
    "dmy": rf"{_D}(?:[-/]|\. ?){_M}(?:[-/]|\. ?){_YEAR}",
    "mdy": rf"{_M}[-/.]{_D}[-/.]{_YEAR}",
    "ymd": rf"(?<year>[0-9]{{2}})[-/.]{_M}[-/.]{_D}",
}

# Every date has this shape, and most labels have not.
DATE_SHAPE = (
    rf"^(?:[A-Za-z]+\.?,? +)?[0-9]{{1,4}}[-/.年] ?[0-9]{{1,4}}(?:[-/.月]|$)|(?i:{_MONTH}).+[0-9]"
)


def read_dates(text: pl.Series) -> dict[str, pl.Series]:
    """Return cells without padding as days under each date order, with null for the rest.

    Examples
    --------
    >>> read = read_dates(pl.Series(["02/01/1970", "Jan 3, 1970 6:00 PM", "13/01/1970"]))
    >>> read["dmy"].to_list(), read["mdy"].to_list()
    ([1.0, 2.75, 12.0], [31.0, 2.75, None])
    """
    days = _read_iso(text)
    if not days.null_count():
        return dict.fromkeys(_ORDERED, days)
    lowered = text.str.to_lowercase()
    for pattern in _CERTAIN:
        days = _fill(days, lowered, pattern)
    return {order: _fill(days, lowered, pattern) for order, pattern in _ORDERED.items()}


def are_seasons(text: pl.Series) -> bool:
    """Say whether every cell is a pair of years, such as 2009-10, and so not a month."""
    if not text.str.contains("^[0-9]{4}-[0-9]{2}$").all():
        return False
    following = (text.str.head(4).cast(pl.Int64) + 1) % 100
    return (following == text.str.tail(2).cast(pl.Int64)).all()


def names_dates(name: str) -> bool:
    """Say whether a column's name says that it holds dates.

    Examples
    --------
    >>> list(filter(names_dates, ["sale_date", "SaleDate", "DATE", "updates", "CANDIDATE"]))
    ['sale_date', 'SaleDate', 'DATE']
    """
    return bool(_DATE_NAME.search(name))


def from_serials(numbers: NDArray[np.float64]) -> NDArray[np.float64] | None:
    """Return a spreadsheet's day numbers as days since 1970, or None unless all can be such."""
    is_outside = (numbers < _SERIAL_1970) | (numbers >= _SERIAL_2100)
    return None if is_outside.any() else numbers - _SERIAL_1970


def to_days(moments: pl.Series) -> pl.Series:
    """Return dates, times (in UTC if they have a zone) or durations as days."""
    if moments.dtype == pl.Date:
        return moments.to_physical().cast(pl.Float64)
    ticks = moments.dt.cast_time_unit("us").to_physical()
    # NumPy divides exactly, so that midnight is the same number as the date.
    return pl.Series(ticks.cast(pl.Float64).to_numpy() / _MICROSECONDS_A_DAY, nan_to_null=True)


def _read_iso(text: pl.Series) -> pl.Series:
    """Read the commonest spellings, several times faster than a pattern can."""
    first = text[0] if len(text) else ""
    if first[4:5] != "-" or len(first) not in (10, 19, 20):
        return pl.Series(dtype=pl.Float64).clear(len(text))
    form = "%Y-%m-%d" if len(first) == 10 else f"%Y-%m-%d{'T' if 'T' in first else ' '}%H:%M:%S"
    form += "Z" * (len(first) == 20)
    shaped = text.zip_with(text.str.len_bytes() == len(first), text.clear(len(text)))
    return to_days(shaped.str.to_datetime(form, time_unit="us", strict=False, cache=False))


def _fill(days: pl.Series, text: pl.Series, date: str) -> pl.Series:
    """Return `days` with the cells that are still unread, and spelt as `date`, filled in."""
    pattern = f"^{_WEEKDAY}{date}{_TIME}$"
    unread = days.is_null().arg_true()
    rows = unread.filter(text.gather(unread).str.contains(pattern)) if len(unread) else unread
    if not len(rows):
        return days
    parts = text.gather(rows).str.extract_groups(pattern).struct.unnest()
    if "day" not in parts.columns:
        parts = parts.with_columns(day=pl.lit("1"))
    return days.clone().scatter(rows, to_days(parts.select(_moment()).to_series()))


def _moment() -> pl.Expr:
    def whole(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False).fill_null(0)

    century = pl.when(whole("year") < _PIVOT).then(2000).otherwise(1900)
    year = whole("year") + pl.when(pl.col("year").str.len_bytes() == 2).then(century).otherwise(0)
    month = pl.col("month").replace_strict(_MONTH_NUMBERS, default=whole("month"))
    date = pl.format("{}-{}-{}", year.cast(pl.String).str.zfill(4), month, "day")
    hour = (
        pl.when(pl.col("half").is_null())
        .then(whole("hour"))
        .otherwise(whole("hour") % 12 + 12 * (pl.col("half") == "p"))
    )
    east = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    minutes = (
        60 * hour + whole("minute") - east * (60 * whole("zone_hours") + whole("zone_minutes"))
    )
    seconds = pl.col("second").str.replace(",", ".").cast(pl.Float64).fill_null(0)
    clock = pl.duration(microseconds=((60 * minutes + seconds) * 1e6).round().cast(pl.Int64))
    midnight = date.str.to_datetime("%Y-%m-%d", time_unit="us", strict=False)
    return pl.when(whole("hour") <= 24).then(midnight + clock)
