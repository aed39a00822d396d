"""Alternation and joint steps, on whichever solver suits the size of the problem."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lp import deficiency
from lp.deficiency.certificate import garbling_error
from lp.features import interior
from lp.features.simplex import Simplex
from lp.numerics.clock import Clock
from lp.numerics.types import Array, dense

TIE = 1e-9  # Values that differ by less are as good as each other.

_SIMPLEX_SIZE = 5000  # nzk, above which a cold start costs more than all the warm ones save
_LARGEST_NEWTON_SYSTEM = 4000
_RADII = 0.05, 1e-4  # of the joint step: the first and the least


class Solution(NamedTuple):
    """An encoder, its best decoder, their error, and a loss that loses that much."""

    value: float
    encoder: Array
    decoder: Array
    loss: Array


class Steps:
    """The programs of one problem. The prior and the rows of E must be above 0.

    Out of time, a step gives a worse solution, whose value is still the error of its two matrices.
    """

    def __init__(self, E: Array, prior: Array, z: int, clock: Clock | None = None) -> None:
        self.E, self.prior, self.z, self.clock = E, prior, z, clock or Clock()
        self.small = E.size * z <= _SIMPLEX_SIZE
        self._simplex = Simplex(E, prior, None if self.small else self.clock)

    def decode(self, T: Array) -> Solution:
        """The decoder step."""
        R, loss = self._decoder(T)
        return Solution(float(garbling_error(R, T @ self.E, self.E, self.prior)), T, R, loss)

    def _decoder(self, T: Array) -> tuple[Array, Array]:
        if self.small:
            return self._simplex.decoder(T)
        found = deficiency.solve(T @ self.E, self.E, self.prior, tol=1e-8, clock=self.clock)
        return dense(found.garbling), found.loss

    def encode(self, R: Array) -> Array:
        """The encoder step."""
        if self.small or self.z * len(self.prior) > _LARGEST_NEWTON_SYSTEM:
            return self._simplex.encoder(R)
        return interior.best_encoder(R, self.E, self.prior, self.clock)

    def alternate(self, now: Solution, tol: float) -> Iterator[Solution]:
        """Each round's solution, until one gains no more than ``tol``."""
        while now.value > TIE and self.clock.time_left:
            new = self.decode(self.encode(now.decoder))
            if new.value < now.value - TIE:
                yield new
            if new.value >= now.value - max(tol, TIE):
                return
            now = new

    def refine(self, now: Solution, tol: float) -> Iterator[Solution]:
        """Alternate, and from where that stalls take joint steps within a trust region."""
        last = now
        for last in self.alternate(now, tol):
            yield last
        radius, least = _RADII
        while self.small and radius >= least and last.value > TIE and self.clock.time_left:
            new = self.decode(self._simplex.joint(last.encoder, last.decoder, radius))
            gain = last.value - new.value
            if gain > TIE:
                yield (last := new)
            if abs(gain) <= max(tol, TIE):
                return
            if gain < 0:
                radius /= 4


class ReferenceSteps(Steps):
    """The same steps by the programs in cvxpy, which give no loss."""

    def _decoder(self, T: Array) -> tuple[Array, Array]:
        from lp.features import reference

        return reference.best_decoder(T, self.E, self.prior), np.zeros((1, len(self.prior)))

    def encode(self, R: Array) -> Array:
        from lp.features import reference

        return reference.best_encoder(R, self.E, self.prior)
