"""The best loss and bound so far, and the linear program that improves a loss.

A loss is ``basis @ w``, with w in the simplex for a hull and in [0, 1] otherwise. Below, E and F
are weighted by the prior. If the target's rule is fixed, and P[a] is the sum of the rows of F at
which it takes action a, the best loss solves

    max Σ_x s_x − ⟨L, P⟩   with   s_x ≤ ⟨L[a], E[x]⟩ for every x and a.
"""

import itertools
import math
from functools import cached_property

import numpy as np
from scipy import sparse

from lp.deficiency.certificate import merge_rows, normalised
from lp.deficiency.problem import Problem
from lp.numerics import highs
from lp.numerics.bounds import Bounds
from lp.numerics.clock import Clock
from lp.numerics.types import Array

_FINEST = 1e-10  # HiGHS resolves no smaller gap, so a search for one would never end.


class LossSearch(Bounds[None, Array]):
    """Bounds on the largest risk gap, which may be negative. Only the lower has a proof: a w."""

    def __init__(
        self, problem: Problem, basis: sparse.csr_array, *, hull: bool, tol: float, clock: Clock
    ) -> None:
        start = np.zeros(basis.shape[1])
        super().__init__((1.0, None), (-math.inf, start), tol=max(tol, _FINEST), clock=clock)
        self.problem, self.basis, self.hull = problem, basis, hull
        self.E, self.F = (_heaviest_first(T * problem.prior) for T in (problem.E, problem.F))
        self.n_actions = basis.shape[0] // len(problem.prior)
        self.offer(start)

    @property
    def best(self) -> Array:
        return self.below

    def loss(self, w: Array) -> Array:
        return (self.basis @ w).reshape(self.n_actions, -1)

    def rule(self, w: Array) -> Array:
        """The target's best action at each outcome."""
        return (self.F @ self.loss(w).T).argmin(axis=1)

    def offer(self, w: Array) -> float:
        """Keep a solver's weights, however inexact, if their gap is the largest yet."""
        w = normalised(w) if self.hull else np.clip(np.nan_to_num(w), 0.0, 1.0)
        gap = float(self.problem.risk_gap(self.loss(w), self.problem.prior))
        self.offer_lower(gap, w)
        return gap

    def offer_bound(self, upper: float) -> None:
        """A bound that rounding has put below the best gap is raised to it."""
        self.offer_upper(max(upper, self.lower), None)

    def ascend(self, w: Array) -> None:
        """Alternate the target's best rule for the loss and the best loss for that rule."""
        before, gap = -math.inf, self.offer(w)
        while gap > before + self.tol and not self.done:
            w = self._best_for(self.rule(w))
            before, gap = gap, self.offer(w)

    def ascend_from(self, starts: list[Array]) -> None:
        """Each start is offered first, since time may allow no ascent."""
        for w in starts:
            self.offer(w)
        for w in starts:
            if not self.done:
                self.ascend(w)

    def reassign(self) -> None:
        """Escape a local maximum by changing the target's action at one outcome at a time."""
        moves = itertools.product(range(len(self.F)), range(self.n_actions))
        idle = 0  # moves since the last gain
        for y, action in itertools.cycle(moves):
            if self.done or idle == len(self.F) * self.n_actions:
                return
            before, rule = self.lower, self.rule(self.best)
            if rule[y] != action:
                rule[y] = action
                self.offer(self._best_for(rule))
            idle = 0 if self.lower > before + self.tol else idle + 1

    def _best_for(self, rule: Array) -> Array:
        self.clock.tick(gap=self.gap)
        merged = merge_rows(self.F, rule, self.n_actions)
        return self._program.solve(merged, self.clock)[0]

    @cached_property
    def _program(self) -> "FixedRule":
        return FixedRule(self.E, self.basis, hull=self.hull)


def _heaviest_first(rows: Array) -> Array:
    """The outcomes that can occur. Branching on the likely ones first prunes the most."""
    mass = rows.sum(axis=1)
    return rows[np.argsort(-mass, kind="stable")[: np.count_nonzero(mass)]]


def costs(rows: Array, basis: sparse.csr_array) -> sparse.csr_array:
    """The map from w to each outcome's cost for each action, [(action, outcome), w].

    Costs are per unit of an outcome's mass, so that rare outcomes stay above HiGHS's tolerances.
    """
    a = basis.shape[0] // rows.shape[1]
    posteriors = rows / rows.sum(axis=1, keepdims=True)
    return sparse.kron(sparse.eye_array(a), posteriors, format="csr") @ basis


def repeated(size: int, times: int) -> sparse.csr_array:
    """The matrix that stacks copies of a vector; its transpose adds them up."""
    return sparse.kron(np.ones((times, 1)), sparse.eye_array(size), format="csr")


class FixedRule:
    """The module's linear program. Only its objective depends on P, so solves start warm."""

    def __init__(self, E: Array, basis: sparse.csr_array, *, hull: bool) -> None:
        n, p = len(E), basis.shape[1]
        a = basis.shape[0] // E.shape[1]
        total = (1.0, 1.0) if hull else (-np.inf, np.inf)
        self._basis, self._shape = basis.T.tocsr(), (a, n)
        self._model = highs.load(
            np.r_[np.zeros(p), -E.sum(axis=1)],
            sparse.block_array([[-costs(E, basis), repeated(n, a)], [np.ones((1, p)), None]]),
            rows=(np.r_[np.full(a * n, -np.inf), total[0]], np.r_[np.zeros(a * n), total[1]]),
            columns=(
                np.r_[np.zeros(p), np.full(n, -np.inf)],
                np.r_[np.ones(p), np.full(n, np.inf)],
            ),
            simplex_strategy=4,  # primal, since the last solution stays feasible
        )

    def solve(self, P: Array, clock: Clock) -> tuple[Array, Array]:
        """The best w, and from the multipliers a rule for the source, [action, outcome]."""
        cost = self._basis @ P.ravel()
        self._model.changeColsCost(len(cost), np.arange(len(cost), dtype=np.int32), cost)
        x, multipliers = highs.run(self._model, clock)
        return x[: len(cost)], normalised(-multipliers[:-1].reshape(self._shape))
