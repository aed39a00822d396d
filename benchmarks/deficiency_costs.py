"""Fit the constants of lp/deficiency/costs.py to times on random shapes of every family.

python benchmarks/deficiency_costs.py

The fit is to the log of each time, and to the time that a wrong choice between the methods loses.
Problems that a short cut solves are left out.
"""

import itertools
import warnings

import numpy as np
from _families import FAMILIES
from deficiency_plan import seconds
from scipy import optimize, special

import transitions as tr
from lp.deficiency import costs
from lp.deficiency.methods import METHODS
from lp.deficiency.search import Search

PROBLEMS = 700
PATIENCE = 4  # HiGHS is stopped at this multiple of the interior-point method's time.


def measurements():
    rng, families = np.random.default_rng(0), itertools.cycle(FAMILIES.values())
    while True:
        n, m, k = np.exp(rng.uniform(np.log([2, 2, 3]), np.log(1200))).astype(int).tolist()
        if not 500 < n * m * k < 60_000:
            continue
        pair, worst = [tr.Transition(x) for x in next(families)(n, m, k)], rng.random() < 0.5
        prior = None if worst else np.full(k, 1 / k)
        d = tr.deficiency(*pair, prior, time_limit=2, progress=False)
        if d.method == "trivial" or METHODS[d.method].short_cut:
            continue
        if (ours := seconds(pair, prior, "interior_point", 2)) < np.inf:
            theirs = min(seconds(pair, prior, "highs", PATIENCE * ours), PATIENCE * ours)
            yield Search(*(x.matrix for x in pair), prior).shape, ours, theirs


def fit(shapes, ours, theirs):
    size, stopped = len(costs.INTERIOR_POINT), theirs >= PATIENCE * ours
    lead = np.log(theirs / ours * (1 + stopped))  # A run that was stopped counts double.

    def residuals(x):
        own = np.log([costs.interior_point(s, np.exp(x[:size])) for s in shapes])
        other = np.log([costs.highs(s, x[size:]) for s in shapes])
        misses = other - np.log(theirs)
        misses = np.where(stopped, np.minimum(misses - np.log(2), 0), misses)
        wrong = special.expit(-5 * np.sign(lead) * (other - own))
        return np.r_[2 * (own - np.log(ours)), misses, 12 * wrong * np.maximum(abs(lead) - 0.4, 0)]

    x = optimize.least_squares(residuals, np.r_[np.log(costs.INTERIOR_POINT), costs.HIGHS]).x
    return np.exp(x[:size]), x[size:]


if __name__ == "__main__":
    warnings.simplefilter("ignore", tr.AccuracyWarning)
    shapes, *times = zip(*itertools.islice(measurements(), PROBLEMS), strict=True)
    for name, values in zip(
        ("INTERIOR_POINT", "HIGHS"), fit(shapes, *np.array(times)), strict=True
    ):
        print(name, "=", ", ".join(f"{value:.3g}" for value in values))
