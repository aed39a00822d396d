"""The deficiency of E(t) for F(t), whose entries are rational functions, on an interval.

A primal and a dual solution with the same objective prove it wherever both are feasible. They need
not come from one basis, which matters since most bases are degenerate. The search solves at a point
of each gap that is left, and there are finitely many bases, so it ends.
"""

from collections import defaultdict, deque
from contextlib import suppress

import numpy as np

from lp.deficiency.linear_program import unpack
from lp.numerics.clock import Clock
from lp.numerics.types import Array, OutOfTime
from lp.parametric.functions import ZERO, Function
from lp.parametric.proof import SpanProof
from lp.parametric.roots import Real, Span
from lp.parametric.vertex import Feasible, ParametricProgram, Special


class Covering:
    """The solutions found so far, by objective, and the gaps that they leave."""

    def __init__(self, E: Array, F: Array, weights: Array | None, span: Span, clock: Clock) -> None:
        self._E, self._F, self._weights, self._clock = E, F, weights, clock
        self._program = ParametricProgram(E, F, weights, span, clock)
        self._primals: dict[Function, list[Feasible]] = defaultdict(list)
        self._duals: dict[Function, list[Feasible]] = defaultdict(list)
        self._duals[ZERO].append(self._program.trivial_dual())
        self._gaps = deque([span])

    def search(self) -> None:
        """Fill gaps until there are none, or the clock stops."""
        with suppress(OutOfTime):
            while self._gaps:
                # Breadth first, so that wide gaps are filled before time runs out.
                gap = self._gaps.popleft()
                point = Real(gap.inner())
                self._gaps += gap.cells([point])
                with suppress(Special):
                    self._fill(point)
                self._clock.tick(1)

    def _fill(self, point: Real) -> None:
        vertex = self._program.optimum(point.below)
        primal = self._program.primal(vertex, point.below)
        primals, duals = self._primals[primal.value], self._duals[primal.value]
        self._add(primal, primals, duals)
        if not any(dual.span.low < point < dual.span.high for dual in duals):
            self._add(self._program.dual(vertex, point.below), duals, primals)

    def _add(self, new: Feasible, own: list[Feasible], opposite: list[Feasible]) -> None:
        own.append(new)
        for other in opposite:
            if proved := new.span & other.span:
                self._gaps = deque(rest for gap in self._gaps for rest in gap.without(proved))

    def proofs(self) -> list[SpanProof]:
        """The fewest that cover what is solved, from left to right."""
        found = []
        for value, primals in self._primals.items():
            sides = primals, self._duals[value]
            starts = deque(sorted(s.span.low for side in sides for s in side))
            while starts:
                at = starts.popleft()
                holding = [[s for s in side if s.span.low <= at < s.span.high] for side in sides]
                if all(holding):
                    primal, dual = (max(side, key=lambda s: s.span.high) for side in holding)
                    end = min(primal.span.high, dual.span.high)
                    found.append(self._proof(Span(at, end), primal, dual))
                    starts = deque([end, *(start for start in starts if end < start)])
        return sorted(found, key=lambda proof: proof.span.low)

    def _proof(self, span: Span, primal: Feasible, dual: Feasible) -> SpanProof:
        G, U = unpack(primal.vector.copy(), dual.vector, self._E, self._F)
        G[0] += 1 - G.sum(axis=0)  # Unused mass may go anywhere.
        k = U.shape[1]
        if self._weights is not None:
            prior = self._weights
        else:  # The multipliers of the last rows, which sum to 1 unless the deficiency is 0.
            prior = dual.vector[-k:] if dual.value else np.full(k, Function.of(1) / k)
        loss = np.full(U.shape, ZERO)
        if dual.value:
            weighed = prior.astype(bool)
            loss[:, weighed] = 1 - U[:, weighed] / prior[weighed]
        return SpanProof(span, primal.value, G, loss, prior)
