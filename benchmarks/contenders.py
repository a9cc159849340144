"""Estimators of several libraries as contenders, at their default settings."""

from functools import partial
from importlib import import_module

import numpy as np

from benchmarks.job import US, Case, Trial
from benchmarks.optimum import Fit

# Intel's lasso is in daal4py, which comes with its extension.
PACKAGES = {"scikit-learn": "sklearn", "sklearnex": "sklearnex", "daal4py": "daal4py.sklearn"}
MODULES = {"PCA": "decomposition", "StandardScaler": "preprocessing"}
BOTH = "sklearnex", "scikit-learn"


def module_of(library, name):
    return US if library == US else f"{PACKAGES[library]}.{MODULES.get(name, 'linear_model')}"


def class_of(library, name):
    return getattr(import_module(module_of(library, name)), name)


def target_of(name, data):
    return data.labels if name.startswith("Logistic") else data.y


def each_library(prepare, peers, **settings):
    """Return us and some peers as contenders, from a function of the data and the library."""
    return {library: partial(prepare, library=library, **settings) for library in (US, *peers)}


def cases(shapes, contenders, judge, prefix=""):
    return [Case(f"{prefix}{shape}", shape, contenders, judge) for shape in shapes]


def _fit(data, library, name, parameters):
    make, y = class_of(library, name), target_of(name, data)
    given = {key: value(data) if callable(value) else value for key, value in parameters.items()}
    weights = {} if data.weights is None else {"sample_weight": data.weights}
    return Trial(lambda: make(**given).fit(data.X, y, **weights), partial(answer_of, rows=len(y)))


def estimators(name, peers=("scikit-learn",), **parameters):
    """Return contenders that fit the class of this name. A parameter may depend on the data."""
    return each_library(_fit, peers, name=name, parameters=parameters)


def answer_of(model, rows):
    """Return what the judge of a fitted estimator's kind takes."""
    name = type(model).__name__
    if name.endswith("PCA"):
        return model.components_, model.explained_variance_
    if name == "StandardScaler":
        return model.scale_
    fit, tuned = partial(Fit, model.coef_, model.intercept_), name.endswith("CV")
    if name.startswith("Logistic"):
        C = float(np.ravel(model.C_)[0] if tuned else model.C)
        return fit(l2=1 / C, note=f"at C {C:.3g}" * tuned)
    alpha = float(model.alpha_ if tuned else getattr(model, "alpha", 0.0))
    note = f"at alpha {alpha:.3g}" * tuned
    if name.startswith(("Lasso", "ElasticNet")):
        mix = getattr(model, "l1_ratio", 1.0)
        return fit(rows * alpha * mix, rows * alpha * (1 - mix), note)
    return fit(l2=alpha, note=note)


def glum(data, family, l1=0.0, l2=0.0):
    """Return glum's fit with the penalty of a `Fit`."""
    from glum import GeneralizedLinearRegressor

    y = data.labels if family == "binomial" else data.y
    total = len(y) if data.weights is None else data.weights.sum()
    settings = {"family": family, "alpha": (l1 + l2) / total, "l1_ratio": l1 and l1 / (l1 + l2)}
    return Trial(
        lambda: GeneralizedLinearRegressor(**settings).fit(data.X, y, data.weights),
        lambda model: Fit(model.coef_, model.intercept_, l1, l2),
    )
