"""The `compare` command."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from slopewise.cli.output import progress, show, show_json


def compare(
    models: Annotated[list[Path], Parameter(name="MODEL")],
    /,
    *,
    data: Annotated[list[str], Parameter(allow_leading_hyphen=True)],
    folds: int | None = None,
    group: str | None = None,
    time: str | None = None,
    seed: int | None = None,
    json: bool = False,
) -> None:
    """Refit saved models' recipes on the same folds, and compare their scores.

    Parameters
    ----------
    models
        Two or more saved models. Each is held against the first.
    data
        The table to fit them to.
    folds
        The number of folds. Default: the models' own, as for the next three.
    group
        A column whose rows must stay together in a fold.
    time
        A column that orders the folds.
    seed
        The seed of the shuffle.
    json
        Print the result as JSON.
    """
    from slopewise.workflow import compare as workflow

    with progress():
        found = workflow.compare(*models, data=data, folds=folds, group=group, time=time, seed=seed)
    if json:
        show_json(found.to_dict())
    else:
        show(str(found))
