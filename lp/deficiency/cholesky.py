"""Cholesky factors of matrices that are positive definite only just, or only up to rounding."""

import numpy as np
from scipy.linalg.blas import dtrsv

from lp.types import Array


def inverse_factors(B: Array, shift: float) -> Array:
    """For a stack of matrices B, the lower-triangular R with RᵀR = B⁻¹.

    The diagonal is first raised by the fraction ``shift``, and no pivot may fall below that.
    Halving the order recursively does the whole stack in a few matrix products, where LAPACK
    would be called once for each small matrix.
    """
    R = np.zeros_like(B)
    _invert(B, R, shift * np.einsum("yii->yi", B) + 1e-300)
    return R


def _invert(B: Array, R: Array, floor: Array) -> None:
    h = B.shape[1] // 2
    if not h:
        R[:, 0] = (np.abs(B[:, 0]) + floor) ** -0.5
        return
    top, bottom = R[:, :h, :h], R[:, h:, h:]
    _invert(B[:, :h, :h], top, floor[:, :h])
    L = B[:, h:, :h] @ top.mT
    _invert(B[:, h:, h:] - L @ L.mT.copy(), bottom, floor[:, h:])
    R[:, h:, :h] = -(bottom @ L) @ top


class Cholesky:
    """Solves with M, whose diagonal is raised by the least multiple of ``scale`` that lets it."""

    def __init__(self, M: Array, scale: Array) -> None:
        diagonal = M.diagonal().copy()
        for shift in 10.0 ** np.arange(-15, 1, 2):
            np.fill_diagonal(M, diagonal + shift * scale)
            try:
                # numpy's LAPACK, not scipy's: their thread pools would fight for the cores.
                self._upper = np.linalg.cholesky(M.T).T
                return
            except np.linalg.LinAlgError:
                continue
        raise np.linalg.LinAlgError("the normal equations are not positive definite")

    def solve(self, b: Array) -> Array:
        return dtrsv(self._upper, dtrsv(self._upper, b, trans=1))
