"""The `check` command."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from slopewise.cli.fit import Files, verdict
from slopewise.cli.output import progress, show, show_json
from slopewise.tables.settings import Reading

_DEFAULTS = Reading()


def check(
    model: Path,
    files: Files,
    /,
    *,
    json: bool = False,
    strict: bool = False,
    reading: Annotated[Reading, Parameter(name="*")] = _DEFAULTS,
) -> int:
    """Hold new rows against a saved model: drift, unseen levels, extrapolation and scores.

    Parameters
    ----------
    model
        The file that fit -o saved.
    files
        The table: one or more files, a glob, or - for standard input.
    json
        Print the result as JSON.
    strict
        Exit with status 1 if any finding is a warning.
    """
    from slopewise.sources.progress import stage
    from slopewise.workflow.model import load

    with progress():
        stage("Checking", 0.0)
        found = load(model).check(files, **vars(reading))
    if json:
        show_json(found.to_dict())
    else:
        show(str(found))
    return verdict(found.findings, strict)
