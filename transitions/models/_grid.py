"""A model's outcomes on a fine grid, and what that loses.

A discrete outcome is kept as it is. A continuous one is rounded to the nearest node, so the
masses are differences of the cdf and need no quadrature. It is rebuilt from the triangular
density that peaks at its node and ends at the two neighbours. With nodes h apart, the rebuilt
density exceeds f by ∫K(·, t) f″(t) dt, where K ≥ 0 and ∫K(x, t) dx = h²/8 for every t. So the
round trip loses at most h²‖f″‖₁/16 in total variation. Mass beyond the grid is left out.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import ndimage, special

from lp.deficiency.certificate import total_variation
from lp.numerics.clock import Clock
from lp.numerics.types import Array
from transitions.core import check_size

if TYPE_CHECKING:
    from transitions.models._model import Model

_MOST_NODES = 2**18
_MOST_PROBES = 1025
_MOST_MASSES = 2**24  # nodes × probes, and the size of a grid's cache
_ULPS = 2.0**-46  # allowed for one value of a cdf or pmf, and for the sums that it enters
_MARGIN = 2  # on whatever is measured at some points and not proved


class OutOfTimeError(Exception):
    """Ends a search in the middle of a step."""


@dataclass(frozen=True, eq=False)
class Grid:
    """The nodes of a model's outcomes. ``knots`` has one more at each end if it is continuous."""

    model: "Model"
    knots: Array
    bins: float | None  # the proved loss of the round trip, or None if it must be measured
    clock: Clock = field(default_factory=Clock)
    _cache: dict[float, Array] = field(default_factory=dict, init=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Grid, (self.model, self.knots, self.bins)

    def afresh(self) -> "Grid":
        """The same, with no deadline and nothing remembered."""
        return Grid(self.model, self.knots, self.bins)

    @property
    def nodes(self) -> Array:
        return self.knots if self.model._discrete else self.knots[1:-1]

    def labels(self) -> Array:
        whole = self.model._discrete and not (self.knots % 1).any()
        return self.knots.astype(int) if whole else self.nodes

    @property
    def rounding(self) -> float:
        """The allowance in one distribution. A pmf at x is the exp of terms as large as x log x."""
        largest = np.abs(self.knots).max() if self.model._discrete else 0
        return _ULPS * float(len(self.knots) + largest * math.log1p(largest))

    def pieces(self, count: int) -> Iterator[slice]:
        """Slices of some parameters, each of which is quick to evaluate and small."""
        size = min(max(2**19 // len(self.knots), 1), 2**12 if self.model._trusted else 16)
        return (slice(start, start + size) for start in range(0, count, size))

    def masses(self, thetas: Array) -> tuple[Array, Array]:
        """The mass of each node at each θ, and the loss of the round trip at each."""
        table = np.empty((len(thetas), len(self.nodes) + 1))
        keys = thetas.tolist()
        new = np.array([i for i, theta in enumerate(keys) if theta not in self._cache], dtype=int)
        for i, theta in enumerate(keys):
            if theta in self._cache:
                table[i] = self._cache[theta]
        for piece in self.pieces(len(new)):
            self.check_time()
            chosen = thetas[new[piece]]
            table[new[piece]] = rows = np.vstack(self._evaluated(chosen)).T
            if len(self._cache) * (len(self.knots) + 32) < _MOST_MASSES:
                self._cache.update(zip(chosen.tolist(), rows, strict=True))
        return table[:, :-1].T, table[:, -1]

    def check_time(self) -> None:
        self.clock.tick()
        if not self.clock.time_left:
            raise OutOfTimeError

    def _evaluated(self, thetas: Array) -> tuple[Array, Array]:
        if self.bins is None:
            masses, misses = self.round_trip(thetas)
            return masses, _MARGIN * misses.sum(axis=0)
        if self.model._discrete:
            masses = self.model._each("pmf", self.knots[:, None], thetas)
        else:
            cdf = self.model._each("cdf", _middles(self.knots)[:, None], thetas)
            masses = np.diff(cdf, axis=0).clip(0)
        return masses, np.full(len(thetas), self.bins)

    def round_trip(self, thetas: Array) -> tuple[Array, Array]:
        """The masses, and the loss in each gap between knots, as far as its two halves show it."""
        x = np.insert(self.knots, np.arange(1, len(self.knots)), _middles(self.knots))
        halves = np.diff(self.model._each("cdf", x[:, None], thetas), axis=0).clip(0)
        first, second, gaps = halves[::2], halves[1::2], np.diff(self.knots)[:, None]
        masses, widths = second[:-1] + first[1:], _middles(gaps)
        # The rebuilt density at the two ends of each gap, times its length.
        left = np.pad(masses * (gaps[1:] / widths), ((1, 0), (0, 0)))
        right = np.pad(masses * (gaps[:-1] / widths), ((0, 1), (0, 0)))
        misses = np.abs((3 * left + right) / 8 - first) + np.abs((left + 3 * right) / 8 - second)
        return masses, misses / 2

    def sag(self, left: Array, right: Array) -> Array:
        """How far the distribution strays, midway between two θ, from the mean of theirs."""
        curvature = self.model._curvature(left, right)
        if curvature is None:
            return _MARGIN * self.measured_sag(left, right)
        with np.errstate(over="ignore"):
            return np.minimum((right - left) * np.sqrt(curvature) / 4, 1e3) ** 2

    def measured_sag(self, left: Array, right: Array) -> Array:
        found = np.empty(len(left))
        for piece in self.pieces(len(left)):
            a, b = left[piece], right[piece]
            ends = self.masses(a)[0] + self.masses(b)[0]
            found[piece] = total_variation(self.masses(a / 2 + b / 2)[0], ends / 2)
        return found

    def nearest(self, outcomes: Array) -> Array:
        return np.searchsorted(_middles(self.nodes), outcomes)

    def rebuilt(self, indices: Array, rng: np.random.Generator) -> Array:
        if self.model._discrete:
            return self.labels()[indices]
        return rng.triangular(*(self.knots[indices + i] for i in range(3)))


def _middles(x: Array) -> Array:
    return x[:-1] / 2 + x[1:] / 2


def probes_for(
    models: list["Model"], low: float, high: float, clock: Clock, step: float = 0.15
) -> Array:
    """Parameters so close that, from one to the next, about ``step`` of mass crosses a quartile."""
    thetas = np.unique(np.linspace(low, high, 33))
    left, right = thetas[:-1], thetas[1:]
    for model in models:
        if model._discrete and model._trusted:  # The quantiles of huge counts are slow to find.
            _check_span(model, model._each("ppf", np.array([[0.5]]), thetas)[0])
    for _ in range(40):
        far = np.zeros(len(left), dtype=bool)
        for model in models:
            if not clock.time_left:
                raise OutOfTimeError
            x = model._each("ppf", np.array([[0.25], [0.5], [0.75]]), left)
            moved = model._each("cdf", x, right) - model._each("cdf", x, left)
            far |= np.abs(moved).max(axis=0) > step
        middle = left[far] / 2 + right[far] / 2
        if len(thetas) + len(middle) > _MOST_PROBES:
            return thetas if step > 0.5 else probes_for(models, low, high, clock, 1.6 * step)
        if not far.any():
            break
        thetas = np.union1d(thetas, middle)
        left, right = np.r_[left[far], middle], np.r_[middle, right[far]]
    return thetas


def grid_for(model: "Model", probes: Array, tol: float, clock: Clock) -> Grid:
    """A grid that loses a small part of ``tol`` at the probes, if one within the limits does."""
    if model._discrete:
        return lattice(model, probes, tol / 256, clock)
    most = min(_MOST_NODES, _MOST_MASSES // len(probes))
    if model._in_outcome is not None:
        grid = _even(model, probes, tol, most, clock)
        if model._trusted or (seen := _excess(grid, probes)) is None:
            return grid
        if not model._lone_curvature:
            raise ValueError(
                f"curvature gives {model._in_outcome:g} for the outcome, but it is at least "
                f"{seen:.4g}. If the density jumps it has no bound: give None in its place."
            )
    return _adaptive(model, probes, tol, min(most, 2**14), clock)


def lattice(model: "Model", probes: Array, tail: float, clock: Clock | None = None) -> Grid:
    """A discrete model's outcomes, out to tails of rounding size or, if those are far, ``tail``."""
    clock = clock or Clock()
    laws = [model._law(theta) for theta in probes[:: max(len(probes) // 8, 1)].tolist()]
    laws.append(model._law(float(probes[-1])))
    if hasattr(getattr(laws[0], "dist", laws[0]), "xk"):  # rv_discrete(values=...) has any atoms.
        atoms = [(getattr(law, "dist", law).xk, law.support()[0]) for law in laws]
        knots = np.unique(np.concatenate([xk + (first - xk[0]) for xk, first in atoms]))
        return Grid(model, knots.astype(float), 0.0, clock)
    ends = np.array([law.support() for law in laws], dtype=float)
    medians = model._each("ppf", np.array([[0.5]]), probes)[0]
    low, high = min(ends.min(), medians.min()), max(ends.max(), medians.max())
    _check_span(model, medians)
    reach = 2048 if high - low <= 2048 else 16
    while True:
        first, last = max(medians.min() - reach, low), min(medians.max() + reach, high)
        grid = Grid(model, first + np.arange(round(last - first) + 1), 0.0, clock)
        lost = max(
            1 - grid.masses(probes[x])[0].sum(axis=0).min() for x in grid.pieces(len(probes))
        )
        size = len(grid.knots)
        if lost <= max(grid.rounding, 1e-12 if size < 1024 else tail):
            return grid
        if (first, last) == (low, high) or 2 * size > min(_MOST_NODES, _MOST_MASSES / len(probes)):
            return grid
        reach *= 2


def _check_span(model: "Model", medians: Array) -> None:
    remedy = "Narrow the interval, or use a normal approximation."
    span = int(min(np.ptp(medians), 1e300)) + 1
    check_size(span * max(len(medians), 128), f"The grid of {model._name()}", remedy, 2**25)


def _even(model: "Model", probes: Array, tol: float, most: int, clock: Clock) -> Grid:
    """Nodes at the multiples of a power of 2, so that they and their midpoints are exact floats."""
    curvature = max(model._in_outcome or 0, 1e-300)
    tails = np.minimum(tol * 2.0 ** np.arange(8, -11, -1), 0.25)
    low = model._each("ppf", tails[:, None], probes).min(axis=1)
    high = model._each("isf", tails[:, None], probes).max(axis=1)
    wanted = np.minimum(math.sqrt(tol / 4 / curvature), (high - low) / 256)
    least = np.maximum((high - low) / most, 8 * np.spacing(np.maximum(-low, high)))
    steps = 2 ** np.maximum(np.floor(np.log2(np.maximum(wanted, least))), np.ceil(np.log2(least)))
    bins = np.minimum(steps * math.sqrt(curvature) / 4, 1) ** 2
    best = np.argmin(np.maximum(bins + 4 * tails, tol / 32))
    first, last = math.floor(low[best] / steps[best]), math.ceil(high[best] / steps[best])
    return Grid(model, steps[best] * np.arange(first - 1, last + 2), float(bins[best]), clock)


def _excess(grid: Grid, probes: Array) -> float | None:
    """The curvature in the outcome that a few parameters show, if it is more than was given."""
    assert grid.bins is not None
    masses, misses = grid.round_trip(probes[np.linspace(0, len(probes) - 1, 5).astype(int)])
    loss = (misses.sum(axis=0) - (1 - masses.sum(axis=0))).max() - grid.rounding
    return 16 * loss / (grid.knots[1] - grid.knots[0]) ** 2 if loss > grid.bins else None


def _adaptive(model: "Model", probes: Array, tol: float, most: int, clock: Clock) -> Grid:
    """Start from quantiles, and split the gaps that lose the most."""
    levels = special.ndtr(np.linspace(special.ndtri(min(tol, 1) / 1024), 0, 12))[:, None]
    quantiles = np.vstack([model._each(side, levels, probes) for side in ("ppf", "isf")])
    pooled = np.unique(quantiles.clip(-1e300, 1e300))
    knots = np.union1d(pooled[:: len(pooled) // (32 + len(probes)) + 1], pooled[-1])
    if len(knots) < 4:
        raise ValueError(
            f"The spread of {model._name()} is below the spacing of floats at {knots[0]:g}. "
            "Subtract a constant from the outcome."
        )
    # Where an end of the support moves, the density may jump at any point that it passes.
    for end in np.array([model._law(theta).support() for theta in probes.tolist()], dtype=float).T:
        if np.isfinite(end).all() and np.ptp(end) > 0:
            path = np.linspace(0, len(end) - 1, int(min(4 / tol, most / 4)) + 2)
            knots = np.union1d(knots, np.interp(path, np.arange(len(end)), end))
    for _ in range(16):
        grid, worst, loss = Grid(model, knots, None, clock), np.zeros(len(knots) - 1), 0.0
        for piece in grid.pieces(len(probes)):
            grid.check_time()
            misses = grid.round_trip(probes[piece])[1]
            worst, loss = np.maximum(worst, misses.max(axis=1)), max(loss, misses.sum(axis=0).max())
        if loss <= tol / 64 or len(knots) >= most:
            break
        # A gap loses as its length cubed, and more where its neighbours' lengths differ.
        roots, gaps = np.cbrt(worst), np.diff(knots)
        wanted = roots * np.sqrt(roots.sum() / (worst.sum() * tol / 128 / loss))
        lengths = ndimage.gaussian_filter1d(np.log(gaps / wanted.clip(1, 3)), 2, mode="nearest")
        position = np.r_[0, np.cumsum((gaps / np.exp(lengths)).clip(0.5, 4))]
        count = min(math.ceil(position[-1]) + 1, most)
        knots = np.unique(np.interp(np.linspace(0, position[-1], count), position, knots))
    return grid
