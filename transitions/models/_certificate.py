"""The two bounds on a deficiency between models, from a garbling and a witness alone.

E and F are the masses of the source and target on their grids, short of 1 by the tails.

Above: at θ the error of a garbling G is at most Σ(F − GE)₊, plus the target's tails and bins.
On a cell it passes its largest corner by at most the two models' sags or, if both are
polynomials, by what the Bernstein coefficients of GE − F allow.

Below: leaving out the source's tails can only lower its risk, and binning the target can only
raise its own. So the risk gap on the grids is too high by at most the source's bins and the
target's tails.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from lp.deficiency.certificate import risk_gap
from lp.models import bernstein
from lp.models.cells import Scan, scan
from lp.models.coarsening import Stages
from lp.numerics.clock import Clock
from lp.numerics.types import Array
from transitions.models._family import Family, measured_sags
from transitions.models._grid import MARGIN, ULPS, Grid

_MOST_WORK, _MOST_POINTS = 3e11, 2**20  # of one scan
# Beyond these, Bernstein's bound costs more than the points that it saves.
_MOST_DEGREE, _MOST_COEFFICIENTS = 64, 2**18


class Terms(NamedTuple):
    """What a bound is the sum of."""

    finite: float
    grid: float = 0.0
    bins: float = 0.0
    tails: float = 0.0
    rounding: float = 0.0

    @property
    def total(self) -> float:
        return float(np.clip(sum(self), 0, 1))


class Domain(NamedTuple):
    """The parameters that count: the whole box, the worst of some points, or a prior on them."""

    points: Any = None
    weights: Any = None

    @property
    def is_whole(self) -> bool:
        return self.points is None


def shared_box(source: Family, target: Family) -> Array:
    """What lies in both boxes, which may differ by rounding."""
    return source.box.clip(target.box[:, :1], target.box[:, 1:])


def shared_degrees(source: Family, target: Family) -> list[int] | None:
    """The larger degree in each parameter, if both are polynomials."""
    if source.degrees is None or target.degrees is None:
        return None
    return list(map(max, source.degrees, target.degrees))


@dataclass(frozen=True, eq=False)
class Pair:
    """A source and a target, and their grids."""

    families: tuple[Family, Family]
    source: Grid
    target: Grid

    @property
    def box(self) -> Array:
        return shared_box(*self.families)

    def coefficients(self) -> list[Array]:
        """The Bernstein coefficients of two polynomial families, in one basis of the box."""
        degrees, variables = shared_degrees(*self.families), bernstein.variables(len(self.box))
        assert degrees is not None
        polynomials = (family.polynomials(variables) for family in self.families)
        return [bernstein.coefficients(x, self.box, degrees) for x in polynomials]

    @cached_property
    def _coefficients(self) -> list[Array] | None:
        """Those, if Bernstein's bound pays."""
        degrees = shared_degrees(*self.families)
        if degrees is None or max(degrees) > _MOST_DEGREE:
            return None
        size = math.prod(degree + 1 for degree in degrees) * (self.source.size + self.target.size)
        if size > _MOST_COEFFICIENTS:
            return None
        found = self.coefficients()
        return found if max(map(bernstein.largest_norm, found)) <= bernstein.LARGEST_NORM else None

    @cached_property
    def is_bounded_between_points(self) -> bool:
        ends = self.box[None, :, 0], self.box[None, :, 1]
        return self._coefficients is not None or all(x.bends(*ends) for x in self.families)

    @property
    def rounding(self) -> float:
        return self.source.rounding + self.target.rounding

    @property
    def work(self) -> float:
        """The multiplications that take as long as the error at one point."""
        return self.source.work + self.target.work

    def errors(self, garbling: Stages, thetas: Array, clock: Clock) -> Array:
        """Three rows, which add up to a bound on the error at each θ: finite, tails and bins."""
        found = np.empty((3, len(thetas)))
        dearer = max(self.source, self.target, key=lambda grid: (grid.slow, grid.size))
        for piece in dearer.pieces(len(thetas)):
            clock.check()
            (E, _), (F, bins) = self.source.masses(thetas[piece]), self.target.masses(thetas[piece])
            found[:, piece] = (F - garbling @ E).clip(0).sum(axis=0), _tails(F), bins
        return found

    def _sags(self, clock: Clock, low: Array, high: Array) -> Array:
        sags = np.zeros(low.shape)
        for family, grid in zip(self.families, (self.source, self.target), strict=True):
            for piece in grid.pieces(len(low)) if grid.slow else [slice(None)]:
                clock.check()
                cells = low[piece], high[piece]
                bends = family.bends(*cells)
                sags[piece] += MARGIN * measured_sags(grid, *cells) if bends is None else bends.sag
        return sags

    def worst(
        self,
        garbling: Stages,
        knots: Sequence[Array],
        allowed: Callable[[float], float],
        clock: Clock,
        deadline: Clock,
        budget: float = math.inf,
    ) -> tuple[Terms, Scan]:
        """The upper bound on the box, as close as ``allowed`` asks while the clock has time.

        A step that has begun may go on until the deadline.
        """
        excess: Any = partial(self._sags, deadline)
        rounding = self.rounding
        if self._coefficients is not None:
            difference = residual(garbling, *self._coefficients)
            excess = partial(bernstein.excess, difference, self.box)
            rounding += (
                ULPS * sum(difference.shape) * max(map(bernstein.largest_norm, self._coefficients))
            )
        found = scan(
            lambda thetas: self.errors(garbling, thetas, deadline).sum(axis=0),
            excess,
            knots,
            allowed,
            int(min(min(budget, _MOST_WORK) / self.work, _MOST_POINTS)),
            clock,
        )
        finite, tails, bins = self.errors(garbling, found.points[[found.values.argmax()]], Clock())
        between = found.bound - found.values.max()
        return Terms(finite[0], between, bins[0], tails[0], rounding), found

    def on_points(self, errors: Array, weights: Array | None) -> Terms:
        """The upper bound from the errors at finitely many points: their average, or the worst."""
        finite, tails, bins = (
            errors[:, errors.sum(axis=0).argmax()] if weights is None else errors @ weights
        )
        return Terms(finite, 0.0, bins, tails, self.rounding)

    def below(self, loss: Array, atoms: Array, prior: Array) -> Terms:
        """The lower bound from a loss in [0, 1]."""
        (E, bins), (F, _) = self.source.masses(atoms), self.target.masses(atoms)
        gap = risk_gap(E, F, loss, prior)
        return Terms(gap, 0.0, -float(bins @ prior), -float(_tails(F) @ prior), -self.rounding)


def residual(garbling: Any, source: Array, target: Array) -> Array:
    """The coefficients of GE − F."""
    garbled = garbling @ source.reshape(-1, source.shape[-1]).T
    return np.asarray(garbled.T.reshape(target.shape) - target)


def _tails(masses: Array) -> Array:
    return (1 - masses.sum(axis=0)).clip(0)


class Above(NamedTuple):
    """An upper bound and its proof. On a box, its cells were cut from those between the knots."""

    terms: Terms
    pair: Pair
    garbling: Stages
    knots: Sequence[Array]


class Below(NamedTuple):
    """A lower bound and its proof."""

    terms: Terms
    pair: Pair
    loss: Array
    atoms: Array
    prior: Array
