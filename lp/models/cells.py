"""Bounding a function of the parameter on a box, cell by cell.

Cells are rows of two arrays, ``low`` and ``high``, with a column for each of the d parameters.
A convex function of a distribution that is multilinear in θ is largest at a corner of the cell.
A model differs from the multilinear one through its corners by at most the sum of its sags.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lp.numerics.clock import Clock
from lp.numerics.types import Array


class Bends(NamedTuple):
    """Bounds on how a model changes along any line in a cell, by cell and by axis of the line.

    A garbling raises none of them.
    """

    step: Array  # the total variation between two points of the line
    sag: Array  # that between the model and the chord through the line's ends
    divergence: Array  # log(1 + χ²) between two points of the line, which may be infinite

    @classmethod
    def smooth(
        cls, sides: Array, slope: Array | float, curvature: Array | float, divergence: Array | float
    ) -> "Bends":
        """From bounds on the L1 norms of the first and second derivatives."""
        with np.errstate(over="ignore"):
            step = np.minimum(sides * slope / 2, 1)
            sag = np.minimum((sides * np.sqrt(curvature) / 4) ** 2, step)
        return cls(step, sag, np.broadcast_to(divergence, sides.shape))

    def joint(self, other: "Bends") -> "Bends":
        """The product of two chords leaves its own chord by t(1 − t) times that of their rises."""
        step = np.minimum(self.step + other.step, 1)
        sag = self.sag + other.sag + self.step * other.step / 2
        return Bends(step, np.minimum(sag, step), self.divergence + other.divergence)

    def replicated(self, n: int) -> "Bends":
        """For n draws from a chord, the second derivative is a sum over pairs of draws.

        Its terms are orthogonal, so by Cauchy–Schwarz its L1 norm is at most √(2n(n − 1)) χ².
        """
        pairs = n * (n - 1)
        with np.errstate(over="ignore"):
            one, many = np.expm1(self.divergence), np.expm1(n * self.divergence)
            crossed = np.minimum(pairs * self.step**2 / 4, math.sqrt(2 * pairs) * one / 16)
        step = np.minimum(np.minimum(n * self.step, np.sqrt(many) / 2), 1)
        return Bends(step, np.minimum(n * self.sag + crossed, step), n * self.divergence)


def mesh(knots: Sequence[Array]) -> Array:
    """Every point whose coordinates are among the knots of their axes."""
    return np.stack(np.meshgrid(*knots, indexing="ij"), axis=-1).reshape(-1, len(knots))


def middles(low: Array, high: Array) -> Array:
    return low / 2 + high / 2


def corners(low: Array, high: Array) -> Array:
    """By cell, corner and axis."""
    return np.where(_upper_sides(low.shape[1]), high[:, None], low[:, None])


def _upper_sides(d: int) -> Array:
    return np.array(list(itertools.product([False, True], repeat=d)))


def distinct(points: Array) -> tuple[Array, Array]:
    """The different rows in order, and where each row is among them."""
    order = np.lexsort(points.T[::-1])
    first = np.r_[True, (points[order[1:]] != points[order[:-1]]).any(axis=1)]
    where = np.empty(len(points), dtype=np.intp)
    where[order] = first.cumsum() - 1
    return points[order[first]], where


class Scan(NamedTuple):
    """The points that were tried, a function's values there, and a bound on it everywhere."""

    points: Array
    values: Array
    bound: float
    loosest: Array  # the middle of a cell that has that bound


def scan(
    function: Callable[[Array], Array],
    excess: Callable[[Array, Array], Array],
    knots: Sequence[Array],
    allowed: Callable[[float], float],
    most: int,
    clock: Clock,
) -> Scan:
    """Halve the cells between the knots until none can pass ``allowed(largest value seen)``.

    On a cell the function passes its largest corner by at most the sum of ``excess``, which has
    a term for each axis. The highest cells are halved first, across the axis whose term times
    its side is largest. The bound holds also if the clock, or ``most`` points, ends the work.
    """
    sides, lengths = _upper_sides(len(knots)), [x[-1] - x[0] for x in knots]
    low, high = mesh([x[:-1] for x in knots]), mesh([x[1:] for x in knots])
    points, where = distinct(corners(low, high).reshape(-1, len(knots)))
    values = function(points)
    heights, terms = values[where].reshape(len(low), -1), excess(low, high)
    top = -math.inf, low[0]
    while True:
        bounds, centres = heights.max(axis=1) + terms.sum(axis=1), middles(low, high)
        divisible = (low < centres) & (centres < high)
        axes = np.argmax(np.where(divisible, terms * ((high - low) / lengths), -1), axis=1)
        across = np.arange(len(knots)) == axes[:, None]
        wanted = (bounds > allowed(values.max())) & divisible[across]
        room = (most - len(points)) // len(sides) if clock.time_left else 0
        wanted &= room > 0
        if not wanted.all():
            highest = np.flatnonzero(~wanted)[bounds[~wanted].argmax()]
            top = max(top, (bounds[highest], centres[highest]), key=lambda x: x[0])
        if not wanted.any():
            return Scan(points, values, float(top[0]), top[1])

        order = np.flatnonzero(wanted)[np.argsort(-bounds[wanted], kind="stable")]
        split, waiting = order[:room], order[room:]
        # These are the corners of the cut, and each is a new end of one half.
        cut_low, cut_high = (np.where(across, centres, x)[split] for x in (low, high))
        new, where = distinct(corners(cut_low, cut_high).reshape(-1, len(knots)))
        found = function(new)
        points, values = np.r_[points, new], np.r_[values, found]
        on_cut, is_upper = found[where].reshape(len(split), -1), sides.T[axes[split]]
        halves = np.r_[low[split], cut_low], np.r_[cut_high, high[split]]
        low, high = np.r_[low[waiting], halves[0]], np.r_[high[waiting], halves[1]]
        terms = np.r_[terms[waiting], excess(*halves)]
        heights = np.r_[
            heights[waiting],
            np.where(is_upper, on_cut, heights[split]),
            np.where(is_upper, heights[split], on_cut),
        ]
