"""What a Model holds: a family of distributions, with the bounds that a proof needs of it."""

import math
from collections.abc import Mapping, Sequence, Set
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from lp.deficiency.certificate import total_variation
from lp.models.cells import Bends, mesh, middles
from lp.numerics.clock import Clock
from lp.numerics.types import Array
from transitions.core import Axis, TooLargeError, check_number, refuse_masked
from transitions.models._grid import Grid, are_numbers

MOST_PARAMETERS = 3
_FIRST_KNOTS = 33, 9, 5  # on each axis, by the number of parameters
_MOST_KNOTS = 1025, 33, 11


class Family:
    """Distributions indexed by the points of a box. Arrays of parameters have one in each row.

    A family with finitely many outcomes gives ``whole``. Any other gives ``grid`` and ``moved``.
    If the outcome is a number there are also ``cdf`` and ``sf``, which take a column of x for
    all parameters, or one for each.
    """

    box: Array  # a row (low, high) for each parameter
    symbols: tuple[str | None, ...] = (None,)  # the names of the parameters that have one
    continuous = False  # whether part of the outcome has a density
    finite = True  # whether the outcomes are finitely many
    sampled = False  # whether a counted table went into it
    degrees: tuple[int, ...] | None = None  # in each parameter, if it has ``polynomials``
    rational = False  # whether no float went into those

    def name(self) -> str:
        raise NotImplementedError

    @cached_property
    def whole(self) -> Grid:
        """The grid of all the outcomes."""
        raise NotImplementedError

    @property
    def outcomes(self) -> Axis:
        return self.whole.outcomes

    @cached_property
    def numeric(self) -> bool:
        """Whether the outcome is a number."""
        return self.finite and are_numbers(self.outcomes.keys)

    def grid(self, probes: Array, tol: float, clock: Clock) -> Grid:
        """A grid that loses a small part of ``tol`` at the probes, as far as the limits allow."""
        return self.whole

    def bends(self, low: Array, high: Array) -> Bends | None:
        """On each cell, or None if no bound is known."""
        return None

    def check(self, knots: Sequence[Array], clock: Clock) -> None:
        """Refuse what a user claimed, if the knots disprove it."""

    def polynomials(self, variables: Sequence[Any]) -> list[Any]:
        """The probabilities of ``outcomes``, exactly, in these polynomials for the parameters."""
        raise NotImplementedError

    def replicated(self, n: int) -> "Family | None":
        """The family of a statistic that is sufficient for n draws, if one is known."""
        return None

    def moved(self, left: Array, right: Array) -> Array:
        """Roughly, the mass that moves between two parameters."""
        grid = self.whole
        ends = ((grid.masses(left[x])[0], grid.masses(right[x])[0]) for x in grid.pieces(len(left)))
        return np.concatenate([total_variation(*pair) for pair in ends])

    def cdf(self, x: Array, thetas: Array) -> Array:
        return self._mass_where(np.less_equal, x, thetas)

    def sf(self, x: Array, thetas: Array) -> Array:
        return self._mass_where(np.greater, x, thetas)

    def _mass_where(self, compare: Any, x: Array, thetas: Array) -> Array:
        chosen = compare(np.array(self.outcomes.keys, dtype=float), x)
        return np.asarray(chosen @ self.whole.masses(thetas)[0])

    def law(self, theta: Array) -> Any:
        """The scipy distribution at one parameter."""
        if not (self.finite and self.numeric):
            raise ValueError(
                f"scipy.stats has no distribution for {self.name()}. Use model.at(parameters)."
            )
        masses = self.whole.masses(theta[None])[0][:, 0]
        return stats.rv_discrete(values=(np.array(self.outcomes.keys, dtype=float), masses))()

    def too_heavy(self, theta: Array, lost: float, count: int) -> TooLargeError:
        return TooLargeError(
            f"{self.name()} has too many outcomes that matter: at {self.place(theta)}, a mass of "
            f"{lost:.2g} lies beyond the {count:,} that are the limit here. Use model.censor or "
            "model.bin first."
        )

    @property
    def bounded(self) -> bool:
        return bool(np.isfinite(self.box).all())

    def place(self, theta: Array) -> str:
        """One parameter, for a message."""
        return f"{self._together(self.names())} = {self._together([f'{x:g}' for x in theta])}"

    def domain(self) -> str:
        sides = " × ".join(f"[{low:.12g}, {high:.12g}]" for low, high in self.box)
        return f"{self._together(self.names())} in {sides}"

    def names(self) -> list[str]:
        """Of the parameters, for display."""
        if len(self.box) == 1:
            return [self.symbols[0] or "θ"]
        return [name or f"θ{'₁₂₃'[j]}" for j, name in enumerate(self.symbols)]

    @staticmethod
    def _together(words: Sequence[str]) -> str:
        return words[0] if len(words) == 1 else f"({', '.join(words)})"

    def within(self, thetas: Any, name: str) -> Array:
        """Users' parameters as floats, with a last axis for the coordinates."""
        refuse_masked(thetas, name)
        d, (low, high) = len(self.box), self.box.T
        values = np.asarray(thetas, dtype=None if isinstance(thetas, np.ndarray) else object)
        if d > 1 and values.shape[-1:] != (d,):
            raise ValueError(
                f"Each of {name} must be {d} numbers, for {self._together(self.names())}; "
                f"got {thetas!r:.60}."
            )
        if values.dtype.kind not in "iuf":
            each = [check_number(x, f"Each of {name}") for x in values.ravel().tolist()]
            values = np.reshape(each, values.shape)
        values = values.astype(float) if d > 1 else values.astype(float)[..., None]
        slack = self.slack()
        out = ~(np.isfinite(values) & (values >= low - slack) & (values <= high + slack)).all(-1)
        if out.any():
            raise ValueError(
                f"{name} must lie in the model's {'box' if d > 1 else 'interval'}, "
                f"{self.domain()}; got {self.place(values[out][0])}."
            )
        return np.clip(values, low, high)

    def slack(self) -> Array:
        """How far rounding may put a parameter outside each side: 3 * 0.1 > 0.3."""
        with np.errstate(over="ignore"):
            return np.nan_to_num(1e-12 * (self.box[:, 1] - self.box[:, 0]), posinf=0)


def interval(
    parameters: Any, domain: tuple[float, float] = (-math.inf, math.inf), ends: str = "[]"
) -> Array:
    """The box of a user's interval, which is not empty and lies in the domain."""
    listed = is_listed(parameters)
    if not listed or np.shape(np.asarray(parameters, dtype=object)) != (2,):
        finite = " For a finite set of them use model.at(parameters), or a prior."
        raise ValueError(
            f"parameters must be an interval (low, high); got {parameters!r:.60}."
            + finite * (listed or isinstance(parameters, Set | Mapping | range))
        )
    low, high = (check_number(end, "Each end of parameters", *domain, ends) for end in parameters)
    if not low < high:
        raise ValueError(f"parameters must be (low, high) with low < high; got ({low}, {high}).")
    return np.array([[low, high]])


def is_listed(value: Any) -> bool:
    return isinstance(value, tuple | list | pd.Series) or np.ndim(value) > 0


def box_of(intervals: Sequence[Any]) -> Array:
    """The box of a user's intervals."""
    check_dimension(len(intervals))
    return np.vstack([interval(side) for side in intervals])


def check_dimension(d: int) -> None:
    if not 1 <= d <= MOST_PARAMETERS:
        raise ValueError(
            f"A Model has from 1 to {MOST_PARAMETERS} parameters; got {d}. Fix some of them, or "
            "take a finite set of points and make a Transition."
        )


def first_knots(box: Array) -> list[Array]:
    return [np.unique(np.linspace(low, high, _FIRST_KNOTS[len(box) - 1])) for low, high in box]


def knots_for(families: Sequence[Family], box: Array, clock: Clock) -> list[Array]:
    """For each axis, values so close that little mass moves from one to the next."""
    return [_refined(families, box, axis, clock, 0.15) for axis in range(len(box))]


def _refined(families: Sequence[Family], box: Array, axis: int, clock: Clock, step: float) -> Array:
    knots = first_knots(box)[axis]
    lines = [np.r_[side, middles(*side)] for side in box]

    def along(values: Array) -> Array:
        points = mesh([values if j == axis else line for j, line in enumerate(lines)])
        by_value = np.moveaxis(points.reshape(3**axis, len(values), -1, len(box)), 1, 0)
        return by_value.reshape(-1, len(box))

    left, right = knots[:-1], knots[1:]
    for _ in range(40):
        far = np.zeros(len(left), dtype=bool)
        for family in families:
            clock.check()
            moved = family.moved(along(left), along(right))
            far |= moved.reshape(len(left), -1).max(axis=1) > step
        middle = middles(left[far], right[far])
        if len(knots) + len(middle) > _MOST_KNOTS[len(box) - 1]:
            return knots if step > 0.5 else _refined(families, box, axis, clock, 1.6 * step)
        if not far.any():
            break
        knots = np.union1d(knots, middle)
        left, right = np.r_[left[far], middle], np.r_[middle, right[far]]
    return knots


def measured_sags(grid: Grid, low: Array, high: Array) -> Array:
    """By cell and axis, how far the masses stray from their chord, midway along two edges."""
    sags = np.zeros(low.shape)
    for piece in grid.pieces(len(low)):
        a, b = low[piece], high[piece]
        for axis, across in enumerate(np.eye(low.shape[1], dtype=bool)):
            # Far from 0, the nearest float to the middle is not half way.
            share = ((middles(a, b) - a) / (b - a))[:, axis]
            for corner in (a, b)[: low.shape[1]]:
                P, Q, R = (
                    grid.masses(np.where(across, x, corner))[0] for x in (a, b, middles(a, b))
                )
                seen = total_variation(R, P + share * (Q - P))
                sags[piece, axis] = np.maximum(sags[piece, axis], seen)
    return sags
