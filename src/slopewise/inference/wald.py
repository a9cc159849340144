"""Wald tests and intervals: Student's t and F, or normal and chi-squared without `dof`."""

import math

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtr, ndtri, stdtr, stdtrit

from slopewise.blocks.block import Matrix, Vector
from slopewise.solvers.cholesky import cholesky


def critical_value(level: float, dof: int | None) -> float:
    """Return how many standard errors reach to the end of a two-sided interval."""
    tail = (1 - level) / 2
    return -float(ndtri(tail) if dof is None else stdtrit(dof, tail))


def p_values(statistics: Matrix, dof: int | None) -> Matrix:
    """Return two-sided p-values."""
    below = -np.abs(statistics)
    return np.asarray(2 * (ndtr(below) if dof is None else stdtr(dof, below)))


def joint_test(estimates: Vector, root: Matrix, dof: int | None) -> tuple[float, float]:
    """Test that some coefficients are all zero, given a root of their covariance.

    Returns the statistic and its p-value, or NaN where the covariance is singular, as it is with
    fewer clusters than coefficients.
    """
    factor, count = cholesky(root @ root.T), len(estimates)
    if factor.rank < count:
        return math.nan, math.nan
    statistic = float(estimates @ factor.solve(estimates[:, None])[:, 0])
    if dof is None:
        return statistic, float(chdtrc(count, statistic))
    return statistic / count, float(fdtrc(count, dof, statistic / count))
