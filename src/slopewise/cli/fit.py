"""The `fit` command."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from slopewise.cli.output import progress, show, show_json
from slopewise.workflow.options import Options

Files = Annotated[list[str], Parameter(name="FILE", allow_leading_hyphen=True)]


def fit(
    files: Files,
    /,
    *,
    options: Annotated[Options, Parameter(name="*")],
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    everything: Annotated[bool, Parameter(name="--all")] = False,
    json: bool = False,
    strict: bool = False,
) -> int:
    """Fit, validate and check a model of one column of a table.

    Parameters
    ----------
    files
        The table: one or more files, a glob, or - for standard input.
    output
        Save the model to this JSON file.
    everything
        Show every coefficient, however many there are.
    json
        Print the result as JSON.
    strict
        Exit with status 1 if any finding is a warning.
    """
    from slopewise.report.terminal import fit_text
    from slopewise.workflow.fit import fit_with

    with progress():
        model = fit_with(files, options)
    if json:
        show_json(model.to_dict())
    else:
        show(fit_text(model.result, everything))
    return int(strict and any(finding.severity == "warning" for finding in model.findings))
