"""Factorising a design by the cheapest route that can be trusted."""

from functools import partial

import numpy as np

from slopewise.blocks.block import Matrix, Vector, weighted
from slopewise.blocks.bordered import Bordered, plus_diagonal
from slopewise.blocks.dense import Dense
from slopewise.fitting.dataset import Dataset
from slopewise.solvers.cholesky import cholesky
from slopewise.solvers.factor import EPS, Factor
from slopewise.solvers.levels_first import levels_first
from slopewise.solvers.qr import ordered_qr
from slopewise.sources.source import Rows
from slopewise.summaries.triangle import Triangle

# A Gram matrix squares the condition number. Past this, its inverse has under six sure digits.
GRAM_CONDITION = 1e5

# How far a column may be from its true values: by a share of its spread, for the arithmetic that
# made it and ours, and by the last of 15 significant digits, which is what spreadsheets save.
SPREAD_NOISE = 1e-12
OFFSET_NOISE = 16 * EPS


def factorise(data: Dataset, l2: float = 0.0) -> Factor:
    """Factorise XᵀWX plus a ridge penalty, leaving out columns that depend on earlier ones."""
    moments = data.moments()
    factor = cholesky(plus_diagonal(moments.xx, l2 * data.penalised) if l2 else moments.xx)
    if factor.condition < GRAM_CONDITION and (
        factor.rank == data.width or (not l2 and _dependences_are_exact(data, factor))
    ):
        return factor
    return factorise_rows(data, l2)


def factorise_rows(data: Dataset, l2: float = 0.0) -> Factor:
    """Factorise as `factorise` does, but by QR, which costs about five Gram matrices."""
    gram = data.known and data.known.xx
    if not isinstance(gram, Bordered):
        return _by_qr(data, l2)
    gram, identity = gram.plus_diagonal(l2 * data.penalised), np.eye(len(gram.coupled))
    # Means within levels are well conditioned, so only what they leave of the rows needs a QR.
    return levels_first(
        gram, lambda reduced: _by_qr(data, l2, reduced.lifted(identity)), partial(_by_qr, data, l2)
    )


def _by_qr(data: Dataset, l2: float, basis: Matrix | None = None) -> Factor:
    """Factorise the columns, or the combinations of them that are in `basis`."""
    source, ridge = data.source, np.sqrt(l2 * data.penalised)
    if basis is not None:
        source = source.transform(lambda rows: rows.with_columns(Dense(rows.X.times(basis))))
    triangle = source.reduce(Triangle.of)
    if not l2:
        noise = _noise(data)
        return ordered_qr(triangle.upper, noise if basis is None else noise @ np.abs(basis))
    triangle = triangle.merge(Triangle(np.diag(ridge) if basis is None else ridge[:, None] * basis))
    return ordered_qr(triangle.upper, 8 * EPS * np.linalg.norm(triangle.upper, axis=0))


def _noise(data: Dataset) -> Vector:
    """Return the length of the error that rounding may have left in each column."""
    moments = data.moments()
    spread = np.sqrt(np.abs(moments.xx.diagonal()))
    noise: Vector = SPREAD_NOISE * spread + OFFSET_NOISE * np.abs(data.shift) * moments.weight**0.5
    return noise


def _dependences_are_exact(data: Dataset, factor: Factor) -> bool:
    """Check on the rows themselves that what the Gram matrix left out is only rounding."""
    is_filled = data.moments().xx.diagonal()[factor.dependent] > 0
    null = factor.combinations[:, is_filled] / factor.scale[:, None]
    if not null.size:
        return True

    def squares(rows: Rows) -> Vector:
        total: Vector = weighted(rows.X.times(null) ** 2, rows.weights).sum(axis=0)
        return total

    return bool((np.sqrt(data.source.reduce(squares)) <= _noise(data) @ np.abs(null)).all())
