"""The model that users hold."""

from dataclasses import fields
from typing import Any

from slopewise.report.terminal import fit_text
from slopewise.results.plain import plain
from slopewise.results.result import Finding
from slopewise.tables.frames import make_frame
from slopewise.workflow.analysis import Analysis


class Model:
    """A fitted model that predicts, explains itself and says what is wrong with it."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self.result = analysis, analysis.result

    @classmethod
    def of(cls, analysis: Analysis) -> "Model":
        return cls(analysis)

    def __str__(self) -> str:
        return fit_text(self.result)

    @property
    def findings(self) -> list[Finding]:
        """What is wrong with the data or the model, warnings first."""
        return list(self.result.findings)

    @property
    def coefficients(self) -> Any:
        """The coefficients, as a table of the kind that was fitted."""
        records = self.result.coefficients
        columns = {
            f.name.rstrip("_"): [getattr(r, f.name) for r in records] for f in fields(records[0])
        }
        return make_frame(self._analysis.study.table.kind, columns)

    def to_dict(self) -> dict[str, Any]:
        """Return what `slopewise fit --json` prints."""
        result: dict[str, Any] = plain(self.result)
        return result
