"""What the linear and the logistic estimators share: checks, predictions and warnings."""

import math
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import exceptions

from slopewise import errors
from slopewise.blocks.block import Block, Matrix
from slopewise.blocks.dense import Dense
from slopewise.blocks.device import DeviceArray
from slopewise.estimators.inputs import checked_features
from slopewise.estimators.rowwise import by_blocks, fill
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.solution import Solution

# A warning names this many columns, and counts the rest.
NAMED_COLUMNS = 12


class ConvergenceWarning(errors.ConvergenceWarning, exceptions.ConvergenceWarning):  # type: ignore[misc]
    """A solver stopped short. A filter for either library's warning catches this one."""


class Rule(NamedTuple):
    """The values that a parameter may take: a test, and the same in words."""

    allows: Callable[[Any], bool]
    wanted: str

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            lambda value: self.allows(value) or other.allows(value),
            f"{self.wanted} or {other.wanted}",
        )


def one_of(*choices: str | None) -> Rule:
    """Return the rule that allows only these words."""
    return Rule(
        lambda value: (value is None or isinstance(value, str)) and value in choices,
        ", ".join(map(repr, choices)),
    )


def number(allows: Callable[[Any], bool], wanted: str) -> Rule:
    """Return the rule that allows the real numbers that pass a test."""
    return Rule(lambda value: isinstance(value, (float, int, Real)) and allows(value), wanted)


NONE = one_of(None)
FLAG = Rule(lambda value: isinstance(value, (bool, np.bool_)), "True or False")
COUNT = Rule(
    lambda value: isinstance(value, (int, np.integer)) and int(value) >= 1, "an int of 1 or more"
)
SHARE = number(lambda value: 0 <= value <= 1, "a number from 0 to 1")
POSITIVE = number(lambda value: 0 < value < math.inf, "a finite number above 0")
NOT_NEGATIVE = number(lambda value: 0 <= value < math.inf, "a finite number of 0 or more")


def check_parameters(estimator: Any, rules: dict[str, Rule]) -> None:
    """Refuse a parameter that breaks its rule. scikit-learn's own check outlasts a small fit."""
    for name, rule in rules.items():
        if not rule.allows(value := getattr(estimator, name)):
            raise errors.InputError(
                f"The {name!r} parameter of {type(estimator).__name__} must be {rule.wanted}. "
                f"Got {value!r} instead."
            )


def require_fitted(estimator: Any, attribute: str = "coef_") -> None:
    """Refuse an estimator that has not been fitted."""
    if not hasattr(estimator, attribute):
        name = type(estimator).__name__
        raise exceptions.NotFittedError(f"This {name} is not fitted yet. Call 'fit' first.")


def margins(estimator: Any, X: Any) -> Matrix:
    """Return X `coef_`ᵀ + `intercept_` in float64, after checking X against the fit."""
    return _margins(estimator, _to_predict(estimator, X))


def from_margins(estimator: Any, X: Any, link: Callable[[Matrix], Matrix], width: int) -> Matrix:
    """Return a function of each row's `margins`, applied while they are in the cache."""
    X = _to_predict(estimator, X)
    if isinstance(X, np.ndarray):
        # A block's error would count rows from the block's start.
        with suppress(errors.NotFiniteError):
            return by_blocks(lambda rows: link(_margins(estimator, rows)), X, width)
    return by_blocks(link, _margins(estimator, X), width)


def _to_predict(estimator: Any, X: Any) -> Any:
    require_fitted(estimator)
    return checked_features(estimator, X, reset=not hasattr(estimator, "n_features_in_"))


def _margins(estimator: Any, X: Any) -> Matrix:
    coefficients = estimator.coef_
    coefficients = coefficients.toarray() if sparse.issparse(coefficients) else coefficients
    result = product(X, np.asarray(coefficients, dtype=np.float64).T)
    result += estimator.intercept_
    return result


def product(X: Any, V: Matrix) -> Matrix:
    """Return X V in float64, on the caller's threads, refusing NaN and infinity in X."""

    def multiply(block: Block, out: Matrix) -> bool:
        out[...] = block.times(V)
        return True

    result: Matrix
    with np.errstate(over="ignore", invalid="ignore"):
        is_plain = type(X) is not DeviceArray and X.dtype == np.float64
        if sparse.issparse(X) or (is_plain and X.flags.forc):
            result = X @ V
        else:
            # Widened a block at a time, so that X is never copied whole.
            result = np.empty((len(X), *V.shape[1:]), like=X)
            fill(result, Dense(X), multiply)
    if not np.isfinite(result).all():
        row = np.argwhere(~np.isfinite(result))[0, 0]
        raise errors.NotFiniteError(
            f"Input X contains NaN, infinity or a number too large to use, first in row {row}. "
            "Drop or impute the missing values."
        )
    return result


def column_names(estimator: Any, columns: Iterable[int]) -> str:
    """Return some of X's columns in words, by name where they have names."""
    known = getattr(estimator, "feature_names_in_", None)
    names = [f"x{j}" if known is None else repr(str(known[j])) for j in columns]
    rest = len(names) - NAMED_COLUMNS
    return ", ".join(names[:NAMED_COLUMNS]) + (f" and {rest:,} more" if rest > 0 else "")


def warn_of_aliases(estimator: Any, data: Dataset, solution: Solution) -> None:
    """Name the columns that depend exactly on one another, if the fit found any."""
    if solution.factor is None or solution.factor.rank == data.width:
        return
    involved = solution.factor.dependences[int(data.intercept) :].any(axis=1)
    warnings.warn(
        f"These columns are constant or linearly dependent (aliased), so their coefficients are "
        f"not unique: {column_names(estimator, np.flatnonzero(involved))}. The minimum-norm "
        "answer is returned. Drop the redundant columns, or add a penalty.",
        errors.AliasWarning,
        stacklevel=3,
    )
