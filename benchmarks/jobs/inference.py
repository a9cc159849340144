"""A fit with its coefficient table, with classical and with robust standard errors."""

from functools import partial
from importlib import import_module

import numpy as np

from benchmarks.contenders import answer_of, class_of, target_of
from benchmarks.data import Shape
from benchmarks.files import Seeded, frame_of
from benchmarks.job import OTHER, US, Case, Job, Trial
from benchmarks.jobs.commands import SLOPEWISE
from benchmarks.measure import script, whole_process
from benchmarks.optimum import Fit, judge_linear, judge_logistic

SHAPE, TABLE = Shape(200_000, 40), Seeded(100_000, 12)
ESTIMATORS = {
    "linear": ("LinearRegression", {}, judge_linear),
    "logistic": ("LogisticRegression", {"C": np.inf}, judge_logistic),
}


def _first_error(value):
    return f"first standard error {value:.6g}"


def our_summary(data, task, robust):
    name, parameters, _ = ESTIMATORS[task]
    make, y = class_of(US, name), target_of(name, data)

    def run():
        model = make(**parameters).fit(data.X, y)
        return model, model.summary(data.X, y, robust=robust).coefficients

    def read(result):
        note = _first_error(result[1][1]["std_error"])
        return answer_of(result[0], len(y))._replace(note=note)

    return Trial(run, read)


def their_summary(data, task, robust):
    from statsmodels import api

    X, errors = api.add_constant(data.X), {"cov_type": robust or "nonrobust"}

    def run():
        if task == "linear":
            fit = api.OLS(data.y, X).fit(**errors)
        else:
            fit = api.Logit(data.labels, X).fit(disp=0, **errors)
        return fit.params, fit.bse, fit.pvalues, fit.conf_int()

    return Trial(run, lambda table: Fit(table[0][1:], table[0][0], note=_first_error(table[1][1])))


def _summary_case(task, robust=None):
    contenders = {US: our_summary, "statsmodels": their_summary}
    prepared = {name: partial(each, task=task, robust=robust) for name, each in contenders.items()}
    return Case(f"{task}, {robust or 'classical'}, {SHAPE}", SHAPE, prepared, ESTIMATORS[task][2])


def our_robust_fit(path):
    fit, frame = import_module(US).fit, frame_of(path)

    def read(result):
        return _first_error(result[0].coefficients.set_index("term")["std_error"]["x0"])

    return Trial(lambda: (model := fit(frame, "target", robust="HC3", folds=0), str(model)), read)


def their_robust_fit(path):
    from benchmarks.peers.robust import fitted

    frame = frame_of(path)
    return Trial(lambda: fitted(frame, "target"), lambda fit: _first_error(fit[0].bse["x0"]))


IN_PYTHON = {US: our_robust_fit, "statsmodels": their_robust_fit}
AS_COMMAND = {
    US: lambda path: whole_process(
        SLOPEWISE, "fit", path, "--target", "target", "--robust", "HC3", "--folds", 0
    ),
    "statsmodels": lambda path: whole_process(*script("robust"), path, "target"),
}

JOBS = {
    "summary": Job(
        "an estimator's fit and coefficient table",
        OTHER,
        [_summary_case(task) for task in ESTIMATORS],
    ),
    "robust": Job(
        "the same with robust errors, and a table's fit without cross-validation",
        OTHER,
        [
            _summary_case("linear", "HC3"),
            # statsmodels has no correction for leverage in a logistic fit.
            _summary_case("logistic", "HC0"),
            Case("Python, HC3, 100k rows", TABLE, IN_PYTHON),
            Case("command, HC3, 100k rows", TABLE, AS_COMMAND),
        ],
    ),
}
