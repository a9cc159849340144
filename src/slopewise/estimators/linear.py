"""Ordinary least squares as a scikit-learn estimator."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if

from slopewise.blocks.block import Vector
from slopewise.errors import AliasWarning, InputError
from slopewise.estimators.base import (
    COUNT,
    FLAG,
    NOT_NEGATIVE,
    POSITIVE,
    ConvergenceWarning,
    one_of,
    require_fitted,
    warn_of_aliases,
)
from slopewise.estimators.batches import is_first, with_batch
from slopewise.estimators.inputs import checked_features
from slopewise.estimators.placement import require_host
from slopewise.estimators.regressor import LinearRegressor, Problem, warn_if_short
from slopewise.estimators.summary import Summary, summarise
from slopewise.fitting.descent import fit_by_descent
from slopewise.fitting.least_squares import singular_values
from slopewise.fitting.linear_path import linear_path
from slopewise.fitting.penalty import Penalty
from slopewise.fitting.ridge import fit_ridge, is_wide
from slopewise.fitting.solution import Solution

RULES = {"positive": FLAG, "copy_X": FLAG, "tol": NOT_NEGATIVE, "solver": one_of("auto", "gd")}
DESCENT_RULES = {**RULES, "learning_rate": POSITIVE, "steps": COUNT, "scale": FLAG}


class LinearRegression(LinearRegressor):
    """Least squares, exact whatever the columns' units, offsets or dtype.

    Minimises Σ w (y − xβ − b)². Where columns depend on one another, the answer of least norm is
    returned, with a warning that names them.

    Parameters
    ----------
    fit_intercept : bool, default=True
        Whether to fit b.
    positive : bool, default=False
        Whether to keep every coefficient at or above zero.
    solver : {"auto", "gd"}, default="auto"
        "auto" solves exactly. "gd" takes steps of gradient descent on the mean squared error.
    learning_rate : float, default=0.1
        What "gd" multiplies the gradient by.
    steps : int, default=1000
        How many steps "gd" takes.
    scale : bool, default=True
        Whether "gd" descends on standardised columns. The optimum is the same either way.
    copy_X, tol, n_jobs
        Accepted as scikit-learn's, and without effect: X is never changed, nor the fit cut short.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
    intercept_ : float or ndarray of shape (n_targets,)
    rank_ : int
        The rank of X, centred if there is an intercept. Set when X was factorised.
    singular_ : ndarray
        The singular values of the same matrix. Those of a long and wide one have about 7 digits.
    loss_history_ : ndarray of shape (steps,)
        The mean squared error after each step of "gd".
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> model = LinearRegression().fit([[1, 1], [2, 0], [3, 2], [4, 1]], [6, 5, 13, 12])
    >>> model.coef_.round(6), round(float(model.intercept_), 6)
    (array([2., 3.]), 1.0)
    """

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        positive: bool = False,
        solver: str = "auto",
        learning_rate: float = 0.1,
        steps: int = 1000,
        scale: bool = True,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.tol = tol
        self.n_jobs = n_jobs
        self.positive = positive
        self.solver = solver
        self.learning_rate = learning_rate
        self.steps = steps
        self.scale = scale

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, sparse matrix or table of shape (n_samples, n_features)
        y : array of shape (n_samples,) or (n_samples, n_targets)
        sample_weight : array of shape (n_samples,), optional
            How many copies of itself each row counts as.

        Returns
        -------
        self
        """
        problem = self._problem(
            X, y, sample_weight, DESCENT_RULES if self.solver == "gd" else RULES
        )
        data, solution = problem.data, self._solve(problem, len(problem.y))
        self._remember(data, solution)
        if self.solver != "gd":
            warn_if_short(solution)
            warn_of_aliases(self, data, solution)
        if self.solver != "gd" and not self.positive and is_wide(data):
            warnings.warn(
                f"{len(problem.y):,} rows cannot determine {data.width:,} coefficients, so the "
                "columns are linearly dependent (aliased). The minimum-norm answer is returned. "
                "Use fewer columns, or add a penalty.",
                AliasWarning,
                stacklevel=2,
            )
        return self

    @available_if(lambda self: self.solver != "gd")  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add a batch of rows. The model is then what `fit` gives for all the rows so far.

        The arguments are those of `fit`. Dependent columns are warned of once there are as many
        rows as coefficients.

        Examples
        --------
        >>> model = LinearRegression().partial_fit([[1], [2]], [3, 5])
        >>> model.partial_fit([[3], [4]], [9, 11]).coef_.round(6)
        array([2.8])
        """
        problem = self._problem(X, y, sample_weight, RULES, reset=is_first(self))
        seen = with_batch(self, problem.data)
        data = seen.dataset()
        solution, self._seen = self._solve(problem._replace(data=data), seen.rows), seen
        if seen.rows >= data.width:
            warn_of_aliases(self, data, solution)
        return self

    def summary(
        self, X: Any, y: Any, sample_weight: Any = None, robust: str | None = None
    ) -> Summary:
        """Return the coefficients with standard errors, given the rows that were fitted.

        Weights are read as precisions. `robust` may be "HC0", "HC1", "HC2" or "HC3".

        Examples
        --------
        >>> X, y = [[1], [2], [3], [4]], [2.1, 3.9, 6.2, 7.8]
        >>> print(LinearRegression().fit(X, y).summary(X, y))
          term       estimate  std error    95% interval      p
          Intercept      0.15       0.25   -0.92 to 1.22   0.61
          x0            1.940      0.091  1.550 to 2.330  0.002
        """
        require_fitted(self)
        require_host("summary", X, y, sample_weight)
        checked_features(self, X, reset=False)
        problem = clone(self)._problem(X, y, sample_weight, {})
        if self.positive or problem.targets > 1:
            raise InputError("summary needs one target and positive=False. Refit that way.")
        fitted = np.append(np.ravel(self.intercept_)[: problem.data.intercept], self.coef_)
        return summarise(self, problem.data, fitted[:, None], None, robust)

    @property
    def singular_(self) -> Vector:
        """The singular values, found only on request as they can cost more than the fit."""
        if hasattr(self, "_factor"):
            values = singular_values(*self._factor)
        elif hasattr(self, "_singular"):
            values = self._singular
        else:
            raise AttributeError("singular_ is only set by a fit that factorises X.")
        return np.pad(values, (0, self._side))[: self._side]

    def _solve(self, problem: Problem, rows: int) -> Solution:
        """Set the fitted attributes, for a dataset that stands for so many rows."""
        data = problem.data
        for earlier in ("rank_", "loss_history_", "_factor", "_singular"):
            self.__dict__.pop(earlier, None)
        if self.solver == "gd":
            solution = self._descend(problem)
        elif self.positive:
            solution = linear_path(data, [Penalty()], None, True)[0]
        else:
            solution = fit_ridge(data)
        self._side: int = min(rows, self.n_features_in_)
        self._keep_rank(data.intercept, solution)
        self._keep(problem, solution.shortest(data.penalised))
        self.coef_ = self.coef_.reshape(*problem.y.shape[1:], -1)
        return solution

    def _keep_rank(self, intercept: bool, solution: Solution) -> None:
        if solution.factor is not None:
            self._factor, self.rank_ = (
                (solution.factor, intercept),
                solution.factor.rank - intercept,
            )
        elif solution.singular is not None:
            self._singular, self.rank_ = solution.singular, int(np.count_nonzero(solution.singular))

    def _descend(self, problem: Problem) -> Solution:
        if self.positive:
            raise InputError('solver="gd" cannot keep coefficients positive. Use solver="auto".')
        solution, self.loss_history_, shortfall = fit_by_descent(
            problem.data, None, learning_rate=self.learning_rate, steps=self.steps, scale=self.scale
        )
        if shortfall:
            warnings.warn(shortfall, ConvergenceWarning, stacklevel=4)
        return solution
