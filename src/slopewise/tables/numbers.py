"""Numbers as people write them: grouped digits, decimal commas, currency and percent signs."""

import polars as pl

CODE = r"^0[0-9]+$"  # a leading zero marks a code, such as a postcode, and not an amount

_SIGNS = "$€£¥₹₩₽₺₪₫฿₱₴₦¢"
_CURRENCIES = (
    "USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|INR|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|RUB|KRW|HKD|SGD"
    r"|kr\.?|zł|Kč|Rs\.?"
)
UNIT = rf"(?:US|[RACS]|NZ|HK|CA|AU)\$|[{_SIGNS}%]|{_CURRENCIES}"
_SPACES = " \u00a0\u202f\u2009"
_GROUPERS = _SPACES + "'’"


def _grammar(mark: str, grouper: str) -> str:
    whole = (
        rf"[0-9]+|[1-9][0-9]{{0,2}}(?:(?:[{grouper}][0-9]{{3}})+|(?:[{_GROUPERS}][0-9]{{3}})+)"
        # India groups by two digits above the thousands.
        + (r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if grouper == "," else "")
    )
    return rf"^[-+]?(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?$"


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_DRESSED = (
    rf"^(?<before>[-+(]?)[{_SPACES}]*(?:{UNIT})?[{_SPACES}]*(?<inside>[-+(]?)"
    rf"(?<digits>[0-9.,](?:[0-9.,{_GROUPERS}]*[0-9])?(?:[eE][-+]?[0-9]+)?)"
    rf"[{_SPACES}]*(?<close>\)?)[{_SPACES}]*(?:{UNIT})?(?<after>[-)]?)$"
)


def read_numbers(text: pl.Series) -> dict[str, pl.Series]:
    """Return cells without padding as numbers under each decimal mark, with null for the rest.

    Examples
    --------
    >>> read = read_numbers(pl.Series(["1,234", "($2.50)", "1.234,5 €", "soon"]))
    >>> read["."].to_list(), read[","].to_list()
    ([1234.0, -2.5, None, None], [1.234, None, 1234.5, None])
    """
    bare = text.str.strip_chars(_SIGNS + _SPACES + "%")
    fits = {mark: bare.str.contains(grammar) for mark, grammar in _GRAMMARS.items()}
    if len(dressed := (~(fits["."] | fits[","])).arg_true()):
        undressed = _undress(text.gather(dressed))
        bare = bare.scatter(dressed, undressed)
        for mark, grammar in _GRAMMARS.items():
            fits[mark] = fits[mark].scatter(dressed, undressed.str.contains(grammar))
    return {mark: _convert(bare.zip_with(fit, _nothing(bare)), mark) for mark, fit in fits.items()}


def _nothing(like: pl.Series) -> pl.Series:
    return like.clear(len(like))


def _undress(text: pl.Series) -> pl.Series:
    """Drop currency codes, and turn an accountant's brackets or late minus into a sign."""
    parts = text.str.replace_many(["−", "–"], ["-", "-"]).str.extract_groups(_DRESSED)
    signs = pl.concat_str("before", "inside", "close", "after")
    sign = signs.replace_strict({"": "", "+": "", "-": "-", "()": "-"}, default=None)
    return parts.struct.unnest().select(sign + pl.col("digits")).to_series()


def _convert(bare: pl.Series, mark: str) -> pl.Series:
    changes = dict.fromkeys(_GROUPERS + ".,", "") | {mark: "."}
    return bare.str.replace_many(changes).cast(pl.Float64, strict=False)
