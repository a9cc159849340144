"""The Hessian of the log loss, whole or in the parts that there is time and room for.

Each kind is held for one unit of weight, so that it can steer a fit to other rows too.
"""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from slopewise.blocks import stacked
from slopewise.blocks.block import Indices, Matrix, Vector, weighted
from slopewise.blocks.bordered import Gram, diagonal_view
from slopewise.errors import NotFiniteError
from slopewise.fitting.dataset import require_finite
from slopewise.fitting.likelihood import Likelihood
from slopewise.solvers.cholesky import cholesky, damped_solver
from slopewise.solvers.quasi_newton import Solve
from slopewise.sources.source import Rows

# A column that a sample missed is given the curvature of about this many average rows.
UNSEEN_ROWS = 2

# Where rows are all but certain the loss is straight, and Newton's step has no end. A coefficient
# is given enough curvature that its own slope would move it by no more than this: in log odds,
# or in multiples of itself once it is large.
REACH = 4.0
# Even one without a slope is given this much, so that dividing by it cannot overflow.
FAINTEST = 1e-60

# Seven digits steer well up to this condition number, whose square they must bear.
SINGLE_CONDITION = 1e3


class Whole(Struct, frozen=True):
    """All second derivatives in some `columns`, listed output by output."""

    matrix: Gram
    columns: Indices

    @classmethod
    def of(cls, plain: Likelihood, coefficients: Matrix, columns: Indices) -> "Whole":
        """Measure it. The other columns' coefficients must be zero."""
        data, loss = plain.data, plain.loss
        if len(columns) < data.width:
            fewer = data.source.transform(lambda rows: rows.with_columns(rows.X.columns(columns)))
            plain = replace(plain, data=replace(data, source=fewer))
        matrix = plain.hessian(coefficients[columns]) * (1 / plain.weight)
        if data.intercept and loss.outputs == loss.classes:
            # Raising every intercept alike changes nothing. Curvature there keeps steps out of it.
            intercepts = np.asarray(matrix)[:: len(columns), :: len(columns)]
            intercepts += intercepts.diagonal().mean() / loss.classes
        return cls(matrix, columns)

    @classmethod
    def sampled(cls, plain: Likelihood, coefficients: Matrix, stride: int) -> "Whole":
        """Estimate it from one row in every `stride`."""
        sample = plain.sample if stride == plain.stride else plain.on(plain.data.sample(stride))
        whole = cls.of(sample, coefficients, np.arange(plain.data.width))
        diagonal = _diagonal(whole.matrix, plain)
        diagonal += _unseen(plain, diagonal)
        return whole

    @classmethod
    def in_single(
        cls, plain: Likelihood, coefficients: Matrix, stride: int, ridge: Matrix
    ) -> "Whole | None":
        """Do the same in single precision, if that leaves even the flattest direction a digit."""
        try:
            whole = cls.sampled(replace(plain, data=plain.data.in_single()), coefficients, stride)
        except NotFiniteError:
            return None
        factor = cholesky(whole.penalised(plain, ridge))
        is_sound = factor.rank == len(whole.matrix) and factor.condition < SINGLE_CONDITION
        return whole if is_sound else None

    def restrain(self, plain: Likelihood, at: Matrix, slope: Matrix) -> None:
        """Raise any curvature that is too slight to hold its coefficient within reach."""
        diagonal = _diagonal(self.matrix, plain)
        np.maximum(diagonal, _least(plain, at, slope)[self.columns].T, out=diagonal)

    def penalised(self, plain: Likelihood, ridge: Matrix) -> Gram:
        """Return the Hessian of a loss plus a ridge."""
        hessian = self.matrix * plain.weight
        diagonal = _diagonal(hessian, plain)
        diagonal += ridge[self.columns].T
        return hessian

    def solver(self, plain: Likelihood, ridge: Matrix) -> Solve:
        """Return a function that divides by the Hessian of a loss plus a ridge."""
        return damped_solver(self.penalised(plain, ridge))


class ByClass(Struct, frozen=True):
    """The second derivatives within each class's score, without those between two classes."""

    grams: Matrix

    @classmethod
    def of(cls, plain: Likelihood, coefficients: Matrix) -> "ByClass":
        """Measure it, on a sample if there are rows enough."""
        measured = plain.sample if plain.stride else plain

        def summarise(rows: Rows) -> Matrix:
            bends = _bends(plain, rows, coefficients)
            return stacked.grams(rows.X, len(bends), lambda which, part: bends[which, part])

        grams = measured.data.source.reduce(summarise) / measured.weight
        if plain.stride:
            diagonals = np.einsum("kii->ki", grams)
            diagonals += _unseen(plain, diagonals)
        return cls(grams)

    @classmethod
    def pooled(cls, plain: Likelihood, coefficients: Matrix) -> "ByClass":
        """Measure one Gram matrix, and give each class its share of it."""

        def summarise(rows: Rows) -> tuple[Matrix, Vector]:
            bends = _bends(plain, rows, coefficients)
            return np.asarray(rows.X.gram(bends.sum(axis=0))), bends.sum(axis=1)

        gram, totals = plain.data.source.reduce(summarise)
        return cls(np.multiply.outer(totals / (totals.sum() or 1.0) / plain.weight, gram))

    def restrain(self, plain: Likelihood, at: Matrix, slope: Matrix) -> None:
        diagonals = np.einsum("kii->ki", self.grams)
        np.maximum(diagonals, _least(plain, at, slope @ plain.loss.decoding).T, out=diagonals)

    def solver(self, plain: Likelihood, ridge: Matrix) -> Solve:
        hessians = self.grams * plain.weight
        np.einsum("kii->ki", hessians)[:] += ridge.T
        solvers = list(map(damped_solver, hessians))
        decoding = plain.loss.decoding

        def solve(right: Matrix) -> Matrix:
            pulls = (right @ decoding).T[:, :, None]
            steps = [divide(pull) for divide, pull in zip(solvers, pulls, strict=True)]
            return np.asarray(np.hstack(steps) @ decoding.T)

        return solve


class Diagonal(Struct, frozen=True):
    """Each coefficient's `own` second derivative, once the columns' `means` are taken out."""

    own: Matrix
    means: Matrix

    @classmethod
    def of(cls, plain: Likelihood, coefficients: Matrix) -> "Diagonal":
        """Measure it."""

        def summarise(rows: Rows) -> tuple[Matrix, Matrix]:
            bends = _bends(plain, rows, coefficients)
            return rows.X.squares(bends).T, rows.X.transposed_times(bends.T)

        squares, sums = plain.data.source.reduce(summarise)
        require_finite(squares)
        # Columns that are never negative all resemble the intercept's, until they are centred.
        means = sums / np.where(sums[0] > 0, sums[0], 1.0) * plain.data.intercept
        means[0] = 0.0
        return cls(np.maximum(squares - means * sums, 1e-12 * squares) / plain.weight, means)

    def restrain(self, plain: Likelihood, at: Matrix, slope: Matrix) -> None:
        np.maximum(self.own, _least(plain, at, slope @ plain.loss.decoding), out=self.own)

    def solver(self, plain: Likelihood, ridge: Matrix) -> Solve:
        own, means = self.own * plain.weight + ridge, self.means
        inverse = 1 / np.where(own > 0, own, plain.scale**2)
        decoding = plain.loss.decoding

        def solve_scores(right: Matrix) -> Matrix:
            step: Matrix = (right - means * right[0]) * inverse
            step[0] -= np.einsum("jk,jk->k", means, step)
            return step

        if np.array_equal(decoding, np.eye(len(decoding))):
            return solve_scores
        return lambda right: solve_scores(right @ decoding) @ decoding.T


Curvature = Whole | ByClass | Diagonal


def _bends(plain: Likelihood, rows: Rows, coefficients: Matrix) -> Matrix:
    variances = plain.loss.score_variances(rows.X.times(coefficients))
    return weighted(variances.T, rows.weights).T


def _diagonal(hessian: Gram, plain: Likelihood) -> Matrix:
    """Return a Hessian's diagonal as a view that can be changed, with a row for each output."""
    return diagonal_view(hessian).reshape(plain.loss.outputs, -1)


def _least(plain: Likelihood, at: Matrix, slope: Matrix) -> Matrix:
    size = np.maximum(np.abs(at).max(axis=1, keepdims=True), 1 / plain.scale)
    least: Matrix = np.maximum(np.abs(slope) / (REACH * plain.weight * size), FAINTEST / size**2)
    return least


def _unseen(plain: Likelihood, diagonals: Matrix) -> Vector:
    """Return what to add to a sample's diagonals, a row for each output, for what it missed."""
    shares = plain.totals / plain.weight
    floor = UNSEEN_ROWS * (shares * (1 - shares)).mean() / plain.data.source.rows
    # Only columns with zeros can be missed, or a level that the intercept stands for. Raising the
    # others would hide the slight differences between strongly correlated ones.
    floor = floor * plain.scale.T**2 * (plain.has_zeros | (plain.data.penalised == 0))
    return np.asarray(np.where(diagonals > 0, np.minimum(floor, diagonals), floor))
