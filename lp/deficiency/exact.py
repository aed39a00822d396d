"""The deficiency as a rational: a basis from HiGHS, then checked and finished in rationals."""

import itertools
from fractions import Fraction
from typing import Any

import highspy
import numpy as np

from lp.deficiency import simplex
from lp.deficiency.certificate import merge_rows
from lp.deficiency.garblings import Entries
from lp.deficiency.search import Search
from lp.numerics import highs, rational
from lp.numerics.exact_simplex import Simplex, Vector
from lp.numerics.types import Array

_ZERO: Any = Fraction(0)


def _offer(search: Search, x: dict[int, Any], multipliers: Array) -> None:
    """A solution, by its positive entries. Mass that G leaves unused goes to the first row."""
    n, m = len(search.E), len(search.F)
    search.offer_multipliers(np.maximum(multipliers[: search.F.size], _ZERO).reshape(m, -1))
    used = [j for j in x if j < m * n]
    rows, columns = np.divmod(np.array(used, dtype=int), n)
    masses = np.array([x[j] for j in used], dtype=object)
    unused = np.maximum(_ZERO + 1 - merge_rows(masses, columns, n), _ZERO)
    rows, columns = np.r_[rows, np.zeros(n, int)], np.r_[columns, np.arange(n)]
    search.offer_garbling(Entries.normalised(rows, columns, np.r_[masses, unused], (m, n)))


def _columns(search: Search, A: highs.Columns) -> list[Vector]:
    """The program's columns, then those of its slacks."""
    columns = []
    for start, end in itertools.pairwise(A.indptr.tolist()):
        search.clock.check()
        entries = zip(A.indices[start:end].tolist(), A.data[start:end], strict=True)
        columns.append({i: rational.to_flint(entry) for i, entry in entries if entry})
    return columns + [{i: rational.to_flint(-1)} for i in range(A.shape[0])]


def _starting_bases(search: Search) -> list[list[int]]:
    """HiGHS's basis, whose rounded solution is offered too, then one that cannot be singular."""
    E, F = search.E.astype(float), search.F.astype(float)
    floats = simplex.program(E, F, None if search.weights is None else search.weights.astype(float))
    n_rows, n_columns = floats.A.shape
    slacks = list(range(n_columns, n_columns + n_rows))
    for model in simplex.models(search, floats):
        x, y = (np.nan_to_num(part).clip(0, 1) for part in highs.run(model, search.clock))
        used = np.flatnonzero(x)
        _offer(search, dict(zip(used, rational.rounded(x[used]), strict=True)), rational.rounded(y))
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
    columns = _columns(search, A)
    costs = [rational.to_flint(c) for c in [*cost, *[0] * len(b)]]
    for basis in bases:
        try:
            vertex = Simplex(
                costs, columns, list(map(rational.to_flint, b)), basis, search.clock.check
            )
            break
        except ZeroDivisionError:  # Rounding made a singular basis look regular.
            continue

    def has_no_error() -> bool:
        return not any(costs[j] for j in vertex.x) and min(vertex.x.values()) >= 0

    vertex.make_feasible(has_no_error)
    vertex.make_optimal(has_no_error)
    x = {j: rational.to_fraction(value) for j, value in vertex.x.items()}
    y = [rational.to_fraction(vertex.y[i]) if i in vertex.y else _ZERO for i in range(len(b))]
    _offer(search, x, np.array(y, dtype=object))
