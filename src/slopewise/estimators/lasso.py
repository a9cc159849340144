"""The elastic net and the lasso as scikit-learn estimators."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.utils.metadata_routing import UNUSED

from slopewise.blocks.block import Matrix, Vector
from slopewise.errors import InputError
from slopewise.estimators.base import (
    COUNT,
    FLAG,
    NONE,
    NOT_NEGATIVE,
    SHARE,
    one_of,
    warn_of_aliases,
)
from slopewise.estimators.regressor import LinearRegressor, Problem, checked_alphas, warn_if_short
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.linear_path import largest_l1, linear_path
from slopewise.fitting.penalty import Penalty
from slopewise.fitting.ridge import fit_ridge
from slopewise.fitting.solution import Solution

SEARCH_RULES = {
    "positive": FLAG,
    "copy_X": FLAG,
    "max_iter": COUNT | NONE,
    "tol": NOT_NEGATIVE,
    "selection": one_of("cyclic", "random"),
}
RULES = {**SEARCH_RULES, "alpha": NOT_NEGATIVE, "l1_ratio": SHARE, "warm_start": FLAG}

# The alpha that is reported when no column pulls at all, so that any alpha gives the same fit.
IDLE_ALPHA = 1e-15


def penalties(alphas: Any, l1_ratio: float, weight: float) -> list[Penalty]:
    """Return scikit-learn's penalties, which go with a mean loss, as ones for a sum."""
    l1, l2 = weight * float(l1_ratio), weight * (1 - float(l1_ratio))
    return [Penalty(float(alpha) * l1, float(alpha) * l2) for alpha in alphas]


def alpha_grids(
    data: Dataset, weight: float, alphas: Any, eps: float, l1_ratios: Any, positive: bool
) -> list[Vector]:
    """Return the alphas for each ratio, from strong to weak: those given, or that many."""
    if not isinstance(alphas, (int, np.integer)):
        return [np.sort(checked_alphas("alphas", alphas))[::-1]] * len(l1_ratios)
    if alphas < 1:
        raise InputError(f"alphas == {alphas}, must be >= 1. Pass how many to try, or a list.")
    if not all(l1_ratios):
        raise InputError(
            "Automatic alpha grid generation is not supported for l1_ratio=0, as no ridge penalty "
            "makes every coefficient zero. Pass a list of alphas, or use RidgeCV."
        )
    if not (top := largest_l1(data, positive) / weight):
        return [np.full(alphas, IDLE_ALPHA)] * len(l1_ratios)
    return [top / ratio * eps ** np.linspace(0, 1, alphas) for ratio in l1_ratios]


class SparseRegressor(LinearRegressor):
    """A regressor with an L1 penalty."""

    @staticmethod
    def path(
        X: Any,
        y: Any,
        *,
        l1_ratio: float = 0.5,
        eps: float = 1e-3,
        alphas: Any = 100,
        positive: bool = False,
    ) -> tuple[Vector, Matrix, Matrix]:
        """Return alphas from strong to weak, with the coefficients and duality gap at each.

        No intercept is fitted, and the alphas run along the last axis. The arguments are those
        of `ElasticNetCV`.
        """
        model = ElasticNet(l1_ratio=l1_ratio, positive=positive, fit_intercept=False)
        problem = model._problem(X, y, None, RULES)
        (grid,) = alpha_grids(problem.data, problem.weight, alphas, eps, [l1_ratio], positive)
        fits = linear_path(problem.data, penalties(grid, l1_ratio, problem.weight), None, positive)
        coefficients = np.stack([fit.coefficients.T for fit in fits], axis=-1)
        gaps = np.stack([_gaps(fit) for fit in fits], axis=-1) / problem.weight
        shape = problem.y.shape[1:]
        return grid, coefficients.reshape(*shape, -1, len(grid)), gaps.reshape(*shape, -1)

    def _keep_solution(self, problem: Problem, solution: Solution) -> None:
        self._keep(problem, solution.shortest(problem.data.penalised))
        gaps, steps = _gaps(solution) / problem.weight, solution.steps
        self.dual_gap_ = gaps if problem.targets > 1 else gaps[0]
        self.n_iter_ = [steps] * problem.targets if problem.targets > 1 else steps


class ElasticNet(SparseRegressor):
    """Least squares with L1 and L2 penalties, solved exactly, so that zeros are exact.

    Minimises Σ w (y − xβ − b)² / (2 Σ w) + alpha (l1_ratio ‖β‖₁ + (1 − l1_ratio) ‖β‖² / 2).

    Parameters
    ----------
    alpha : float, default=1.0
        The strength of the penalty.
    l1_ratio : float, default=0.5
        The L1 penalty's share: 1 is the lasso and 0 is ridge.
    fit_intercept : bool, default=True
        Whether to fit b, which is never penalised.
    positive : bool, default=False
        Whether to keep every coefficient at or above zero.
    warm_start : bool, default=False
        Whether to start from the last fit, which changes the time taken and not the optimum.
    precompute, max_iter, tol, copy_X, random_state, selection
        Accepted as scikit-learn's, and without effect.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
    sparse_coef_ : sparse matrix of shape (n_targets, n_features)
    intercept_ : float or ndarray of shape (n_targets,)
    dual_gap_ : float or ndarray of shape (n_targets,)
        A bound on how far the objective is above its minimum.
    n_iter_ : int or list of int
        How many linear systems were solved.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> ElasticNet(alpha=2 / 3).fit([[-1, 0], [0, 1], [1, 0]], [0, 2, 4]).coef_.round(6)
    array([1., 0.])
    """

    __metadata_request__fit: ClassVar = {"check_input": UNUSED}

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.copy_X = copy_X
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.selection = selection

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Fit the model.

        The arguments are those of `LinearRegression.fit`. The checks cost no pass over X, so they
        are made whatever `check_input` says.
        """
        problem = self._problem(X, y, sample_weight, RULES)
        penalty = penalties([self.alpha], self.l1_ratio, problem.weight)
        if self.positive or penalty[0].l1:
            (solution,) = linear_path(problem.data, penalty, self._start(problem), self.positive)
        else:
            solution = fit_ridge(problem.data, penalty[0].l2)
        warn_if_short(solution)
        warn_of_aliases(self, problem.data, solution)
        self._keep_solution(problem, solution)
        return self

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` as a sparse matrix with a row for each target."""
        as_array = get_config().get("sparse_interface") == "sparray"
        return (sparse.csr_array if as_array else sparse.csr_matrix)(np.atleast_2d(self.coef_))

    def _start(self, problem: Problem) -> Matrix | None:
        """Return the last fit's coefficients, if they are wanted and suit this problem."""
        if not (self.warm_start and hasattr(self, "coef_")):
            return None
        slopes = np.atleast_2d(self.coef_).T
        if slopes.shape != (problem.X.shape[1], problem.targets):
            return None
        return np.concatenate([np.zeros((int(problem.data.intercept), problem.targets)), slopes])


class Lasso(ElasticNet):
    """Least squares with an L1 penalty, solved exactly, so that zeros are exact.

    Minimises Σ w (y − xβ − b)² / (2 Σ w) + alpha ‖β‖₁. The parameters and attributes are those of
    `ElasticNet`, with `l1_ratio` fixed at 1.

    Examples
    --------
    >>> Lasso(alpha=1 / 3).fit([[-1, 0], [0, 1], [1, 0]], [0, 2, 4]).coef_.round(6)
    array([1.5, 0. ])
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        super().__init__(
            alpha,
            l1_ratio=1.0,
            fit_intercept=fit_intercept,
            precompute=precompute,
            max_iter=max_iter,
            copy_X=copy_X,
            tol=tol,
            warm_start=warm_start,
            positive=positive,
            random_state=random_state,
            selection=selection,
        )


def _gaps(solution: Solution) -> Vector:
    """Return each target's duality gap. A fit without an L1 penalty is a plain solve, with none."""
    return np.zeros(solution.coefficients.shape[1]) if solution.gap is None else solution.gap
