"""Each command, timed from start to exit, and the call that does its work on a pandas frame."""

import pickle
import re
import sys
from functools import partial
from importlib import import_module
from pathlib import Path

from benchmarks.files import Real, Seeded, first_rows, frame_of
from benchmarks.job import COMMAND, OTHER, US, Case, Job, Trial
from benchmarks.measure import script, whole_process

SLOPEWISE = Path(sys.executable).with_name("slopewise")
TRAINING_ROWS = 20_000

FLIGHTS = "month", "hour", "dep_delay", "distance", "carrier", "origin", "dest"
AMES, DEAR_AMES = Real("openintro/ames", "price"), Real("openintro/ames", "price", above=200_000)
TABLES = {
    "penguins, linear": Real("palmerpenguins/penguins", "body_mass_g"),
    "800 rows, logistic": Seeded(800, 6, classes=2),
    "diamonds, linear": Real("ggplot2/diamonds", "price"),
    "80k rows, logistic": Seeded(80_000, 24, classes=2),
    "600k rows, linear": Seeded(600_000, 10),
    "flights, logistic": Real("nycflights13/flights", "arr_delay", FLIGHTS, 15),
    "Ames, linear": AMES,
    "Ames, separated": DEAR_AMES,
    "lending_club, separated": Real("modeldata/lending_club", "Class"),
    "150k rows, 1 event in 1,000": Seeded(150_000, 15, classes=2, rare=True),
    "80k rows, 500 levels, linear": Seeded(80_000, 6, levels=500),
    "80k rows, 500 levels, logistic": Seeded(80_000, 6, classes=2, levels=500),
    "150k rows, 5,000 levels, linear": Seeded(150_000, 6, levels=5000),
    "150k rows, 5,000 levels, logistic": Seeded(150_000, 6, classes=2, levels=5000),
    "25k rows, 20 classes": Seeded(25_000, 12, classes=20),
    "8k rows, 500 columns": Seeded(8000, 500),
}
FEW, MANY, MILLION = Seeded(3000), Seeded(300_000), Seeded(1_000_000)


def _sw():
    return import_module(US)


def _peer(name):
    return import_module(f"benchmarks.peers.{name}")


def our_score(model):
    """Return a model's cross-validated R² or log loss, as text."""
    metrics = model.to_dict()["validation"]["metrics"]
    name = "r2" if "r2" in metrics else "log_loss"
    return f"{name} {metrics[name]['value']:.4f}"


def _their_score(printed):
    loss, name, value = re.search(r"test_(neg_)?(r2|log_loss) +(\S+)", printed).groups()
    return f"{name} {float(value) * (-1 if loss else 1):.4f}"


def our_fit_command(path):
    model = path.with_name("model.json")
    command = SLOPEWISE, "fit", path, "--target", "target", "-o", model
    return whole_process(*command, read=lambda _: our_score(_sw().load(model)))


def their_fit_command(path):
    model = path.with_name("model.pickle")
    return whole_process(*script("pipeline"), path, "target", model, read=_their_score)


def our_fit(path):
    fit, frame = _sw().fit, frame_of(path)
    return Trial(lambda: (model := fit(frame, "target"), str(model)), lambda r: our_score(r[0]))


def their_fit(path):
    fit = partial(_peer("pipeline").fitted, frame_of(path), "target")
    return Trial(fit, lambda result: _their_score(result[1]))


def _our_model(path):
    """Return the file of a model of a table's first rows."""
    if not (file := path.with_name("trained.json")).exists():
        our_fit_command(first_rows(path, TRAINING_ROWS)).run()
        path.with_name("model.json").rename(file)
    return file


def _their_model(path):
    if not (file := path.with_name("trained.pickle")).exists():
        their_fit_command(first_rows(path, TRAINING_ROWS)).run()
        path.with_name("model.pickle").rename(file)
    return file


def _unpickled(file):
    return pickle.loads(file.read_bytes())


def _new_rows(path, rows):
    return first_rows(path, rows) if rows else path


def our_predict_command(path, rows=None):
    new, output = _new_rows(path, rows), path.with_name("scored.csv")
    return whole_process(SLOPEWISE, "predict", _our_model(path), new, "-o", output)


def their_predict_command(path, rows=None):
    new, output = _new_rows(path, rows), path.with_name("scored.csv")
    return whole_process(*script("predict"), _their_model(path), new, output)


def our_predict(path, rows=None):
    return Trial(partial(_sw().load(_our_model(path)).predict, frame_of(_new_rows(path, rows))))


def their_predict(path, rows=None):
    pipeline = _unpickled(_their_model(path))
    method = getattr(pipeline, "predict_proba", pipeline.predict)
    return Trial(partial(method, frame_of(_new_rows(path, rows))))


def our_load(path):
    return Trial(partial(_sw().load, _our_model(path)))


def their_load(path):
    return Trial(partial(_unpickled, _their_model(path)))


def our_check_command(path):
    return whole_process(SLOPEWISE, "check", _our_model(path), path)


def their_check_command(path):
    training = first_rows(path, TRAINING_ROWS)
    return whole_process(*script("drift"), _their_model(path), training, path, "target")


def our_check(path):
    model, frame = _sw().load(_our_model(path)), frame_of(path)
    return Trial(lambda: str(model.check(frame)))


def their_check(path):
    pipeline, frame = _unpickled(_their_model(path)), frame_of(path)
    return Trial(partial(_peer("drift").checked, pipeline, frame[:TRAINING_ROWS], frame, "target"))


def our_explore_command(path):
    return whole_process(SLOPEWISE, "explore", path, "--target", "target")


def their_explore_command(path):
    return whole_process(*script("overview"), path, "target")


def our_explore(path):
    explore, frame = _sw().explore, frame_of(path)
    return Trial(lambda: str(explore(frame, "target")))


def their_explore(path):
    return Trial(partial(_peer("overview").overview, frame_of(path), "target"))


def our_report_command(path):
    report = path.with_name("report.html")
    return whole_process(SLOPEWISE, "fit", path, "--target", "target", "--report", report)


def their_report_command(path):
    return whole_process(*script("plots"), path, "target", path.with_name("report.html"))


def our_report(path):
    fit, frame = _sw().fit, frame_of(path)
    return Trial(lambda: fit(frame, "target").report(path.with_name("report.html")))


def their_report(path):
    report = path.with_name("report.html")
    return Trial(partial(_peer("plots").report, frame_of(path), "target", report))


def _cases(prefix, ours, theirs, tables, **settings):
    contenders = {US: partial(ours, **settings), "script": partial(theirs, **settings)}
    return [Case(prefix + label, recipe, contenders) for label, recipe in tables.items()]


CHECKED = {"3k rows": FEW, "300k rows": MANY}
EXPLORED = {"Ames": AMES, "300k rows": MANY}
REPORTED = {"3k rows, linear": FEW, "80k rows, logistic": TABLES["80k rows, logistic"]}
SCORED = {"1M rows": MILLION, "300k rows, logistic": Seeded(300_000, classes=2)}

JOBS = {
    "fit": Job(
        "`slopewise fit`, against a pandas and scikit-learn script that encodes, cross-validates "
        "and fits",
        COMMAND,
        _cases("", our_fit_command, their_fit_command, TABLES),
    ),
    "sw-fit": Job(
        "`sw.fit` on a pandas frame, against the same script's work",
        OTHER,
        _cases("", our_fit, their_fit, TABLES),
    ),
    "predict": Job(
        "`slopewise predict` and `Model.predict`, against that script's pipeline",
        OTHER,
        _cases("command, ", our_predict_command, their_predict_command, {"1 row": FEW}, rows=1)
        + _cases("command, ", our_predict_command, their_predict_command, {"1M rows": MILLION})
        + _cases("Python, ", our_predict, their_predict, {"1 row": FEW}, rows=1)
        + _cases("Python, ", our_predict, their_predict, SCORED),
    ),
    "load": Job(
        "`sw.load`, against unpickling the pipeline",
        OTHER,
        _cases("", our_load, their_load, {"11 columns": FEW, "Ames": AMES}),
    ),
    "check": Job(
        "`slopewise check` and `Model.check`, against scoring and a SciPy test of each column",
        OTHER,
        _cases("command, ", our_check_command, their_check_command, CHECKED)
        + _cases("Python, ", our_check, their_check, CHECKED),
    ),
    "explore": Job(
        "`slopewise explore` and `sw.explore`, against pandas's summaries, correlations and PCA",
        OTHER,
        _cases("command, ", our_explore_command, their_explore_command, EXPLORED)
        + _cases("Python, ", our_explore, their_explore, EXPLORED),
    ),
    "report": Job(
        "a fit with its report, against the pipeline with a page of about ten Matplotlib plots",
        OTHER,
        _cases("command, ", our_report_command, their_report_command, REPORTED)
        + _cases("Python, ", our_report, their_report, REPORTED),
    ),
    "help": Job(
        "`slopewise --help`",
        "under 0.25 s",
        [Case("--help", FEW, {US: lambda _: whole_process(SLOPEWISE, "--help")})],
    ),
}
