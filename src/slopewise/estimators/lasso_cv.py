"""The elastic net and the lasso with penalties chosen by cross-validation."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import column_or_1d

from slopewise.blocks.block import Vector
from slopewise.errors import InputError
from slopewise.estimators.base import POSITIVE
from slopewise.estimators.lasso import SEARCH_RULES, SparseRegressor, alpha_grids, penalties
from slopewise.estimators.regressor import checked_alphas, warn_if_short
from slopewise.estimators.splits import routed, router, splits_of
from slopewise.fitting.held_out import Fold, Folds
from slopewise.fitting.linear_path import linear_path, needs_working_set

RULES = {**SEARCH_RULES, "eps": POSITIVE}


class ElasticNetCV(SparseRegressor):
    """The elastic net with the penalty that has the least mean squared error on unseen rows.

    On tall data one pass over X serves every fold, every penalty and the final fit.

    Parameters
    ----------
    l1_ratio : float or list of float, default=0.5
        The L1 penalty's shares to try, as in `ElasticNet`.
    alphas : int or array, default=100
        The strengths to try, or how many: they then fall evenly, on a log scale, from the weakest
        that makes every coefficient zero.
    eps : float, default=1e-3
        The last of those strengths as a share of the first.
    cv : int, splitter or iterable of splits, optional
        The default is five consecutive folds.
    fit_intercept : bool, default=True
    positive : bool, default=False
        Whether to keep every coefficient at or above zero.
    precompute, max_iter, tol, copy_X, verbose, n_jobs, random_state, selection
        Accepted as scikit-learn's, and without effect.

    Attributes
    ----------
    alpha_, l1_ratio_ : float
        The penalty that was chosen.
    alphas_ : ndarray of shape (n_alphas,) or (n_l1_ratios, n_alphas)
    mse_path_ : ndarray of shape (n_alphas, n_folds) or (n_l1_ratios, n_alphas, n_folds)
    coef_, intercept_, dual_gap_, n_iter_, n_features_in_, feature_names_in_
        As in `ElasticNet`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 3))
    >>> ElasticNetCV(l1_ratio=[0.5, 1.0]).fit(X, 2 * X[:, 0]).l1_ratio_
    1.0
    """

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.5,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        cv: Any = None,
        copy_X: bool = True,
        verbose: int = 0,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self.l1_ratio = l1_ratio
        self.eps = eps
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.tol = tol
        self.cv = cv
        self.copy_X = copy_X
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.positive = positive
        self.random_state = random_state
        self.selection = selection

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose the penalty and fit the model.

        The arguments are those of `LinearRegression.fit`, with one target. With metadata routing
        enabled, `params` go to the splitter.
        """
        problem = self._problem(X, y, sample_weight, RULES).with_targets_on_host()
        if problem.targets > 1:
            name = type(self).__name__
            raise InputError(f"{name} tunes one target, not multi-task outputs. Fit one for each.")
        if problem.y.ndim == 2:
            problem = problem._replace(y=column_or_1d(problem.y, warn=True))
        ratios = checked_alphas("l1_ratio", self.l1_ratio)
        if ratios.max() > 1:
            raise InputError(f"l1_ratio must be from 0 to 1. Got {self.l1_ratio!r} instead.")
        splits = splits_of(self.cv, problem, routed(self, problem.weights, params)[0])
        folds = Folds(problem.data, splits, summarise=not needs_working_set(problem.data))
        grids = alpha_grids(
            folds.whole, problem.weight, self.alphas, self.eps, ratios, self.positive
        )
        by_fold = [list(map(partial(self._errors, fold), grids, ratios)) for fold in folds]
        errors = np.stack(by_fold, axis=-1)
        # A fold whose rows all have weight zero has no error, and no say.
        mean = np.nanmean(errors, axis=-1)
        ratio, step = divmod(int(mean.argmin()), mean.shape[1])
        self.alpha_, self.l1_ratio_ = float(grids[ratio][step]), float(ratios[ratio])
        self.alphas_ = np.array(grids if len(grids) > 1 and np.ndim(self.alphas) == 0 else grids[0])
        self.mse_path_ = np.squeeze(errors)
        penalty = penalties([self.alpha_], self.l1_ratio_, problem.weight)
        (solution,) = linear_path(folds.whole, penalty, None, self.positive)
        warn_if_short(solution)
        self._keep_solution(problem, solution)
        return self

    def get_metadata_routing(self) -> Any:
        """Return the router that takes `fit`'s metadata to the splitter."""
        return router(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags

    def _errors(self, fold: Fold, alphas: Vector, l1_ratio: float) -> Vector:
        """Return the mean squared error of every alpha on one fold."""
        path = penalties(alphas.tolist(), l1_ratio, fold.train_weight)
        fits = linear_path(fold.train, path, None, self.positive)
        return fold.mean_squared_errors(np.array([fit.coefficients for fit in fits]))[:, 0]


class LassoCV(ElasticNetCV):
    """The lasso with the alpha that has the least mean squared error on unseen rows.

    The parameters and attributes are those of `ElasticNetCV`, with `l1_ratio` fixed at 1.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 3))
    >>> LassoCV().fit(X, 2 * X[:, 0]).coef_.round(2)
    array([2., 0., 0.])
    """

    path = staticmethod(partial(SparseRegressor.path, l1_ratio=1.0))

    def __init__(
        self,
        *,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        copy_X: bool = True,
        cv: Any = None,
        verbose: int = False,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        super().__init__(
            l1_ratio=1.0,
            eps=eps,
            alphas=alphas,
            fit_intercept=fit_intercept,
            precompute=precompute,
            max_iter=max_iter,
            tol=tol,
            cv=cv,
            copy_X=copy_X,
            verbose=verbose,
            n_jobs=n_jobs,
            positive=positive,
            random_state=random_state,
            selection=selection,
        )
