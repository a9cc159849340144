"""The model that users hold.

Each method imports what it alone needs, so that predicting never loads the code that fits.
"""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from slopewise.errors import InputError
from slopewise.report.coefficients import by_size
from slopewise.report.terminal import fit_text
from slopewise.results.plain import plain
from slopewise.results.result import Coefficient, Finding, Result
from slopewise.tables.atomic import replacing
from slopewise.tables.frames import make_frame
from slopewise.tables.settings import Reading
from slopewise.workflow.options import Options, keywords

if TYPE_CHECKING:
    from slopewise.report.plots.gallery import Plots
    from slopewise.results.pictures import Pictures
    from slopewise.tables.table import Table
    from slopewise.workflow.analysis import Analysis
    from slopewise.workflow.check import Check
    from slopewise.workflow.picturing.shapes import Tracer
    from slopewise.workflow.saved import Saved
    from slopewise.workflow.scorer import Scorer

_ESTIMATES = ("estimate", "std_error", "statistic", "p_value", "ci_low", "ci_high")


class Model:
    """A fitted model that predicts, explains itself and says what is wrong with it.

    `slopewise.fit` and `slopewise.load` make one. Printing it shows what the command line does.

    Attributes
    ----------
    result
        Everything that is reported about the fit, as frozen records.

    Examples
    --------
    >>> import slopewise as sw
    >>> table = {"size": [50, 60, 70, 80, 90, 100], "price": [152, 178, 211, 242, 268, 301]}
    >>> model = sw.fit(table, target="price")
    >>> model.effects["term"].to_list()
    ['size']
    """

    def __init__(
        self, kind: str, analysis: "Analysis | None" = None, saved: "Saved | None" = None
    ) -> None:
        origin = analysis or saved
        assert origin is not None
        self.result: Result = origin.result
        self._kind, self._analysis, self._saved = kind, analysis, saved

    @classmethod
    def of(cls, analysis: "Analysis") -> "Model":
        """Return the model that a fit has made."""
        return cls(analysis.study.table.kind, analysis)

    def __repr__(self) -> str:
        return fit_text(self.result)

    def _repr_html_(self) -> str:
        from slopewise.report.notebook import model_html

        return model_html(self.result, self.pictures)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the model as its file, which leaves the training rows behind."""
        return _unpickled, (self._json(), self._kind)

    @property
    def findings(self) -> list[Finding]:
        """What is wrong with the data or the model, warnings first."""
        return list(self.result.findings)

    @property
    def coefficients(self) -> Any:
        """The coefficients in the columns' own units, as a table of the kind that was fitted."""
        odds = ["odds_ratio"] * bool(self.result.classes)
        return self._table(self.result.coefficients, [*_ESTIMATES, *odds])

    @property
    def effects(self) -> Any:
        """The terms that have an effect, the largest standardised one first, as a table.

        For classes, `odds_ratio_per_step` and `marginal_effect` (in percentage points) are those
        of a round `step` in the term.
        """
        readable = ["step", "odds_ratio_per_step", "marginal_effect"] * bool(self.result.classes)
        largest = by_size(self.result.coefficients)
        return self._table(largest, ["standardised", "estimate", *readable])

    @property
    def residuals(self) -> Any:
        """Each fitted row's `row`, `fitted`, `residual`, `leverage` and `cooks_distance`.

        `row` counts the table's rows from 1. Only a model that was fitted in this process has
        them, as a saved one holds no rows.
        """
        from slopewise.workflow.residuals import residual_columns

        if self._analysis is None:
            raise InputError(
                "A saved model holds no training rows, so it has no residuals. Fit it again with "
                "--residuals, or predict the training table."
            )
        return make_frame(self._kind, residual_columns(self._analysis))

    def residual_parts(self) -> Iterator[Any]:
        """Return the `residuals` of a fit to files in parts, each made when it is asked for."""
        from slopewise.workflow.residuals import residual_parts

        assert self._analysis is not None
        return residual_parts(self._analysis)

    @property
    def table(self) -> "Table":
        """The table that the model was fitted to in this process."""
        if self._analysis is None:
            raise InputError("A saved model holds no training rows. Pass the table as --data.")
        return self._analysis.study.table

    @cached_property
    def options(self) -> Options:
        """The options that the model was fitted with, without any test table."""
        from slopewise.workflow.saved import recipe

        if self._saved:
            return self._saved.options
        assert self._analysis is not None
        return recipe(self._analysis.study.options)

    @cached_property
    def scorer(self) -> "Scorer":
        """The model's equation, and the profiles of its columns."""
        if self._saved:
            return self._saved.scorer
        from slopewise.workflow.distil import scorer_of

        assert self._analysis is not None
        return scorer_of(self._analysis)

    @cached_property
    def pictures(self) -> "Pictures":
        """The binned summaries that the plots draw."""
        if self._saved:
            return self._saved.pictures
        from slopewise.workflow.pictures import pictures_of

        assert self._analysis is not None
        return pictures_of(self._analysis, self._tracer)

    @cached_property
    def _tracer(self) -> "Tracer":
        from slopewise.workflow.pictures import tracer_of

        assert self._analysis is not None
        return tracer_of(self._analysis)

    @property
    def plot(self) -> "Plots":
        """The model's plots, such as `model.plot.residuals(ax=None)`. Printing it lists them."""
        from slopewise.report.plots.gallery import Plots

        return Plots(self.result, self.pictures, self._tracer.shape if self._analysis else None)

    def to_dict(self) -> dict[str, Any]:
        """Return what `slopewise fit --json` prints."""
        result: dict[str, Any] = plain(self.result)
        return result

    def predict(
        self,
        new: Any,
        *,
        interval: float | None = None,
        keep: str | Sequence[str] = (),
        explain: bool = False,
        unseen: Literal["flag", "error"] = "flag",
        **reading: Any,
    ) -> Any:
        """Return a table of the caller's kind, with a prediction for each row of `new`, in order.

        A column `flag` is added if any row has an unseen level, a new gap, a log of 0 or less,
        or a value far outside the training range. The first three count as the training average
        of that effect.

        Parameters
        ----------
        new
            A path, a glob or a list of paths, or a table. Columns are matched by name.
        interval
            Add intervals that hold with this probability.
        keep
            Columns to carry through to the result.
        explain
            Add a `baseline` and each column's contribution, which sum to the linear predictor.
        unseen
            "error" refuses a table in which any row would be flagged.
        **reading
            Options for reading the table, such as `sheet` or `na`.

        Examples
        --------
        >>> import slopewise as sw
        >>> table = {"size": [50, 60, 70, 80, 90, 100], "price": [152, 178, 211, 242, 268, 301]}
        >>> scored = sw.fit(table, target="price").predict({"size": [75]}, interval=0.95)
        >>> [round(scored[name][0], 1) for name in ("low", "prediction", "high")]
        [219.1, 225.3, 231.5]
        """
        from slopewise.workflow.predict import Prediction
        from slopewise.workflow.predict_options import PredictOptions

        given = reading | {"interval": interval, "keep": keep, "explain": explain, "unseen": unseen}
        options = PredictOptions(**keywords(PredictOptions, given, "Model.predict"))
        return Prediction.of(self.scorer, new, options).result()

    def check(self, new: Any, **reading: Any) -> "Check":
        """Hold new rows against the model, and score those that have a target.

        The result prints as `slopewise check` does, and has `findings` (drift, unseen levels and
        extrapolation) and `to_dict()`. `new` and `reading` are as for `predict`.

        Examples
        --------
        >>> import slopewise as sw
        >>> table = {"size": [50, 60, 70, 80, 90, 100], "price": [152, 178, 211, 242, 268, 301]}
        >>> found = sw.fit(table, target="price").check({"size": [75, 900]})
        >>> [(finding.code, finding.columns) for finding in found.findings]
        [('extrapolation', ('size',))]
        """
        from slopewise.workflow.check import check

        table = self.scorer.read(new, Reading(**keywords(Reading, reading, "Model.check")))
        return check(self.scorer, self.result, self.options, table)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file that explains the model, with its plots, to send to a colleague.

        Examples
        --------
        >>> import slopewise as sw
        >>> table = {"size": [50, 60, 70, 80, 90, 100], "price": [152, 178, 211, 242, 268, 301]}
        >>> path = getfixture("tmp_path") / "report.html"
        >>> sw.fit(table, target="price").report(path)
        >>> "<h1>Predicting price</h1>" in path.read_text(encoding="utf-8")
        True
        """
        from slopewise.report.fit_page import report_html

        with replacing(Path(path), self._inputs) as temporary:
            temporary.write_bytes(report_html(self.result, self.pictures).encode(errors="replace"))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, whole or not at all, and never over a table that it read.

        Examples
        --------
        >>> import slopewise as sw
        >>> table = {"size": [50, 60, 70, 80, 90, 100], "price": [152, 178, 211, 242, 268, 301]}
        >>> model, path = sw.fit(table, target="price"), getfixture("tmp_path") / "model.json"
        >>> model.save(path)
        >>> sw.load(path).predict(table).equals(model.predict(table))
        True
        """
        with replacing(Path(path), self._inputs) as temporary:
            temporary.write_bytes(self._json())

    @property
    def _inputs(self) -> list[Path]:
        """The files that were read to fit the model."""
        from slopewise.workflow.inputs import input_paths

        if self._analysis is None:
            return []
        study = self._analysis.study
        return [*study.table.paths, *input_paths(study.options.test)]

    def _json(self) -> bytes:
        from slopewise.workflow.saved import Saved, to_json

        return to_json(Saved(self.options, self.result, self.scorer, self.pictures))

    def _table(self, records: Sequence[Coefficient], figures: Sequence[str]) -> Any:
        labels = ["class_"] * (self.result.task == "multinomial") + ["term"]
        columns: dict[str, Any] = {n.rstrip("_"): [getattr(r, n) for r in records] for n in labels}
        columns |= {n: np.array([getattr(r, n) for r in records], dtype=float) for n in figures}
        return make_frame(self._kind, columns)


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` or `slopewise fit -o` wrote. No code in the file is run.

    Raises
    ------
    InputError
        If the file is damaged, is not a model, or comes from a newer format.

    Examples
    --------
    >>> import slopewise as sw
    >>> path = getfixture("tmp_path") / "model.json"
    >>> sw.fit({"x": [1, 2, 3, 4, 5], "y": [2, 4, 7, 8, 9]}, target="y").save(path)
    >>> load(path).result.target
    'y'
    """
    from slopewise.workflow.saved import read

    return Model("polars", saved=read(Path(path)))


def _unpickled(content: bytes, kind: str) -> Model:
    from slopewise.workflow.saved import from_json

    return Model(kind, saved=from_json(content, "in the pickle"))
