"""The `predict` command."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from slopewise.cli.fit import Files
from slopewise.cli.output import complain, progress
from slopewise.workflow.predict_options import PredictOptions

# A wide table can have flags in dozens of columns, which the result itself lists row by row.
MOST_NOTES = 10

_DEFAULTS = PredictOptions()


def predict(
    model: Path,
    files: Files,
    /,
    *,
    options: Annotated[PredictOptions, Parameter(name="*")] = _DEFAULTS,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
) -> None:
    """Predict every row of a table with a saved model.

    Parameters
    ----------
    model
        The file that fit -o saved.
    files
        The table: one or more files, a glob, or - for standard input.
    output
        Write to this file, in the format that its suffix names. Default: CSV on standard output.
    """
    from slopewise.sources.progress import stage
    from slopewise.tables.write import check_table_output, write_parts
    from slopewise.workflow.inputs import input_paths
    from slopewise.workflow.predict import Prediction
    from slopewise.workflow.saved import read

    inputs = input_paths(model, files)
    output = None if output == Path("-") else output
    if output:
        check_table_output(output, inputs)
    scorer = read(model).scorer
    with progress():
        stage("Reading", 0.0)
        prediction = Prediction.of(scorer, files, options)
        stage("Predicting", 0.6)
        if output:
            write_parts(prediction.parts(), output, inputs=inputs)
    if not output:
        # A progress bar would be drawn over the rows.
        write_parts(prediction.parts(), None)
    notes = prediction.notes()
    for note in [*prediction.table.notes, *notes[:MOST_NOTES]]:
        complain(note, "note")
    if others := len(notes[MOST_NOTES:]):
        complain(f"The column 'flag' also has {others:,} rarer kinds of flag.", "note")
