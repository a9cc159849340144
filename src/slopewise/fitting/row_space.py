"""A design with more columns than rows, reduced to the span of its rows.

The optimum under a ridge lies in that span. In orthonormal coordinates for it the ridge keeps its
form, so the same fit can be made on no more columns than there are rows.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.linalg import qr

from slopewise.blocks.block import Matrix
from slopewise.blocks.dense import Dense
from slopewise.blocks.joined import with_intercept
from slopewise.fitting.dataset import Dataset, require_finite
from slopewise.fitting.solution import Solution
from slopewise.solvers.cholesky import cholesky
from slopewise.sources.memory import Memory
from slopewise.sources.source import Rows

# Beyond this many rows, the products between them cost more than a search on all the columns.
MOST_ROWS = 3_000
# Coordinates found from those products are orthonormal to eight digits up to this condition.
ROW_CONDITION = 1e4
# What may be left of a column, as a share of its length, in rows that are taken to be dependent.
LEFT_OVER = 1e-9


class RowSpace(NamedTuple):
    """The reduced rows, and a function from their coefficients to those of the columns."""

    data: Dataset
    spread: Callable[[Matrix], Matrix]

    def restore(self, solution: Solution) -> Solution:
        """Return a solution for the reduced rows as one for the columns."""
        return Solution(
            self.spread(solution.coefficients),
            f"{solution.route}, on the rows' span",
            solution.passes,
            solution.distance,
            solution.converged,
            solution.steps,
            separation=None if solution.separation is None else self.spread(solution.separation),
        )


def row_space(data: Dataset) -> RowSpace | None:
    """Return the reduction, if the design is dense and wide enough to gain by it."""
    count, first = data.source.rows, int(data.intercept)
    if data.remote or count > min(MOST_ROWS, data.width / 2) or data.source.stored < data.width - 1:
        return None
    pieces = [_on_host(piece) for piece in data.source.reduce(lambda rows: [rows])]
    blocks = [np.asarray(piece.X.dense())[:, first:] for piece in pieces]
    reduced, back = _coordinates(blocks[0] if len(blocks) == 1 else np.concatenate(blocks))
    parts = map(Dense, np.split(reduced, np.cumsum([len(piece) for piece in pieces])[:-1]))
    source = Memory(
        [
            piece.with_columns(with_intercept(part) if first else part)
            for piece, part in zip(pieces, parts, strict=True)
        ]
    )
    return RowSpace(
        Dataset(source, data.intercept, np.zeros(first + reduced.shape[1])),
        lambda theta: np.concatenate([theta[:first], back(theta[first:])]),
    )


def _on_host(rows: Rows) -> Rows:
    weights = None if rows.weights is None else np.asarray(rows.weights)
    return replace(rows, y=np.asarray(rows.y), weights=weights)


def _coordinates(X: Matrix) -> tuple[Matrix, Callable[[Matrix], Matrix]]:
    """Return X Q and the product with Q, whose orthonormal columns span X's rows."""
    with np.errstate(over="ignore", invalid="ignore"):
        products = X @ X.T
    require_finite(products.diagonal())
    factor = cholesky(products)
    if factor.rank and factor.condition < ROW_CONDITION:
        left = np.abs(factor.dependences.T * factor.scale.max() @ X)
        if not left.size or (left <= LEFT_OVER * np.linalg.norm(X, axis=0)).all():
            whitener = factor.whitener()
            return products @ whitener, lambda theta: X.T @ (whitener @ theta)
    # With the largest columns first, reflections keep the digits of the smallest.
    order = np.argsort(-np.linalg.norm(X, axis=0))
    Q = np.empty(X.T.shape)
    Q[order], R, pivots = qr(X.T[order], mode="economic", pivoting=True, check_finite=False)
    return R.T[np.argsort(pivots)], lambda theta: Q @ theta
