"""Numbers written with the digits that they deserve."""

import math

NONE = "-"

# Beyond these, a number is easier to read with an exponent.
MOST_DECIMALS = 7
LARGEST_PLAIN = 1e12
MOST_DIGITS = 10


def rounded(value: float | None, digits: int = 4) -> str:
    """Write a number to some significant digits, but with all those before the point.

    Examples
    --------
    >>> rounded(123456.7), rounded(0.0123456), rounded(3.2e-11), rounded(None)
    ('123,457', '0.01235', '3.200e-11', '-')
    """
    if value is None:
        return NONE
    return _to_place(value, min(_exponent(value) - digits + 1, 0)) if value else "0"


def justified(value: float | None, error: float | None) -> str:
    """Write a number to the place of its standard error's second digit.

    Examples
    --------
    >>> justified(0.0057365, 0.00023190), justified(78862.8, 4990.3), justified(2.0, None)
    ('0.00574', '78,900', '2.000')
    """
    if value is None or not error:
        return rounded(value)
    place = _exponent(float(f"{error:.1e}")) - 1
    return _to_place(value, max(place, _exponent(value) - MOST_DIGITS + 1) if value else place)


def p_value(p: float | None) -> str:
    """Write a p-value.

    Examples
    --------
    >>> p_value(1e-9), p_value(0.0412), p_value(0.61)
    ('<0.001', '0.041', '0.61')
    """
    if p is None:
        return NONE
    return "<0.001" if p < 0.001 else f"{p:.{3 if p < 0.1 else 2}f}"


def short(value: float, digits: int = 3) -> str:
    """Write a number for a sentence, without trailing zeros.

    Examples
    --------
    >>> short(1000.0), short(0.5), short(1 / 6)
    ('1,000', '0.5', '0.167')
    """
    mantissa, e, exponent = rounded(value, digits).partition("e")
    return (mantissa.rstrip("0").rstrip(".") if "." in mantissa else mantissa) + e + exponent


def counted(count: float, noun: str, plural: str | None = None) -> str:
    """Write a count with its noun.

    Examples
    --------
    >>> counted(1, "row"), counted(1200, "class", "classes")
    ('1 row', '1,200 classes')
    """
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"


def _exponent(value: float) -> int:
    return math.floor(math.log10(abs(value)))


def _to_place(value: float, place: int) -> str:
    """Write a number rounded to the given power of ten."""
    if -place <= MOST_DECIMALS and abs(value) < LARGEST_PLAIN:
        return f"{round(value, -place) + 0.0:,.{max(-place, 0)}f}"
    if abs(value) < 10.0**place / 2:
        return "0"
    digits = _exponent(value) - place
    return f"{value:.{min(max(digits, 0), 3 if place == 0 else MOST_DIGITS)}e}"
