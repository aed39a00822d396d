"""The best certificate found so far, which every method tries to improve."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from lp.deficiency.certificate import normalised
from lp.deficiency.garblings import Constant, padded
from lp.deficiency.problem import Problem
from lp.numerics.bounds import Bounds
from lp.numerics.clock import Clock
from lp.numerics.types import Array, Operator

ROUNDING = 2.0**-46  # A risk gap below this may be rounding alone, and proves nothing.


class Search(Bounds[Array | Operator, tuple[Array, Array]]):
    """Bounds on the deficiency of a ``Problem``, proved by a garbling, and by a loss and a prior.

    Methods offer candidates, whose bounds are worked out here, so none can make an answer wrong.
    The default ``tol`` is 1e-8, or 0 if the side of a ``threshold`` is wanted.
    """

    def __init__(
        self,
        E: Array,
        F: Array,
        weights: Array | None,
        *,
        tol: float | None = None,
        rtol: float | None = None,
        threshold: Any = None,
        clock: Clock | None = None,
    ) -> None:
        self.problem = problem = Problem(E, F, weights)
        self.E, self.F, self.weights = problem
        zero, prior = E[0, 0] * 0, problem.prior
        constant = Constant(F @ prior, len(E))
        super().__init__(
            (problem.error(constant), constant),
            (zero, (np.full((1, len(prior)), zero), prior)),
            tol=(1e-8 if threshold is None else 0) if tol is None else tol,
            rtol=rtol,
            threshold=threshold,
            clock=clock,
        )

    @property
    def garbling(self) -> Array | Operator:
        return self.above

    @property
    def loss(self) -> Array:
        return self.below[0]

    @property
    def prior(self) -> Array:
        return self.below[1]

    @contextmanager
    def without_empty_outcomes(self) -> Iterator["Search"]:
        """The same search on the outcomes that can occur. What it finds is offered to this one."""
        E, F, weights = self.problem
        xs, ys = self.problem.occurring()
        # The closed form for two parameters skips them itself, and keeps its garbling sparse.
        if (len(xs), len(ys)) == (len(E), len(F)) or F.shape[1] == 2:
            yield self
            return
        goal = {"tol": self.tol, "rtol": self.rtol, "threshold": self.threshold}
        part = Search(E[xs], F[ys], weights, clock=self.clock, **goal)
        try:
            yield part
        finally:
            loss, self._running = part.loss, part.method
            if len(loss) == len(ys):  # It has an action for each outcome.
                loss = np.full(F.shape, E[0, 0] * 0 + 1)
                loss[ys] = part.loss
            self.offer_lower(part.lower, (loss, part.prior))
            self.offer_upper(part.upper, padded(part.garbling, ys, xs, (len(F), len(E))))

    def offer_garbling(self, G: Array | Operator, error: Any = None) -> None:
        """G must be column-stochastic. ``error`` is for a G that is not yet worked out."""
        self.offer_upper(self.problem.error(G) if error is None else error, G)

    def offer_witness(self, loss: Array, prior: Array) -> None:
        """The loss must lie in [0, 1]. A weighted search keeps its own prior."""
        prior = prior if self.weights is None else self.weights
        gap = self.problem.risk_gap(loss, prior)
        if self.problem.exact or gap > ROUNDING:
            self.offer_lower(gap, (loss, prior))

    def offer_multipliers(self, U: Array) -> None:
        """Turn a solver's multipliers of S ≥ F − GE into the witness 1 − U/π.

        In the worst case π is the least prior with U ≤ π, which can only do better than the
        solver's own.
        """
        if not self.problem.exact:
            U = np.where(np.isfinite(U) & (U > 0), U, 0.0)
        scale = U.max(axis=0) if self.weights is None else self.weights
        if scale.any():
            ratio = np.minimum(U, scale) / np.where(scale > 0, scale, 1)
            self.offer_witness((1 - ratio) * (scale > 0), scale / scale.sum())

    def offer_solution(self, G: Array, U: Array) -> None:
        """A floating-point solver's garbling and multipliers, however inexact."""
        self.offer_multipliers(U)
        self.offer_garbling(normalised(G))


# For a method that reduces its problem to smaller ones. It solves one, and returns the count of
# multiplications that such a problem takes: infinite, with nothing done, if it is too large.
Solver: TypeAlias = Callable[[Search], float]
