"""What both logistic estimators share: the rows to fit, the fitted attributes, and predictions."""

import math
import warnings
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.blocks.device import TYPES, beside
from slopewise.errors import SeparationWarning
from slopewise.estimators import base
from slopewise.estimators.inputs import checked_features, checked_weights, require_aligned
from slopewise.estimators.labels import encoded, row_weights
from slopewise.estimators.placement import dataset_of, is_chunked, on_host, where_the_rows_are
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.logistic import fit_logistic
from slopewise.fitting.logistic_path import logistic_path
from slopewise.fitting.penalty import Penalty
from slopewise.fitting.solution import Solution
from slopewise.losses.logistic import Binomial, LogLoss, Multinomial

SOLVERS = ("lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga")

RULES = {
    "fit_intercept": base.FLAG,
    "dual": base.FLAG,
    "tol": base.NOT_NEGATIVE,
    "max_iter": base.NOT_NEGATIVE,
    "class_weight": base.one_of(None, "balanced")
    | base.Rule(lambda value: isinstance(value, dict), "a dict"),
}
STRENGTH = base.number(lambda value: value > 0, "a number above 0")


class Training(NamedTuple):
    """Checked input. The weights in `data` include the classes', and `weights` do not."""

    X: Any
    codes: Indices
    weights: Vector | None
    data: Dataset


def penalty_of(C: float, l1_ratio: float) -> Penalty:
    """Return scikit-learn's penalty as one on the summed loss."""
    return Penalty() if math.isinf(C) else Penalty(l1_ratio / float(C), (1 - l1_ratio) / float(C))


def loss_for(classes: int, l1_ratio: float) -> LogLoss:
    """Return the loss in whose margins a penalty is that on `coef_`."""
    if classes == 2:
        return Binomial()
    return Multinomial.per_class(classes) if l1_ratio else Multinomial.symmetric(classes)


def fit_once(data: Dataset, loss: LogLoss, penalty: Penalty, start: Matrix | None) -> Solution:
    """Return the optimum under any penalty, or none."""
    if penalty.l1:
        return logistic_path(data, loss, [penalty], start=start)[0]
    return fit_logistic(data, loss, penalty.l2, start)


def by_class(data: Dataset, loss: LogLoss, solution: Solution) -> Matrix:
    """Return a row for each row of `coef_`, with the intercept last if there is one."""
    scores = data.own_units(solution.shortest(data.penalised))
    if isinstance(loss, Multinomial):
        scores = scores @ loss.coding.T
        scores[0] -= scores[0].mean() * data.intercept
    return np.concatenate([scores[1:], scores[:1]]).T if data.intercept else scores.T


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A linear model of log odds."""

    fit_intercept: bool
    class_weight: Any
    coef_: Any

    @where_the_rows_are
    def decision_function(self, X: Any) -> Matrix:
        """Return the log odds of the second class, or with more classes a score for each."""
        scores = base.margins(self, X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @where_the_rows_are
    def predict(self, X: Any) -> Vector:
        """Return the most probable class of each row."""
        scores = self.decision_function(X)
        codes = (scores > 0).astype(np.uint8) if scores.ndim == 1 else scores.argmax(axis=1)
        if type(codes) is np.ndarray or self.classes_.dtype.name not in TYPES:
            return np.asarray(self.classes_.take(np.asarray(codes)))
        labels: Vector = beside(codes, self.classes_)[codes]
        return labels

    @where_the_rows_are
    def predict_proba(self, X: Any) -> Matrix:
        """Return the probability of every class, in the order of `classes_`."""
        base.require_fitted(self)
        return base.from_margins(self, X, self._link().probabilities, len(self.classes_))

    @where_the_rows_are
    def predict_log_proba(self, X: Any) -> Matrix:
        """Return log probabilities, which stay exact where the probabilities underflow."""
        base.require_fitted(self)
        return base.from_margins(self, X, self._link().log_probabilities, len(self.classes_))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of the rows whose class is predicted."""
        from sklearn.metrics import accuracy_score

        y, predicted, weights = on_host(y, self.predict(X), sample_weight)
        return float(accuracy_score(y, predicted, sample_weight=weights))

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse matrix."""
        base.require_fitted(self)
        self.coef_ = sparse.csr_array(self.coef_)
        return self

    def densify(self) -> Self:
        """Store `coef_` as an array."""
        base.require_fitted(self)
        self.coef_ = self.coef_.toarray() if sparse.issparse(self.coef_) else self.coef_
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _link(self) -> LogLoss:
        outputs = self.coef_.shape[0]
        return Binomial() if outputs == 1 else Multinomial.per_class(outputs)

    def _training(self, X: Any, y: Any, sample_weight: Any) -> Training:
        """Check the input, and set the attributes that describe it."""
        require_aligned(X, y=y, sample_weight=sample_weight)
        X = checked_features(self, X, reset=True)
        self.classes_, codes = encoded(self, y, X.shape[0])
        weights = checked_weights(sample_weight, X.shape[0])
        if weights is not None and not is_chunked(X):
            codes, weights = beside(X, codes), beside(X, weights)
        combined = row_weights(self.class_weight, self.classes_, codes, weights)
        return Training(X, codes, weights, dataset_of(X, codes, combined, bool(self.fit_intercept)))

    def _keep(self, rows: Matrix) -> None:
        """Set `coef_` and `intercept_` from what `by_class` returns."""
        self.coef_ = np.ascontiguousarray(rows[:, : self.n_features_in_])
        self.intercept_ = rows[:, -1].copy() if self.fit_intercept else np.zeros(len(rows))

    def _warn(self, data: Dataset, solution: Solution, shortfall: str | None = None) -> None:
        """Say why, if the coefficients are not the optimum."""
        if solution.separation is not None:
            involved = np.flatnonzero(solution.separation[int(data.intercept) :].any(axis=1))
            cause = base.column_names(self, involved) or "a class that has no weight"
            message = (
                f"The classes show separation, complete or partial, by {cause}. The likelihood "
                "then has no maximum, and the size of these coefficients means nothing. Add a "
                "penalty, such as C=1."
            )
            warnings.warn(message, SeparationWarning, stacklevel=3)
        elif not solution.converged:
            message = shortfall or (
                f"The fit did not converge: it stopped about {solution.distance:.0e} from the "
                "optimum, in log odds. Lower C, or drop columns that nearly repeat others."
            )
            warnings.warn(message, base.ConvergenceWarning, stacklevel=3)
