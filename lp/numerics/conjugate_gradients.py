"""Conjugate gradients that measure the residual in the preconditioner's norm.

scipy's stop on the plain norm, which depends on the units of the variables.
"""

import numpy as np

from lp.numerics.types import Array, Linear

_FINEST = 1e-14  # A relative residual below this is rounding.


def solve(
    product: Linear, precondition: Linear, b: Array, tol: float, max_iter: int
) -> tuple[Array, int, bool]:
    """Solve product(x) = b: the solution, the steps taken, and whether they converged."""
    x, residual = np.zeros(b.shape), b.copy()
    direction = precondition(residual)
    size = np.vdot(residual, direction)
    target = max(tol, _FINEST) ** 2 * size
    for iteration in range(1, max_iter + 1):
        image = product(direction)
        curvature = np.vdot(direction, image)
        if not curvature > 0:
            return x, iteration, bool(size <= target)
        x += size / curvature * direction
        residual -= size / curvature * image
        scaled = precondition(residual)
        previous, size = size, np.vdot(residual, scaled)
        if size <= target:
            return x, iteration, True
        direction = scaled + size / previous * direction
    return x, max_iter, False
