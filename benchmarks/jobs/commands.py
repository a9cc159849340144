"""The command line, timed from start to exit."""

import sys
from pathlib import Path

from benchmarks.files import Real, Seeded
from benchmarks.job import US, Case, Job
from benchmarks.measure import output_of, whole_process

SLOPEWISE = Path(sys.executable).with_name("slopewise")
SCRIPT = sys.executable, Path(__file__).parents[1] / "peers" / "pipeline.py"

FLIGHTS = "month", "hour", "dep_delay", "distance", "carrier", "origin", "dest"
TRAINING_ROWS = 20_000


def _our_fit(path):
    return SLOPEWISE, "fit", path, "--target", "target", "-o", path.with_name("model.json")


def _script_fit(path):
    return *SCRIPT, "fit", path, "target", path.with_name("model.pickle")


def _training_file(path):
    training = path.with_name("training.csv")
    training.write_bytes(b"\n".join(path.read_bytes().split(b"\n", TRAINING_ROWS)[:-1]) + b"\n")
    return training


def our_predict(path):
    *_, model = fit = _our_fit(_training_file(path))
    output_of(*fit)
    return whole_process(SLOPEWISE, "predict", model, path, "-o", path.with_name("scored.csv"))


def script_predict(path):
    *_, model = fit = _script_fit(_training_file(path))
    output_of(*fit)
    return whole_process(*SCRIPT, "predict", model, path, path.with_name("scored.csv"))


FIT = {
    US: lambda path: whole_process(*_our_fit(path)),
    "scikit-learn": lambda path: whole_process(*_script_fit(path)),
}
PREDICT = {US: our_predict, "scikit-learn": script_predict}
REPORT = {
    US: lambda path: whole_process(*_our_fit(path), "--report", path.with_name("report.html")),
    "no-report": FIT[US],
}

JOBS = {
    "fit": Job(
        "slopewise fit, against a pandas script that encodes, cross-validates and fits",
        "4× the script, none under 2×",
        [
            Case("diamonds", Real("ggplot2/diamonds", "price"), FIT),
            Case("flights, delay", Real("nycflights13/flights", "arr_delay", FLIGHTS), FIT),
            Case("flights, late", Real("nycflights13/flights", "arr_delay", FLIGHTS, 15), FIT),
        ],
    ),
    "predict": Job(
        "slopewise predict, against pandas with a pickled pipeline",
        "3× the script",
        [Case("1M rows", Seeded(1_000_000), PREDICT)],
    ),
    "report": Job(
        "slopewise fit with --report, against the same without",
        "at most 2 s added",
        [
            Case(f"{task}, {label}", Seeded(rows, classes=task == "logistic"), REPORT)
            for label, rows in (("3k", 3000), ("3M", 3_000_000))
            for task in ("linear", "logistic")
        ],
    ),
    "help": Job(
        "slopewise --help",
        "under 0.25 s",
        [Case("--help", Seeded(3000), {US: lambda _: whole_process(SLOPEWISE, "--help")})],
    ),
}
