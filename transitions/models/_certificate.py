"""The two bounds on a deficiency between models, from a garbling and a witness alone.

E and F are the masses of the source and target on their grids, short of 1 by the tails.

Above: at θ the error of a garbling G is at most Σ(F − GE)₊, plus the target's tails and bins.
Total variation is convex, so between two θ the error lies under the chord plus a parabola whose
height is the sum of the two models' sags.

Below: leaving out the source's tails can only lower its risk, and binning the target can only
raise its own. So the risk gap on the grids is too high by at most the source's bins and the
target's tails.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lp.deficiency.certificate import risk_gap
from lp.models.coarsening import Product
from lp.numerics.types import Array
from transitions.models._grid import Grid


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


@dataclass(frozen=True)
class Pair:
    """A source and a target on their grids."""

    source: Grid
    target: Grid

    def afresh(self) -> "Pair":
        return Pair(self.source.afresh(), self.target.afresh())

    @property
    def rounding(self) -> float:
        return self.source.rounding + self.target.rounding

    def errors(self, garbling: Product, thetas: Array) -> Array:
        """Three rows, which add up to a bound on the error at each θ: finite, tails and bins."""
        found = np.empty((3, len(thetas)))
        wider = max(self.source, self.target, key=lambda grid: len(grid.knots))
        for piece in wider.pieces(len(thetas)):
            (E, _), (F, bins) = self.source.masses(thetas[piece]), self.target.masses(thetas[piece])
            found[:, piece] = (F - garbling @ E).clip(0).sum(axis=0), _tails(F), bins
        return found

    def sag(self, left: Array, right: Array) -> Array:
        return self.source.sag(left, right) + self.target.sag(left, right)

    def worst(self, errors: Array, sags: Array) -> Terms:
        """The upper bound on an interval, from the errors at its points and the sags between."""
        finite, tails, bins = errors
        top = np.argmax(finite + tails)
        between = peaks(finite + tails, sags).max() - finite[top] - tails[top]
        return Terms(finite[top], between, bins.max(), tails[top], self.rounding)

    def average(self, errors: Array, prior: Array) -> Terms:
        """The upper bound under a prior, from the errors at its atoms."""
        finite, tails, bins = errors @ prior
        return Terms(finite, 0.0, bins, tails, self.rounding)

    def below(self, loss: Array, atoms: Array, prior: Array) -> Terms:
        """The lower bound from a loss in [0, 1]."""
        (E, bins), (F, _) = self.source.masses(atoms), self.target.masses(atoms)
        gap = risk_gap(E, F, loss, prior)
        return Terms(gap, 0.0, -float(bins @ prior), -float(_tails(F) @ prior), -self.rounding)


def _tails(masses: Array) -> Array:
    return (1 - masses.sum(axis=0)).clip(0)


def peaks(errors: Array, sags: Array) -> Array:
    """The most of chord + 4 · sag · t(1 − t) for t in [0, 1], between each two points."""
    spare = (4 * sags - np.abs(np.diff(errors))).clip(0)
    return np.maximum(errors[:-1], errors[1:]) + spare**2 / np.maximum(16 * sags, 1e-300)
