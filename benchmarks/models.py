"""Proved deficiencies between models, beside HiGHS on a uniform grid.

python benchmarks/models.py

HiGHS gets the coarsest grid, of 2^j + 1 parameters, on which the finite deficiency is within tol of
our value. Finding that grid is not timed, and its answer proves nothing about the interval.
"""

import time

import numpy as np
from _harness import isolated, print_machine, print_row
from deficiency_peers import highs

import transitions as tr
from transitions.models import binomial, normal, poisson

LIMIT = 45
RARE = 0, 0.2
ROWS = {
    **{f"Binomial {n}, {n + 1}": (binomial(n), binomial(n + 1), 1e-6) for n in (1, 2, 5, 10, 20)},
    "Binomial 100, 101": (binomial(100), binomial(101), 1e-5),
    "Poisson, binomial": (poisson(20, RARE), binomial(20, RARE), 1e-5),
    "Binomial, Poisson": (binomial(20, RARE), poisson(20, RARE), 1e-5),
    **{f"Normal on ±{c}": (normal(2, (-c, c)), normal(1, (-c, c)), 1e-3) for c in (1, 3)},
}


def ours(name):
    source, target, tol = ROWS[name]
    tr.deficiency(binomial(3), binomial(4))
    start = time.perf_counter()
    d = tr.deficiency(source, target, tol=tol, progress=False)
    seconds = time.perf_counter() - start
    assert d.converged and d.proved
    return seconds, *d.verify()


def on_grid(name, lower, upper):
    """The first finite problem that is accurate enough. Bins are those of ``Model.at``."""
    *models, tol = ROWS[name]
    for j in range(1, 13):
        pair = [x.at(np.linspace(*x.parameters, 2**j + 1)) for x in models]
        d = tr.deficiency(*pair, tol=tol / 20, time_limit=15, progress=False)
        if d.upper >= (lower + upper) / 2 - tol:
            break
    return [x.matrix for x in pair]


if __name__ == "__main__":
    print_machine("highspy")
    columns = "lower", "upper", "ours, s", "MiB", "grid", "HiGHS, s", "HiGHS / ours"
    print_row("source, target", *columns, header=True)
    for name in ROWS:
        (seconds, lower, upper), peak = isolated(ours, name)
        E, F = on_grid(name, lower, upper)
        runs = [highs(E, F, None, "highs-ipm", LIMIT)]
        runs.append(highs(E, F, None, "highs-ds", runs[0][0]))
        theirs = min((took for took, value in runs if value is not None), default=None)
        cells = (theirs, theirs / seconds) if theirs else (f"> {LIMIT}", f"> {LIMIT / seconds:.2g}")
        print_row(name, f"{lower:.7f}", f"{upper:.7f}", seconds, round(peak), E.shape[1], *cells)
