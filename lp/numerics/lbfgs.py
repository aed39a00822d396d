"""Preconditioned L-BFGS for smooth functions with a domain.

scipy's L-BFGS takes no preconditioner, and it stops or strays when a trial point has an
infinite value, which the Laplace and Poisson noises make routine. It also brings a second pool of
BLAS threads, which competes with numpy's.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lp.numerics.clock import Clock
from lp.numerics.types import Array, Linear

_MEMORY = 10  # steps remembered
_WINDOW = 5  # steps between preconditioners, and over which progress is judged
_LENGTHS = 3.0 ** -np.arange(60)
_ROUNDING = 1e-14  # a relative decrease below this is lost in the sum over the samples
_VANISHED = 1e-60  # A value that falls this far has no minimum: the classes are separable.


@dataclass(frozen=True)
class Point:
    """A function's value and gradient, and on request a rough inverse of its Hessian."""

    value: float
    gradient: Array
    preconditioner: Callable[[], Linear] = lambda: np.positive


def reciprocal(values: Array) -> Array:
    """1 / values, and 0 where there is nothing to divide by."""
    return np.divide(1, values, out=np.zeros(values.shape), where=values > 1e-300)


class _Memory:
    """The last steps S and changes of gradient Y, as rows of ring buffers."""

    def __init__(self, size: int) -> None:
        self.S, self.Y = np.zeros((2, _MEMORY, size))
        self.products = np.zeros((_MEMORY, _MEMORY))  # s_i·y_j, or 0 if i is newer than j
        self.count = 0

    def add(self, step: Array, change: Array) -> None:
        if np.vdot(step, change) > 0:
            new, self.count = self.count % _MEMORY, self.count + 1
            self.S[new], self.Y[new], self.products[new] = step.ravel(), change.ravel(), 0
            self.products[: self.count, new] = self.S[: self.count] @ self.Y[new]

    def direction(self, gradient: Array, precondition: Linear) -> Array:
        """The two-loop recursion, with each loop as one triangular system."""
        if not self.count:
            return -precondition(gradient)
        used, last, shape = slice(self.count), (self.count - 1) % _MEMORY, gradient.shape
        S, Y, R = self.S[used], self.Y[used], self.products[used, used]
        scale = R[last, last] / np.vdot(Y[last], precondition(Y[last].reshape(shape)))
        a = np.linalg.solve(R, S @ gradient.ravel())
        r = scale * precondition(gradient - (a @ Y).reshape(shape))
        b = np.linalg.solve(R.T, R.diagonal() * a - Y @ r.ravel())
        return -r - (b @ S).reshape(shape)


def _backtrack(
    function: Callable[[Array], Point], x: Array, point: Point, direction: Array
) -> tuple[Array, Point] | None:
    """The first step that lowers the value enough, and where it lands; None if none can."""
    slope = float(np.vdot(point.gradient, direction))
    for length in _LENGTHS[-slope * _LENGTHS > _ROUNDING * abs(point.value)]:
        step = length * direction
        trial = function(x + step)
        if trial.value <= point.value + 1e-4 * length * slope and np.isfinite(trial.gradient).all():
            return step, trial
    return None


def _flatten(
    function: Callable[[Array], Point], x: Array, point: Point, direction: Array
) -> tuple[Array, Point] | None:
    """A step that lessens the slope, for when rounding hides what it gains in value."""
    slope = abs(np.vdot(point.gradient, direction))
    for length in _LENGTHS[:3]:
        trial = function(x + length * direction)
        level = trial.value <= point.value + _ROUNDING * abs(point.value)
        if level and abs(np.vdot(trial.gradient, direction)) < slope:
            return length * direction, trial
    return None


def minimise(
    function: Callable[[Array], Point],
    starts: list[Array],
    max_iter: int,
    *,
    gain: float | None = None,
    slope: float | None = None,
    clock: Clock | None = None,
) -> tuple[Array, int, bool]:
    """From the best of the starts: the minimiser, the steps taken, and whether they converged.

    Give one test of that. Either the last few steps together gained less than ``gain`` times the
    (positive) value, or no entry of the gradient is larger than ``slope``.
    """
    x, point = min(((x, function(x)) for x in starts), key=lambda start: start[1].value)
    memory, values, clock = _Memory(x.size), [point.value], clock or Clock()
    for iteration in range(1, max_iter + 1):
        if not clock.time_left:
            return x, iteration - 1, False
        clock.tick(1)
        if iteration <= 3 or iteration % _WINDOW == 1:
            precondition = point.preconditioner()
        direction = memory.direction(point.gradient, precondition)
        found = _backtrack(function, x, point, direction)
        if found is None and slope is not None:
            found = _flatten(function, x, point, direction)
        if found is None:  # at the minimum as far as rounding shows, or misled by the memory
            memory, precondition = _Memory(x.size), point.preconditioner()
            direction = -precondition(point.gradient)
            if (found := _backtrack(function, x, point, direction)) is None:
                promise = -float(np.vdot(point.gradient, direction))
                small = gain is not None and promise <= max(gain, 1e-10) * point.value
                return x, iteration, small or _is_flat(point, slope)
        step, trial = found
        memory.add(step, trial.gradient - point.gradient)
        x, point, values = x + step, trial, [*values[-_WINDOW:], trial.value]
        if 0 <= point.value < _VANISHED:
            return x, iteration, _is_flat(point, slope)
        stalled = gain is not None and values[0] - point.value <= gain * point.value
        if stalled or _is_flat(point, slope):
            return x, iteration, True
    return x, max_iter, False


def _is_flat(point: Point, slope: float | None) -> bool:
    return slope is not None and bool(np.abs(point.gradient).max() <= slope)
