"""What a table's own cells settled about its spelling, kept for reading later tables."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self, get_args

from slopewise.errors import InputError
from slopewise.tables.settings import DateOrder, Mark


@dataclass(frozen=True)
class Conventions:
    """The words for a gap, the separator, and each column's decimal mark or date order."""

    na: list[str] = field(default_factory=list)
    separator: str | None = None
    decimal: dict[str, str] = field(default_factory=dict)
    date_order: dict[str, str] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        """Return plain data for JSON, without the entries that are empty."""
        return {key: value for key, value in asdict(self).items() if value}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        """Return what `to_dict` saved, or raise `InputError` if it is damaged."""
        try:
            self = cls(**saved)
            sound = (
                isinstance(self.na, list | tuple)
                and all(isinstance(word, str) for word in self.na)
                and set(self.decimal.values()) <= set(get_args(Mark))
                and set(self.date_order.values()) <= set(get_args(DateOrder))
            )
        except (TypeError, AttributeError):
            sound = False
        if not sound:
            raise InputError("The model's reading conventions are damaged. Fit and save it again.")
        return self
