"""The `explore` command."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from slopewise.cli.fit import Files
from slopewise.cli.output import progress, show, show_json
from slopewise.workflow.exploring.options import ExploreOptions

_DEFAULTS = ExploreOptions()


def explore(
    files: Files,
    /,
    *,
    options: Annotated[ExploreOptions, Parameter(name="*")] = _DEFAULTS,
    report: Path | None = None,
    everything: Annotated[bool, Parameter(name="--all")] = False,
    json: bool = False,
) -> None:
    """Describe a table's columns, correlations, outliers and principal components.

    Parameters
    ----------
    files
        The table: one or more files, a glob, or - for standard input.
    report
        Write a page with plots to this HTML file.
    everything
        Show every column, however many there are.
    json
        Print the result as JSON.
    """
    from slopewise.report.exploring.terminal import exploration_text
    from slopewise.report.exploring.wording import PLAIN_BLOCKS
    from slopewise.workflow.explore import explore_with
    from slopewise.workflow.inputs import check_outputs, input_paths

    check_outputs([report], input_paths(files))
    with progress():
        found = explore_with(files, options)
        if report:
            found.report(report)
    if json:
        show_json(found.to_dict())
        return
    text = exploration_text(found.result, everything)
    has_blocks = (sys.stdout.encoding or "utf").lower().startswith("utf")
    show(text if has_blocks else text.translate(PLAIN_BLOCKS))
