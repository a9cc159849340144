"""The `fit` command."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from slopewise.cli.output import progress, show, show_json
from slopewise.workflow.options import Options

if TYPE_CHECKING:
    from slopewise.results.result import Finding

Files = Annotated[list[str], Parameter(name="FILE")]


def fit(
    files: Files,
    /,
    *,
    options: Annotated[Options, Parameter(name="*")],
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    report: Path | None = None,
    residuals: Path | None = None,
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
    report
        Write a report with plots to this HTML file.
    residuals
        Write each fitted row's residual, leverage and Cook's distance to this table.
    everything
        Show every coefficient, however many there are.
    json
        Print the result as JSON.
    strict
        Exit with status 1 if any finding is a warning.
    """
    from slopewise.report.terminal import fit_text
    from slopewise.workflow.fit import fit_with
    from slopewise.workflow.inputs import check_outputs, input_paths

    inputs = input_paths(files, options.test)
    check_outputs([output, report, residuals], inputs)
    if residuals:
        from slopewise.tables.write import check_table_output, write_parts

        check_table_output(residuals, inputs)
    with progress():
        model = fit_with(files, options)
        # Files come first, so that a reader who closes the pipe early does not lose them.
        if output:
            model.save(output)
        if report:
            model.report(report)
        if residuals:
            write_parts(model.residual_parts(), residuals, inputs=inputs)
    if json:
        show_json(model.to_dict())
    else:
        show(fit_text(model.result, everything))
    return verdict(model.findings, strict)


def verdict(findings: Iterable["Finding"], strict: bool) -> int:
    """Return the exit status, which is 1 for a warning under --strict."""
    return int(strict and any(finding.severity == "warning" for finding in findings))
