"""Logistic regression, as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone

from slopewise.blocks.block import Matrix
from slopewise.errors import InputError
from slopewise.estimators import base, classifier
from slopewise.estimators.classifier import Classifier, by_class, fit_once, loss_for, penalty_of
from slopewise.estimators.inputs import checked_features
from slopewise.estimators.placement import require_host
from slopewise.estimators.summary import Summary, summarise
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.descent import fit_by_descent
from slopewise.losses.logistic import Binomial, LogLoss, Multinomial

RULES = classifier.RULES | {
    "C": classifier.STRENGTH,
    "l1_ratio": base.SHARE,
    "solver": base.one_of(*classifier.SOLVERS, "gd"),
    "warm_start": base.FLAG,
    "learning_rate": base.POSITIVE,
    "steps": base.COUNT,
    "scale": base.FLAG,
}


class LogisticRegression(Classifier):
    """Logistic regression of two classes or many, solved to the optimum.

    Minimises C Σ w loss + l1_ratio ‖β‖₁ + (1 − l1_ratio) ‖β‖² / 2, where the loss is the log loss
    of two classes or the multinomial one. The intercept is never penalised.

    Parameters
    ----------
    C : float, default=1.0
        The inverse of the penalty's strength. `np.inf` gives the plain fit, which warns of
        separated classes and of dependent columns.
    l1_ratio : float, default=0.0
        0 is a ridge, 1 a lasso, and anything between an elastic net. Zeros are exact.
    fit_intercept : bool, default=True
    class_weight : dict or "balanced", optional
        Multiplies the sample weights. "balanced" gives every class the same total weight.
    warm_start : bool, default=False
        Start from the last fit, which changes only how soon the optimum is reached.
    solver : str, default="lbfgs"
        "gd" is gradient descent from zero. Each of scikit-learn's names gives the optimum.
    learning_rate : float, default=0.1
        For "gd": the multiple of the mean loss's gradient that each step takes.
    steps : int, default=1000
        For "gd": how many steps to take.
    scale : bool, default=True
        For "gd": step on standardised columns. The objective stays that of the columns' own units.
    dual, tol, intercept_scaling, random_state, max_iter, verbose, n_jobs
        Accepted as in scikit-learn, and without effect.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,)
    n_iter_ : ndarray of shape (1,)
    loss_history_ : ndarray of shape (steps,)
        For "gd": the mean loss, with its penalty, after each step.

    Examples
    --------
    >>> exposed, ill = [[0], [0], [1], [1]], ["no", "yes", "no", "yes"]
    >>> model = LogisticRegression(C=np.inf).fit(exposed, ill, sample_weight=[90, 10, 75, 25])
    >>> np.exp(model.coef_).round(6)  # the odds ratio
    array([[3.]])
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        l1_ratio: float = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "lbfgs",
        max_iter: int = 100,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        learning_rate: float = 0.1,
        steps: int = 1000,
        scale: bool = True,
    ) -> None:
        self.C = C
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.learning_rate = learning_rate
        self.steps = steps
        self.scale = scale

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. A weight counts as that many copies of its row."""
        base.check_parameters(self, RULES)
        data = self._training(X, y, sample_weight).data
        penalty = penalty_of(self.C, self.l1_ratio)
        loss, shortfall = loss_for(len(self.classes_), penalty.l1), None
        if self.solver != "gd":
            self.__dict__.pop("loss_history_", None)
            solution = fit_once(data, loss, penalty, self._start(data, loss))
        elif penalty.l1:
            raise InputError(
                "Gradient descent cannot fit an L1 penalty, which has no gradient at zero. "
                "Set l1_ratio=0, or leave out solver='gd'."
            )
        else:
            solution, self.loss_history_, shortfall = fit_by_descent(
                data,
                loss,
                penalty.l2,
                learning_rate=self.learning_rate,
                steps=self.steps,
                scale=self.scale,
            )
        self._keep(by_class(data, loss, solution))
        self.n_iter_ = np.array([solution.steps], dtype=np.int32)
        base.warn_of_aliases(self, data, solution)
        self._warn(data, solution, shortfall)
        return self

    def summary(
        self, X: Any, y: Any, sample_weight: Any = None, robust: str | None = None
    ) -> Summary:
        """Return the coefficients with standard errors, given the rows that were fitted.

        They are log odds against the first class, and need C=np.inf. Weights are read as counts.
        `robust` may be "HC0", "HC1", "HC2" or "HC3".

        Examples
        --------
        >>> X, y = [[0], [0], [0], [1], [1], [1]], [0, 0, 1, 0, 1, 1]
        >>> summary = LogisticRegression(C=np.inf).fit(X, y).summary(X, y)
        >>> round(summary.coefficients[1]["odds_ratio"], 6)
        4.0
        """
        base.require_fitted(self)
        if any(penalty_of(self.C, self.l1_ratio)) or self.class_weight:
            raise InputError(
                "A penalty or class weights make standard errors wrong, so there is no summary. "
                "Refit with C=np.inf and class_weight=None."
            )
        require_host("summary", X, y, sample_weight)
        checked_features(self, X, reset=False)
        other = clone(self)
        data, classes = other._training(X, y, sample_weight).data, len(self.classes_)
        if not np.array_equal(other.classes_, self.classes_):
            raise InputError("y has other classes than were fitted. Pass the rows that were.")
        fitted = np.column_stack([self.intercept_, self.coef_]).T[int(not data.intercept) :]
        if classes == 2:
            return summarise(self, data, fitted, Binomial(), robust)
        loss = Multinomial.against_first(classes)
        return summarise(self, data, fitted[:, 1:] - fitted[:, :1], loss, robust)

    def _start(self, data: Dataset, loss: LogLoss) -> Matrix | None:
        """Return the last fit's coefficients, if they are wanted and suit these rows."""
        shape = loss.decoding.shape[1], self.n_features_in_
        if not (self.warm_start and hasattr(self, "coef_") and self.coef_.shape == shape):
            return None
        scores = self.densify().coef_.T
        if data.intercept:
            scores = np.vstack([self.intercept_, scores])
        return data.shifted(scores @ loss.decoding.T)
