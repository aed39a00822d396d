"""Families made from others. Each carries along its parts' bounds, and their polynomials."""

import itertools
import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from lp.models.cells import Bends, distinct, middles
from lp.models.coarsening import Stages
from lp.numerics.clock import Clock
from lp.numerics.rational import to_flint
from lp.numerics.types import Array
from transitions.core import (
    Axis,
    Transition,
    check_size,
    count_compositions,
    is_sampled,
    outputs_of,
)
from transitions.models._family import Family
from transitions.models._grid import (
    ULPS,
    Counted,
    Grid,
    Listed,
    Mapped,
    Paired,
    boxed,
    pmf_rounding,
)
from transitions.models._scalar import MOST_NODES, Scalar


class Derived(Family):
    """A family that is made from one other, and by default is like it."""

    def __init__(self, base: Family) -> None:
        self.base, self.box, self.symbols = base, base.box, base.symbols
        self.continuous, self.finite, self.sampled = base.continuous, base.finite, base.sampled
        self.degrees, self.rational = base.degrees, base.rational

    def check(self, knots: Sequence[Array], clock: Clock) -> None:
        self.base.check(knots, clock)


class Processed(Derived):
    """The outcome of the base, passed through something that does not depend on θ."""

    recipe: str  # what ``apply`` does

    def apply(self, outcomes: Array, rng: Any) -> Array:
        raise NotImplementedError

    def bends(self, low: Array, high: Array) -> Bends | None:
        return self.base.bends(low, high)

    def _exact_matrix(self) -> Array:
        """From the outcomes of a finite base. By default ``apply`` draws nothing."""
        images = self.whole.index(self.apply(boxed(self.base.outcomes.keys), None))
        return (np.arange(self.outcomes.size)[:, None] == images).astype(int).astype(object)

    def polynomials(self, variables: Sequence[Any]) -> list[Any]:
        parts, zero = self.base.polynomials(variables), 0 * variables[0]
        return [
            sum((to_flint(x) * part for x, part in zip(row, parts, strict=True) if x), zero)
            for row in self._exact_matrix()
        ]


class Garbled(Processed):
    """A Transition after a finite family, whose outcomes are these ``columns`` of it."""

    recipe = "Apply the transition"

    def __init__(self, base: Family, transition: Transition, columns: Array) -> None:
        super().__init__(base)
        self.transition, self._columns = transition, columns
        self.matrix = transition.matrix[:, columns]
        self.rational &= transition.is_exact
        self.sampled |= is_sampled(transition)

    def name(self) -> str:
        return f"a transition after {self.base.name()}"

    @cached_property
    def whole(self) -> Grid:
        axis = outputs_of(self.transition)
        return Mapped(self.base.whole, self.matrix, Axis(axis.size, tuple(axis.keys), axis.name))

    def apply(self, outcomes: Array, rng: Any) -> Array:
        places = Stages((self.matrix,)).draw(self.base.whole.index(outcomes), rng)
        return self.whole.rebuilt(places, rng)

    def _exact_matrix(self) -> Array:
        if self.transition.is_exact:
            return self.transition.fractions[:, self._columns]
        exact = np.asarray(np.frompyfunc(Fraction, 1, 1)(self.matrix))
        return np.asarray(exact / exact.sum(axis=0))


class Binned(Processed):
    """The number of edges that lie below the outcome."""

    recipe = "Put the outcome in its bin"

    def __init__(self, base: Family, edges: Array) -> None:
        super().__init__(base)
        self.edges, self.continuous, self.finite = edges, False, True

    def name(self) -> str:
        return f"{self.base.name()} in {len(self.edges) + 1} bins"

    @cached_property
    def whole(self) -> Grid:
        size = len(self.edges) + 1
        rounding, slow = _accuracy(self.base, self.edges)
        masses = partial(_masses_between, self.base, self.edges)
        return Listed(Axis(size, tuple(range(size)), "bin"), masses, rounding, slow)

    def apply(self, outcomes: Array, rng: Any) -> Array:
        return np.searchsorted(self.edges, outcomes.astype(float))


def _masses_between(family: Family, cuts: Array, thetas: Array) -> Array:
    """With the masses below the first cut and above the last."""
    below, above = (tail(cuts[:, None], thetas) for tail in (family.cdf, family.sf))
    # Differences of the cdf near 1 would lose the upper tail.
    rising = np.diff(below, axis=0, prepend=0, append=1)
    falling = -np.diff(above, axis=0, prepend=1, append=0)
    return np.where(rising.cumsum(axis=0) <= 0.5, rising, falling).clip(0)


def _accuracy(base: Family, cuts: Array) -> tuple[float, bool]:
    """The rounding of masses that come from the cdf at some cuts, and whether they are slow."""
    if isinstance(base, Censored):
        return _accuracy(base.base, cuts)
    if isinstance(base, Scalar):
        largest = 0.0 if base.continuous else min(float(np.abs(cuts).max()), 2.0**20)
        return pmf_rounding(len(cuts) + 1, largest) + base.noise, base.slow
    return ULPS * (len(cuts) + 1) + base.whole.rounding, base.whole.slow


class Censored(Processed):
    """The outcome, moved to the nearer end of a window if it falls outside."""

    numeric, recipe = True, "Censor the outcome"

    def __init__(self, base: Family, window: tuple[float, float]) -> None:
        super().__init__(base)
        self.window = window
        if isinstance(base, Scalar) and not base.continuous:
            self.finite = bool(np.isfinite(np.clip(base.support, *window)).all())

    def name(self) -> str:
        sides = zip(("below", "above"), self.window, strict=True)
        ends = " and ".join(f"{side} at {end:g}" for side, end in sides if math.isfinite(end))
        return f"{self.base.name()} censored {ends}"

    def apply(self, outcomes: Array, rng: Any) -> Array:
        return outcomes.astype(float).clip(*self.window)

    def cdf(self, x: Array, thetas: Array) -> Array:
        return np.where(
            x < self.window[0], 0, np.where(x < self.window[1], self.base.cdf(x, thetas), 1)
        )

    def sf(self, x: Array, thetas: Array) -> Array:
        return np.where(
            x < self.window[0], 1, np.where(x < self.window[1], self.base.sf(x, thetas), 0)
        )

    def moved(self, left: Array, right: Array) -> Array:
        return super().moved(left, right) if self.finite else self.base.moved(left, right)

    @cached_property
    def whole(self) -> Grid:
        if not isinstance(self.base, Scalar):
            return self._listed(np.array(self.base.outcomes.keys, dtype=float))
        ends = np.clip(self.base.support, *self.window)
        what, remedy = f"The list of outcomes of {self.name()}", "Narrow the window, or use bin."
        check_size(int(np.ptp(ends)), what, remedy, MOST_NODES)
        return self._listed(np.r_[ends, self.base.atoms(ends[0], ends[1], self.box.T)])

    def grid(self, probes: Array, tol: float, clock: Clock) -> Grid:
        if self.finite:
            return self.whole
        assert isinstance(self.base, Scalar)
        if self.continuous:
            return self.base.rounded(probes, tol, clock, self.window)
        return self._listed(self.base.lattice(probes, tol / 256, clock))

    def _listed(self, atoms: Array) -> Grid:
        nodes = np.unique(atoms.clip(*self.window))
        labels = nodes if (nodes % 1).any() else nodes.astype(int)
        outcomes = Axis(len(nodes), tuple(labels.tolist()))
        rounding, slow = _accuracy(self.base, nodes)
        return Listed(outcomes, partial(self._masses, nodes), rounding, slow)

    def _masses(self, nodes: Array, thetas: Array) -> Array:
        """Each node has the mass since the middle of the gap before it."""
        padded = np.r_[nodes[0] - 1, nodes, nodes[-1] + 1]
        for end, at in zip(self.window, (0, -1), strict=True):
            if 0 < abs(nodes[at] - end) < 1:  # That atom is among the tails.
                padded[at] = end
        cuts = middles(padded[:-1], padded[1:])
        return _masses_between(self, cuts, thetas)[1:-1]


class Embedded(Derived):
    """A family on another box, of which some ``columns`` are its own parameters."""

    def __init__(
        self, base: Family, columns: Array, box: Array, symbols: tuple[str | None, ...]
    ) -> None:
        super().__init__(base)
        self.columns, self.box, self.symbols = columns, box, symbols
        if base.degrees is not None:
            self.degrees = tuple(self._spread(np.array([base.degrees]))[0].tolist())

    def _spread(self, by_axis: Array) -> Array:
        spread = np.zeros((len(by_axis), len(self.box)), by_axis.dtype)
        spread[:, self.columns] = by_axis
        return spread

    def name(self) -> str:
        return self.base.name()

    @cached_property
    def numeric(self) -> bool:
        return self.base.numeric

    @cached_property
    def whole(self) -> Grid:
        return self.base.whole.reading(self.columns)

    def grid(self, probes: Array, tol: float, clock: Clock) -> Grid:
        own = distinct(probes[:, self.columns])[0]
        return self.base.grid(own, tol, clock).reading(self.columns)

    def bends(self, low: Array, high: Array) -> Bends | None:
        cells, where = distinct(np.hstack([low[:, self.columns], high[:, self.columns]]))
        bends = self.base.bends(*np.hsplit(cells, 2))
        return None if bends is None else Bends(*(self._spread(x[where]) for x in bends))

    def check(self, knots: Sequence[Array], clock: Clock) -> None:
        self.base.check([knots[j] for j in self.columns], clock)

    def polynomials(self, variables: Sequence[Any]) -> list[Any]:
        return self.base.polynomials([variables[j] for j in self.columns])

    def moved(self, left: Array, right: Array) -> Array:
        return self.base.moved(left[:, self.columns], right[:, self.columns])


class Joint(Family):
    """Two families on one box, observed independently."""

    numeric = False

    def __init__(self, first: Family, second: Family) -> None:
        self.parts, self.box = (first, second), first.box
        self.symbols = tuple(a or b for a, b in zip(first.symbols, second.symbols, strict=True))
        self.continuous = first.continuous or second.continuous
        self.finite, self.sampled = first.finite and second.finite, first.sampled or second.sampled
        self.rational = first.rational and second.rational
        if first.degrees is not None and second.degrees is not None:
            self.degrees = tuple(a + b for a, b in zip(first.degrees, second.degrees, strict=True))

    def name(self) -> str:
        return " with ".join(part.name() for part in self.parts)

    def _paired(self, first: Grid, second: Grid) -> Grid:
        what, remedy = f"The grid of {self.name()}", "Bin or censor one of the two."
        check_size(first.size * second.size, what, remedy, MOST_NODES)
        return Paired(first, second)

    @cached_property
    def whole(self) -> Grid:
        return self._paired(*(part.whole for part in self.parts))

    def grid(self, probes: Array, tol: float, clock: Clock) -> Grid:
        return self._paired(*(part.grid(probes, tol, clock) for part in self.parts))

    def bends(self, low: Array, high: Array) -> Bends | None:
        first, second = (part.bends(low, high) for part in self.parts)
        return None if first is None or second is None else first.joint(second)

    def check(self, knots: Sequence[Array], clock: Clock) -> None:
        for part in self.parts:
            part.check(knots, clock)

    def polynomials(self, variables: Sequence[Any]) -> list[Any]:
        parts = (part.polynomials(variables) for part in self.parts)
        return [a * b for a, b in itertools.product(*parts)]

    def moved(self, left: Array, right: Array) -> Array:
        return np.asarray(np.hypot(*(part.moved(left, right) for part in self.parts)))


class Replicated(Derived):
    """Independent draws from a discrete family, in no order."""

    numeric = False

    def __init__(self, base: Family, n: int) -> None:
        super().__init__(base)
        self.n = n
        if base.degrees is not None:
            self.degrees = tuple(n * degree for degree in base.degrees)

    def name(self) -> str:
        return f"{self.n} draws from {self.base.name()}"

    def _counted(self, base: Grid) -> Counted:
        what, remedy = f"The grid of {self.name()}", "Use fewer draws, or bin the outcome first."
        check_size(count_compositions(self.n, base.size), what, remedy, MOST_NODES)
        return Counted(base, self.n, self.finite)

    @cached_property
    def whole(self) -> Counted:
        return self._counted(self.base.whole)

    def grid(self, probes: Array, tol: float, clock: Clock) -> Grid:
        if self.finite:
            return self.whole
        # Each further atom multiplies the outcomes, so the tails get a larger share of tol.
        return self._counted(self.base.grid(probes, 16 * tol / self.n, clock))

    def bends(self, low: Array, high: Array) -> Bends | None:
        bends = self.base.bends(low, high)
        return None if bends is None else bends.replicated(self.n)

    def polynomials(self, variables: Sequence[Any]) -> list[Any]:
        parts, held = self.base.polynomials(variables), sparse.csr_array(self.whole.counts)
        found = []
        for start, end in itertools.pairwise(held.indptr):
            seen, times = held.indices[start:end].tolist(), held.data[start:end].tolist()
            ways = math.factorial(self.n) // math.prod(map(math.factorial, times))
            found.append(ways * math.prod(parts[i] ** t for i, t in zip(seen, times, strict=True)))
        return found

    def moved(self, left: Array, right: Array) -> Array:
        if self.finite and self.whole.size <= 2048:
            return super().moved(left, right)
        return math.sqrt(self.n) * self.base.moved(left, right)

    def draws(self, outcomes: Array) -> Array:
        """For each outcome, a row of the draws that it stands for."""
        if not self.finite:
            return boxed([x for label in outcomes for x in label]).reshape(len(outcomes), self.n)
        held = sparse.csr_array(self.whole.counts[self.whole.index(outcomes)])
        labels = boxed(self.base.outcomes.keys)
        return np.asarray(labels[np.repeat(held.indices, held.data)].reshape(-1, self.n))

    def gathered(self, draws: Array) -> Array:
        """The outcome of each row of draws."""
        if not self.finite:
            return boxed([tuple(sorted(row)) for row in draws.tolist()])
        places = self.base.whole.index(draws.ravel()).reshape(draws.shape)
        size = self.base.whole.size
        return boxed([tuple(np.bincount(row, minlength=size).tolist()) for row in places])


class Tabulated(Family):
    """A Transition whose inputs are these points of a box."""

    def __init__(self, transition: Transition, points: Array, like: Family) -> None:
        self.transition, self.box, self.symbols = transition, like.box, like.symbols
        self._columns = {point: j for j, point in enumerate(map(tuple, points.tolist()))}
        self.sampled = is_sampled(transition)

    def name(self) -> str:
        return f"a transition with {self.transition.shape[0]} outcomes"

    @cached_property
    def whole(self) -> Grid:
        axis = outputs_of(self.transition)
        outcomes = Axis(axis.size, tuple(axis.keys), axis.name)
        return Listed(outcomes, self._masses, ULPS * axis.size, slow=False)

    def _masses(self, thetas: Array) -> Array:
        points = list(map(tuple, thetas.tolist()))
        if missing := [point for point in points if point not in self._columns]:
            raise ValueError(f"The Transition has no input {self.place(np.array(missing[0]))}.")
        return self.transition.matrix[:, [self._columns[point] for point in points]]


def replicated(family: Family, n: int) -> Family:
    """n draws, reduced to a sufficient statistic."""
    if isinstance(family, Joint):
        return Joint(*(replicated(part, n) for part in family.parts))
    if isinstance(family, Embedded):
        return Embedded(replicated(family.base, n), family.columns, family.box, family.symbols)
    if (reduced := family.replicated(n)) is not None:
        return reduced
    if family.continuous:
        raise ValueError(
            f"No one number is known to be sufficient for {n} draws from {family.name()}. Make "
            "its outcome discrete first, with model.bin(edges), or make a Model of your own "
            "statistic."
        )
    return Replicated(family, n)
