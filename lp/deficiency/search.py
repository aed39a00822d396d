"""The best certificate found so far, which every method tries to improve."""

import time
from functools import cached_property
from typing import Any

import numpy as np

from lp.deficiency import costs
from lp.deficiency.certificate import garbling_error, normalised, risk_gap
from lp.deficiency.garblings import Constant
from lp.deficiency.shape import Shape, traits
from lp.numerics.clock import Clock
from lp.numerics.types import Array, Operator, OutOfTime

ROUNDING = 2.0**-46  # A risk gap below this may be rounding alone, and proves nothing.


class Search:
    """Bounds on the deficiency of E (n×k) for F (m×k), weighted by ``weights`` unless None.

    Methods offer garblings and witnesses, which are checked here and kept if better, so the
    bounds are valid whenever the work stops. It is ``done`` when they are within ``tol`` or, if
    a ``threshold`` is given, on one side of that. E, F and weights are all floats or all Fractions.
    """

    def __init__(
        self,
        E: Array,
        F: Array,
        weights: Array | None,
        *,
        tol: float = 1e-8,
        threshold: Any = None,
        clock: Clock | None = None,
    ) -> None:
        self.E, self.F, self.weights = E, F, weights
        self.tol, self.threshold, self.clock = tol, threshold, clock or Clock()
        self.exact = E.dtype == object
        self._checked = time.monotonic()
        self.fallback = np.inf  # the expected seconds of the next method in the plan
        self.running = self.method = "trivial"  # the method at work; the last to improve a bound

        k = E.shape[1]
        zero = E[0, 0] * 0
        prior = np.full(k, (zero + 1) / k) if weights is None else weights
        constant = Constant(F @ prior, len(E))
        # Each bound shares a tuple with its proof, so that an interrupt cannot part them.
        self._above: tuple[Any, Any] = garbling_error(constant, E, F, weights), constant
        self._below: tuple[Any, Array, Array] = zero, np.full((1, k), zero), prior

    @cached_property
    def shape(self) -> Shape:
        (n, k), m = self.E.shape, len(self.F)
        worst, deciding = self.weights is None, self.threshold is not None
        shape = Shape(n, m, k, self.exact, worst, self.tol, deciding)
        if costs.depends_on_tables(shape):
            return shape._replace(traits=traits(self.E, self.F))
        return shape

    @property
    def upper(self) -> Any:
        return self._above[0]

    @property
    def garbling(self) -> Array | Operator:
        return self._above[1]

    @property
    def lower(self) -> Any:
        return min(self._below[0], self.upper)  # They cross only by rounding.

    @property
    def loss(self) -> Array:
        return self._below[1]

    @property
    def prior(self) -> Array:
        return self._below[2]

    @property
    def gap(self) -> Any:
        return self.upper - self.lower

    @property
    def converged(self) -> bool:
        if self.threshold is None:
            return bool(self.gap <= self.tol)
        return bool(self.upper <= self.threshold or self.lower > self.threshold)

    @property
    def time_left(self) -> float:
        return self.clock.time_left

    @property
    def done(self) -> bool:
        return self.converged or not self.time_left

    def check_time(self) -> None:
        """Leave a step that is too long to finish once the time is up."""
        if not self.time_left:
            raise OutOfTime

    def is_due(self, estimated_gap: float) -> bool:
        """Whether an iterate is worth checking: it may be the last, or progress is overdue."""
        overdue = time.monotonic() > self._checked + 0.5 or not self.time_left
        return overdue or self.threshold is not None or estimated_gap <= 10 * self.tol

    def offer_garbling(self, G: Array | Operator, error: Any = None) -> None:
        """G must be column-stochastic. ``error`` is for a G that is not yet worked out."""
        error = garbling_error(G, self.E, self.F, self.weights) if error is None else error
        if error < self.upper:
            self._above, self.method = (error, G), self.running
        self._checked = time.monotonic()
        self.clock.tick(gap=float(self.gap))

    def offer_witness(self, loss: Array, prior: Array) -> None:
        """The loss must lie in [0, 1]. A weighted search keeps its own prior."""
        prior = prior if self.weights is None else self.weights
        gap = risk_gap(self.E, self.F, loss, prior)
        if gap > max(self._below[0], 0 if self.exact else ROUNDING):
            self._below, self.method = (gap, loss, prior), self.running

    def offer_multipliers(self, U: Array) -> None:
        """Turn a solver's multipliers of S ≥ F − GE into the witness 1 − U/π.

        In the worst case π is the least prior with U ≤ π, which can only do better than the
        solver's own.
        """
        if not self.exact:
            U = np.where(np.isfinite(U) & (U > 0), U, 0.0)
        scale = U.max(axis=0) if self.weights is None else self.weights
        if scale.any():
            ratio = np.minimum(U, scale) / np.where(scale > 0, scale, 1)
            self.offer_witness((1 - ratio) * (scale > 0), scale / scale.sum())

    def offer_solution(self, G: Array, U: Array) -> None:
        """A floating-point solver's garbling and multipliers, however inexact."""
        self.offer_multipliers(U)
        self.offer_garbling(normalised(G))
