"""The deficiency as a rational: a basis from HiGHS, then checked and finished in rationals."""

from fractions import Fraction
from typing import Any

import highspy
import numpy as np

from lp import highs, rational
from lp.deficiency import simplex
from lp.deficiency.search import Search
from lp.exact_simplex import Simplex, Vector
from lp.types import Array

_ZERO: Any = Fraction(0)


def _offer(search: Search, x: Array, multipliers: Array) -> None:
    G, U = simplex.unpack(np.maximum(x, _ZERO), np.maximum(multipliers, _ZERO), search.E, search.F)
    search.offer_multipliers(U)
    G[0] += np.maximum(1 - G.sum(axis=0), _ZERO)
    search.offer_garbling(G / G.sum(axis=0))


def _dense(vector: Vector, size: int) -> Array:
    values = [rational.to_fraction(vector[i]) if i in vector else _ZERO for i in range(size)]
    return np.array(values, dtype=object)


def _starting_bases(search: Search) -> list[list[int]]:
    """HiGHS's basis, whose rounded solution is offered too, then one that cannot be singular."""
    E, F = search.E.astype(float), search.F.astype(float)
    floats = simplex.program(E, F, None if search.weights is None else search.weights.astype(float))
    n_rows, n_columns = floats.A.shape
    slacks = list(range(n_columns, n_columns + n_rows))
    for model in simplex.models(search, floats):
        solution = highs.run(model)
        _offer(search, *(rational.rounded(np.nan_to_num(part).clip(0, 1)) for part in solution))
        if model.getModelStatus() == highspy.HighsModelStatus.kOptimal:
            basis = model.getBasis()
            statuses = enumerate([*basis.col_status, *basis.row_status])
            return [[j for j, s in statuses if s == highspy.HighsBasisStatus.kBasic], slacks]
    return [slacks]


def solve(search: Search) -> None:
    bases = _starting_bases(search)
    if search.done:
        return
    cost, A, b = simplex.program(search.E, search.F, search.weights)
    entries = list(zip(A.indices.tolist(), map(rational.to_flint, A.data), strict=True))
    columns = [
        {i: entry for i, entry in entries[start:end] if entry}
        for start, end in zip(A.indptr, A.indptr[1:], strict=False)
    ]
    columns += [{i: rational.to_flint(-1)} for i in range(len(b))]
    costs = [rational.to_flint(c) for c in [*cost, *[0] * len(b)]]
    for basis in bases:
        try:
            vertex = Simplex(costs, columns, [rational.to_flint(value) for value in b], basis)
            break
        except ZeroDivisionError:  # Rounding made a singular basis look regular.
            continue

    def stop() -> bool:
        no_error = not any(costs[j] for j in vertex.x) and min(vertex.x.values()) >= 0
        return no_error or not search.time_left

    vertex.make_feasible(stop)
    vertex.make_optimal(stop)
    _offer(search, _dense(vertex.x, len(cost)), _dense(vertex.y, len(b)))
