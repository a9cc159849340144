"""Ridge regression that chooses its own penalty, as a scikit-learn estimator."""

import warnings
from inspect import signature
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.errors import InputError, SlopewiseWarning
from slopewise.estimators.base import FLAG, NONE, Rule, one_of
from slopewise.estimators.placement import on_host
from slopewise.estimators.regressor import LinearRegressor, Problem, checked_alphas, warn_if_short
from slopewise.estimators.ridge import Ridge
from slopewise.estimators.splits import routed, router, splits_of
from slopewise.fitting.held_out import Fold, Folds
from slopewise.fitting.leave_one_out import leave_one_out
from slopewise.fitting.ridge import fit_ridge, is_vast, is_wide, ridge_path

RULES = {
    "scoring": Rule(lambda value: isinstance(value, str) or callable(value), "a scorer") | NONE,
    "gcv_mode": one_of("auto", "svd", "eigen", None),
    "store_cv_results": FLAG,
    "alpha_per_target": FLAG,
}

# The scores that follow from squared errors, and so from a fold's moments.
FROM_SQUARES = (None, "r2", "neg_mean_squared_error", "neg_root_mean_squared_error")


class RidgeCV(LinearRegressor):
    """Ridge regression with the alpha that predicts unseen rows best.

    By default every row is left out in turn, which takes two passes over X for all the alphas.

    Parameters
    ----------
    alphas : array of shape (n_alphas,), default=(0.1, 1.0, 10.0)
        The strengths to try, as in `Ridge`.
    fit_intercept : bool, default=True
    scoring : str or callable, optional
        A scikit-learn scorer. The default is minus the mean squared error for leave-one-out, and
        R² for folds.
    cv : int, splitter or iterable of splits, optional
        Folds to use in place of leave-one-out.
    store_cv_results : bool, default=False
        Whether to keep `cv_results_`. For leave-one-out only.
    alpha_per_target : bool, default=False
        Whether each target chooses its own alpha. For leave-one-out only.
    gcv_mode
        Accepted as scikit-learn's, and without effect.

    Attributes
    ----------
    alpha_, best_score_ : float or ndarray of shape (n_targets,)
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
    intercept_ : float or ndarray of shape (n_targets,)
    cv_results_ : ndarray of shape (n_samples, n_alphas) or (n_samples, n_targets, n_alphas)
        Each left-out row's weighted squared error, or its prediction if there is a `scoring`.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> RidgeCV().fit([[0], [1], [2], [3]], [0.1, 0.9, 2.1, 2.9]).alpha_
    0.1
    """

    alpha_: Any
    best_score_: Any

    def __init__(
        self,
        alphas: Any = (0.1, 1.0, 10.0),
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
    ) -> None:
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.cv = cv
        self.gcv_mode = gcv_mode
        self.store_cv_results = store_cv_results
        self.alpha_per_target = alpha_per_target

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose alpha and fit the model.

        The arguments are those of `LinearRegression.fit`. With metadata routing enabled, `params`
        go to the splitter and the scorer.
        """
        problem = self._problem(X, y, sample_weight, RULES)
        if self.cv is not None or self.scoring is not None or self.store_cv_results:
            problem = problem.with_targets_on_host()
        alphas = checked_alphas("alphas", self.alphas, ">" if self.cv is None else ">=")
        for_splitter, for_scorer = routed(self, problem.weights, params)
        self.__dict__.pop("cv_results_", None)
        if self.cv is None:
            self._fit_by_leaving_out(problem, alphas, for_scorer)
        else:
            self._fit_by_folds(problem, alphas, for_splitter, for_scorer)
        return self

    def get_metadata_routing(self) -> Any:
        """Return the router that takes `fit`'s metadata to the scorer and the splitter."""
        from sklearn.metrics import get_scorer

        if self.scoring is None:
            return router(self, scorer=get_scorer("r2").set_score_request(sample_weight=True))
        return router(self, scorer=get_scorer(self.scoring))

    def _fit_by_leaving_out(self, problem: Problem, alphas: Vector, metadata: Any) -> None:
        if (len(problem.y) if problem.weights is None else np.count_nonzero(problem.weights)) < 2:
            raise InputError("Cannot leave a row out of 1 sample. Pass more rows, or use Ridge.")
        keep = self.store_cv_results or self.scoring is not None
        left_out = leave_one_out(problem.data, alphas, keep)
        squares, errors = left_out.squares, left_out.errors
        separately = self.alpha_per_target and problem.targets > 1
        if self.scoring is None or errors is None:
            scores = -(squares if separately else squares.mean(axis=1)[:, None]) / len(problem.y)
            weights = 1.0 if problem.weights is None else problem.weights[:, None, None]
            results = errors**2 * weights if errors is not None and keep else None
        else:
            y = problem.y.reshape(len(problem.y), -1)
            results = y[:, None] - errors
            parts = range(problem.targets) if separately else [_columns(problem)]
            scores = np.array(
                [
                    [self._score(_Echo(), fit[:, part], y[:, part], metadata) for part in parts]
                    for fit in results.transpose(1, 0, 2)
                ]
            )
        if self.store_cv_results and results is not None:
            self.cv_results_ = results.transpose(0, 2, 1).reshape(*problem.y.shape, -1)
        best = _best(scores)
        top = scores[best, np.arange(len(best))]
        self.alpha_ = alphas[best] if separately else float(alphas[best[0]])
        self.best_score_ = top if separately else float(top[0])
        fits = {k: left_out.fit(k) for k in set(best.tolist())}
        chosen = [fits[best[t if separately else 0]][:, t] for t in range(problem.targets)]
        self._keep(problem, np.array(chosen).T)

    def _fit_by_folds(
        self, problem: Problem, alphas: Vector, for_splitter: Any, for_scorer: Any
    ) -> None:
        for name in ("store_cv_results", "alpha_per_target"):
            if getattr(self, name):
                raise InputError(f"cv!=None and {name}=True are incompatible. Leave one unset.")
        data = problem.data
        splits = splits_of(self.cv, problem, for_splitter)
        folds = Folds(data, splits, summarise=not (is_wide(data) or is_vast(data)))
        scoring = self.scoring
        if scoring in (None, "r2") and min(len(split.test) for split in splits) < 2:
            scoring = "neg_mean_squared_error"
            warnings.warn(
                "R² is not defined on a fold of one row, so alpha is chosen by mean squared error. "
                f"Pass scoring={scoring!r}, or use fewer folds.",
                SlopewiseWarning,
                stacklevel=3,
            )
        scored = (fold for fold in folds if fold.test_weight)
        scores = np.mean([self._scores(problem, f, alphas, scoring, for_scorer) for f in scored], 0)
        best = _best(scores)
        self.alpha_, self.best_score_ = float(alphas[best]), float(scores[best])
        solution = fit_ridge(folds.whole, self.alpha_)
        warn_if_short(solution)
        self._keep(problem, solution.shortest(data.penalised))

    def _scores(
        self, problem: Problem, fold: Fold, alphas: Vector, scoring: Any, metadata: Any
    ) -> Vector:
        """Return the score of every alpha on one fold."""
        penalised = problem.data.penalised
        fits = np.stack([fit.shortest(penalised) for fit in ridge_path(fold.train, alphas)])
        y = problem.y[fold.test]
        weights = None if problem.weights is None else problem.weights[fold.test]
        if scoring in FROM_SQUARES:
            return _from_squares(scoring, fold.mean_squared_errors(fits), y, weights)
        X, scores = on_host(problem.X[fold.test])[0], []
        metadata = {
            name: np.asarray(value)[fold.test]
            if np.shape(value)[:1] == problem.y.shape[:1]
            else value
            for name, value in metadata.items()
        }
        for alpha, coefficients in zip(alphas, fits, strict=True):
            model = Ridge(alpha, fit_intercept=self.fit_intercept)
            model._keep(problem, coefficients)
            scores.append(self._score(model, X, y, metadata))
        return np.array(scores)

    def _score(self, model: Any, X: Any, y: Matrix, metadata: dict[str, Any]) -> float:
        # scikit-learn's metrics are slow to import, and the default score does without them.
        from sklearn.metrics import get_scorer

        scorer = get_scorer(self.scoring)
        if "sample_weight" in metadata and not _takes_weights(scorer):
            warnings.warn(
                "The scorer takes no sample_weight, so alpha is chosen on unweighted scores. "
                "Give it that argument to weight them.",
                SlopewiseWarning,
                stacklevel=2,
            )
            metadata = {name: value for name, value in metadata.items() if name != "sample_weight"}
        return float(scorer(model, X, y, **metadata))


class _Echo(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts its input, so that a scorer can be given predictions that no one model made."""

    def predict(self, predictions: Matrix) -> Matrix:
        return predictions

    decision_function = predict


def _columns(problem: Problem) -> int | slice:
    """Return the index that gives a column for each target the shape that y has."""
    return 0 if problem.y.ndim == 1 else slice(None)


def _takes_weights(scorer: Any) -> bool:
    """Say whether a scorer, or the metric that scikit-learn wrapped in it, can be given weights."""
    parameters = signature(getattr(scorer, "_score_func", scorer)).parameters.values()
    return any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters)


def _best(scores: Matrix) -> Indices:
    """Return the first alpha with the highest score, which is never a NaN if that can be helped."""
    return np.asarray(np.where(np.isnan(scores), -np.inf, scores).argmax(axis=0))


def _from_squares(scoring: str | None, errors: Matrix, y: Matrix, weights: Vector | None) -> Vector:
    """Return one of the scores that follow from each target's mean squared error."""
    if scoring == "neg_mean_squared_error":
        scores = -errors
    elif scoring == "neg_root_mean_squared_error":
        scores = -np.sqrt(errors)
    else:
        y = y.astype(np.float64) - y[0]
        variance = np.average((y - np.average(y, 0, weights)) ** 2, 0, weights)
        # A constant target scores 1 if it is predicted exactly, and otherwise 0.
        scores = 1 - np.divide(errors, variance, out=np.sign(errors), where=variance > 0)
    return np.asarray(scores.mean(axis=1))
