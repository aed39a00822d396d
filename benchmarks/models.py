"""Proved deficiencies between models: time and memory, each in a fresh process.

python benchmarks/models.py [NAME ...]     the rows whose names begin with one of these
python benchmarks/models.py --highs        one parameter, beside HiGHS on a uniform grid

HiGHS gets the coarsest grid, of 2^j + 1 parameters, on which the finite deficiency is within tol of
our value. Finding that grid is not timed, and its answer proves nothing about the interval.
"""

import sys
import time

import numpy as np
import sympy
from _harness import isolated, print_machine, print_row
from deficiency_peers import highs

import transitions as tr
from transitions import models
from transitions.models import binomial, normal, poisson

LIMIT = 45
RARE = 0, 0.2


def tosses(n):
    return binomial(n), binomial(n + 1)


def allocations(n):
    """n patients on each of two arms, and 2n who are each sent to an arm at random."""
    p, q = sympy.symbols("p q")
    patient = tr.Model([p / 2, (1 - p) / 2, q / 2, (1 - q) / 2], {p: (0, 1), q: (0, 1)})
    return binomial(n).tensor(binomial(n)), patient.replicate(2 * n)


def stages(d, n):
    """n and n + 1 draws of the first of d stages to succeed, each with a chance of its own."""
    chances, left, formulas = sympy.symbols(f"p:{d}"), 1, []
    for chance in chances:
        formulas, left = [*formulas, left * chance], left * (1 - chance)
    model = tr.Model([*formulas, left], dict.fromkeys(chances, (0, 1)))
    return model.replicate(n), model.replicate(n + 1)


def logistic():
    """Responses at the doses −1 and 1, with an unknown intercept and slope: once, and twice."""
    a, b = sympy.symbols("a b")
    chances = [1 / (1 + sympy.exp(-a - b * dose)) for dose in (-1, 1)]
    low, high = (tr.Model([x, 1 - x], {a: (-2, 2), b: (-2, 2)}) for x in chances)
    return low.joint(high), low.joint(high).replicate(2)


def coarsened(model, operation):
    return operation(model), model


# Each makes its pair of models, and has the options of its call.
ONE_PARAMETER = {
    "Binomial 5, 6": (lambda: tosses(5), {"tol": 1e-6}),
    "Binomial 20, 21": (lambda: tosses(20), {"tol": 1e-6}),
    "Binomial 100, 101": (lambda: tosses(100), {"tol": 1e-5}),
    "Poisson, binomial": (lambda: (poisson(20, RARE), binomial(20, RARE)), {"tol": 1e-5}),
    "Normal on ±3": (lambda: (normal(2, (-3, 3)), normal(1, (-3, 3))), {"tol": 1e-3}),
}
ROWS = {
    **ONE_PARAMETER,
    "Many 400, 401": (lambda: tosses(400), {"rtol": 0.01}),
    "Many 1000, 1001": (lambda: tosses(1000), {"rtol": 0.01}),
    "Rare 1000": (lambda: (binomial(1000, (0, 0.003)), poisson(1000, (0, 0.003))), {}),
    "Normal, Laplace": (lambda: (normal(1, (-5, 5)), models.laplace(1, (-5, 5))), {}),
    "Sign of a normal": (lambda: coarsened(normal(1, (-1, 1)), lambda x: x.bin([0])), {}),
    "Censored": (lambda: coarsened(models.exponential((1, 2)), lambda x: x.censor(high=1)), {}),
    "Trial of 2": (lambda: allocations(1), {"tol": 1e-4}),
    "Trial of 4": (lambda: allocations(2), {"tol": 1e-4}),
    "Trial of 4, reversed": (lambda: allocations(2)[::-1], {"tol": 1e-4}),
    "Logistic": (logistic, {"tol": 1e-4}),
    **{
        f"Stages {d}, draws {n}": (lambda d=d, n=n: stages(d, n), {"tol": 1e-4})
        for d, n in [(1, 2), (2, 2), (3, 2), (1, 5), (2, 5), (3, 3)]
    },
}


def ours(name):
    make, options = ROWS[name]
    tr.deficiency(binomial(3), binomial(4))
    start = time.perf_counter()
    d = tr.deficiency(*make(), **options, progress=False)
    seconds = time.perf_counter() - start
    assert d.converged and d.proved
    return seconds, *d.verify()


def by_highs(name, value):
    """The time of its better method on the first grid that is accurate enough, or None."""
    make, options = ROWS[name]
    for j in range(1, 13):
        pair = [x.at(np.linspace(*x.parameters, 2**j + 1)) for x in make()]
        d = tr.deficiency(*pair, tol=options["tol"] / 20, time_limit=15, progress=False)
        if d.upper >= value - options["tol"]:
            break
    E, F = (x.matrix for x in pair)
    runs = [highs(E, F, None, "highs-ipm", LIMIT)]
    runs.append(highs(E, F, None, "highs-ds", runs[0][0]))
    return min((took for took, found in runs if found is not None), default=None)


if __name__ == "__main__":
    print_machine("highspy", "python-flint")
    beside = sys.argv[1:] == ["--highs"]
    names = (
        ONE_PARAMETER if beside else [x for x in ROWS if x.startswith(tuple(sys.argv[1:]) or "")]
    )
    columns = ["source, target", "lower", "upper", "seconds", "MiB", *["HiGHS / ours"] * beside]
    print_row(*columns, header=True)
    for name in names:
        (seconds, lower, upper), peak = isolated(ours, name)
        cells = [name, f"{lower:.7g}", f"{upper:.7g}", seconds, round(peak)]
        if beside:
            theirs = by_highs(name, (lower + upper) / 2)
            cells.append(theirs / seconds if theirs else f"> {LIMIT / seconds:.2g}")
        print_row(*cells)
