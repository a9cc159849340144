"""What the linear regressors share: taking in the rows, keeping a fit, and predicting."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from slopewise.blocks.block import Matrix, Vector
from slopewise.errors import InputError
from slopewise.estimators.base import FLAG, ConvergenceWarning, Rule, check_parameters, margins
from slopewise.estimators.batches import remember
from slopewise.estimators.inputs import (
    checked_features,
    checked_targets,
    checked_weights,
    require_aligned,
)
from slopewise.estimators.placement import dataset_of, on_host, where_the_rows_are
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.factorise import GRAM_CONDITION
from slopewise.fitting.solution import Solution


class Problem(NamedTuple):
    """What was handed to `fit`, checked, and the same as a dataset."""

    X: Any
    y: Matrix
    weights: Vector | None
    data: Dataset

    @property
    def targets(self) -> int:
        return 1 if self.y.ndim == 1 else int(self.y.shape[1])

    @property
    def weight(self) -> float:
        """The total weight, which turns a mean loss into the engine's sum."""
        return float(len(self.y) if self.weights is None else self.weights.sum())

    def with_targets_on_host(self) -> "Problem":
        """Return the same problem with `y` and `weights` where splitters and scorers want them."""
        y, weights = on_host(self.y, self.weights)
        return self._replace(y=y, weights=weights)


class LinearRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A model whose prediction is X `coef_`ᵀ + `intercept_`."""

    fit_intercept: bool

    @where_the_rows_are
    def predict(self, X: Any) -> Matrix:
        """Predict the target of each row of X.

        Parameters
        ----------
        X : array, sparse matrix or table of shape (n_samples, n_features)
            The same columns as were fitted.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
        """
        return margins(self, X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R² of the predictions for X."""
        from sklearn.metrics import r2_score

        y, predicted, weights = on_host(y, self.predict(X), sample_weight)
        return float(r2_score(y, predicted, sample_weight=weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = True
        return tags

    def _problem(
        self, X: Any, y: Any, sample_weight: Any, rules: dict[str, Rule], reset: bool = True
    ) -> Problem:
        """Check the parameters against their rules, and the arguments against one another."""
        check_parameters(self, {"fit_intercept": FLAG, **rules})
        require_aligned(X, y=y, sample_weight=sample_weight)
        X = checked_features(self, X, reset=reset)
        y = checked_targets(self, y, X.shape[0])
        weights = checked_weights(sample_weight, len(y))
        data = dataset_of(X, y[:, None] if y.ndim == 1 else y, weights, bool(self.fit_intercept))
        return Problem(X, y, weights, data)

    def _remember(self, data: Dataset, solution: Solution) -> None:
        """Keep what `partial_fit` needs to go on from a fit, unless moments would not do."""
        is_sure = solution.factor is None or solution.factor.condition < GRAM_CONDITION
        remember(self, data, solution.moments if is_sure else None)

    def _keep(self, problem: Problem, shifted: Matrix) -> None:
        """Set `coef_` and `intercept_` from a column of the dataset's coefficients per target."""
        own = problem.data.own_units(shifted)
        own = own[:, 0] if problem.y.ndim == 1 else own
        slopes = np.ascontiguousarray(own[int(problem.data.intercept) :].T)
        self.coef_ = slopes.ravel() if problem.targets == 1 else slopes
        self.intercept_ = own[0].copy() if problem.data.intercept else 0.0


def checked_alphas(name: str, alphas: Any, least: str = ">=") -> Vector:
    """Return one or more strengths of a penalty as a vector. `least` compares them with zero."""
    try:
        strengths = np.atleast_1d(np.asarray(alphas))
    except ValueError:
        strengths = np.empty(0)
    if strengths.dtype.kind not in "fiu" or strengths.ndim != 1 or not len(strengths):
        raise InputError(f"{name} must be a number or a list of numbers. Got {alphas!r} instead.")
    allowed = (strengths > 0 if least == ">" else strengths >= 0) & (strengths < np.inf)
    if not allowed.all():
        k = int(allowed.argmin())
        place = f"{name}[{k}]" if np.ndim(alphas) else name
        raise InputError(f"{place} == {strengths[k]}, must be {least} 0.0 and finite.")
    return strengths.astype(np.float64)


def warn_if_short(solution: Solution) -> None:
    """Say so if an iteration on a very large design ran out of steps."""
    if not solution.converged:
        warnings.warn(
            f"The fit did not converge in {solution.steps:,} steps, as the columns are nearly "
            "dependent or differ greatly in size. Scale them, or strengthen the penalty.",
            ConvergenceWarning,
            stacklevel=3,
        )
