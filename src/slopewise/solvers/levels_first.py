"""Factorising a bordered matrix: its many levels first, then the few columns that are left."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.blocks.bordered import Bordered, Reduced
from slopewise.blocks.covariance import Covariance
from slopewise.solvers.factor import EPS, Factor, lengths

# A column with less than this share of a dependence is not the one to leave out for it.
LEAST_SHARE = 1e-5
# The estimate of an inverse's norm has settled, to within a small factor, after so many solves.
NORM_ROUNDS = 3


class Eliminated(Factor, frozen=True, dict=True):
    """The factor of a bordered matrix. `rest` is that of what its levels leave.

    What needs the whole of R, which is dense, has it made by `in_order`.
    """

    reduced: Reduced
    rest: Factor
    in_order: Callable[[], Factor]

    def rows(self) -> Matrix:
        return self.in_order().rows()

    def solve(self, right: Matrix) -> Matrix:
        return self.reduced.solve(self.rest.solve, right)

    def whitener(self) -> Matrix:
        return self.in_order().whitener()

    def inverse(self) -> Covariance:
        return self._inverse

    @cached_property
    def _inverse(self) -> Covariance:
        root = self.reduced.lifted(self.rest.whitener())
        return Covariance(root, own=np.sqrt(self.reduced.reciprocals))


def levels_first(
    A: Bordered, factorise_rest: Callable[[Reduced], Factor], in_order: Callable[[], Factor]
) -> Factor:
    """Return what `in_order` would, without calling it unless the columns to leave out are unclear.

    `factorise_rest` factorises the Schur complement, from the matrix or from the rows.
    """
    scale, is_kept, reduced = lengths(A), A.own > 0, A.reduced()
    rest = factorise_rest(reduced)
    null = rest.combinations[:, is_kept[A.coupled[rest.dependent]]] / rest.scale[:, None]
    dependent, combinations = _last_members(reduced.lifted(null) * scale[:, None])
    is_kept[dependent] = False
    if not np.array_equal(np.flatnonzero(is_kept[A.coupled]), rest.kept):
        reduced = A.scaled(1.0 * is_kept).reduced()
        rest = factorise_rest(reduced)
        if rest.rank != is_kept[A.coupled].sum():
            return in_order()
    columns = np.flatnonzero(is_kept), scale, dependent, combinations
    factor = Eliminated(rest.upper, *columns, 1.0, rest.route, reduced, rest, in_order)
    norm = 1 + (np.abs(A.corner()) @ (1 / scale[A.coupled]) / scale[A.coupled]).max()
    return replace(factor, condition=float(norm * _inverse_norm(factor)) ** 0.5)


def _last_members(null: Matrix) -> tuple[Indices, Matrix]:
    """Return the columns that depend on earlier ones, given combinations that span all that do.

    Also return for each such column the combination that has 1 of it, and none of the others.
    """
    rows, members = null.T.copy(), np.empty(null.shape[1], np.intp)
    for k, row in enumerate(rows):
        members[k] = last = np.flatnonzero(np.abs(row) > LEAST_SHARE * np.abs(row).max())[-1]
        row /= row[last]
        others = np.flatnonzero((np.abs(rows[:, last]) > EPS) & (np.arange(len(rows)) != k))
        rows[others] -= np.outer(rows[others, last], row)
    return members, rows.T


def _inverse_norm(factor: Factor) -> float:
    """Estimate the scaled inverse's largest row sum, by following the signs that it magnifies."""
    scale = factor.scale[:, None]
    image: Vector = np.cos(np.arange(len(scale)) ** 2)[:, None]
    for _ in range(NORM_ROUNDS):
        image = factor.solve(np.copysign(scale, image)) * scale
    return max(float(np.abs(image).max()), 1.0)
