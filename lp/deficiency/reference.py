"""The program as the theory states it, in cvxpy."""

import math
from functools import partial
from typing import Any

import cvxpy as cp

from lp.deficiency.search import Search
from lp.numerics.bounds import Ending
from lp.numerics.highs import PRECISE
from lp.numerics.threads import awaited
from lp.numerics.types import Array

# Each solver's name for its limit in seconds. Others run to their end.
_LIMITS = {
    "CLARABEL": "time_limit",
    "HIGHS": "time_limit",
    "OSQP": "time_limit",
    "SCS": "time_limit_secs",
}
_FOR_COMPILING = ("canon_backend", "enforce_dpp", "gp", "ignore_dpp")
_FOR_SOLVING = ("verbose", "warm_start")


def _solution(search: Search, solver: str, options: dict[str, Any]) -> tuple[Array, Array] | None:
    E, F, prior = search.E, search.F, search.weights
    G = cp.Variable((len(F), len(E)), nonneg=True)  # the garbling
    S = cp.Variable(F.shape, nonneg=True)  # by how much GE falls short of F
    errors = cp.sum(S, axis=0)  # in total variation, at each parameter
    shortfall = S >= F - G @ E
    objective = cp.max(errors) if prior is None else errors @ prior
    problem = cp.Problem(cp.Minimize(objective), [shortfall, cp.sum(G, axis=0) == 1])

    # In stages, which tells a refusal from a failure, and leaves accuracy to the certificate.
    compiling, solving = (
        {name: options.pop(name) for name in names if name in options}
        for names in (_FOR_COMPILING, _FOR_SOLVING)
    )
    try:
        data, chain, inverse = problem.get_problem_data(solver, solver_opts=options, **compiling)
        if (seconds := search.clock.time_left) == 0:
            return None
        if solver in _LIMITS and math.isfinite(seconds):
            options[_LIMITS[solver]] = min(options.get(_LIMITS[solver]) or seconds, seconds)
        raw = chain.solve_via_data(problem, data, solver_opts=options, **solving)
    except (cp.SolverError, AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"cvxpy refused {solver} or its solver_options: {error}") from error
    solution = chain.invert(raw, inverse)
    if solution.status not in cp.settings.SOLUTION_PRESENT:
        return None
    problem.unpack(solution)
    if G.value is None or shortfall.dual_value is None:
        return None
    return G.value, shortfall.dual_value.reshape(F.shape)


def solve(search: Search, budget: float, solver: str | None = None, **options: Any) -> Ending:
    """Solve with any solver that cvxpy has; by default HiGHS, at its tightest tolerances."""
    solver = (solver or cp.HIGHS).upper()
    # cvxpy changes the dicts that it is given.
    options = {name: dict(x) if isinstance(x, dict) else x for name, x in options.items()}
    work = partial(_solution, search, solver, PRECISE | options if solver == cp.HIGHS else options)
    limited = solver in _LIMITS and math.isfinite(search.clock.time_left)
    if found := awaited(work, search.clock) if limited else work():
        search.offer_solution(*found)
    return Ending.FINISHED
