"""The penalised and tuned estimators, PCA and StandardScaler, and every estimator on few rows."""

from functools import partial

import numpy as np

from benchmarks.contenders import BOTH, cases, estimators, glum
from benchmarks.data import FLOAT32, OFFSET, SMALLER, TALL, WIDE, Shape
from benchmarks.job import OTHER, Case, Job
from benchmarks.optimum import judge_components, judge_linear, judge_logistic, judge_scale
from benchmarks.peers import glmnet

ALPHAS = np.logspace(-2, 4, 25)
CS = np.logspace(-4, 4, 10)

SMALL = {
    "LinearRegression": judge_linear,
    "Ridge": judge_linear,
    "Lasso": judge_linear,
    "ElasticNet": judge_linear,
    "RidgeCV": judge_linear,
    "LassoCV": judge_linear,
    "ElasticNetCV": judge_linear,
    "LogisticRegression": judge_logistic,
    "LogisticRegressionCV": judge_logistic,
    "PCA": judge_components,
    "StandardScaler": judge_scale,
}
# The default penalty of 1 would leave the lasso and the elastic net little to fit.
SMALL_SETTINGS = {
    "Lasso": {"alpha": 0.05},
    "ElasticNet": {"alpha": 0.05},
    "LogisticRegressionCV": {"scoring": "neg_log_loss"},
}


def _lasso_alpha(data):
    """Return a twentieth of the penalty that leaves no coefficient."""
    return np.abs((data.y - data.y.mean()) @ data.X).max() / len(data.y) / 20


def _sparse_fits(name, mix):
    def in_glum(data):
        total = _lasso_alpha(data) * len(data.y)
        return glum(data, "normal", total * mix, total * (1 - mix))

    return estimators(name, ("scikit-learn", "daal4py"), alpha=_lasso_alpha) | {"glum": in_glum}


def _with_glmnet(contenders, prepare):
    return contenders | ({"glmnet": prepare} if glmnet.version() else {})


ridge_cv = _with_glmnet(estimators("RidgeCV", alphas=ALPHAS), partial(glmnet.ridge, alphas=ALPHAS))
lasso_cv = _with_glmnet(estimators("LassoCV"), glmnet.lasso)
logistic_cv = _with_glmnet(
    estimators("LogisticRegressionCV", scoring="neg_log_loss"), partial(glmnet.logistic, Cs=CS)
)

JOBS = {
    "ridge": Job(
        "Ridge, on tall and on wide data",
        OTHER,
        cases(TALL[:2], estimators("Ridge", BOTH), judge_linear)
        + cases(WIDE, estimators("Ridge"), judge_linear),
    ),
    "lasso": Job(
        "Lasso and ElasticNet, at a twentieth of the penalty that leaves the lasso no coefficient",
        OTHER,
        cases([TALL[0], SMALLER[2]], _sparse_fits("Lasso", 1.0), judge_linear)
        + cases([SMALLER[1]], _sparse_fits("ElasticNet", 0.5), judge_linear, "ElasticNet, ")
        + cases(WIDE, estimators("Lasso", alpha=_lasso_alpha), judge_linear),
    ),
    "ridge-cv": Job("RidgeCV over 25 penalties", OTHER, cases(SMALLER, ridge_cv, judge_linear)),
    "lasso-cv": Job("LassoCV", OTHER, cases(SMALLER, lasso_cv, judge_linear)),
    "logistic-cv": Job(
        "LogisticRegressionCV, on log loss", OTHER, cases(SMALLER, logistic_cv, judge_logistic)
    ),
    "pca": Job(
        "PCA",
        OTHER,
        cases([*TALL, OFFSET], estimators("PCA", BOTH), judge_components, "all of ")
        + cases(
            [TALL[2], WIDE[0]], estimators("PCA", BOTH, n_components=10), judge_components, "10 of "
        ),
    ),
    "scaler": Job(
        "StandardScaler",
        OTHER,
        cases([TALL[0], OFFSET, FLOAT32], estimators("StandardScaler"), judge_scale),
    ),
    "small": Job(
        "warm fits to 500x10",
        OTHER,
        [
            Case(name, Shape(500, 10), estimators(name, **SMALL_SETTINGS.get(name, {})), judge)
            for name, judge in SMALL.items()
        ],
    ),
}
