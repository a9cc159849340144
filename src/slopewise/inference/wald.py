"""Wald tests and intervals: Student's t and F, or normal and chi-squared without `dof`."""

import math

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtr, ndtri, stdtr, stdtrit

from slopewise.blocks.block import Matrix, Vector
from slopewise.blocks.covariance import Covariance
from slopewise.solvers.cholesky import cholesky


def critical_value(level: float, dof: int | None) -> float:
    """Return how many standard errors reach to the end of a two-sided interval."""
    tail = (1 - level) / 2
    return -float(ndtri(tail) if dof is None else stdtrit(dof, tail))


def p_values(statistics: Matrix, dof: int | None) -> Matrix:
    """Return two-sided p-values."""
    below = -np.abs(statistics)
    return np.asarray(2 * (ndtr(below) if dof is None else stdtr(dof, below)))


def joint_test(estimates: Vector, covariance: Covariance, dof: int | None) -> tuple[float, float]:
    """Test that some coefficients are all zero.

    Returns the statistic and its p-value, or NaN where the covariance is singular, as it is with
    fewer clusters than coefficients.
    """
    statistic, count = _squared_distance(estimates, covariance), len(estimates)
    if dof is None:
        return statistic, float(chdtrc(count, statistic))
    return statistic / count, float(fdtrc(count, dof, statistic / count))


def _squared_distance(b: Vector, covariance: Covariance) -> float:
    """Return bᵀ V⁻¹ b."""
    own = covariance.own
    if own is not None and own.all():
        # With V = diag(own²) + U Uᵀ, that is the least of ‖(b − U z) / own‖² + ‖z‖².
        U = covariance.root / own[:, None]
        design, target = np.vstack([U, np.eye(U.shape[1])]), np.pad(b / own, (0, U.shape[1]))
        return float(np.linalg.lstsq(design, target, rcond=0)[1][0])
    if covariance.rank < len(b):
        return math.nan
    factor = cholesky(covariance.matrix)
    return float(b @ factor.solve(b[:, None])[:, 0]) if factor.rank == len(b) else math.nan
