"""Principal components, by the cheapest route that keeps the smallest of those wanted."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from scipy.linalg import eigh, qr, svd

from slopewise.blocks.block import Matrix, Vector, weighted
from slopewise.blocks.dense import Dense
from slopewise.errors import InputError
from slopewise.fitting.centred import Centred
from slopewise.fitting.dataset import Dataset, require_finite
from slopewise.fitting.factorise import factorise, factorise_rows
from slopewise.fitting.ridge import is_wide
from slopewise.sources.source import Rows
from slopewise.sources.threads import own_threads
from slopewise.summaries.moments import Moments
from slopewise.summaries.triangle import Triangle

# An eigenvalue of a Gram matrix has nine sure digits down to this share of the largest.
SURE_SHARE = 1e-7
# The same for a Cholesky factor, whose error depends on the scaled condition number alone.
SURE_CONDITION = SURE_SHARE**-0.5

# Loadings this close in size are tied, so that rounding never decides the sign of an axis.
TIED = 1e-9

# Finding some eigenvectors beats finding all of them when they are under this share.
FEW = 0.2

# Costs, in reads of one stored number: of a multiplication within a Gram matrix; of each cubed
# order of an eigenproblem; and of a pass, whatever its size.
GRAM_COST, EIGEN_COST, PASS_COST = 1 / 30, 1 / 5, 2e6
# Lanczos's iteration takes about this many passes, and as many more for each ten components.
LANCZOS_PASSES = 80


class Components(Struct, frozen=True):
    """Orthonormal `axes`, one in each row, with the variance along each, the largest first.

    An axis is signed so that its largest loading is positive, or the first of them if they tie.
    Variances divide by one less than the number of rows. `total` is the variance along all axes,
    kept or not, and `mean` is in the columns' own units. None has an entry for the intercept.
    `moments` are the rows', where the route came by them.
    """

    axes: Matrix
    variances: Vector
    total: float
    mean: Vector
    moments: Moments | None = None

    @property
    def shares(self) -> Vector:
        """The share of the total variance along each axis."""
        return self.variances / (self.total or 1.0)

    def first(self, count: int) -> "Components":
        """Return the leading components."""
        return replace(self, axes=self.axes[:count].copy(), variances=self.variances[:count])


def principal_components(data: Dataset, count: int | None = None) -> Components:
    """Return the leading components of the columns after the intercept's.

    There are at most as many as there are rows or columns, which is also the default.
    """
    rows, columns = data.source.rows, data.width - 1
    most = min(data.known.rows if data.known else rows, columns)
    count = most if count is None else min(count, most)
    if data.known is None and _iterating_is_cheaper(data, count):
        return _by_lanczos(data, count)
    if columns > rows and is_wide(data):
        return _by_dual(data, count)
    return _by_moments(data, count)


def suits_rows(data: Dataset, count: int | None) -> bool:
    """Say whether components are found sooner from the rows than from moments that are known."""
    is_short = 2 * data.source.rows < data.width
    return not data.remote and (is_short or _iterating_is_cheaper(data, count or 0))


def covariance_components(covariance: Matrix, mean: Vector, count: int) -> Components:
    """Return the leading components of a covariance matrix, to the rounding of the largest."""
    variances, axes = _leading_eigenpairs(covariance, count)
    return Components(_signed(axes), variances.clip(0), float(covariance.trace()), mean)


def count_holding(components: Components, share: float) -> int:
    """Return how many leading components it takes to hold more than a share of the variance."""
    short = np.count_nonzero(np.cumsum(components.shares) <= share)
    return min(int(short) + 1, len(components.variances))


@own_threads()
def _by_moments(data: Dataset, count: int) -> Components:
    """Decompose the covariance matrix, or a triangular factor if that would lose a component."""
    data = data.summarised()
    moments = data.moments()
    mean = moments.mean[1:]
    scatter = np.asarray(moments.xx)[1:, 1:] - moments.sums[1:, None] * mean
    # Shifting turned constant columns into zeros. Left in, they would pass for lost components.
    varies = moments.xx.diagonal()[1:] > 0
    if varies.all():
        squares, axes = _leading_eigenpairs(scatter, count)
    else:
        squares, within = _leading_eigenpairs(scatter[np.ix_(varies, varies)], count)
        axes = np.zeros((len(within), len(mean)))
        axes[:, varies] = within
    total = scatter.trace()
    if not _are_sure(squares, mean, moments.weight):
        squares, axes = _singular_pairs(_centred_triangle(data))
        total = squares.sum()
    return _components(data, count, squares, axes, total, mean, moments.rows, moments.weight)


def _centred_triangle(data: Dataset) -> Matrix:
    """Return a matrix with the cross-products of the centred columns, and few rows."""
    factor = factorise(data)
    if factor.route != "qr" and factor.condition > SURE_CONDITION:
        factor = factorise_rows(data)
    # The first row is the part of each column that the intercept explains.
    return factor.rows()[1:, 1:]


def _by_dual(data: Dataset, count: int) -> Components:
    """Decompose the products of rows with rows, of which there are fewer than of columns."""
    Z = Centred.of(data)
    kernel, rows, weight = Z.kernel()[0], len(Z.roots), float(Z.roots @ Z.roots)
    # Centring leaves one dimension fewer than there are rows.
    squares, scores = _leading_eigenpairs(kernel, min(count, rows - 1))
    total = float(kernel.trace())
    if _are_sure(squares, Z.mean, weight):
        axes = Z.transposed_times(scores.T / np.sqrt(squares)).T
    else:
        squares, axes = _singular_pairs(Z.dense())
        total = squares.sum()
    return _components(data, count, squares, axes, total, Z.mean, rows, weight)


def _are_sure(squares: Vector, mean: Vector, weight: float) -> bool:
    """Say whether eigenvalues stand clear of the rounding in products that were not centred."""
    return not len(squares) or squares[-1] > SURE_SHARE * (squares[0] + weight * mean @ mean)


def _iterating_is_cheaper(data: Dataset, count: int) -> bool:
    rows, columns, stored = data.source.rows, data.width - 1, data.source.stored
    order = min(rows, columns)
    products = rows * stored * (stored if columns <= rows else rows)
    direct = GRAM_COST * products + EIGEN_COST * order**3
    each_pass = 2 * rows * stored + 8 * columns * count + PASS_COST
    return 0 < count < FEW * order and LANCZOS_PASSES * (1 + count / 10) * each_pass < direct


@own_threads()
def _by_lanczos(data: Dataset, count: int) -> Components:
    """Iterate to rounding on products with the covariance matrix, which is never formed."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    def summarise(rows: Rows) -> tuple[int, Matrix, Vector]:
        weights, X = rows.each_weight, rows.X
        counted = int(np.count_nonzero(weights))
        return counted, X.transposed_times(weights[:, None]), X.squares(rows.weights)

    def scores(rows: Rows, V: Matrix) -> Matrix:
        return rows.X.times(np.concatenate([-mean[None] @ V, V]))

    def scatter_times(v: Vector) -> Vector:
        sums = data.source.reduce(
            lambda rows: rows.X.transposed_times(weighted(scores(rows, v[:, None]), rows.weights))
        )[:, 0]
        product: Vector = sums[1:] - sums[0] * mean
        return product

    rows, sums, raw = data.source.reduce(summarise)
    require_finite(raw)
    weight, mean, width = sums[0, 0], sums[1:, 0] / sums[0, 0], data.width - 1
    total = (raw[1:] - weight * mean**2).sum()
    start = np.random.default_rng(0).standard_normal(width)
    basis = np.eye(width, count)
    if scatter_times(start).any():
        operator = LinearOperator((width, width), scatter_times, dtype=np.float64)
        basis = eigsh(operator, count, v0=start, rng=0)[1]
    # Measured on the rows, small variances keep the digits that squaring took from them.
    triangle = data.source.reduce(
        lambda rows: Triangle.of(rows.with_columns(Dense(scores(rows, basis))))
    )
    squares, turn = _singular_pairs(triangle.upper)
    axes = turn @ basis.T
    return _components(data, count, squares, axes, total, mean, rows, weight)


def _leading_eigenpairs(A: Matrix, count: int) -> tuple[Vector, Matrix]:
    """Return a symmetric matrix's largest eigenvalues, and their eigenvectors as rows."""
    size = len(A)
    if not (size and count):
        return np.zeros(0), np.zeros((0, size))
    values = np.zeros(0)
    if count < FEW * size:
        values, vectors = eigh(A, subset_by_index=(size - count, size - 1), check_finite=False)
    # LAPACK returns too few when the cut falls among equal eigenvalues.
    if len(values) < count:
        values, vectors = np.linalg.eigh(A)
    return values[::-1][:count], vectors.T[::-1][:count]


def _singular_pairs(A: Matrix) -> tuple[Vector, Matrix]:
    """Return a matrix's squared singular values, and its right singular vectors as rows."""
    if not len(A):
        return np.zeros(0), A
    # With the longest columns first, those in small units keep their own digits.
    triangle, order = qr(A, mode="r", pivoting=True, check_finite=False)
    try:
        vectors, values, _ = svd(triangle.T, full_matrices=False, check_finite=False)
    except np.linalg.LinAlgError:
        # Divide and conquer sometimes fails to converge on the terms of a large category.
        vectors, values, _ = svd(triangle.T, full_matrices=False, lapack_driver="gesvd")
    return values**2, vectors.T[:, np.argsort(order)]


def _components(
    data: Dataset,
    count: int,
    squares: Vector,
    axes: Matrix,
    total: float,
    mean: Vector,
    rows: int,
    weight: float,
) -> Components:
    """Turn sums of squares into variances, make up the count of axes, and sign them."""
    if rows < 2:
        raise InputError("Principal components need two rows or more, but there is only 1 sample.")
    squares, axes = squares[:count], axes[:count]
    if len(axes) < count:
        squares = np.concatenate([squares, np.zeros(count - len(axes))])
        axes = np.concatenate([axes, _orthogonal_to(axes, count - len(axes))])
    axes, divisor = _signed(axes), weight * (rows - 1) / rows
    mean = data.shift[1:] + mean
    return Components(axes, squares / divisor, float(total / divisor), mean, data.known)


def _signed(axes: Matrix) -> Matrix:
    size = np.abs(axes)
    largest = (size >= (1 - TIED) * size.max(axis=1, keepdims=True, initial=0.0)).argmax(axis=1)
    signs = np.sign(axes[np.arange(len(axes)), largest])
    return np.asarray(np.multiply(axes, signs[:, None], out=size))


def _orthogonal_to(axes: Matrix, count: int) -> Matrix:
    """Return further orthonormal axes, for the directions in which nothing varies."""
    further = np.random.default_rng(0).standard_normal((axes.shape[1], count))
    for _ in range(2):
        further = np.linalg.qr(further - axes.T @ (axes @ further))[0]
    return further.T
