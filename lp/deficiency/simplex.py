"""The sparse program, handed straight to HiGHS.

The variables are G and S by rows, then t in the worst case. The rows are

    GE + S ≥ F       1ᵀG ≤ 1ᵀ       t1ᵀ − 1ᵀS ≥ 0  (worst case)

Mass that G leaves unused can go anywhere without adding to the shortfall, so its sums need not be
equations. With every row an inequality, every basis is one of ordinary columns and slacks.

In the weighted form S only bounds its multipliers, 0 ≤ U ≤ π. So the dual program has one row for
each entry of G and no more, which makes it the smaller one where the parameters are many.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from lp.deficiency import costs
from lp.deficiency.search import Search
from lp.numerics import highs
from lp.numerics.types import Array

DUAL = {"solver": "simplex", "simplex_strategy": 1}
_PRIMAL = {"solver": "simplex", "simplex_strategy": 4}
_INTERIOR = {"solver": "ipm"}
# The dual program's costs are F. HiGHS's usual perturbation swamps its tails, and undoing that can
# take a pivot for each of them.
_GENTLE = {"dual_simplex_cost_perturbation_multiplier": 1e-4}
_STRIDE = 10


class Program(NamedTuple):
    """min cost·x over x ≥ 0 with Ax ≥ b, in floats or Fractions."""

    cost: Array
    A: highs.Columns
    b: Array


def program(E: Array, F: Array, weights: Array | None) -> Program:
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
    A = highs.Columns(
        np.concatenate([values.ravel(), signs]),
        np.concatenate([rows.ravel(), *more]),
        lengths.cumsum(),
        (len(b), len(cost)),
    )
    return Program(cost, A, b)


def unpack(x: Array, multipliers: Array, E: Array, F: Array) -> tuple[Array, Array]:
    """G and U."""
    return x[: len(F) * len(E)].reshape(len(F), -1), multipliers[: F.size].reshape(F.shape)


def load(cost: Array, A: Any, *bounds: Any, **options: Any) -> highs.Model:
    # Errors count in absolute terms, and rescaling hides some.
    return highs.load(cost, A, *bounds, presolve="off", simplex_scale_strategy=0, **options)


def models(search: Search, floats: Program, most: float = np.inf) -> Iterator[highs.Model]:
    """The program set up for each of HiGHS's algorithms, the likeliest to be quick first."""
    cost, A, b = floats
    algorithms: list[dict[str, Any]] = [DUAL, _PRIMAL, _INTERIOR]
    for options in algorithms if len(A.data) < costs.PIVOTED else algorithms[::-1]:
        search.clock.check()
        pivots = int(min(100 * len(b), most))  # On near-identical experiments it can cycle.
        yield load(
            cost, A, (b, np.inf), simplex_iteration_limit=pivots, ipm_iteration_limit=300, **options
        )


def _start_coarsely(model: highs.Model, prior: Array, search: Search, pivots: int) -> None:
    """Take the dual program's first basis from a prior on every tenth parameter.

    Far from the optimum, one pivot moves thousands of the U between their bounds, which is slow.
    """

    def bound(prior: Array) -> None:
        upper = np.tile(prior, len(search.F))
        model.changeColsBounds(len(upper), np.arange(len(upper)), 0 * upper, upper)

    starts, coarse = np.arange(0, len(prior), _STRIDE), np.zeros(len(prior))
    coarse[np.minimum(starts + _STRIDE // 2, len(prior) - 1)] = np.add.reduceat(prior, starts)
    bound(coarse)
    highs.run(model, search.clock)
    used = max(model.getInfo().simplex_iteration_count, 0)
    model.setOptionValue("simplex_iteration_limit", max(pivots - used, 0))
    bound(prior)


def _by_dual(search: Search, floats: Program, most: float) -> tuple[Array, Array]:
    (cost, A, b), size = floats, len(search.E) * len(search.F)
    end = A.indptr[size]
    rows = sparse.csr_array((A.data[:end], A.indices[:end], A.indptr[: size + 1]), (size, len(b)))
    box = 0, np.r_[cost[size:], np.full(len(search.E), np.inf)]
    pivots = int(min(10 * size + len(b), most))  # Near a deficiency of 0, it wanders among ties.
    model = load(-b, rows, (-np.inf, 0), box, simplex_iteration_limit=pivots, **DUAL, **_GENTLE)
    if search.weights is not None and costs.has_coarse_start(*search.shape[:3]):
        _start_coarsely(model, search.weights, search, pivots)
    U, G = highs.run(model, search.clock)
    return -G, U


def _attempts(search: Search, most: float) -> Iterator[tuple[Array, Array]]:
    (n, k), floats = search.E.shape, program(search.E, search.F, search.weights)
    if costs.has_smaller_dual(n, k, search.weights is None):
        yield _by_dual(search, floats, most)
    for model in models(search, floats, most):
        yield highs.run(model, search.clock)


def solve(search: Search) -> None:
    """With another method to follow, one attempt that may cost about what that method would."""
    is_last = search.fallback == np.inf
    most = np.inf if is_last else costs.PATIENCE * search.fallback / costs.pivot(search.shape)
    for solution in _attempts(search, most):
        search.offer_solution(*unpack(*solution, search.E, search.F))
        if search.done or not is_last:
            return
