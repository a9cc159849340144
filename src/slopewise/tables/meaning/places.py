"""Recognise a column of country or region codes, in which NA is Namibia or North America."""

from collections.abc import Collection

# ISO 3166's two-letter codes: each first letter, then the letters that may follow it.
_COUNTRIES = (
    "A:DEFGILMOQRSTUWXZ B:ABDEFGHIJLMNOQRSTVWYZ C:ACDFGHIKLMNORUVWXYZ D:EJKMOZ E:CEGHRST F:IJKMOR "
    "G:ABDEFGHILMNPQRSTUWY H:KMNRTU I:DELMNOQRST J:EMOP K:EGHIMNPRWYZ L:ABCIKRSTUVY "
    "M:ACDEFGHKLMNOPQRSTUVWXYZ N:ACEFGILOPRUZ O:M P:AEFGHKLMNRSTWY Q:A R:EOSUW "
    "S:ABCDEGHIJKLMNORSTVXYZ T:CDFGHJKLMNORTVWZ U:AGMSYZ V:ACEGINU W:FS Y:ET Z:AMW"
)
_REGIONS = "UK EU OC AN AP APAC APJ ASIA EMEA LATAM ANZ MEA MENA OCE ROW"
_PLACES = {
    *_REGIONS.split(),
    *(group[0] + second for group in _COUNTRIES.split() for second in group[2:]),
}
_SHARE = 0.8  # real lists have a few private codes, whereas only half the US states' codes match


def are_places(labels: Collection[str]) -> bool:
    """Say whether labels are nearly all codes of countries or regions.

    Examples
    --------
    >>> are_places(["DE", "ZA"]), are_places(["CA", "NY", "TX"])
    (True, False)
    """
    return len(_PLACES.intersection(labels)) >= _SHARE * len(labels) > 0
