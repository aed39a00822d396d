"""The program as the theory states it, in cvxpy."""

import math
import warnings
from typing import Any

import cvxpy as cp

from lp.deficiency.search import Search
from lp.highs import PRECISE


def solve(search: Search, solver: str | None = None, **options: Any) -> None:
    """Solve with any solver that cvxpy has; by default HiGHS, at its tightest tolerances."""
    E, F, prior = search.E, search.F, search.weights
    G = cp.Variable((len(F), len(E)), nonneg=True)  # the garbling
    S = cp.Variable(F.shape, nonneg=True)  # by how much GE falls short of F
    errors = cp.sum(S, axis=0)  # in total variation, at each parameter
    shortfall = S >= F - G @ E
    objective = cp.max(errors) if prior is None else errors @ prior
    problem = cp.Problem(cp.Minimize(objective), [shortfall, cp.sum(G, axis=0) == 1])

    solver = (solver or cp.HIGHS).upper()
    if solver == cp.HIGHS:
        options = PRECISE | options
    if solver in (cp.HIGHS, cp.CLARABEL) and math.isfinite(search.time_left):
        options["time_limit"] = search.time_left
    try:
        with warnings.catch_warnings():
            # The certificate measures how inaccurate.
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            problem.solve(solver=solver, **options)
    except cp.SolverError:
        return
    if G.value is not None and shortfall.dual_value is not None:
        search.offer_solution(G.value, shortfall.dual_value.reshape(F.shape))
