"""A first look at a table, before any fitting."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from slopewise.errors import LateError
from slopewise.report.exploring.terminal import exploration_text
from slopewise.results.exploration import Overview
from slopewise.results.plain import plain
from slopewise.sources.progress import stage
from slopewise.tables.atomic import replacing
from slopewise.tables.read import read_table
from slopewise.tables.table import Table
from slopewise.workflow.exploring.options import ExploreOptions
from slopewise.workflow.exploring.overview import overview
from slopewise.workflow.exploring.subject import choose_subject
from slopewise.workflow.options import command_line, keywords

if TYPE_CHECKING:
    from slopewise.report.exploring.charts import ExplorationPlots


class Exploration:
    """What a table holds. It prints as `slopewise explore` does, and `result` has the figures."""

    def __init__(self, result: Overview, paths: tuple[Path, ...] = ()) -> None:
        self.result, self._paths = result, paths

    def __repr__(self) -> str:
        return exploration_text(self.result)

    def _repr_html_(self) -> str:
        from slopewise.report.exploring.grids import exploration_notebook

        return exploration_notebook(self.result)

    @property
    def plot(self) -> "ExplorationPlots":
        """The plots, such as `plot.components(ax=None)` and `plot.distribution(column)`."""
        from slopewise.report.exploring.charts import ExplorationPlots

        return ExplorationPlots(self.result)

    def to_dict(self) -> dict[str, Any]:
        """Return what `slopewise explore --json` prints."""
        result: dict[str, Any] = plain(self.result)
        return result

    def report(self, path: str | Path) -> None:
        """Write one HTML file that needs nothing else."""
        from slopewise.report.exploring.html import exploration_html

        with replacing(path, self._paths) as temporary:
            temporary.write_text(exploration_html(self.result), "utf-8", errors="replace")


def explore(data: Any, target: str | None = None, **options: Any) -> Exploration:
    """Describe a table's columns, their correlations, outliers and principal components.

    A column that cannot be typed is reported with its message, and the others are explored.

    Parameters
    ----------
    data
        A path, a glob or a list of paths, or a pandas, Polars or Arrow table.
    target
        The column that is to be predicted, to hold the others against.
    **options
        Those of `slopewise explore --help`: `features`, `ignore`, `categorical`, `task`, and the
        options for reading, such as `na`.

    Raises
    ------
    InputError
        If the table cannot be read, or an option is wrong.

    Examples
    --------
    >>> table = {"size": [50, 60, 70, 80, 90, 100], "price": [152, 178, 211, 242, 268, 301]}
    >>> found = explore(table, target="price").to_dict()
    >>> found["columns"][0]["distribution"]["median"]
    75.0
    >>> round(found["target_correlations"][0]["value"], 4)
    0.9995
    """
    given = keywords(ExploreOptions, options | {"target": target}, "explore")
    return explore_with(data, ExploreOptions(**given))


def explore_with(data: Any, options: ExploreOptions) -> Exploration:
    """Do what `explore` does, for options that are already checked."""
    stage("Reading", 0.0)
    table = read_table(data, options)
    result = replace(
        _overview(table, options),
        files=tuple(path.name for path in table.paths),
        command=command_line(options, "explore", table.paths or ["FILE"]),
    )
    return Exploration(result, tuple(path.resolve() for path in table.paths))


def _overview(table: Table, options: ExploreOptions) -> Overview:
    """Start again without any column of a streamed table that fails only once it is read."""
    faults: dict[str, str] = {}
    while True:
        try:
            return overview(choose_subject(table, options, faults))
        except LateError as error:
            faults[error.column] = str(error)
