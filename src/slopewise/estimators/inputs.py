"""Checking what callers hand to an estimator, without copying or scanning it."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array, validate_data

from slopewise.blocks.block import Matrix, Vector
from slopewise.blocks.device import DeviceArray, is_on_device
from slopewise.errors import InputError
from slopewise.estimators.placement import in_rows, is_chunked


def checked_features(estimator: Any, X: Any, *, reset: bool) -> Any:
    """Return X as a numeric array or sparse matrix, and set or compare the feature names.

    NaN and infinity are not looked for: they show in the summaries of a fit, and in the
    products of a prediction.
    """
    if _is_plain(X) and not hasattr(estimator, "feature_names_in_"):
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if estimator.n_features_in_ == X.shape[1]:
            return X
    if is_on_device(X) or isinstance(X, DeviceArray) or is_chunked(X):
        X = as_array(X)
        require_table(X)
        return validate_data(estimator, X, reset=reset, skip_check_array=True)
    return validate_data(
        estimator, X, reset=reset, accept_sparse=["csr", "csc"], ensure_all_finite=False
    )


def as_array(values: Any, dtype: Any = None) -> Any:
    """Return values as an array, which stays on its device or its cluster if it has one."""
    if type(values) is np.ndarray:
        return np.asarray(values, dtype)
    if is_chunked(values) and values.ndim:
        return in_rows(values).astype(dtype or values.dtype)
    if is_on_device(values):
        values = DeviceArray.of(values)
    if type(values) is not DeviceArray or not values.ndim:
        return np.asarray(values, dtype)
    return values.astype(dtype or values.dtype)


def require_table(X: Any) -> None:
    """Refuse an array that scikit-learn cannot look at, unless it has rows and columns."""
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(
            f"Expected a 2D array with at least one row and column, got shape {X.shape}. "
            "Reshape your data with X.reshape(-1, 1) if it has a single feature."
        )
    if X.dtype.kind not in "fiub" or sparse.issparse(getattr(X, "_meta", None)):
        raise InputError(f"X must be dense and hold real numbers, but is {X!r}. Convert it first.")


def _is_plain(X: Any) -> bool:
    """Say whether X needs none of scikit-learn's checks, which outlast a small fit."""
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "fiub"


def require_aligned(X: Any, **others: Any) -> None:
    """Refuse a pandas target or weight whose index differs from that of a pandas X."""
    for name, other in others.items():
        if hasattr(X, "iloc") and hasattr(other, "iloc") and not X.index.equals(other.index):
            raise InputError(
                f"The index of {name} differs from the index of X, so their rows may not match. "
                f"Pass {name}.loc[X.index], or {name}.to_numpy() to pair them by position."
            )


def checked_targets(estimator: Any, y: Any, rows: int) -> Matrix:
    """Return numeric targets as an array of one or two dimensions, as they were given."""
    require_target(estimator, y)
    if not (type(y) is np.ndarray and y.ndim in (1, 2) and y.size and y.dtype.kind in "fiub"):
        if not (is_on_device(y) or is_chunked(y)):
            y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        elif (y := as_array(y)).ndim not in (1, 2):
            raise InputError(f"y has shape {y.shape}. Pass a vector, or a column for each target.")
    require_rows("y", y, rows)
    targets: Matrix = y
    return targets


def require_target(estimator: Any, y: Any) -> None:
    """Refuse a missing target."""
    if y is None:
        name = type(estimator).__name__
        raise InputError(f"{name} requires y to be passed, but the target y is None.")


def require_rows(name: str, values: Matrix, rows: int) -> None:
    """Refuse values that do not have one entry for each row of X."""
    if len(values) != rows:
        raise InputError(
            f"Found inconsistent numbers of samples: X has {rows:,} rows and {name} has "
            f"{len(values):,}. Pass one entry of {name} for each row."
        )


def checked_weights(sample_weight: Any, rows: int) -> Vector | None:
    """Return one float64 weight for each row, or None if none were given."""
    if sample_weight is None:
        return None
    weights: Vector = as_array(sample_weight, np.float64)
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.ndim != 1:
        raise InputError("Sample weights must be 1D array or scalar. Pass one for each row.")
    require_rows("sample_weight", weights, rows)
    lowest, highest = float(weights.min()), float(weights.max())
    if not (lowest >= 0 and highest < np.inf):
        row = int(np.argmin((weights >= 0) & (weights < np.inf)))
        raise InputError(
            f"sample_weight is {float(weights[row])} at row {row}. Negative values, NaN and "
            "infinity cannot be weights: give the row a weight of zero to leave it out."
        )
    if highest == 0:
        raise InputError("Sample weights must contain at least one non-zero number.")
    return weights
