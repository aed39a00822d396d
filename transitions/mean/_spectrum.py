"""The largest eigenpairs of a kernel matrix that is known only by its products.

A product costs a pass over every kernel value, for one vector or for a hundred. So ARPACK, which
takes one at a time, is too slow, and scipy's LOBPCG gives up when its residuals lose rank, as they
do for smooth kernels. This is the block Lanczos method with restarts, around LAPACK.
"""

import numpy as np
from scipy import linalg

from lp.numerics.types import Array, Linear
from transitions.mean._rule import ROUNDING

_TOLERANCE = 1e-3  # of a residual, relative to the last eigenvalue wanted
_MOST_PASSES = 60


def basis_size(count: int) -> int:
    """The most vectors held at once."""
    return 3 * (count + max(count // 2, 20))


def leading(product: Linear, n: int, count: int) -> tuple[Array, Array, Array, bool]:
    """Values from the largest down, their vectors, residual norms, and whether those are small."""
    size = basis_size(count) // 3
    U, KU = np.empty((2, n, 0))
    residuals = np.random.default_rng(0).normal(size=(n, size))
    for _ in range(_MOST_PASSES):
        new = np.linalg.qr(np.hstack([U, residuals]))[0][:, U.shape[1] :]
        U, KU = np.hstack([U, new]), np.hstack([KU, product(new)])
        values, rotation = (part[..., ::-1][..., : 2 * size] for part in linalg.eigh(U.T @ KU))
        U, KU = U @ rotation, KU @ rotation
        residuals = KU[:, :size] - U[:, :size] * values[:size]
        norms = np.linalg.norm(residuals[:, :count], axis=0)
        converged = bool(norms.max() <= _TOLERANCE * abs(values[count - 1]) + ROUNDING * values[0])
        if converged:
            break
    return values[:count], U[:, :count], norms, converged
