"""Ridge's error on each row when that row is left out, exactly and without refitting.

It is the ordinary residual over one minus the row's leverage (Rifkin and Lippert, "Notes on
regularized least squares", 2007), and one spectrum gives both for every penalty.
"""

from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.errors import InputError
from slopewise.fitting.centred import Centred, all_weights, pieces
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.dual import KERNEL_CONDITION, RowSpectrum, can_rotate, rotated
from slopewise.fitting.held_out import residuals, reweighted, side_by_side, weighted_squares
from slopewise.fitting.least_squares import ACCURACY, least_squares
from slopewise.fitting.ridge import Spectrum, ridge_path, spectra
from slopewise.fitting.solution import Solution
from slopewise.sources.source import Rows
from slopewise.sources.threads import own_threads

# A row with leverage this near to 1 is fitted by itself alone, and its quotient is mostly
# rounding. Such rows are few, at most one for each column, so each is really left out.
LEAST_SLACK = 1e-7

# The spectrum of a square matrix of this side takes about 10 GB and a quarter of an hour.
LARGEST_SIDE = 20_000


class LeftOut(NamedTuple):
    """Σ w e² by penalty and target and, if they were asked for, each row's e likewise.

    `fit` returns the coefficients on all the rows, given the position of a penalty.
    """

    fit: Callable[[int], Matrix]
    squares: Matrix
    errors: Matrix | None


def leave_one_out(data: Dataset, l2: Vector, keep_errors: bool = False) -> LeftOut:
    """Return the leave-one-out errors of ridge regression under each penalty."""
    rows = data.source.rows
    if min(rows, data.width) > LARGEST_SIDE:
        raise InputError(
            f"Leave-one-out errors need at most {LARGEST_SIDE:,} rows or at most that many "
            "columns. Use folds instead, such as cv=5."
        )
    if rows <= data.width:
        return _by_rows(data, l2)
    return _by_columns(data, l2, keep_errors, data)


@own_threads()
def _by_columns(data: Dataset, l2: Vector, keep_errors: bool, original: Dataset) -> LeftOut:
    """Leave out each row of tall data. Refits use the `original`, of which it may be a rotation."""
    data = data.summarised()
    targets = len(data.moments().yy)
    squares = np.empty((len(l2), targets))
    fits: dict[int, Solution] = {}
    errors = np.empty((data.source.rows, *squares.shape)) if keep_errors else None
    for spectrum in spectra(data, l2):
        served = spectrum.served
        fits.update(zip(served.tolist(), spectrum.solutions, strict=True))
        squares[served], alone, kept = _one_pass(data, spectrum, keep_errors)
        for row in alone:
            error, square = _refitted(original, l2[served], int(row))
            squares[served] += square
            if kept is not None:
                kept[row] = error
        if errors is not None:
            errors[:, served] = kept

    def fit(k: int) -> Matrix:
        is_rough = fits[k].route == "spectrum" and fits[k].distance > ACCURACY
        return (least_squares(data, l2[k]) if is_rough else fits[k]).coefficients

    return LeftOut(fit, squares, errors)


def _one_pass(
    data: Dataset, spectrum: Spectrum, keep_errors: bool
) -> tuple[Matrix, Indices, Matrix | None]:
    """Return Σ w e², which rows it omits for their leverage, and each e if they are wanted."""
    B = np.hstack([fit.coefficients for fit in spectrum.solutions])

    def summarise(rows: Rows) -> tuple[Matrix, list[tuple[int, Indices]], list[Matrix]]:
        scores = rows.X.times(spectrum.basis)
        slack = np.square(scores, out=scores) @ -spectrum.shrinkage
        if rows.weights is not None:
            slack *= rows.weights[:, None]
        slack += 1.0
        # The first penalty is the weakest, which leaves the least slack.
        alone = slack[:, 0] < LEAST_SLACK
        slack[alone] = np.inf
        errors = residuals(rows, B)
        errors /= slack[..., None]
        omitted = len(rows), np.flatnonzero(alone)
        return weighted_squares(rows, errors), [omitted], [errors] if keep_errors else []

    squares, omitted, errors = data.source.reduce(summarise)
    starts = accumulate((length for length, _ in omitted), initial=0)
    alone = [start + rows for start, (_, rows) in zip(starts, omitted, strict=False)]
    return squares, np.concatenate(alone), np.concatenate(errors) if errors else None


def _refitted(data: Dataset, l2: Vector, row: int) -> tuple[Matrix, Matrix]:
    """Return one row's e and w e², from fits that really leave it out."""
    weights = all_weights(pieces(data))
    weight, weights[row] = weights[row], 0.0
    fits = ridge_path(reweighted(data, weights), l2)
    error = _all_residuals(data, np.stack([fit.coefficients for fit in fits]))[row]
    return error, weight * error**2


def _by_rows(data: Dataset, l2: Vector) -> LeftOut:
    Z = Centred.of(data)
    spectrum = RowSpectrum.of(Z, *Z.kernel())
    if spectrum.condition(l2.min()) < KERNEL_CONDITION or not can_rotate(Z):
        duals = spectrum.duals(l2)
        slack = spectrum.axes**2 @ (1 / (spectrum.values[:, None] + l2))
        scaled = duals.transpose(1, 0, 2) / slack[..., None]
        slopes = Z.transposed_times(side_by_side(duals)).reshape(len(Z.mean), len(l2), -1)
        slopes, squares = slopes.transpose(1, 0, 2), (scaled**2).sum(axis=0)
        errors: Matrix | None = scaled / Z.roots[:, None, None]
    else:
        tall, axes = rotated(Z)
        original = Dataset.of(Z.X, Z.y / Z.roots[:, None], Z.roots**2, Z.intercept)
        on_axes, squares, errors = _by_columns(tall, l2, True, original)
        slopes = np.stack([axes @ on_axes(k)[int(Z.intercept) :] for k in range(len(l2))])
    coefficients = Z.with_intercepts(slopes)
    if len(Z.y) < data.source.rows:
        # A row of weight zero is left out of every fit already.
        weighed = all_weights(pieces(data)) > 0
        every = _all_residuals(data, coefficients)
        every[weighed], errors = errors, every
    return LeftOut(lambda k: coefficients[k], squares, errors)


def _all_residuals(data: Dataset, coefficients: Matrix) -> Matrix:
    B = side_by_side(coefficients)
    return np.concatenate(data.source.reduce(lambda rows: [residuals(rows, B)]))
