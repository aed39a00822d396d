"""The mixed-integer programs, in which a binary z[a,y] says that the target takes a at y.

The source's costs s are bounded as in ``search``. The loss that HiGHS returns is checked; its
bound is not, since no short proof of it exists.
"""

from typing import Any

import highspy
import numpy as np
from scipy import sparse

from lp.numerics import highs
from lp.numerics.bounds import Ending
from lp.numerics.types import Array
from lp.restricted.search import LossSearch, costs, repeated


def over_actions(search: LossSearch, budget: float) -> Ending:
    """The target's cost is t_y ≥ cost[a,y] − (1 − z[a,y]), as costs lie in [0, 1]."""
    E, F, a = search.E, search.F, search.n_actions
    n, m, p = len(E), len(F), search.basis.shape[1]
    matrix = sparse.block_array(  # columns: w, s, t, z
        [
            [-costs(E, search.basis), repeated(n, a), None, None],
            [costs(F, search.basis), None, -repeated(m, a), sparse.eye_array(a * m)],
            [None, None, None, repeated(m, a).T],
        ]
    )
    # Actions are interchangeable, so number them in order of first use.
    rule = search.rule(search.best)
    numbers = {action: i for i, action in enumerate(dict.fromkeys(rule))}
    return _solve(
        search,
        np.r_[np.zeros(p), -E.sum(axis=1), F.sum(axis=1), np.zeros(a * m)],
        matrix,
        rows=(
            np.r_[np.full(a * (n + m), -np.inf), np.ones(m)],
            np.r_[np.zeros(a * n), np.ones(a * m + m)],
        ),
        allowed=np.arange(a)[:, None] <= np.arange(m),
        rule=np.array([numbers[action] for action in rule]),
    )


def over_hull(search: LossSearch, budget: float) -> Ending:
    """At each y the weights go whole to one action: Σ_a v[a,y] = w and Σ_j v[a,y,j] = z[a,y].

    Relaxing z leaves the convex envelope of the target's cost at y, the tightest bound there is.
    """
    E, F, a = search.E, search.F, search.n_actions
    n, m, p = len(E), len(F), search.basis.shape[1]
    target = costs(F, search.basis).toarray().reshape(a, m, p)
    totals = sparse.kron(sparse.eye_array(a * m), np.ones((1, p)))
    matrix = sparse.block_array(  # columns: w, s, v, z
        [
            [-costs(E, search.basis), repeated(n, a), None, None],
            [-repeated(p, m), None, repeated(m * p, a).T, None],
            [None, None, totals, -sparse.eye_array(a * m)],
            [None, None, None, repeated(m, a).T],
        ]
    )
    equalities = np.r_[np.zeros(m * p + a * m), np.ones(m)]
    rule = search.rule(search.best)
    # An action that costs no less than the rule's at every vertex is never needed.
    allowed = (target < target[rule, np.arange(m)]).any(axis=2) | (np.arange(a)[:, None] == rule)
    return _solve(
        search,
        np.r_[np.zeros(p), -E.sum(axis=1), (target * F.sum(axis=1)[:, None]).flat, np.zeros(a * m)],
        matrix,
        rows=(np.r_[np.full(a * n, -np.inf), equalities], np.r_[np.zeros(a * n), equalities]),
        allowed=allowed,
        rule=rule,
    )


def _solve(
    search: LossSearch,
    cost: Array,
    matrix: sparse.sparray,
    rows: tuple[Array, Array],
    allowed: Array,
    rule: Array,
    presolve: str = "on",
) -> Ending:
    """Minimise the negated gap, from the target's ``rule``; w comes first and z last."""
    first = len(cost) - allowed.size
    scale = 1e4  # HiGHS prunes by absolute tolerances on the objective.
    model = highs.load(
        scale * cost,
        matrix,
        rows,
        columns=(0.0, np.r_[np.ones(first), allowed.ravel()]),
        integer=np.arange(len(cost)) >= first,
        mip_rel_gap=0.0,
        mip_abs_gap=scale * search.tol / 2,
        mip_feasibility_tolerance=1e-9,
        presolve=presolve,
    )
    waiting = True

    def report(event: Any) -> None:
        if waiting:
            bound = min(search.upper, -event.data_out.mip_dual_bound / scale)
            search.clock.tick(gap=bound - search.lower)

    start = (np.arange(len(allowed))[:, None] == rule).ravel().astype(float)
    model.setSolution(allowed.size, np.arange(first, len(cost), dtype=np.int32), start)
    model.cbMipInterrupt.subscribe(report)
    try:
        x = highs.run(model, search.clock)[0]
    finally:
        waiting = False  # HiGHS may be left running, and must not reopen a closed progress bar.
    if len(x):
        search.ascend(x[: search.basis.shape[1]])
    bound = -model.getInfo().mip_dual_bound / scale
    finished = (highspy.HighsModelStatus.kOptimal, highspy.HighsModelStatus.kTimeLimit)
    if model.getModelStatus() in finished and bound >= search.lower - search.tol:
        search.offer_bound(bound)
    elif presolve == "on" and not search.done:  # HiGHS sometimes fails after presolving.
        return _solve(search, cost, matrix, rows, allowed, rule, "off")
    return Ending.FINISHED
