"""The sparse program, handed straight to HiGHS.

The variables are G and S by rows, then t in the worst case. The rows are

    GE + S ≥ F       1ᵀG ≤ 1ᵀ       t1ᵀ − 1ᵀS ≥ 0  (worst case)

Mass that G leaves unused can go anywhere without adding to the shortfall, so its sums need not be
equations. With every row an inequality, every basis is one of ordinary columns and slacks.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from lp.deficiency.search import Search
from lp.numerics import highs
from lp.numerics.bounds import Ending
from lp.numerics.clock import Clock
from lp.numerics.types import Array

_DUAL = {"solver": "simplex", "simplex_strategy": 1}
_PRIMAL = {"solver": "simplex", "simplex_strategy": 4}
_INTERIOR = {"solver": "ipm"}
_PIVOTED = 30_000  # non-zeros, below which the simplex method comes first


class Inequalities(NamedTuple):
    """min cost·x over x ≥ 0 with Ax ≥ b, in floats or Fractions."""

    cost: Array
    A: highs.CompressedColumns
    b: Array


def inequalities(E: Array, F: Array, weights: Array | None) -> Inequalities:
    (n, k), m = E.shape, len(F)
    cells = np.arange(m * k).reshape(m, k)
    rows = np.empty((m, n, k + 1), dtype=np.int32)
    rows[..., :k], rows[..., k] = cells[:, None], np.arange(m * k, m * k + n)
    values = np.empty((m, n, k + 1), dtype=E.dtype)
    values[..., :k], values[..., k] = E, -1
    worst = weights is None
    cost = np.zeros(m * (n + k) + worst, dtype=E.dtype)
    b = np.zeros(m * k + n + k * worst, dtype=E.dtype)
    b[: m * k], b[m * k : m * k + n] = F.ravel(), -1
    if weights is None:
        cost[-1] = 1
        totals = np.arange(m * k + n, len(b))
        pairs, signs = np.empty((m, k, 2), dtype=int), np.ones(2 * m * k + k, dtype=int)
        pairs[..., 0], pairs[..., 1], signs[1 : 2 * m * k : 2] = cells, totals, -1
        more = [pairs.ravel(), totals]
    else:
        cost[m * n :].reshape(m, k)[:] = weights
        more, signs = [cells.ravel()], np.ones(m * k, dtype=int)
    lengths = np.repeat([0, k + 1, 1 + worst, k], [1, m * n, m * k, worst])
    A = highs.CompressedColumns(
        np.concatenate([values.ravel(), signs]),
        np.concatenate([rows.ravel(), *more]),
        lengths.cumsum(),
        (len(b), len(cost)),
    )
    return Inequalities(cost, A, b)


def unpack(x: Array, multipliers: Array, E: Array, F: Array) -> tuple[Array, Array]:
    """G and U."""
    return x[: len(F) * len(E)].reshape(len(F), -1), multipliers[: F.size].reshape(F.shape)


def models(floats: Inequalities, budget: float = np.inf) -> Iterator[highs.LoadedProgram]:
    """The program set up for each of HiGHS's algorithms, the likeliest to be quick first."""
    cost, A, b = floats
    algorithms: list[dict[str, Any]] = [_DUAL, _PRIMAL, _INTERIOR]
    # A pivot may touch every non-zero. On near-identical experiments the pivots can cycle.
    pivots = int(min(100 * len(b), budget / len(A.data)))
    for options in algorithms if len(A.data) < _PIVOTED else algorithms[::-1]:
        yield highs.load(
            cost,
            A,
            (b, np.inf),
            presolve="off",
            simplex_scale_strategy=0,  # Errors count in absolute terms, and rescaling hides some.
            simplex_iteration_limit=pivots,
            ipm_iteration_limit=300,
            **options,
        )


def guessed_basis(
    floats: Inequalities, clock: Clock, found: Callable[[Array, Array], None] = lambda *_: None
) -> list[int] | None:
    """A basis that is optimal in floats, if HiGHS finds one. ``found`` sees each solution."""
    for model in models(floats):
        clock.check()
        found(*highs.run(model, clock))
        if highs.is_optimal(model):
            return highs.basis(model)
    return None


def solve(search: Search, budget: float) -> Ending:
    """On a finite budget, only the first algorithm is tried."""
    for model in models(inequalities(*search.problem), budget):
        search.offer_solution(*unpack(*highs.run(model, search.clock), search.E, search.F))
        if search.done:
            break
        if budget < np.inf:
            return Ending.OUT_OF_WORK
    return Ending.FINISHED
