"""The options of a prediction, defined once for Python and for the command line."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Literal

from slopewise.errors import InputError
from slopewise.tables.settings import Reading


@dataclass(frozen=True, kw_only=True)
class PredictOptions(Reading):
    """What to give for each new row.

    Parameters
    ----------
    interval
        Add intervals that hold with this probability, such as 0.95.
    keep
        A column to carry through to the result, such as an identifier.
    explain
        Add each column's contribution to each prediction.
    unseen
        Score and flag rows with an unseen level, a new gap or a far value, or refuse them.
    """

    interval: float | None = None
    keep: Sequence[str] = ()
    explain: bool = False
    unseen: Literal["flag", "error"] = "flag"

    def __post_init__(self) -> None:
        super().__post_init__()
        names = [self.keep] if isinstance(self.keep, str | int) else self.keep
        object.__setattr__(self, "keep", tuple(map(str, names)))
        level = self.interval
        if level is not None and not (isinstance(level, Real) and 0 < float(level) < 1):
            raise InputError(f"--interval must be between 0 and 1, such as 0.95, not {level!r}.")
        if self.unseen not in ("flag", "error"):
            raise InputError(f"--unseen must be flag or error, not {self.unseen!r}.")
