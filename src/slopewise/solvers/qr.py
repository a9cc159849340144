"""QR factorisation that keeps the columns' order and skips dependent ones."""

import numpy as np
from scipy.linalg import lapack

from slopewise.blocks.block import Matrix, Vector
from slopewise.solvers.factor import Factor, lengths

# A column that keeps this share of its length is independent however the rest combine.
CLEARLY_INDEPENDENT = 1e-2


def ordered_qr(triangle: Matrix, noise: Vector) -> Factor:
    """Factorise the columns that a triangle stands for, leaving out the dependent ones.

    `noise` is the length of the rounding error in each column. A column is dependent when what
    the earlier ones leave of it is no longer than the errors that they all carry into it.
    """
    gram = triangle.T @ triangle
    scale = lengths(gram)
    R, noise = triangle / scale, noise / scale
    kept: list[int] = []
    for j in range(R.shape[1]):
        rank = len(kept)
        left = float(np.linalg.norm(R[rank:, j]))
        carried = noise[j]
        if rank and carried < left < CLEARLY_INDEPENDENT:
            shares = lapack.dtrtrs(R[:rank, kept], R[:rank, j])[0]
            carried += np.abs(shares) @ noise[kept]
        if left > carried:
            # Only the rows that skipped columns have left above the diagonal need clearing.
            _reflect(R[rank : j + 1, j:])
            kept.append(j)
    norm = np.abs(gram / scale / scale[:, None]).sum(axis=0).max()
    return Factor.of(R[: len(kept)], np.array(kept, dtype=np.intp), scale, norm, "qr")


def _reflect(A: Matrix) -> None:
    """Clear A's first column below its first row, in place, by a Householder reflection."""
    if len(A) > 1:
        v = A[:, 0].copy()
        v[0] += np.copysign(np.linalg.norm(v), v[0])
        A -= np.outer(v, 2 * (v @ A) / (v @ v))
        A[1:, 0] = 0.0
