"""The integer knapsack: maximise values·n over whole n ≥ 0 with costs·n ≤ budget."""

import highspy
import numpy as np

from lp import highs
from lp.types import Array

_SECONDS = 10.0


def solve(values: Array, costs: Array, budget: float) -> tuple[Array, bool]:
    """Counts within the budget, and whether they were proved optimal."""
    budget *= 1 + 1e-14  # So that three labels at 0.1 fit into 0.3.
    most = np.where(values > 0, np.floor(budget / costs), 0)
    unit = costs.min()
    options = {"mip_rel_gap": 0.0, "mip_abs_gap": 1e-9, "mip_feasibility_tolerance": 1e-9}
    model = highs.load(
        -values,
        costs[None] / unit,
        (-np.inf, budget / unit),
        (0.0, most),
        integer=np.ones(len(costs)),
        time_limit=_SECONDS,
        **options,
    )
    counts = np.rint(highs.run(model)[0]).astype(np.int64)
    optimal = model.getModelStatus() == highspy.HighsModelStatus.kOptimal
    if costs @ counts <= budget and model.getSolution().value_valid:
        return counts, optimal
    best = np.argmax(values * most)
    return np.where(np.arange(len(costs)) == best, most, 0).astype(np.int64), False
