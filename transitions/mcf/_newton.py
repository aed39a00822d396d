"""Newton's method with preconditioned conjugate gradients, for convex functions with a domain.

scipy's minimisers stop or stray when a trial point has an infinite value, which the Laplace and
Poisson noises make routine, and its Newton methods take no preconditioner.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from lp.types import Array

Linear: TypeAlias = Callable[[Array], Array]

_MOST_PRODUCTS = 500  # with the Hessian, for one direction
_MOST_HALVINGS = 100
_ROUNDING = 1e-13  # a relative decrease below this is lost in the sum over the samples


@dataclass(frozen=True)
class Point:
    """A function's value and gradient, and on request its Hessian and a rough inverse of it."""

    value: float
    gradient: Array
    curvature: Callable[[], tuple[Linear, Linear]]

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(self.value) and np.isfinite(self.gradient).all())


def reciprocal(values: Array) -> Array:
    """1 / values, and 0 where there is nothing to divide by."""
    return np.divide(1, values, out=np.zeros(values.shape), where=values > 1e-300)


def conjugate_gradients(
    product: Linear, precondition: Linear, b: Array, rtol: float, most: int
) -> tuple[Array, int, bool]:
    """Solve product(x) = b: the solution, the products taken, and whether rtol was reached.

    The residual is measured in the preconditioner's norm, so the features' units do not matter.
    """
    x, residual = np.zeros(b.shape), b.copy()
    direction = precondition(residual)
    size = np.vdot(residual, direction)
    target = rtol**2 * size
    for count in range(most):
        if size <= target:
            return x, count, True
        image = product(direction)
        curvature = np.vdot(direction, image)
        if not curvature > 0:  # flat, as far as rounding lets us see
            return x if count else direction, count, False
        x += size / curvature * direction
        residual -= size / curvature * image
        scaled = precondition(residual)
        previous, size = size, np.vdot(residual, scaled)
        direction = scaled + size / previous * direction
    return x, most, bool(size <= target)


def _direction(point: Point) -> Array:
    """Newton's direction, the more exact the nearer the minimum is."""
    product, precondition = point.curvature()
    rough_gap = np.vdot(point.gradient, precondition(point.gradient)) / max(point.value, 1e-300)
    rtol = np.clip(rough_gap**0.25, 1e-4, 0.3)
    return conjugate_gradients(product, precondition, -point.gradient, rtol, _MOST_PRODUCTS)[0]


def minimise(
    function: Callable[[Array], Point], starts: list[Array], tol: float, max_iter: int
) -> tuple[Array, int, bool]:
    """From the best of the starts: the minimiser, the steps taken, and whether they converged.

    They have when a Newton step promises to lower the value by less than ``tol`` times itself.
    """
    x, point = min(((x, function(x)) for x in starts), key=lambda start: start[1].value)
    for iteration in range(1, max_iter + 1):
        direction = _direction(point)
        decrement = -np.vdot(point.gradient, direction)
        converged = decrement / 2 <= max(tol, _ROUNDING) * point.value
        for length in 0.5 ** np.arange(_MOST_HALVINGS):
            trial = function(x + length * direction)
            allowed = point.value * (1 + _ROUNDING) - 0.1 * length * decrement
            if trial.value <= allowed and trial.finite:
                x, point = x + length * direction, trial
                break
        else:
            return x, iteration, bool(converged)
        if converged:
            return x, iteration, True
    return x, max_iter, False
