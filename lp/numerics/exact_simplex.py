"""The simplex method in rationals, to finish from a basis that floating point found.

The program is min cost·x over x ≥ 0 with Ax = b. A column is a dict from row to entry, and every
number is a FLINT rational. The last columns are slacks, one for each row, and no cost is negative.
The starting basis is usually optimal already, so each pivot solves afresh rather than keep a
factorisation up to date.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import flint

Vector: TypeAlias = dict[int, Any]

_ZERO = flint.fmpq(0)
_PATIENCE = 30  # pivots without progress before Bland's rule, which cannot cycle, takes over


def _dot(sparse: Vector, values: Vector) -> Any:
    return sum((entry * values[i] for i, entry in sparse.items() if i in values), _ZERO)


def _transposed(vectors: dict[int, Vector]) -> dict[int, Vector]:
    result: dict[int, Vector] = defaultdict(dict)
    for i, vector in vectors.items():
        for j, entry in vector.items():
            result[j][i] = entry
    return result


def _solve(equations: dict[int, Vector], right: Vector, check: Callable[[], None]) -> Vector:
    """The non-zeros of the solution of a square system. ZeroDivisionError if it is singular.

    An equation with one unknown is solved at once, and an unknown in one equation at the end.
    That leaves a much smaller dense system.
    """
    rows = {i: set(row) for i, row in equations.items()}
    columns = {j: set(column) for j, column in _transposed(equations).items()}
    x: Vector = {}
    postponed = []

    def settle(i: int, j: int) -> None:
        check()
        x[j] = (right.get(i, _ZERO) - _dot(equations[i], x)) / equations[i][j]

    def remove(i: int, j: int) -> None:
        for other in rows.pop(i):
            columns[other].discard(i)
        for other in columns.pop(j):
            rows[other].discard(j)

    size = -1
    while size != len(rows):
        size = len(rows)
        for i in list(rows):
            if len(rows[i]) == 1:
                settle(i, *rows[i])
                remove(i, *rows[i])
        for j in list(columns):
            if len(columns[j]) == 1:
                postponed.append((*columns[j], j))
                remove(next(iter(columns[j])), j)
    if len(rows) != len(columns):
        raise ZeroDivisionError("singular basis")
    if rows:
        check()
        core = flint.fmpq_mat([[equations[i].get(j, 0) for j in columns] for i in rows])
        rest = flint.fmpq_mat([[right.get(i, _ZERO) - _dot(equations[i], x)] for i in rows])
        x.update(zip(columns, core.solve(rest).entries(), strict=True))
    for i, j in reversed(postponed):
        settle(i, j)
    return {j: value for j, value in x.items() if value}


class Vertex:
    """A basis, with its solution ``x`` and multipliers ``y``. The program must have an optimum.

    ``check`` is called often, and may raise to leave a step unfinished.
    """

    def __init__(
        self,
        cost: list[Any],
        columns: list[Vector],
        b: list[Any],
        basis: list[int],
        check: Callable[[], None],
    ):
        self.check = check
        self.cost, self.columns, self.b = cost, columns, dict(enumerate(b))
        self.basis = {j: columns[j] for j in basis}
        self.x, self.y = self._combination(self.b), self._multipliers(cost)

    def _combination(self, vector: Vector) -> Vector:
        rows = _transposed(self.basis)
        return _solve({i: rows[i] for i in self.b}, vector, self.check)

    def _multipliers(self, cost: list[Any]) -> Vector:
        return _solve(self.basis, {j: cost[j] for j in self.basis}, self.check)

    def _each_column(self) -> Iterator[tuple[int, Vector]]:
        for j, column in enumerate(self.columns):
            if j % 256 == 0:
                self.check()
            yield j, column

    def _reduced_costs(self, cost: list[Any]) -> list[Any]:
        return [cost[j] - _dot(column, self.y) for j, column in self._each_column()]

    def _pivot(self, leaving: int, entering: int, cost: list[Any]) -> None:
        del self.basis[leaving]
        self.basis[entering] = self.columns[entering]
        self.x, self.y = self._combination(self.b), self._multipliers(cost)

    def make_feasible(self) -> None:
        """Dual pivots, under costs raised until this basis is dual feasible and not degenerate."""
        if min(self.x.values(), default=0) >= 0:
            return
        cost, stalled = list(self.cost), 0
        for j, reduced in enumerate(self._reduced_costs(cost)):
            if reduced <= 0 and j not in self.basis:
                cost[j] += flint.fmpq(1000 + j * 7919 % 1009, 2**50) - reduced
        while negative := [j for j, value in self.x.items() if value < 0]:
            leaving = min(negative, key=None if stalled > _PATIENCE else self.x.__getitem__)
            row = _solve(self.basis, {leaving: flint.fmpq(1)}, self.check)
            ratio, entering = min(
                ((cost[j] - _dot(column, self.y)) / -entry, j)
                for j, column in self._each_column()
                if (entry := _dot(column, row)) < 0
            )
            stalled = 0 if ratio else stalled + 1
            self._pivot(leaving, entering, cost)
        self.y = self._multipliers(self.cost)

    def make_optimal(self) -> None:
        """Primal pivots from a feasible basis. At a cost of 0, ``y`` need not be feasible."""
        stalled = 0
        while any(self.cost[j] for j in self.x):
            reduced = self._reduced_costs(self.cost)
            if not (improving := [j for j, value in enumerate(reduced) if value < 0]):
                return
            entering = min(improving, key=None if stalled > _PATIENCE else reduced.__getitem__)
            change = self._combination(self.columns[entering])
            ratio, leaving = min((self.x.get(j, _ZERO) / d, j) for j, d in change.items() if d > 0)
            stalled = 0 if ratio else stalled + 1
            self._pivot(leaving, entering, self.cost)


def optimum(
    cost: list[Any],
    columns: list[Vector],
    b: list[Any],
    guess: list[int] | None,
    check: Callable[[], None],
) -> Vertex:
    """An optimal vertex, from a basis that floating point found or else from that of the slacks."""
    slacks = list(range(len(cost) - len(b), len(cost)))
    try:
        vertex = Vertex(cost, columns, b, guess or slacks, check)
    except ZeroDivisionError:  # Rounding made a singular basis look regular.
        vertex = Vertex(cost, columns, b, slacks, check)
    vertex.make_feasible()
    vertex.make_optimal()
    return vertex
