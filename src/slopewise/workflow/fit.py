"""A table in, a checked model out."""

from typing import Any

from slopewise.sources.progress import stage
from slopewise.sources.threads import own_threads
from slopewise.tables.read import read_table
from slopewise.workflow.analysis import analyse
from slopewise.workflow.model import Model
from slopewise.workflow.options import Options
from slopewise.workflow.study import prepare


def fit(data: Any, target: str | None = None, **options: Any) -> Model:
    """Fit, validate and check a linear or logistic model of one column of a table.

    Parameters
    ----------
    data
        A path, a glob or a list of paths, or a pandas, Polars or Arrow table.
    target
        The column to predict.
    **options
        Those of `slopewise fit --help`, with `test_size=` for `--test-size`. A repeated flag is a
        list, and `reference` and `cost` take dictionaries.

    Raises
    ------
    InputError
        If the table or an option cannot be used. The message names the cause and the remedy.

    Examples
    --------
    >>> table = {"size": [50, 60, 70, 80, 90, 100], "price": [152, 178, 211, 242, 268, 301]}
    >>> model = fit(table, target="price")
    >>> model.coefficients["estimate"].round(2).to_list()
    [1.19, 2.99]
    """
    return fit_with(data, Options.of(target=target, **options))


def fit_with(data: Any, options: Options) -> Model:
    """Do what `fit` does, for options that are already checked."""
    stage("Reading", 0.0)
    table = read_table(data, options)
    with own_threads():
        study = prepare(table, options)
        return Model.of(analyse(study, options.command(table.paths or ["FILE"])))
