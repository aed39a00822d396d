"""The deficiency between two dichotomies.

With b(λ) = Σ min(λP, (1 − λ)Q) and g = b_source − b_target, the worst case is max g, and the
weighted form is the least concave majorant of g at the prior. Both b are concave. So between two
points of a grid the source's is below its tangents (tests), and the target's is above its chord.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from lp.dichotomy.atoms import EPS, quiet
from lp.dichotomy.bracket import Bracket, outward
from lp.numerics.clock import Clock
from lp.numerics.types import Array

_MOST_POINTS = 2**17
_FINEST = 1e-13  # the gap that is worth closing


class Gap(NamedTuple):
    """Bounds, the grid that proves them, and the two λ at which the lower one is reached."""

    lower: float
    upper: float
    grid: Array
    contacts: tuple[float, float]


def _majorant(points: Array, g: Array, at: float | None) -> tuple[float, int, int]:
    """The slope of the majorant of g at a point, or 0 at its top; and where it touches g."""
    if at is None:
        return 0.0, int(g.argmax()), int(g.argmax())
    low, high, i, j = -2.0, 2.0, 0, len(g) - 1
    for _ in range(56):
        slope = (low + high) / 2
        touch = int((g - slope * points).argmax())
        if points[touch] > at:
            low, j = slope, touch
        else:
            high, i = slope, touch
    return slope, i, j


@quiet
def _evaluated(
    source: Bracket, target: Bracket, grid: Array, at: float | None
) -> tuple[Gap, Array]:
    """The bounds from a grid on [0, 1], and the cells of it that are worth dividing."""
    t = np.clip(logit(grid), -745, 745)
    alpha, beta = np.exp(np.minimum(source.test(t), 1))
    floor = (1 - grid) * outward(target.bayes(t, False), False)
    least = (1 - grid) * (
        outward(source.bayes(t, False), False) - outward(target.bayes(t, True), True)
    )
    least[[0, -1]] = floor[0] = 0

    def excess(tests: slice, ends: slice) -> Array:
        return grid[ends] * alpha[tests] + (1 - grid[ends]) * beta[tests] - floor[ends]

    left, right = slice(None, -1), slice(1, None)
    a0, a1 = excess(left, left), excess(left, right)
    b0, b1 = excess(right, left), excess(right, right)
    share = np.clip(np.nan_to_num((b0 - a0) / (b0 - a0 + a1 - b1)), 0, 1)
    # The left test serves up to that share of the cell, and the right one from there on.
    kinks = np.maximum(a0 + share * (a1 - a0), b0 + share * (b1 - b0))
    corners = np.array([grid[:-1], grid[:-1] + share * np.diff(grid), grid[1:]])
    most = np.array([a0, kinks, b1])

    _, i, j = _majorant(grid, least, at)
    lower = least[i] if at is None else np.interp(at, grid[[i, j]], least[[i, j]])
    slope = _majorant(corners.ravel(), most.ravel(), at)[0]
    heights = most - slope * (corners - (at or 0.0))
    lower, upper = max(lower - 8 * EPS, 0.0), min(max(heights.max(), 0) + 8 * EPS, 0.5)
    bulge = kinks - np.maximum(a0, b1) if at is None else heights[1] - heights[[0, 2]].max(axis=0)
    coarse = (heights[1] > lower + _FINEST) & (bulge > max(_FINEST, 1e-3 * (upper - lower)))
    return Gap(float(lower), float(upper), grid, (float(grid[i]), float(grid[j]))), coarse


def proved(source: Bracket, target: Bracket, grid: Array, at: float | None) -> Gap:
    """The bounds from this grid. ``at`` is the prior of P, or None for the worst case."""
    return _evaluated(source, target, grid, at)[0]


def solve(source: Bracket, target: Bracket, at: float | None, clock: Clock) -> Gap:
    """The bounds from a grid that is refined until it is not what keeps them apart."""
    grid = np.union1d(np.linspace(0, 1, 257), [at or 0.0])
    while True:
        gap, coarse = _evaluated(source, target, grid, at)
        clock.tick(gap=gap.upper - gap.lower)
        new = grid[:-1][coarse] + np.outer([0.25, 0.5, 0.75], np.diff(grid)[coarse])
        grid = np.union1d(grid, new)
        if not len(gap.grid) < len(grid) <= _MOST_POINTS or not clock.time_left:
            return gap
