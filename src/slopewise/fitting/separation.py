"""Proof that classes separate: a direction that helps some rows and harms none."""

from collections.abc import Iterable

import numpy as np

from slopewise.blocks.block import Block, Matrix, Vector
from slopewise.blocks.bordered import Gram
from slopewise.fitting.dataset import Dataset
from slopewise.losses.logistic import LogLoss
from slopewise.solvers.cholesky import cholesky
from slopewise.sources.source import Rows

# Newton's steps along such a direction keep their length, while the other coefficients settle.
# What still moves by less than this share of the step is taken to have settled.
SETTLED = 1e-5
# Columns with less than these shares of a direction are not blamed, if it works without them.
BYSTANDERS = (0.2, 0.02)

# A row on the boundary may seem harmed by this share of the terms that cancel in its margin.
# The share is each row's own, so that one huge value cannot excuse the other rows.
BOUNDARY = 1e-6
PROBES = 4

# A row's contest with a rival class is all but decided once it leads by these log odds.
CERTAIN = 7.0
# Each round costs a Hessian, and a later step of the fit can always try again.
ROUNDS = 8


def separating(
    data: Dataset, loss: LogLoss, candidates: Iterable[Matrix], scale: Matrix
) -> Matrix | None:
    """Return the first candidate that separates the classes, completely or in part."""
    for candidate in candidates:
        moving = _trimmed(candidate, scale, SETTLED)
        for direction in [moving] if np.array_equal(moving, candidate) else [moving, candidate]:
            if separates(data, loss, direction):
                simpler = (_trimmed(direction, scale, share) for share in BYSTANDERS)
                return next((each for each in simpler if separates(data, loss, each)), direction)
    return None


def _trimmed(direction: Matrix, scale: Matrix, share: float) -> Matrix:
    size = np.abs(direction * scale)
    return np.where(size > share * size.max(), direction, 0.0)


def separating_the_certain(
    data: Dataset, loss: LogLoss, coefficients: Matrix, scale: Matrix
) -> Matrix | None:
    """Look for a direction that leaves alone every contest which the fit has not yet decided.

    This finds partial separation while other coefficients are still on the move. A contest that
    the direction would harm is taken as undecided too, and the search repeated.
    """
    tried: list[Matrix] = []

    def undecided(rows: Rows) -> Gram:
        held = loss.leads(rows.X.times(coefficients), rows.y) < CERTAIN
        for direction in tried:
            held |= _harmed(rows, loss, direction)
        return loss.contest_gram(rows.X, rows.y, 1.0 * held * (rows.each_weight > 0))

    units = np.tile(scale, (loss.outputs, 1))
    for _ in range(ROUNDS):
        free = cholesky(data.source.reduce(undecided)).dependences
        if not free.size:
            break
        basis = free * units / np.linalg.norm(free * units, axis=0)
        part = basis @ np.linalg.lstsq(basis, coefficients.T.reshape(-1, 1) * units)[0] / units
        tried.append(part.reshape(loss.outputs, -1).T)
        if (direction := separating(data, loss, tried[-1:], scale)) is not None:
            return direction
    return None


def separates(data: Dataset, loss: LogLoss, direction: Matrix) -> bool:
    """Say whether a direction helps some row and harms none."""

    def harms(direction: Matrix) -> bool:
        return data.source.reduce(lambda rows: int(_harmed(rows, loss, direction).any())) > 0

    # A direction helps some row if its opposite harms one.
    return not harms(direction) and harms(-direction)


def _harmed(rows: Rows, loss: LogLoss, direction: Matrix) -> Matrix:
    """Return which contests a direction harms, laid out as the loss's `leads`."""
    leads = np.asarray(loss.leads(rows.X.times(direction), rows.y))
    harmed: Matrix = (leads < 0) & np.asarray(rows.each_weight > 0)
    behind = np.flatnonzero(harmed.any(axis=0))
    if len(behind):
        terms = _terms(rows.X.take(behind), direction)
        harmed[:, behind] = leads[:, behind] < -BOUNDARY * terms
    return harmed


def _terms(X: Block, direction: Matrix) -> Vector:
    """Return about the size of the terms that add up to each row's margins."""
    # Under random signs terms do not cancel, and no matrix as wide as the design is needed.
    signs = np.random.default_rng(0).uniform(-1.0, 1.0, (len(direction), PROBES))
    sizes = np.abs(direction).max(axis=1, keepdims=True)
    return np.asarray(np.abs(X.times(signs * sizes)).max(axis=1))
