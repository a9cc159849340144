"""Regression that predicts, explains itself and says what is wrong.

Names are imported when first used, so that the command line never loads scikit-learn and the
estimators never load Polars.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from slopewise import metrics as metrics
    from slopewise.errors import InputError as InputError
    from slopewise.estimators.lasso import ElasticNet as ElasticNet
    from slopewise.estimators.lasso import Lasso as Lasso
    from slopewise.estimators.lasso_cv import ElasticNetCV as ElasticNetCV
    from slopewise.estimators.lasso_cv import LassoCV as LassoCV
    from slopewise.estimators.linear import LinearRegression as LinearRegression
    from slopewise.estimators.logistic import LogisticRegression as LogisticRegression
    from slopewise.estimators.logistic_cv import LogisticRegressionCV as LogisticRegressionCV
    from slopewise.estimators.pca import PCA as PCA
    from slopewise.estimators.ridge import Ridge as Ridge
    from slopewise.estimators.ridge_cv import RidgeCV as RidgeCV
    from slopewise.estimators.scaler import StandardScaler as StandardScaler
    from slopewise.workflow.compare import compare as compare
    from slopewise.workflow.explore import explore as explore
    from slopewise.workflow.fit import fit as fit
    from slopewise.workflow.model import Model as Model
    from slopewise.workflow.model import load as load

__version__ = "0.1.0"

_HOMES = {
    "fit": "workflow.fit",
    "load": "workflow.model",
    "Model": "workflow.model",
    "compare": "workflow.compare",
    "explore": "workflow.explore",
    "InputError": "errors",
    "LinearRegression": "estimators.linear",
    "Ridge": "estimators.ridge",
    "RidgeCV": "estimators.ridge_cv",
    "Lasso": "estimators.lasso",
    "ElasticNet": "estimators.lasso",
    "LassoCV": "estimators.lasso_cv",
    "ElasticNetCV": "estimators.lasso_cv",
    "LogisticRegression": "estimators.logistic",
    "LogisticRegressionCV": "estimators.logistic_cv",
    "PCA": "estimators.pca",
    "StandardScaler": "estimators.scaler",
}

__all__ = [*_HOMES, "metrics"]


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return import_module("slopewise.metrics")
    if name not in _HOMES:
        raise AttributeError(f"module 'slopewise' has no attribute {name!r}")
    return getattr(import_module(f"slopewise.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
