"""A model's outcomes on a grid, and what that loses.

A discrete outcome is kept as it is. A continuous one is rounded to the nearest node, so the
masses are differences of the cdf and need no quadrature. It is rebuilt from the triangular
density that peaks at its node and ends at the two neighbours. With nodes h apart, the rebuilt
density exceeds f by ∫K(·, t) f″(t) dt, where K ≥ 0 and ∫K(x, t) dx = h²/8 for every t. So the
round trip loses at most h²‖f″‖₁/16 in total variation.

The end nodes have half a triangle, which is what reflecting f there would give. So f may jump at
an end, and its slope there counts towards ‖f″‖₁. Mass beyond the grid is left out.
"""

import copy
import math
import numbers
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from lp.models.cells import distinct, middles
from lp.numerics.types import Array
from transitions.core import Axis, compositions, count_labels, multinomial

ULPS = 2.0**-46  # allowed for one value of a cdf or pmf, and for the sums that it enters
MARGIN = 2  # on whatever is measured at some points and not proved
_MASS, _CALL = 500, 2e6  # multiplications in the time of a cdf's value, and of a call to scipy
_REMEMBERED = 2**23  # masses, by a grid whose model is slow


def pmf_rounding(count: int, largest: float) -> float:
    """The allowance for so many masses. One at x is the exp of terms as large as x log x."""
    return ULPS * (count + largest * math.log1p(largest))


def are_numbers(labels: Sequence[Any]) -> bool:
    return all(isinstance(label, numbers.Real) for label in labels)


def boxed(labels: Sequence[Any]) -> Array:
    """Labels as a 1-D array: of numbers if they all are, and otherwise of objects."""
    if are_numbers(labels):
        return np.array(labels)
    return np.fromiter(labels, object, len(labels))


class Grid:
    """Finitely many outcomes. Parameters are the rows of an array, and masses its columns."""

    size: int
    rounding: float  # the allowance in one distribution
    slow = False  # whether masses are worked out one parameter at a time
    continuous = False
    proved = True  # whether the loss of the round trip is bounded, or only measured
    complete = True  # whether every outcome of the model has a place
    parts: tuple["Grid", ...] = ()
    _columns: Array | None = None  # the coordinates of θ that it reads, if not all

    @cached_property
    def outcomes(self) -> Axis:
        raise NotImplementedError

    def _evaluated(self, thetas: Array) -> tuple[Array, Array | float]:
        raise NotImplementedError

    def masses(self, thetas: Array) -> tuple[Array, Array]:
        """The mass of each outcome at each θ, and the loss of the round trip at each."""
        if self._columns is None:
            return self._remembered(thetas)
        own, where = distinct(thetas[:, self._columns])
        masses, lost = self._remembered(own)
        return masses[:, where], lost[where]

    def _remembered(self, thetas: Array) -> tuple[Array, Array]:
        if self.parts or not self.slow:
            masses, lost = self._evaluated(thetas)
            return masses, np.broadcast_to(lost, len(thetas))
        memory, keys = self.__dict__.setdefault("_memory", {}), list(map(tuple, thetas.tolist()))
        rows = {key: memory[key] for key in keys if key in memory}
        if new := list(dict.fromkeys(key for key in keys if key not in rows)):
            masses, lost = self._evaluated(np.array(new))
            table = np.column_stack([masses.T, np.broadcast_to(lost, len(new))])
            rows.update(zip(new, table, strict=True))
            if len(memory) * (self.size + 32) < _REMEMBERED:
                memory.update(rows)
        table = np.array([rows[key] for key in keys])
        return table[:, :-1].T, table[:, -1]

    @property
    def work(self) -> float:
        """The multiplications that take as long as the masses at one parameter."""
        return _MASS * self.size + _CALL * self.slow

    def forget(self) -> None:
        self.__dict__.pop("_memory", None)
        for part in self.parts:
            part.forget()

    def __getstate__(self) -> dict[str, Any]:
        return {name: x for name, x in self.__dict__.items() if name != "_memory"}

    def pieces(self, count: int) -> Iterator[slice]:
        """Slices of some parameters, each of which is quick to evaluate and small."""
        size = min(max(2**18 // self.size, 1), 64 if self.slow else 2**12)
        return (slice(start, start + size) for start in range(0, count, size))

    def reading(self, columns: Array) -> Self:
        """The same for a longer θ, of which these coordinates are its own."""
        other = copy.copy(self)
        other._columns = columns if self._columns is None else columns[self._columns]
        return other

    def index(self, outcomes: Array) -> Array:
        """The place of each outcome. A number goes to the nearest."""
        labels = self.outcomes.keys
        if are_numbers(labels):
            nodes = np.array(labels, dtype=float)
            order = np.argsort(nodes)
            return order[np.searchsorted(_between(nodes[order]), outcomes.astype(float))]
        if self.complete:
            return self.outcomes.locate(outcomes, "outcomes", "those of the source")
        places = {label: i for i, label in enumerate(labels)}
        return np.array([places.get(label, self.size - 1) for label in outcomes])

    def rebuilt(self, places: Array, rng: np.random.Generator) -> Array:
        """An outcome for each place."""
        return boxed(self.outcomes.keys)[places]


def _between(x: Array) -> Array:
    return middles(x[:-1], x[1:])


class Listed(Grid):
    """Discrete outcomes, with a function for their masses."""

    def __init__(
        self, outcomes: Axis, function: Callable[[Array], Array], rounding: float, slow: bool
    ) -> None:
        self.outcomes, self.size, self._function = outcomes, outcomes.size, function
        self.rounding, self.slow = rounding, slow

    def _evaluated(self, thetas: Array) -> tuple[Array, float]:
        return self._function(thetas), 0.0


class Mapped(Grid):
    """A matrix after a discrete grid."""

    def __init__(self, base: Grid, matrix: Array, outcomes: Axis) -> None:
        self.parts, self._matrix, self.outcomes, self.size = (base,), matrix, outcomes, len(matrix)
        self.rounding, self.slow = base.rounding + ULPS * self.size, base.slow

    def _evaluated(self, thetas: Array) -> tuple[Array, float]:
        [base] = self.parts
        found = [self._matrix @ base.masses(thetas[x])[0] for x in base.pieces(len(thetas))]
        return np.hstack(found), 0.0


class Counted(Grid):
    """How often each outcome of a discrete grid occurs in n draws.

    If the model has outcomes beyond the grid, a label lists the draws in order instead.
    """

    def __init__(self, base: Grid, n: int, complete: bool) -> None:
        self.parts, self._n, self.complete, self.slow = (base,), n, complete, base.slow
        self.counts = compositions(n, base.size)
        self.size = self.counts.shape[0]
        self.rounding = n * base.rounding + ULPS * (self.size + n * float(np.log(n * base.size)))

    @cached_property
    def outcomes(self) -> Axis:
        if self.complete:
            return Axis(self.size, count_labels(self.counts))
        held = sparse.csr_array(self.counts)
        draws = boxed(self.parts[0].outcomes.keys)[np.repeat(held.indices, held.data)]
        return Axis(self.size, tuple(map(tuple, draws.reshape(-1, self._n).tolist())))

    def _evaluated(self, thetas: Array) -> tuple[Array, float]:
        masses = self.parts[0].masses(thetas)[0]
        held = masses.sum(axis=0)
        shares = np.divide(masses, held, out=np.full(masses.shape, 1 / len(masses)), where=held > 0)
        return multinomial(shares, self.counts) * held**self._n, 0.0


class Paired(Grid):
    """Two independent outcomes. A continuous one varies fastest, so that neighbours are alike."""

    def __init__(self, first: Grid, second: Grid) -> None:
        self.parts, self.size = (first, second), first.size * second.size
        self.rounding = first.rounding + second.rounding + ULPS * self.size
        self.slow, self.proved = first.slow or second.slow, first.proved and second.proved
        self.continuous = first.continuous or second.continuous
        self._order: Any = "F" if first.continuous else "C"

    def _places(self, places: Array) -> tuple[Array, ...]:
        return np.unravel_index(places, [part.size for part in self.parts], self._order)

    @cached_property
    def outcomes(self) -> Axis:
        places = zip(self.parts, self._places(np.arange(self.size)), strict=True)
        sides = [boxed(part.outcomes.keys)[x].tolist() for part, x in places]
        return Axis(self.size, tuple(zip(*sides, strict=True)))

    def _evaluated(self, thetas: Array) -> tuple[Array, Array]:
        (P, first), (Q, second) = (part.masses(thetas) for part in self.parts)
        P, Q = (Q, P) if self._order == "F" else (P, Q)
        return (P[:, None] * Q).reshape(self.size, -1), first + second

    def index(self, outcomes: Array) -> Array:
        sides = zip(self.parts, unzipped(outcomes), strict=True)
        sizes = [part.size for part in self.parts]
        return np.ravel_multi_index([part.index(x) for part, x in sides], sizes, order=self._order)

    def rebuilt(self, places: Array, rng: np.random.Generator) -> Array:
        sides = zip(self.parts, self._places(places), strict=True)
        return zipped(*(part.rebuilt(x, rng) for part, x in sides))


def zipped(first: Array, second: Array) -> Array:
    pairs: list[Hashable] = list(zip(first.tolist(), second.tolist(), strict=True))
    return np.fromiter(pairs, object, len(pairs))


def unzipped(pairs: Array) -> tuple[Array, Array]:
    if not all(isinstance(pair, tuple) and len(pair) == 2 for pair in pairs):
        raise ValueError("outcomes must be pairs, as the source's are.")
    return boxed([pair[0] for pair in pairs]), boxed([pair[1] for pair in pairs])


class Rounded(Grid):
    """A continuous outcome, rounded to nodes, with an atom at each finite end of a window.

    ``lost`` is the proved loss of the round trip, or None if it must be measured. If the grid is
    ``logarithmic``, its nodes and triangles are those of the outcome's logarithm.
    """

    continuous = True

    def __init__(
        self,
        cdf: Callable[[Array, Array], Array],
        nodes: Array,
        lost: float | None,
        *,
        window: tuple[float, float] = (-np.inf, np.inf),
        logarithmic: bool = False,
        noise: float = 0.0,
        slow: bool = False,
    ) -> None:
        self._cdf, self.nodes, self.lost, self.proved = cdf, nodes, lost, lost is not None
        self._window, self._logarithmic, self.slow = window, logarithmic, slow
        self._atoms = np.isfinite(window)
        self.size = len(nodes) + int(self._atoms.sum())
        self.rounding = ULPS * self.size + noise

    def _inside(self, x: Array) -> Array:
        """Points of the grid's scale as outcomes, strictly between the atoms."""
        low, high = self._window
        outcomes = np.exp(x) if self._logarithmic else x
        return outcomes.clip(np.nextafter(low, high), np.nextafter(high, low))

    def _with_atoms(self, low: Any, inner: Array, high: Any) -> Array:
        return np.concatenate(
            [*[[low]] * int(self._atoms[0]), inner, *[[high]] * int(self._atoms[1])]
        )

    @cached_property
    def outcomes(self) -> Axis:
        labels = self._with_atoms(self._window[0], self._inside(self.nodes), self._window[1])
        return Axis(self.size, tuple(labels.tolist()))

    def _evaluated(self, thetas: Array) -> tuple[Array, Array | float]:
        lost: Array | float | None = self.lost
        if lost is None:
            masses, misses = self.round_trip(thetas)
            lost = MARGIN * misses.sum(axis=0)
        else:
            edges = np.r_[self.nodes[0], _between(self.nodes), self.nodes[-1]]
            masses = np.diff(self._cdf(self._inside(edges)[:, None], thetas), axis=0).clip(0)
        if not self._atoms.any():
            return masses, lost
        below = self._cdf(np.array(self._window)[self._atoms, None], thetas)
        return self._with_atoms(below[0], masses, 1 - below[-1]), lost

    def round_trip(self, thetas: Array) -> tuple[Array, Array]:
        """The masses of the nodes, and the loss in each gap, as far as its two halves show it."""
        x = np.insert(self.nodes, np.arange(1, len(self.nodes)), _between(self.nodes))
        halves = np.diff(self._cdf(self._inside(x)[:, None], thetas), axis=0).clip(0)
        first, second, gaps = halves[::2], halves[1::2], np.diff(self.nodes)[:, None]
        before, after = ((1, 0), (0, 0)), ((0, 1), (0, 0))
        masses = np.pad(second, before) + np.pad(first, after)
        heights = masses / middles(np.pad(gaps, before), np.pad(gaps, after))
        left, right = heights[:-1] * gaps, heights[1:] * gaps
        misses = np.abs((3 * left + right) / 8 - first) + np.abs((left + 3 * right) / 8 - second)
        return masses, misses / 2

    def index(self, outcomes: Array) -> Array:
        (low, high), x = self._window, outcomes.astype(float)
        places = np.searchsorted(self._inside(_between(self.nodes)), x) + self._atoms[0]
        return np.where(x <= low, 0, np.where(x >= high, self.size - 1, places))

    def rebuilt(self, places: Array, rng: np.random.Generator) -> Array:
        node, last = places - self._atoms[0], len(self.nodes) - 1
        ends = (self.nodes[(node.clip(0, last) + i).clip(0, last)] for i in (-1, 0, 1))
        drawn = self._inside(rng.triangular(*ends))
        return np.where(node < 0, self._window[0], np.where(node > last, self._window[1], drawn))
