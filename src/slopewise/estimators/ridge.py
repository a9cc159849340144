"""Ridge regression as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np

from slopewise.errors import InputError
from slopewise.estimators.base import COUNT, FLAG, NONE, NOT_NEGATIVE, one_of, warn_of_aliases
from slopewise.estimators.batches import is_first, with_batch
from slopewise.estimators.regressor import LinearRegressor, Problem, checked_alphas, warn_if_short
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.linear_path import linear_path
from slopewise.fitting.penalty import Penalty
from slopewise.fitting.ridge import fit_ridge, is_vast, is_wide
from slopewise.fitting.solution import Solution

RULES = {
    "positive": FLAG,
    "copy_X": FLAG,
    "max_iter": COUNT | NONE,
    "tol": NOT_NEGATIVE,
    "solver": one_of("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"),
}


class Ridge(LinearRegressor):
    """Least squares with an L2 penalty, exact whatever the columns' units, offsets or dtype.

    Minimises Σ w (y − xβ − b)² + alpha ‖β‖².

    Parameters
    ----------
    alpha : float or array of shape (n_targets,), default=1.0
        The strength of the penalty, for all targets or for each.
    fit_intercept : bool, default=True
        Whether to fit b, which is never penalised.
    positive : bool, default=False
        Whether to keep every coefficient at or above zero.
    solver, max_iter, tol, copy_X, random_state
        Accepted as scikit-learn's, and without effect: the route is chosen from the data, and
        always ends at the optimum.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
    intercept_ : float or ndarray of shape (n_targets,)
    solver_ : str
        The `solver` that was named or, under "auto", the route that was taken.
    n_iter_ : ndarray of shape (n_targets,)
        The steps taken, which is one unless the route iterates.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> Ridge(alpha=2.0).fit([[-1], [0], [1]], [0, 2, 4]).coef_.round(6)
    array([1.])
    """

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. The arguments are those of `LinearRegression.fit`."""
        problem = self._problem(X, y, sample_weight, RULES)
        weakest = self._solve_all(problem)
        self._remember(problem.data, weakest)
        warn_if_short(weakest)
        warn_of_aliases(self, problem.data, weakest)
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add a batch of rows, as `LinearRegression.partial_fit` does.

        The penalty is applied once, to all the rows so far, so alpha may change between batches.
        """
        problem = self._problem(X, y, sample_weight, RULES, reset=is_first(self))
        seen = with_batch(self, problem.data)
        data = seen.dataset()
        weakest, self._seen = self._solve_all(problem._replace(data=data)), seen
        if seen.rows >= data.width:
            warn_of_aliases(self, data, weakest)
        return self

    def _solve_all(self, problem: Problem) -> Solution:
        """Set the fitted attributes, and return the fit under the weakest penalty."""
        data, alphas = problem.data, checked_alphas("alpha", self.alpha).tolist()
        if len(alphas) not in (1, problem.targets):
            raise InputError(
                "Number of targets and number of penalties do not correspond: "
                f"{len(alphas)} != {problem.targets}. Pass one alpha, or one for each target."
            )
        if len(alphas) > 1 and not (is_wide(data) or is_vast(data)):
            data = data.summarised()
        fits = {alpha: self._solve(data, alpha) for alpha in set(alphas)}
        weakest = fits[min(alphas)]
        coefficients = weakest.shortest(data.penalised)
        for target, alpha in enumerate(alphas):
            if fits[alpha] is not weakest:
                coefficients[:, target] = fits[alpha].coefficients[:, target]
        self._keep(problem, coefficients)
        self.solver_ = weakest.route if self.solver == "auto" else self.solver
        self.n_iter_ = np.full(problem.targets, max(1, weakest.steps))
        return weakest

    def _solve(self, data: Dataset, alpha: float) -> Solution:
        if self.positive:
            return linear_path(data, [Penalty(l2=alpha)], positive=True)[0]
        return fit_ridge(data, alpha)
