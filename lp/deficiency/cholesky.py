"""Cholesky factors of matrices that are positive definite only just, or only up to rounding."""

import numpy as np
from scipy.linalg.blas import dtrsv

from lp.types import Array


def diagonals(M: Array) -> Array:
    """A writeable view of the diagonal of a matrix, or of each in a stack."""
    return np.einsum("...ii->...i", M)


def cholesky(M: Array, scale: Array, least: float = 1e-15) -> Array:
    """The lower factor, once M's diagonal is raised in place by a small multiple of ``scale``."""
    original = diagonals(M).copy()
    for shift in least * 10.0 ** np.arange(12):
        diagonals(M)[:] = original + shift * scale
        try:
            # numpy's LAPACK, not scipy's: their thread pools would fight for the cores.
            return np.linalg.cholesky(M.mT)
        except np.linalg.LinAlgError:
            continue
    raise np.linalg.LinAlgError("the normal equations are not positive definite")


def solve(L: Array, b: Array) -> Array:
    """Solve LLᵀx = b."""
    return dtrsv(L.T, dtrsv(L.T, b, trans=1))


def inverse_factors(B: Array, least: float = 1e-15) -> Array:
    """For a stack of matrices B, the lower-triangular R with RᵀR = B⁻¹."""
    if B.shape[1] <= 16 and len(B) >= 50 and np.isfinite(R := _eliminated(B, least)).all():
        return R
    return _inverted(cholesky(B, diagonals(B).copy(), least))


def _eliminated(B: Array, shift: float) -> Array:
    """For many small matrices: one elimination, with the stack on the last axis. NaN on failure."""
    W = B.transpose(1, 2, 0).copy()
    diagonals(W.T)[:] *= 1 + shift
    with np.errstate(all="ignore"):
        for j in range(len(W)):  # Columns up to j hold R, and the others what is left of B.
            scale = 1 / np.sqrt(W[j, j])
            column = W[j, j + 1 :] * scale
            W[j, j], W[j + 1 :, j] = 1, 0
            W[j] *= scale
            W[j + 1 :] -= column[:, None] * W[j]
            W[j, j + 1 :] = 0
    return W.transpose(2, 0, 1).copy()


def _inverted(L: Array) -> Array:
    """Invert a stack of triangular matrices in log k products, by stacking their halves.

    Large ones are overwritten, since copying them costs more than the calls that it saves.
    """
    count, k, _ = L.shape
    if k == 1:
        return 1 / L
    if k > 16 and L.size > 2**15:
        h = k // 2
        first, second = _inverted(L[:, :h, :h]), _inverted(L[:, h:, h:])
        corner = -(second @ L[:, h:, :h] @ first)
        L[:, :h, :h], L[:, h:, h:], L[:, h:, :h] = first, second, corner
        return L
    h = (k + 1) // 2  # The halves of an odd order share their middle entry.
    halves = _inverted(np.concatenate([L[:, :h, :h], L[:, -h:, -h:]]))
    R = np.zeros_like(L)
    R[:, :h, :h], R[:, -h:, -h:] = halves[:count], halves[count:]
    R[:, h:, :h] = -R[:, h:, h:] @ L[:, h:, :h] @ halves[:count]
    return R
