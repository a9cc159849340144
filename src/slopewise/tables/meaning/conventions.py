"""What a table's own cells settled about its spelling, kept for reading later tables."""

from collections.abc import Mapping
from typing import Any, Self, get_args

from msgspec import Struct, field
from msgspec.structs import asdict

from slopewise.errors import InputError
from slopewise.tables.settings import DateOrder, Mark

ANY_COLUMN = ""  # no column has this name


class Conventions(Struct, frozen=True):
    """The words for a gap, the separator, and columns' decimal marks, date orders and units."""

    na: list[str] = field(default_factory=list)
    separator: str | None = None
    decimal: dict[str, str] = field(default_factory=dict)
    date_order: dict[str, str] = field(default_factory=dict)
    unit: dict[str, str] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        """Return plain data for JSON, without the entries that are empty."""
        saved = asdict(self)
        for setting in ("decimal", "date_order"):
            if len(shared := set(saved[setting].values())) == 1:
                saved[setting] = {ANY_COLUMN: shared.pop()}
        return {key: value for key, value in saved.items() if value}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        """Return what `to_dict` saved, or raise `InputError` if it is damaged."""
        try:
            self = cls(**saved)
            sound = (
                isinstance(self.na, list | tuple)
                and isinstance(self.separator, str | None)
                and all(isinstance(word, str) for word in [*self.na, *self.unit.values()])
                and set(self.decimal.values()) <= set(get_args(Mark))
                and set(self.date_order.values()) <= set(get_args(DateOrder))
            )
        except (TypeError, AttributeError):
            sound = False
        if not sound:
            raise InputError("The model's reading conventions are damaged. Fit and save it again.")
        return self
