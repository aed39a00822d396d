"""One optimal vertex of the deficiency's program, followed as its entries move with t.

The program of ``lp.deficiency.linear_program`` is solved exactly at a rational point. Its basis is
then solved over ℚ(t), for the primal x and the dual y, and each is feasible until a sign changes.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lp.deficiency.linear_program import guessed_basis, inequalities
from lp.numerics.clock import Clock
from lp.numerics.exact_simplex import Vector, Vertex, optimum
from lp.numerics.types import Array
from lp.parametric.functions import ZERO, Function, functions
from lp.parametric.roots import Real, Span, sign_changes


class Special(Exception):
    """Something vanishes at this point alone, so its basis need not hold on both sides."""


class Feasible(NamedTuple):
    """Primal or dual values that are feasible throughout ``span``, with their objective."""

    span: Span
    value: Function
    vector: Array


def _watch(clock: Clock) -> None:
    clock.tick()
    clock.check()


def _dot(sparse: Vector, values: Vector) -> Function:
    return sum((entry * values[i] for i, entry in sparse.items() if i in values), ZERO)


def _solve(equations: list[tuple[Vector, Function]], clock: Clock) -> Vector:
    """Gaussian elimination, for independent unknowns and perhaps too many equations."""
    rows = {i: dict(row) for i, (row, _) in enumerate(equations)}
    right = [value for _, value in equations]
    holders = defaultdict(set)
    for i, row in rows.items():
        for j in row:
            holders[j].add(i)
    steps = []
    while holders:
        # Markowitz's rule keeps the rows short, and low degrees keep their entries so.
        *_, i, j = min(
            ((len(rows[i]) - 1) * (len(held) - 1), rows[i][j].degree, i, j)
            for j, held in holders.items()
            for i in held
        )
        pivot, others = rows.pop(i), holders.pop(j) - {i}
        lead = pivot.pop(j)
        steps.append((j, pivot, lead, right[i]))
        for column in pivot:
            holders[column].discard(i)
        for other in others:
            _watch(clock)
            row = rows[other]
            ratio = row.pop(j) / lead
            right[other] -= ratio * right[i]
            for column, entry in pivot.items():
                row[column] = row.get(column, ZERO) - ratio * entry
                holders[column].add(other)
                if not row[column]:
                    del row[column]
                    holders[column].discard(other)
    if any(right[i] for i in rows):
        raise Special
    x: Vector = {}
    for j, row, lead, value in reversed(steps):
        _watch(clock)
        x[j] = (value - _dot(row, x)) / lead
    return x


class ParametricProgram:
    """min cost·x over x ≥ 0 with Ax = b, for t in ``span``. The slacks are the last columns."""

    def __init__(self, E: Array, F: Array, weights: Array | None, span: Span, clock: Clock) -> None:
        self._tables, self._span, self._clock = (E, F, weights), span, clock
        cost, A, b = inequalities(E, F, weights)
        entries = list(zip(A.indices.tolist(), functions(A.data), strict=True))
        self._columns = [
            {i: entry for i, entry in entries[start:end] if entry}
            for start, end in zip(A.indptr, A.indptr[1:], strict=False)
        ] + [{i: Function.of(-1)} for i in range(len(b))]
        self._cost, self._b = [*functions(cost), *[ZERO] * len(b)], list(functions(b))

    def optimum(self, point: Any) -> Vertex:
        """An optimal basis at a rational, with its solution there."""
        watch = partial(_watch, self._clock)

        def exactly(f: Function) -> Any:
            watch()
            return f(point)

        floats = np.vectorize(lambda f: int((x := exactly(f)).p) / int(x.q), otypes=[float])
        E, F, weights = self._tables
        program = inequalities(floats(E), floats(F), None if weights is None else floats(weights))
        columns = [{i: x for i, f in c.items() if (x := exactly(f))} for c in self._columns]
        cost, b = ([f(point) for f in part] for part in (self._cost, self._b))
        return optimum(cost, columns, b, guessed_basis(program, self._clock), watch)

    def primal(self, vertex: Vertex, point: Any) -> Feasible:
        """Basic variables that are 0 at the point are taken to be 0 for all t, and left out."""
        rows: list[Vector] = [{} for _ in self._b]
        for j in vertex.x:
            for i, entry in self._columns[j].items():
                rows[i][j] = entry
        x = _solve(list(zip(rows, self._b, strict=True)), self._clock)
        return self._solution(x, self._cost, x.values(), point)

    def dual(self, vertex: Vertex, point: Any) -> Feasible:
        equations = [
            ({i: entry for i, entry in self._columns[j].items() if i in vertex.y}, self._cost[j])
            for j in vertex.basis
        ]
        y = _solve(equations, self._clock)
        reduced = (c - _dot(column, y) for c, column in zip(self._cost, self._columns, strict=True))
        return self._solution(y, self._b, reduced, point)

    def trivial_dual(self) -> Feasible:
        return Feasible(self._span, ZERO, np.full(len(self._b), ZERO))

    def _solution(
        self, values: Vector, objective: list[Function], signed: Iterable[Function], point: Any
    ) -> Feasible:
        """The values, on the widest span about the point where none of ``signed`` is negative."""
        (low, high), centre, seen = self._span, Real(point), {ZERO}
        for f in signed:
            _watch(self._clock)
            if f not in seen:
                seen.add(f)
                if not f(point) > 0:
                    raise Special
                for root in sign_changes(f, Span(low, high)):
                    low, high = (max(low, root), high) if root < centre else (low, min(high, root))
        vector = np.array([values.get(i, ZERO) for i in range(len(objective))])
        return Feasible(Span(low, high), _dot(values, dict(enumerate(objective))), vector)
