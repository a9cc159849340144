"""Ridge and least squares without a Gram matrix: from the rows' products, or by iteration.

With more columns than rows the answer is a combination of the rows, β = Zᵀc, where
(Z Zᵀ + l2 I) c = y. Without a penalty that is the shortest of the equally good answers.
"""

import numpy as np
from msgspec import Struct
from scipy import sparse
from scipy.linalg import lapack, qr

from slopewise.blocks.block import Matrix, Vector
from slopewise.fitting.centred import Centred
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.least_squares import least_squares, singular_values
from slopewise.fitting.solution import Solution
from slopewise.solvers.conjugate_gradients import TOLERANCE, conjugate_gradients, dependent_columns
from slopewise.solvers.factor import EPS
from slopewise.sources.threads import own_threads

# The products of rows are trusted while they leave the answer about nine digits.
KERNEL_CONDITION = 1e7

# A row is a combination of others when they leave this share of it, on columns of unit length.
DEPENDENT_ROW = 1e-11

# A sparse design is rotated, which makes it dense, only up to this many cells (32 MB).
ROTATED_CELLS = 4_000_000


def dual_path(data: Dataset, l2: Vector) -> list[Solution]:
    """Return the fit under each penalty."""
    Z = Centred.of(data)
    kernel, size = Z.kernel()
    singular = None
    if len(l2) == 1 and l2[0]:
        duals, condition = _by_cholesky(Z, kernel, size, l2[0])
    else:
        spectrum = RowSpectrum.of(Z, kernel, size)
        condition, singular = spectrum.condition(l2.min()), np.sqrt(spectrum.values[::-1])
        duals = spectrum.duals(l2) if condition < KERNEL_CONDITION else kernel
    if condition < KERNEL_CONDITION:
        slopes = np.split(Z.transposed_times(np.hstack(list(duals))), len(l2), axis=1)
        return [
            Solution(Z.with_intercepts(each), "dual", 3, EPS * condition, singular=singular)
            for each in slopes
        ]
    if not can_rotate(Z):
        return [iterative_ridge(data, strength) for strength in l2]
    tall, axes = rotated(Z)
    solutions = []
    for strength in l2:
        fit = least_squares(tall, strength)
        singular = singular_values(fit.factor, Z.intercept) if fit.factor and not strength else None
        coefficients = Z.with_intercepts(axes @ fit.shortest(tall.penalised)[int(Z.intercept) :])
        solutions.append(Solution(coefficients, "rotated", 3, fit.distance, singular=singular))
    return solutions


@own_threads()
def iterative_ridge(data: Dataset, l2: float) -> Solution:
    """Fit by conjugate gradients, which need only products with the design."""
    Z = Centred.of(data)
    # Scaling would lead dependent columns away from the shortest answer, and would spread the
    # eigenvalues that a wide design has bunched at l2.
    alike = np.full(len(Z.mean), data.source.rows < data.width)
    if not (l2 or alike.any()):
        alike = dependent_columns(Z)
    fits = [conjugate_gradients(Z, y, l2, alike) for y in Z.y.T]
    slopes = np.column_stack([fit.coefficients for fit in fits])
    distance, steps = max(fit.distance for fit in fits), max(fit.steps for fit in fits)
    status = distance, distance <= TOLERANCE, steps
    return Solution(Z.with_intercepts(slopes), "conjugate gradients", 2 * steps, *status)


class RowSpectrum(Struct, frozen=True):
    """Z Zᵀ = `axes` diag(`values`) `axes`ᵀ, without the direction that centring removes."""

    values: Vector
    axes: Matrix
    y: Matrix
    size: float

    @classmethod
    def of(cls, Z: Centred, kernel: Matrix, size: float) -> "RowSpectrum":
        # That direction is pushed below zero, so that it is surely the first and stands apart.
        values, axes = np.linalg.eigh(kernel - _centring(Z, size))
        first = int(Z.intercept)
        return cls(np.maximum(values[first:], 0.0), axes[:, first:], Z.y, size)

    def condition(self, l2: float) -> float:
        """Return the factor by which rounding in the products grows in the answer."""
        least = self.values.min(initial=np.inf) + l2
        return float(self.values.max(initial=self.size) / least) if least else np.inf

    def duals(self, l2: Vector) -> Matrix:
        """Return (Z Zᵀ + l2 I)⁻¹ y for each penalty."""
        duals: Matrix = self.axes @ (self.axes.T @ self.y / (self.values + l2[:, None])[..., None])
        return duals


def can_rotate(Z: Centred) -> bool:
    """Say whether there is room for `rotated`."""
    return not sparse.issparse(Z.X) or Z.X.shape[0] * Z.X.shape[1] <= ROTATED_CELLS


def rotated(Z: Centred) -> tuple[Dataset, Matrix]:
    """Return the rows on orthonormal axes that span them, and those axes.

    A ridge fit is the same on these few columns. With the largest columns taken first, QR keeps
    the digits of the smallest (Cox and Higham, "Stability of Householder QR factorization for
    weighted least squares problems", 1998), which the products of rows do not.
    """
    matrix = Z.dense() / Z.roots[:, None]
    varying = np.count_nonzero(Z.squares)
    order = np.argsort(-Z.squares)[:varying]
    axes = np.zeros((len(Z.mean), 1))
    if varying:
        columns = matrix.T[order]
        scaled = columns / np.linalg.norm(columns, axis=1, keepdims=True)
        upper, rows = qr(scaled, mode="r", pivoting=True, check_finite=False)
        own = np.abs(upper.diagonal())
        rank = min(int((own > DEPENDENT_ROW * own[0]).sum()), len(matrix) - Z.intercept)
        axes = np.zeros((len(Z.mean), rank))
        axes[order] = qr(columns[:, rows[:rank]], mode="economic", pivoting=True)[0]
    tall = Dataset.of(matrix @ axes, Z.y / Z.roots[:, None], Z.roots**2, Z.intercept)
    return tall.summarised(), axes


def _by_cholesky(Z: Centred, kernel: Matrix, size: float, l2: float) -> tuple[Matrix, float]:
    """Return what `RowSpectrum` would for one penalty, at a tenth of the cost."""
    kernel += _centring(Z, size)
    kernel.flat[:: len(kernel) + 1] += l2
    norm = lapack.dlange("1", kernel.T)
    upper, failed = lapack.dpotrf(kernel.T, overwrite_a=1)
    if failed:
        return kernel, np.inf
    condition = norm / l2
    if condition >= KERNEL_CONDITION:
        condition = 1 / max(lapack.dpocon(upper, norm)[0], EPS)
    return lapack.dpotrs(upper, Z.y)[0][None], condition


def _centring(Z: Centred, size: float) -> Matrix | float:
    """Return a matrix of this size along the one direction that centred columns cannot take."""
    if not Z.intercept:
        return 0.0
    return np.outer(Z.roots, Z.roots * ((size or 1.0) / (Z.roots @ Z.roots)))
