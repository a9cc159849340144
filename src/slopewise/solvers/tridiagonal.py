"""Solving one symmetric system under many ridges, at a fifth of the cost of its eigenvectors.

With A = Q T Qᵀ for a tridiagonal T, each (A + l2 I)⁻¹ is Q (T + l2 I)⁻¹ Qᵀ.
"""

import numpy as np
from scipy.linalg import lapack

from slopewise.blocks.block import Matrix, Vector

# Room for LAPACK to work on this many columns at once.
BLOCK = 32


def solve_with_ridges(A: Matrix, B: Matrix, l2: Vector) -> Matrix:
    """Return a stack of (A + l2 I)⁻¹ B, where A is at least 2 × 2 and each sum is definite.

    >>> solve_with_ridges(np.array([[2.0, 1], [1, 2]]), np.ones((2, 1)), np.array([1.0, 2]))[..., 0]
    array([[0.25, 0.25],
           [0.2 , 0.2 ]])
    """
    packed, diagonal, beside, tau, _ = lapack.dsytrd(A, lower=1, lwork=BLOCK * len(A))
    reflections = np.asfortranarray(packed[1:, :-1])

    def turned(V: Matrix, transposed: str) -> Matrix:
        room = BLOCK * (V.shape[1] + 4 * BLOCK)
        return np.vstack([V[:1], lapack.dormqr("L", transposed, reflections, tau, V[1:], room)[0]])

    right = turned(B, "T")
    solved = [lapack.dptsv(diagonal + ridge, beside, right)[2] for ridge in l2]
    return np.stack(np.hsplit(turned(np.hstack(solved), "N"), len(l2)))
