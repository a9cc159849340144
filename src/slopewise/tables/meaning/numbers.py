"""Numbers as people write them: grouped digits, decimal commas, currency and percent signs."""

from collections.abc import Sequence

import polars as pl

CODE = r"^0[0-9]+$"  # a leading zero marks a code, such as a postcode, and not an amount

_SIGNS = "$€£¥₹₩₽₺₪₫฿₱₴₦¢%"
_CURRENCIES = (
    "USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|INR|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|RUB|KRW|HKD|SGD"
    r"|kr\.?|zł|Kč|Rs\.?"
)
UNIT = rf"(?:US|[RACS]|NZ|HK|CA|AU)\$|[{_SIGNS}]|{_CURRENCIES}"
MEASURES = (
    r"[µmck]m|[µmk]g|lbs?|oz|ml|mL|ft|mi|[ck]?m[²³23]|sq\.? ?ft|ha|km/h|mph|mpg|hp|cc|kWh?|mmHg"
    r"|kcal|[KMGT]B|°[CF]?|ms|sec|min|hours|days|weeks|months|years|yrs"
)
# One letter counts only after a space, as 4g and 5s are as likely to be names.
_MEASURE = rf"[0-9](?: ?(?:{MEASURES})| (?:in|[gmshlLtVW]))$"
# Every number has this shape, and most labels have not.
NUMBER_SHAPE = rf"^(?:[^A-Za-z]|[0-9.,][eE][-+]?[0-9]|{UNIT})+$|{_MEASURE}"

_SPACES = " \u00a0\u202f\u2009"
_GROUPERS = _SPACES + "'’"
_RIVAL = {".": ",", ",": "."}
_TEMPLATE_CELLS = 500  # a column no longer than this has little to gain from a short cut


def _grammar(mark: str, digits: str = "[0-9]+") -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:(?:[{_RIVAL[mark]}][0-9]{{3}})+|(?:[{_GROUPERS}][0-9]{{3}})+)"
    if mark == ".":
        grouped += r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # India groups by two above a thousand
    return rf"(?:(?:{digits}|{grouped})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"


_GRAMMARS = {mark: f"^[-+]?{_grammar(mark)}$" for mark in _RIVAL}
_DRESSED = (
    rf"^(?<before>[-+(]?) *(?:{UNIT})? *(?<inside>[-+(]?)"
    rf"(?<digits>[0-9.,](?:[0-9.,{_GROUPERS}]*[0-9])?(?:[eE][-+]?[0-9]+)?)"
    rf" *(?<close>\)?) *(?:{UNIT})?(?<after>[-)]?)$"
)


def read_numbers(text: pl.Series) -> dict[str, pl.Series]:
    """Return cells without padding as numbers under each decimal mark, with null for the rest.

    Examples
    --------
    >>> read = read_numbers(pl.Series(["1,234", "($2.50)", "1.234,5 €", "soon"]))
    >>> read["."].to_list(), read[","].to_list()
    ([1234.0, -2.5, None, None], [1.234, None, 1234.5, None])
    """
    bare = text.str.strip_chars(_SIGNS + _SPACES)
    fits = {mark: bare.str.contains(grammar) for mark, grammar in _GRAMMARS.items()}
    if len(dressed := (~(fits["."] | fits[","])).arg_true()):
        undressed = _undress(text.gather(dressed))
        bare = bare.scatter(dressed, undressed)
        for mark, grammar in _GRAMMARS.items():
            fits[mark] = fits[mark].scatter(dressed, undressed.str.contains(grammar))
    return {
        mark: bare.zip_with(fit, bare.clear(len(bare)))
        .str.replace_many(dict.fromkeys(_GROUPERS + _RIVAL[mark], "") | {mark: "."})
        .cast(pl.Float64, strict=False)
        for mark, fit in fits.items()
    }


def _undress(text: pl.Series) -> pl.Series:
    """Drop currency codes, and turn an accountant's brackets or late minus into a sign."""
    wide = {chr(0xFEE0 + code): chr(code) for code in b"0123456789.,-"}
    plain = text.str.replace_many(wide | dict.fromkeys("−–", "-") | dict.fromkeys(_SPACES, " "))
    signs = pl.concat_str("before", "inside", "close", "after")
    sign = signs.replace_strict({"": "", "+": "", "-": "-", "()": "-"}, default=None)
    parts = plain.str.extract_groups(_DRESSED).struct.unnest()
    return parts.select(sign + pl.col("digits")).to_series()


def split_measure(text: pl.Series) -> tuple[pl.Series, str]:
    """Return cells such as "35.5 mm" without their unit, and the unit, if they share one."""
    measured = text.filter(text.str.contains(_MEASURE))
    if not len(measured):
        return text, ""
    unit = measured.head(1).str.extract(_MEASURE, 0)[0][1:].strip()
    rest = measured.str.strip_suffix(unit)
    # A unit on a few cells may be there because it is not the others' unit.
    if 2 * len(measured) < len(text) or not rest.str.contains("[0-9] ?$").all():
        return text, ""
    return text.str.strip_suffix(unit).str.strip_chars_end(), unit


def read_uniform(text: pl.Series, gaps: Sequence[str]) -> tuple[pl.Series, str, str] | None:
    """Return numbers with their decimal mark and sign, if all are written as the first ones are.

    This is a short cut to what `read_numbers` gives, for a long column whose first cells leave
    no doubt. It returns None for any other.
    """
    if len(text) <= _TEMPLATE_CELLS:
        return None
    head = text.head(_TEMPLATE_CELLS)
    seen = set("".join(filter(None, head.to_list())))
    signs, letters = seen & set(_SIGNS), set(filter(str.isalpha, seen))
    if len(signs) > 1 or not letters <= set("eE").union(*gaps) or not seen & set("0123456789"):
        return None
    head = head.filter(~head.str.strip_chars().is_in(gaps))
    sign = signs.pop() if signs else ""
    unit = rf"[{_SPACES}]*[{sign}]?[{_SPACES}]*" if sign else " *"
    # The percent sign must be on every cell, and a leading zero on none.
    start, end = f"^ *[-+]?{unit if sign else ''}", " *% *$" if sign == "%" else f"{unit}$"
    whole = "0|[1-9][0-9]*"
    patterns = {"": f"{start}(?:{whole}){end}"}
    patterns |= {mark: start + _grammar(mark, whole) + end for mark in _RIVAL}
    marks = [mark for mark, pattern in patterns.items() if head.str.contains(pattern).all()]
    if marks not in ([*patterns], ["."], [","]):
        return None
    mark, cell = marks[0], pl.first()
    # Each change is a pass over the column, so only those that the first cells need are made. The
    # cast then fails on a later cell that needs another.
    bare = cell.str.strip_chars(sign + _SPACES) if seen & {sign, *_SPACES} else cell
    inner = set("".join(each.strip(sign + _SPACES) for each in head.to_list()))
    for dropped in sorted(inner & {sign, *_GROUPERS, ","} - {mark}):
        bare = bare.str.replace_all(dropped, "", literal=True)
    if mark == ",":
        # A point that groups thousands would pass the cast, so it goes even if none was seen.
        bare = bare.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
    read = pl.when(cell.str.contains(patterns[mark])).then(bare.cast(pl.Float64, strict=False))
    numbers = text.to_frame().lazy().select(read).collect().to_series()
    if numbers.null_count() > text.null_count():
        unread = text.filter(numbers.is_null()).drop_nulls()
        if not unread.str.strip_chars().is_in(gaps).all():
            return None
    return numbers, mark, sign
