"""The estimators on arrays, at each library's default settings."""

from functools import partial
from importlib import import_module

import numpy as np

from benchmarks.data import OTHER_TALL, TALL, WIDE, Shape
from benchmarks.job import US, Case, Job, Trial
from benchmarks.optimum import Fit, judge_components, judge_linear, judge_logistic, judge_scale
from benchmarks.peers import glmnet

# Intel's lasso is in daal4py, which comes with its extension.
PACKAGES = {"scikit-learn": "sklearn", "sklearnex": "sklearnex", "daal4py": "daal4py.sklearn"}
MODULES = {"PCA": "decomposition", "StandardScaler": "preprocessing"}

ALPHAS = np.logspace(-2, 4, 25)
CS = np.logspace(-4, 4, 10)


def estimators(name, peers=("scikit-learn",), **parameters):
    """Return contenders that fit the class of this name. A parameter may depend on the data."""

    def prepare(library, data):
        module = US if library == US else f"{PACKAGES[library]}.{MODULES.get(name, 'linear_model')}"
        make = getattr(import_module(module), name)
        given = {
            key: value(data) if callable(value) else value for key, value in parameters.items()
        }
        y = data.labels if name.startswith("Logistic") else data.y
        return Trial(lambda: make(**given).fit(data.X, y), partial(_answer, rows=len(y)))

    return {library: partial(prepare, library) for library in (US, *peers)}


def _answer(model, rows):
    name = type(model).__name__
    if name == "PCA":
        return model.components_, model.explained_variance_
    if name == "StandardScaler":
        return model.scale_
    fit, tuned = partial(Fit, model.coef_, model.intercept_), name.endswith("CV")
    if name.startswith("Logistic"):
        C = float(np.ravel(model.C_)[0] if tuned else model.C)
        return fit(l2=1 / C, note=f"C {C:.3g}" * tuned)
    alpha = float(model.alpha_ if tuned else getattr(model, "alpha", 0.0))
    note = f"alpha {alpha:.3g}" * tuned
    if name.startswith(("Lasso", "ElasticNet")):
        mix = getattr(model, "l1_ratio", 1.0)
        return fit(rows * alpha * mix, rows * alpha * (1 - mix), note)
    return fit(l2=alpha, note=note)


def glum(data, family, l1=0.0, l2=0.0):
    from glum import GeneralizedLinearRegressor

    y = data.labels if family == "binomial" else data.y
    settings = {"family": family, "alpha": (l1 + l2) / len(y), "l1_ratio": float(l1 > 0)}
    return Trial(
        lambda: GeneralizedLinearRegressor(**settings).fit(data.X, y),
        lambda model: Fit(model.coef_, model.intercept_, l1, l2),
    )


def statsmodels(data, name, then=lambda result: None):
    from statsmodels import api

    X = api.add_constant(data.X)

    def run():
        result = (
            api.OLS(data.y, X).fit() if name == "OLS" else api.Logit(data.labels, X).fit(disp=0)
        )
        then(result)
        return result.params

    return Trial(
        run, lambda params: Fit(params[1:], params[0], note="no penalty" * (name != "OLS"))
    )


def with_table(data, name, **parameters):
    make = getattr(import_module(US), name)
    y = data.y if name == "LinearRegression" else data.labels

    def run():
        model = make(**parameters).fit(data.X, y)
        return model, model.summary(data.X, y).coefficients

    return Trial(run, lambda result: _answer(result[0], len(y)))


def _table_of(result):
    return result.bse, result.tvalues, result.pvalues, result.conf_int()


def _lasso_alpha(data):
    """Return a twentieth of the penalty that leaves no coefficient."""
    return np.abs((data.y - data.y.mean()) @ data.X).max() / len(data.y) / 20


def cases(shapes, contenders, judge, prefix=""):
    return [Case(f"{prefix}{shape}", shape, contenders, judge) for shape in shapes]


def _with_glmnet(contenders, prepare):
    return contenders | ({"glmnet": prepare} if glmnet.is_installed() else {})


BOTH = "scikit-learn", "sklearnex"
TUNED = "15× scikit-learn and 2× glmnet on tall data, none under 5×; 5× scikit-learn at 50kx1000"
SPECIAL = "2× the fastest peer, as a mean over this and the other special jobs; none under 0.9×"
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

linear = estimators("LinearRegression", BOTH) | {
    "glum": partial(glum, family="normal"),
    "statsmodels": partial(statsmodels, name="OLS"),
}
logistic = estimators("LogisticRegression", BOTH)
logistic_and_glum = logistic | {"glum": partial(glum, family="binomial", l2=1.0)}
logistic_all = logistic_and_glum | {"statsmodels": partial(statsmodels, name="Logit")}
ridge_cv = _with_glmnet(estimators("RidgeCV", alphas=ALPHAS), partial(glmnet.ridge, alphas=ALPHAS))
lasso_cv = _with_glmnet(estimators("LassoCV"), glmnet.lasso)
logistic_cv = _with_glmnet(
    estimators("LogisticRegressionCV", scoring="neg_log_loss"), partial(glmnet.logistic, Cs=CS)
)
wide_lasso = estimators("Lasso", ("scikit-learn", "daal4py"), alpha=_lasso_alpha) | {
    "glum": lambda data: glum(data, "normal", l1=_lasso_alpha(data) * len(data.y))
}
linear_table = {
    US: partial(with_table, name="LinearRegression"),
    "statsmodels": partial(statsmodels, name="OLS", then=_table_of),
}
logistic_table = {
    US: partial(with_table, name="LogisticRegression", C=np.inf),
    "statsmodels": partial(statsmodels, name="Logit", then=_table_of),
}

JOBS = {
    "linear": Job(
        "LinearRegression",
        "1.2× sklearnex, none under 0.8×; extra memory under a quarter of X",
        cases(TALL + OTHER_TALL, linear, judge_linear),
    ),
    "logistic": Job(
        "LogisticRegression",
        "4× the fastest peer, none under 2×; distance under 1e-6; memory under a quarter of X",
        cases(TALL + OTHER_TALL, logistic_all, judge_logistic),
    ),
    "ridge-cv": Job("RidgeCV over 25 penalties", TUNED, cases(TALL, ridge_cv, judge_linear)),
    "lasso-cv": Job("LassoCV", TUNED, cases(TALL, lasso_cv, judge_linear)),
    "logistic-cv": Job(
        "LogisticRegressionCV, on log loss", TUNED, cases(TALL, logistic_cv, judge_logistic)
    ),
    "multinomial": Job(
        "LogisticRegression with many classes",
        SPECIAL,
        cases(
            [Shape(300_000, 40, classes=4), Shape(60_000, 200, classes=10)],
            logistic,
            judge_logistic,
        ),
    ),
    "pca": Job(
        "PCA",
        SPECIAL,
        cases([*TALL, OTHER_TALL[0]], estimators("PCA", BOTH), judge_components, "all of ")
        + cases(
            [TALL[2], WIDE[0]], estimators("PCA", BOTH, n_components=10), judge_components, "10 of "
        ),
    ),
    "wide-ridge": Job("Ridge", SPECIAL, cases(WIDE, estimators("Ridge", BOTH), judge_linear)),
    "wide-lasso": Job("Lasso", SPECIAL, cases(WIDE, wide_lasso, judge_linear)),
    "sparse": Job(
        "LogisticRegression on sparse rows",
        SPECIAL,
        cases([Shape(500_000, 1000, filled=10)], logistic_and_glum, judge_logistic)
        + cases([Shape(200_000, 50_000, filled=40)], logistic, judge_logistic),
    ),
    "small": Job(
        "warm fits to 500x10",
        "2× scikit-learn, none under 1.2×",
        [
            Case(name, Shape(500, 10), estimators(name, **SMALL_SETTINGS.get(name, {})), judge)
            for name, judge in SMALL.items()
        ],
    ),
    "summary": Job(
        "a fit with its coefficient table",
        "20× statsmodels for linear, 10× for logistic",
        cases([TALL[1]], linear_table, judge_linear, "linear ")
        + cases([TALL[1]], logistic_table, judge_logistic, "logistic "),
    ),
}
