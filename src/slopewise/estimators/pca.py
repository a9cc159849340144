"""Principal component analysis with scikit-learn's interface."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array

from slopewise.blocks.block import Block, Matrix, Vector
from slopewise.blocks.dense import Dense
from slopewise.blocks.device import DeviceArray
from slopewise.errors import InputError
from slopewise.estimators.base import (
    COUNT,
    FLAG,
    NONE,
    NOT_NEGATIVE,
    Rule,
    check_parameters,
    number,
    one_of,
    product,
    require_fitted,
)
from slopewise.estimators.batches import is_first, remember, with_batch
from slopewise.estimators.inputs import as_array, checked_features
from slopewise.estimators.placement import dataset_of, on_host, where_the_rows_are
from slopewise.estimators.rowwise import fill, float_type
from slopewise.fitting.dataset import Dataset, require_finite
from slopewise.fitting.dimension import likeliest_count
from slopewise.fitting.pca import SURE_SHARE, Components, count_holding, principal_components

# Rows are centred after they are projected, which is cheaper, while the mean lies within this
# many standard deviations of zero, so that at most two digits cancel.
NEAR_ORIGIN = 100

WHOLE = Rule(lambda value: isinstance(value, Integral) and int(value) >= 0, "an int of 0 or more")
RULES = {
    "n_components": WHOLE
    | number(lambda value: 0 < value < 1, "a share between 0 and 1")
    | one_of("mle")
    | NONE,
    "whiten": FLAG,
    "copy": FLAG,
    "svd_solver": one_of("auto", "full", "covariance_eigh", "arpack", "randomized"),
    "tol": NOT_NEGATIVE,
    "iterated_power": one_of("auto") | WHOLE,
    "n_oversamples": COUNT,
    "power_iteration_normalizer": one_of("auto", "QR", "LU", "none"),
}


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The directions in which centred columns vary most, found exactly on every run.

    Parameters
    ----------
    n_components : int, float, "mle" or None, default=None
        How many components to keep; or, between 0 and 1, the share of the variance that they
        must exceed; or "mle" for the count with the most evidence. None keeps them all.
    whiten : bool, default=False
        Whether `transform` scales each component to a variance of one.
    copy, svd_solver, tol, iterated_power, n_oversamples, power_iteration_normalizer, random_state
        Accepted for scikit-learn's sake. They change nothing, and X is never overwritten.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features_in_)
        The axes, each signed so that its largest loading, or the first of a tie, is positive.
    explained_variance_, explained_variance_ratio_, singular_values_ : ndarray
        For each axis: its variance, over n − 1; its share of the total; and its scores' length.
    mean_ : ndarray of shape (n_features_in_,)
    noise_variance_ : float
        The mean variance of the components that were not kept.
    n_components_, n_samples_, n_features_in_ : int

    Examples
    --------
    >>> import slopewise as sw
    >>> pca = sw.PCA(n_components=0.9).fit([[0, 0], [3, 4], [6, 8]])
    >>> pca.components_
    array([[0.6, 0.8]])
    >>> pca.transform([[9, 12]])
    array([[10.]])
    """

    def __init__(
        self,
        n_components: float | str | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components of X, which may be sparse. `y` is ignored."""
        check_parameters(self, RULES)
        X = checked_features(self, X, reset=True)
        data = dataset_of(X, np.empty((X.shape[0], 0)))
        remember(self, data, self._decompose(X, data, X.shape[0]).moments)
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add a batch of rows. The components are then what `fit` gives for all the rows so far.

        Until there are rows enough for `n_components`, they are only remembered. `y` is ignored.
        """
        check_parameters(self, RULES)
        X = checked_features(self, X, reset=is_first(self))
        seen = with_batch(self, dataset_of(X, np.empty((X.shape[0], 0))))
        wanted: Any = X.shape[1] if self.n_components == "mle" else self.n_components or 0
        if seen.rows >= max(2, wanted) or wanted > X.shape[1]:
            self._decompose(X, seen.dataset(), seen.rows)
        self._seen = seen
        return self

    def _decompose(self, X: Any, data: Dataset, rows: int) -> Components:
        """Set the fitted attributes, for a dataset that stands for so many rows like X's."""
        found, left_over = self._components(X, data, rows)
        most = min(rows, X.shape[1])
        count, dtype = len(found.axes), np.promote_types(float_type(X), np.float32)
        self.n_samples_, self.n_components_ = rows, count
        self.components_ = np.ascontiguousarray(found.axes, dtype)
        self.mean_ = found.mean.astype(dtype)
        self.explained_variance_ = found.variances.astype(dtype)
        self.explained_variance_ratio_ = found.shares.astype(dtype)
        self.singular_values_ = np.sqrt(found.variances * (rows - 1)).astype(dtype)
        self.noise_variance_ = left_over / (most - count) if count < most else 0.0
        return found

    def _components(self, X: Any, data: Dataset, rows: int) -> tuple[Components, float]:
        """Return the components to keep, and the variance that they leave."""
        wanted, columns = self.n_components, X.shape[1]
        most = min(rows, columns)
        if wanted == "mle" and rows < columns:
            raise InputError(
                "n_components='mle' is only supported if n_samples >= n_features. "
                "Pass a count or a share of the variance."
            )
        if isinstance(wanted, int | np.integer):
            count = int(wanted)
            if count > most:
                raise InputError(
                    f"n_components={count} must be between 0 and min(n_samples, n_features)="
                    f"{most}, as n_samples={rows} and n_features={columns}. Ask for fewer."
                )
            found = principal_components(data, count)
            left_over = max(0.0, found.total - float(found.variances.sum()))
            # A small remainder has lost its digits, and must be summed from its own components.
            if left_over > SURE_SHARE * found.total or count == most or sparse.issparse(X):
                return found, left_over
        found = principal_components(data)
        if wanted is None:
            return found, 0.0
        if isinstance(wanted, str):
            count = likeliest_count(found.variances, rows)
        elif 0 < wanted < 1:
            count = count_holding(found, wanted)
        return found.first(count), float(found.variances[count:].sum())

    @where_the_rows_are
    def transform(self, X: Any) -> Matrix:
        """Return each row's score on each component."""
        require_fitted(self, "components_")
        X = checked_features(self, X, reset=False)
        axes, mean = self.components_.T / self._whitening(), self.mean_.astype(np.float64)
        dtype = np.promote_types(float_type(X), self.components_.dtype)
        if sparse.issparse(X):
            return np.asarray(product(X, axes) - mean @ axes, dtype)
        far = mean @ mean > NEAR_ORIGIN**2 * float(self.explained_variance_.min(initial=np.inf))
        shift = mean if far else np.zeros(len(mean))
        centre = (mean - shift) @ axes

        def project(block: Block, out: Matrix) -> bool:
            np.subtract(block.times(axes), centre, out=out)
            return bool(np.isfinite(out).all())

        scores = np.empty((len(X), self.n_components_), dtype, like=X)
        if not fill(scores, Dense(X, shift), project):
            require_finite(scores)
        return scores

    @where_the_rows_are
    def inverse_transform(self, X: Any) -> Matrix:
        """Return the rows, in the original columns, that have the scores X."""
        require_fitted(self, "components_")
        scores = X
        if not isinstance(X, DeviceArray):
            scores = check_array(X, dtype=[np.float64, np.float32], ensure_min_features=0)
        axes = (self.components_ * self._whitening()[:, None]).astype(self.components_.dtype)
        rows: Matrix = scores @ axes
        rows += self.mean_
        return rows

    def _whitening(self) -> Vector:
        """Return what scores are divided by. A component without variance is left as it is."""
        variances = self.explained_variance_.astype(np.float64)
        return np.sqrt(np.where(self.whiten & (variances > 0), variances, 1.0))

    def get_covariance(self) -> Matrix:
        """Return the covariance under probabilistic PCA: the components, and noise elsewhere."""
        return self._covariance_power(1)

    def get_precision(self) -> Matrix:
        """Return the inverse of `get_covariance`."""
        self._require_density()
        return self._covariance_power(-1)

    def _covariance_power(self, power: int) -> Matrix:
        require_fitted(self, "components_")
        axes = self.components_
        noise = self.noise_variance_**power if self.noise_variance_ else 0.0
        matrix: Matrix = (axes.T * (self.explained_variance_**power - noise)) @ axes
        matrix.flat[:: len(matrix) + 1] += noise
        return matrix

    @where_the_rows_are
    def score_samples(self, X: Any) -> Vector:
        """Return each row's log density under probabilistic PCA (Tipping and Bishop, 1999)."""
        self._require_density()
        X = checked_features(self, X, reset=False)
        centred = as_array(X - self.mean_.astype(np.float64))
        require_finite(centred)
        scores, variances = centred @ self.components_.T, self.explained_variance_
        cost = scores**2 @ (1 / variances) + np.log(2 * np.pi * variances).sum()
        if others := self.n_features_in_ - self.n_components_:
            centred -= scores @ self.components_
            cost += np.vecdot(centred, centred) / self.noise_variance_
            cost += others * np.log(2 * np.pi * self.noise_variance_)
        density: Vector = (-cost / 2).astype(np.promote_types(float_type(X), variances.dtype))
        return density

    def score(self, X: Any, y: Any = None) -> float:
        """Return the mean of `score_samples`. `y` is ignored."""
        return float(on_host(self.score_samples(X))[0].mean())

    def _require_density(self) -> None:
        require_fitted(self, "components_")
        has_noise = self.noise_variance_ > 0 or self.n_components_ == self.n_features_in_
        if not (has_noise and self.explained_variance_.all()):
            raise InputError(
                "The fitted rows do not vary in some direction, so their covariance has no "
                "inverse and they have no density. Keep fewer components."
            )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
