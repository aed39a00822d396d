"""Cholesky factors of matrices that are positive definite only just, or only up to rounding.

scipy brings a second pool of BLAS threads, which competes with numpy's. So large work keeps to
numpy, and scipy's routines, which copy less, run on one thread.
"""

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dpotrf, dtrtri

from lp.numerics.threads import one_thread
from lp.numerics.types import Array

_UNTHREADED = 64  # the order up to which scipy does not wake its threads
_SMALL = 600  # the order up to which threads gain a factorisation little


def diagonals(M: Array) -> Array:
    """A writeable view of the diagonal of a matrix, or of each in a stack."""
    return np.einsum("...ii->...i", M)


def _factor(M: Array) -> Array:
    """From the upper triangle. numpy's copies take longer than a small factorisation itself."""
    if M.ndim > 2 or len(M) > _SMALL:
        return np.linalg.cholesky(M.mT)
    with one_thread(len(M) > _UNTHREADED):
        L, failed = dpotrf(M.T, lower=True)
    if failed:
        raise np.linalg.LinAlgError
    return L


def cholesky(M: Array, scale: Array, least: float = 1e-15, tries: int = 12) -> Array:
    """The lower factor, once M's diagonal is raised in place by a small multiple of ``scale``."""
    diagonal = diagonals(M)
    original = diagonal.copy()
    for shift in least * 10.0 ** np.arange(tries):
        diagonal[:] = original + shift * scale
        try:
            return _factor(M)
        except np.linalg.LinAlgError:
            continue
    raise np.linalg.LinAlgError("the normal equations are not positive definite")


def solve(L: Array, b: Array) -> Array:
    """Solve LLᵀx = b."""
    if L.flags.f_contiguous:
        return dtrsv(L, dtrsv(L, b, lower=1), lower=1, trans=1)
    return dtrsv(L.T, dtrsv(L.T, b, trans=1))


def inverse_factors(B: Array, least: float = 1e-15) -> Array:
    """For a stack of matrices B, the lower-triangular R with RᵀR = B⁻¹."""
    count, k, _ = B.shape
    if k <= 10 and count >= 20 * k and np.isfinite(R := _eliminated(B, least)).all():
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
    """In place. Inverting by halves, with products alone, loses digits that the last steps need."""
    with one_thread(L.shape[1] > _UNTHREADED):
        for upper in L.mT:
            upper[:] = dtrtri(upper, overwrite_c=True)[0]
    return L
