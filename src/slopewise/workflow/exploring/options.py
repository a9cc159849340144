"""The options of an exploration, which are those of a fit that concern the table alone."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Literal

from slopewise.tables.settings import Reading
from slopewise.workflow.options import Options


@dataclass(frozen=True, kw_only=True)
class ExploreOptions(Reading):
    """What to look at.

    Parameters
    ----------
    target
        The column that is to be predicted, to hold the others against. Default: none.
    features
        A column to look at. Default: all.
    ignore
        A column to leave out.
    categorical
        A column of number codes to treat as a category.
    task
        Auto takes a target of text or two values for classes, and any other for a number.
    """

    target: str | None = None
    features: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    task: Literal["auto", "linear", "logistic"] = "auto"

    def __post_init__(self) -> None:
        checked = self.of_fit()
        for field in fields(self):
            object.__setattr__(self, field.name, getattr(checked, field.name))

    def of_fit(self) -> Options:
        """Return the options of the fit that would read the table in the same way."""
        return Options(**{field.name: getattr(self, field.name) for field in fields(self)})
