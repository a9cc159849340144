"""Standardising columns, with scikit-learn's interface."""

from typing import Any, Self, cast

import numpy as np
from msgspec.structs import replace
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.utils.validation import check_array

from slopewise.blocks.block import Block, Matrix, Vector
from slopewise.blocks.dense import Dense
from slopewise.blocks.device import DeviceArray
from slopewise.blocks.joined import Joined
from slopewise.errors import InputError, NotFiniteError
from slopewise.estimators.base import FLAG, check_parameters, require_fitted
from slopewise.estimators.inputs import checked_features, checked_weights, require_aligned
from slopewise.estimators.placement import dataset_of, where_the_rows_are
from slopewise.estimators.rowwise import fill, float_type
from slopewise.solvers.factor import EPS
from slopewise.sources.source import Rows
from slopewise.summaries.spread import Spread

# A standard deviation within this share of the mean is the rounding of a constant.
CONSTANT = 4 * EPS

RULES = {"copy": FLAG, "with_mean": FLAG, "with_std": FLAG}


class StandardScaler(
    CallbackSupportMixin,  # type: ignore[misc]
    OneToOneFeatureMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    BaseEstimator,  # type: ignore[misc]
):
    """Subtract each column's mean and divide by its standard deviation.

    NaN is skipped in fitting and kept in transforming. A constant column is only centred.

    Parameters
    ----------
    copy : bool, default=True
        If False, an array of floats is transformed in place.
    with_mean : bool, default=True
        Whether to subtract the mean. Sparse input needs False, to stay sparse.
    with_std : bool, default=True
        Whether to divide by the standard deviation.

    Attributes
    ----------
    mean_, var_, scale_ : ndarray of shape (n_features_in_,), or None where not needed
        Each column's mean, its variance over n, and what it is divided by.
    n_samples_seen_ : number, or ndarray where NaN makes the columns differ
        The count of rows, or their total weight.

    Examples
    --------
    >>> import slopewise as sw
    >>> sw.StandardScaler().fit_transform([[1, 7], [3, 7]])
    array([[-1.,  0.],
           [ 1.,  0.]])
    """

    mean_: Any
    var_: Any
    scale_: Any
    n_samples_seen_: Any

    def __init__(self, *, copy: bool = True, with_mean: bool = True, with_std: bool = True) -> None:
        self.copy = copy
        self.with_mean = with_mean
        self.with_std = with_std

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Measure the columns of X. `y` is ignored."""
        for name in ("mean_", "var_", "scale_", "n_samples_seen_"):
            self.__dict__.pop(name, None)
        self.partial_fit(X, y, sample_weight)
        return self

    @with_callbacks  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add the rows of X to those measured so far. `y` is ignored."""
        check_parameters(self, RULES)
        require_aligned(X, sample_weight=sample_weight)
        first = not hasattr(self, "n_samples_seen_")
        X = checked_features(self, X, reset=first)
        self._refuse_to_centre_sparse(X)
        task = {"estimator": self, "X": X, "y": y, "metadata": {"sample_weight": sample_weight}}
        callbacks = self._init_callback_context()
        callbacks.call_on_fit_task_begin(**task)
        weights = checked_weights(sample_weight, X.shape[0])
        spread, origin = _measure(X, weights)
        if not first:
            # Means are compared about the earlier one, as a large offset would round their gap.
            before, shift = self._so_far(), origin
            origin = np.where(before.weight > 0, self._origin, shift)
            spread = before.merge(replace(spread, mean=spread.mean + (shift - origin)))
        counted = weights is None and (first or self.n_samples_seen_.dtype.kind == "i")
        self._keep(spread, origin, np.int64 if counted else float)
        callbacks.call_on_fit_task_end(**task, reconstruction_attributes={})
        return self

    def _keep(self, spread: Spread, origin: Vector, count_type: Any) -> None:
        """Set the fitted attributes, from a spread whose means are measured from an origin."""
        self._origin: Vector = origin + spread.mean
        self._rounding: Vector = spread.mean - (self._origin - origin)
        weight, seen = spread.weight, spread.weight.astype(count_type)
        self.n_samples_seen_ = seen[0] if (weight == weight[0]).all() else seen
        # A column of nothing but NaN has no mean.
        weight = np.where(weight > 0, weight, np.nan)
        mean, variance = np.where(weight > 0, self._origin, np.nan), spread.scatter / weight
        self.mean_ = mean if self.with_mean or self.with_std else None
        self.var_ = self.scale_ = None
        if self.with_std:
            deviation = np.sqrt(variance)
            self.var_ = variance
            self.scale_ = np.where(deviation <= CONSTANT * np.abs(mean), 1.0, deviation)

    def _so_far(self) -> Spread:
        zeros = np.zeros(self.n_features_in_)
        variance = zeros if self.var_ is None else np.nan_to_num(self.var_)
        return Spread(zeros + self.n_samples_seen_, self._rounding, variance * self.n_samples_seen_)

    @where_the_rows_are
    def transform(self, X: Any, copy: bool | None = None) -> Any:
        """Return X standardised. `copy` overrides the parameter of that name."""
        require_fitted(self, "scale_")
        X = checked_features(self, X, reset=False)
        mean, scale = self._mean_and_scale()
        if sparse.issparse(X):
            return self._scaled_sparse(X, 1 / scale, copy)

        def standardise(block: Block, out: Matrix) -> bool:
            finite = not np.isinf(block.dense()).any()
            np.divide(block.dense() - mean, scale, out=out)
            return finite

        out = self._output(X, copy)
        if not fill(out, Dense(X), standardise):
            raise _infinite()
        return out

    @where_the_rows_are
    def inverse_transform(self, X: Any, copy: bool | None = None) -> Any:
        """Return standardised rows in their original units."""
        require_fitted(self, "scale_")
        if not isinstance(X, DeviceArray):
            X = check_array(X, accept_sparse="csr", ensure_all_finite="allow-nan")
        if X.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {X.shape[1]} features, but StandardScaler is expecting "
                f"{self.n_features_in_} features as input. Pass the columns that it was fitted to."
            )
        mean, scale = self._mean_and_scale()
        if sparse.issparse(X):
            return self._scaled_sparse(X, scale, copy)
        return np.add(X * scale, mean, out=self._output(X, copy))

    def _mean_and_scale(self) -> tuple[Vector, Vector]:
        mean = self.mean_ if self.with_mean else np.zeros(self.n_features_in_)
        return mean, self.scale_ if self.with_std else np.ones(self.n_features_in_)

    def _output(self, values: Matrix, copy: bool | None) -> Matrix:
        """Return where to write a result: over the values, if that is allowed and possible."""
        copy = self.copy if copy is None else copy
        if isinstance(values, DeviceArray):
            return np.empty(values.shape, float_type(values), like=values)
        if not copy and values.dtype.kind == "f" and values.flags.writeable:
            return values
        return np.empty_like(values, float_type(values))

    def _scaled_sparse(self, X: Any, factors: Vector, copy: bool | None) -> Any:
        self._refuse_to_centre_sparse(X)
        X = X.tocsr()
        if np.isinf(X.data).any():
            raise _infinite()
        data = np.multiply(X.data, factors[X.indices], out=self._output(X.data, copy))
        return X if data is X.data else type(X)((data, X.indices.copy(), X.indptr.copy()), X.shape)

    def _refuse_to_centre_sparse(self, X: Any) -> None:
        if self.with_mean and sparse.issparse(X):
            raise InputError(
                "Cannot center sparse matrices, as that would fill in their zeros. "
                "Pass with_mean=False, or X.toarray()."
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = not self.with_mean, True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _measure(X: Any, weights: Vector | None) -> tuple[Spread, Vector]:
    """Return the spread of the columns less a shift, and the shift."""
    data = dataset_of(X, np.empty((X.shape[0], 0)), weights)

    def without_ones(rows: Rows) -> Spread:
        return Spread.of(rows.with_columns(cast(Joined, rows.X).right))

    spread = data.source.reduce(without_ones)
    if not np.isfinite(spread.scatter).all():
        raise _infinite()
    return spread, data.shift[1:]


def _infinite() -> NotFiniteError:
    return NotFiniteError(
        "Input X contains infinity or a value too large to square. Replace it with NaN, which "
        "is skipped, or rescale the column."
    )
