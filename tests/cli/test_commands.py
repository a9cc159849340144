"""The commands as a shell sees them: exit statuses, streams and files."""

import io
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest
from invented import houses

import slopewise as sw
from slopewise.cli import output
from slopewise.cli.main import main
from slopewise.sources.progress import stage

FIT = "fit houses.csv --target price --ignore sold,grade"
COMMAND = [sys.executable, "-m", "slopewise"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a folder with houses.csv, new.csv and model.json."""

    def run(command):
        status = main(command.split())
        return status, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    houses().to_csv("houses.csv", index=False)
    houses(40, 1).assign(id=[f"{k:03}" for k in range(40)]).to_csv("new.csv", index=False)
    assert run(f"{FIT} -o model.json")[0] == 0
    return run


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_fit_prints_what_python_does_and_nothing_else(run):
    model = sw.load("model.json")
    assert run(FIT) == (0, f"{model}\n", "")
    status, out, err = run(f"{FIT} --json --residuals rows.parquet")
    assert (status, strict(out), err) == (0, model.to_dict(), "")
    assert pl.read_parquet("rows.parquet")["row"].to_list() == list(range(1, 301))


def test_json_has_null_for_what_is_undefined(run):
    Path("exact.csv").write_text("x,y\n1,2\n2,4\n3,6\n4,8\n5,10\n6,12\n")
    Path("one.csv").write_text("x,y\n2,4\n")
    assert strict(run("fit exact.csv --target y --json -o m.json")[1])["task"] == "linear"
    assert strict(run("check m.json one.csv --json")[1])["metrics"]["r2"]["value"] is None


def test_strict_fails_on_a_warning_and_only_then(run):
    houses().assign(copy=lambda frame: frame["price"] * 2).to_csv("leak.csv", index=False)
    houses(99, 2).assign(size=lambda frame: frame["size"] * 100).to_csv("odd.csv", index=False)
    for command in ("fit leak.csv --target price", "check model.json odd.csv"):
        assert [run(command + flag)[0] for flag in ("", " --strict", " --strict --json")] == [
            0,
            1,
            1,
        ]
    assert run("check model.json new.csv --strict")[0] == 0


def test_predict_writes_a_row_for_each_row_in_any_format(run):
    wanted = sw.load("model.json").predict("new.csv", interval=0.9, keep=["id", "area"])
    command = "predict model.json new.csv --interval 0.9 --keep id,area"
    assert run(command) == run(f"{command} -o -") == (0, wanted.write_csv(), "")
    assert run(f"{command} -o out.parquet") == (0, "", "")
    assert pl.read_parquet("out.parquet").equals(wanted)
    assert wanted["id"][7] == "007"


def test_flags_are_counted_on_standard_error_and_formulas_stay_text(run):
    Path("odd.csv").write_text("size,age,area\n90,9,east\n90,9,=1+1\n,9,moon\n")
    status, out, err = run("predict model.json odd.csv --keep area")
    assert (status, pl.read_csv(io.StringIO(out))["area"][1]) == (0, "'=1+1")
    assert "Unseen level in 'area' in 2 of 3 rows, first on line 3" in err
    assert "Missing value in 'size' in 1 of 3 rows, first on line 4" in err


def test_new_rows_are_read_as_the_training_file_was(run):
    Path("de.csv").write_text("x;y\n" + "".join(f"{k},5;{2 * k + 1}\n" for k in range(9)))
    Path("doubtful.csv").write_text("x;z\n1,250;a\n")
    run("fit de.csv --target y -o de.json")
    assert float(run("predict de.json doubtful.csv")[1].split()[1]) == pytest.approx(2.5)


BAD = {
    "empty.csv": "",
    "header.csv": "size,age,area,price\n",
    "one_class.csv": "x,y\n" + "".join(f"{k},yes\n" for k in range(20)),
    "text.csv": "size,age,area,price\n"
    + "".join(f"{k},1,east,{k}\n" for k in range(50))
    + "call us,1,east,3\n",
    "infinite.csv": "size,age,area,price\n1,1,east,2\n2,3,west,3\ninf,4,east,5\n",
}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit houses.csv --target prise", "Did you mean 'price'"),
        ("fit houses.csv", "--target"),
        ("fit absent.csv --target y", "No file is named"),
        ("fit empty.csv --target y", "empty"),
        ("fit header.csv --target price", "no rows"),
        ("fit one_class.csv --target y", "only one class"),
        ("fit text.csv --target price", "call us.*line 52.*--na"),
        ("fit infinite.csv --target price", "inf.*line 4"),
        (f"{FIT} --fold 3", "Unknown option"),
        (f"{FIT} --folds many", "--folds"),
        (f"{FIT} -o houses.csv", "also an input"),
        (f"{FIT} --test n*.csv -o new.csv", "also an input"),
        (f"{FIT} -o a.csv --residuals a.csv", "both named"),
        ("fit empty.csv --target y -o nowhere/m.json", "does not exist"),
        ("fit empty.csv --target y --residuals r.doc", "names no table format"),
        ("predict model.json", "FILE"),
        ("predict absent.json new.csv", "Could not read the model"),
        ("predict . new.csv", "Could not read the model"),
        ("predict new.csv model.json", "not a model"),
        ("predict model.json one_class.csv", "needs 'size', 'age', 'area'"),
        ("predict model.json text.csv", "call us.*line 52"),
        ("predict model.json infinite.csv", "inf.*line 4"),
        ("predict model.json new.csv --interval 95", "such as 0.95"),
        ("predict model.json new.csv --keep name -o out.csv", "'name' is not a column"),
        ("predict model.json text.csv --na 7 --footer 1 --unseen error -o out.csv", "line 9"),
        ("predict model.json new.csv -o model.json", "also an input"),
        ("predict model.json *s.csv -o houses.csv", "also an input"),
        ("check model.json header.csv --json", "no rows"),
        ("check model.json one_class.csv", "needs 'size'"),
        ("launch", "--help"),
    ],
)
def test_wrong_input_gets_status_2_one_message_and_no_file(run, command, message):
    for name, text in BAD.items():
        Path(name).write_text(text)
    before = files()
    status, out, err = run(command)
    assert (status, out, files()) == (2, "", before)
    assert re.fullmatch(f"error: .*{message}.*\n", err)


def test_the_demo_fits_both_kinds_of_model(run):
    status, out, err = run("demo")
    assert (status, err) == (0, "")
    assert "Linear regression of body_mass_g" in out
    assert "Logistic regression of sex" in out


@pytest.mark.parametrize(
    "command", ["predict model.json", "check model.json", "fit --target price"]
)
def test_standard_input_reads_as_a_file_does(run, command):
    content = Path("houses.csv").read_bytes()
    done = subprocess.run([*COMMAND, *command.split(), "-"], input=content, capture_output=True)
    assert (done.returncode, done.stdout.decode(), "") == run(f"{command} houses.csv")


@posix
def test_a_file_behind_standard_input_is_an_input_too(run):
    before = files()
    with Path("new.csv").open() as file:
        arguments = [*COMMAND, "predict", "model.json", "-", "-o", "new.csv"]
        done = subprocess.run(arguments, stdin=file, capture_output=True)
    assert (done.returncode, files()) == (2, before)


@posix
@pytest.mark.parametrize(
    "command", [f"{FIT} -o model.json", "predict model.json houses.csv -o new.csv"]
)
def test_a_full_disk_leaves_the_earlier_file_whole(run, command):
    import resource

    before = files()
    done = subprocess.run(
        [sys.executable, "-B", *COMMAND[1:], *command.split()],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2_000, 2_000)),
    )
    assert (done.returncode, files()) == (2, before)
    assert re.fullmatch("error: Could not write.*\n", done.stderr)


@posix
def test_a_closed_pipe_ends_quietly(run):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [*COMMAND, "predict", "model.json", "new.csv"]
    done = subprocess.run(arguments, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@posix
def test_ctrl_c_ends_quietly(run):
    before, pipes = files(), {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    arguments = [*COMMAND, "predict", "model.json", "-", "-o", "new.csv"]
    with subprocess.Popen(
        arguments, **pipes, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        # More than a pipe holds, so this returns only once the command is reading.
        process.stdin.write(b"size,age,area\n" + b"90,9,east\n" * 200_000)
        process.send_signal(signal.SIGINT)
        _, err = process.communicate()
    assert (process.returncode, err, files()) == (130, b"", before)


def test_ctrl_c_while_writing_leaves_the_earlier_file_whole(run, monkeypatch):
    before = files()
    monkeypatch.setattr(os, "fsync", lambda _: signal.default_int_handler(signal.SIGINT, None))
    assert run(f"{FIT} --seed 1 -o model.json") == (130, "", "")
    assert files() == before


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_is_shown_only_on_a_terminal(monkeypatch, is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(output, "PATIENCE", 0.0)
    with output.progress():
        stage("Pondering", 0.5)
        for _ in range(500 if is_terminal else 5):
            time.sleep(0.01 * ("Pondering" not in screen.getvalue()))
    assert ("Pondering" in screen.getvalue()) == is_terminal == bool(screen.getvalue())


def test_predicting_does_not_load_the_code_that_fits(run):
    script = (
        "import sys; from slopewise.cli.main import main;"
        "main('predict model.json new.csv -o out.csv'.split()); print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "slopewise.workflow.predict" in loaded
    assert not loaded & {"slopewise.workflow.analysis", "sklearn", "pandas", "numba", "matplotlib"}
