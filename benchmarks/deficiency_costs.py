"""Fit the constants of lp/deficiency/costs.py to times on random shapes of every family.

python benchmarks/deficiency_costs.py

The fit is to the log of each time, and to the time that a wrong choice between the methods loses.
Problems that the projection solves are left out. It takes about a quarter of an hour.
"""

import itertools
import textwrap
from functools import partial

import numpy as np
from _families import FAMILIES
from _harness import timed
from scipy import optimize, special

import transitions as tr
from lp import deficiency
from lp.clock import Clock
from lp.deficiency import Search, costs, exchange

PROBLEMS = 5400
PATIENCE = 3  # A method is stopped at this multiple of its rival's time.


def seconds(problem, work, limit):
    """The limit, if the work does not converge within it."""

    def attempt():
        work(search := Search(*problem, clock=Clock(limit)))
        return search.converged

    took, converged = timed(attempt, budget=0.05, most=5)
    return took if converged else limit


def by(method):
    return partial(deficiency.run, methods=[method])


def problems():
    rng, families = np.random.default_rng(0), itertools.cycle(FAMILIES.values())
    while True:
        n, m, k = np.exp(rng.uniform(np.log([2, 2, 3]), np.log(1200))).astype(int).tolist()
        dull = n * m * k > costs.PIVOTED and (k < 2 * n or rng.random() < 0.5)
        if costs.TINY <= n * m * k < 400_000 and not dull:
            pair = [tr.Transition(x).matrix for x in next(families)(n, m, k)]
            yield *pair, None if rng.random() < 0.5 else np.full(k, 1 / k)


def measurements():
    """The shape, the interior-point method's seconds, and the others' as multiples."""
    for problem in problems():
        search = Search(*problem)
        deficiency.run(search, [name for name in deficiency.plan(search) if name == "projection"])
        if search.done:
            continue
        shape, multiples = search.shape, {}
        best = ours = seconds(problem, by("interior_point"), 1)
        if program := costs.pivoted_program(shape):
            multiples[program] = seconds(problem, by("highs"), PATIENCE * ours) / ours
            best = ours * min(multiples[program], 1)
        if shape.worst and shape.k >= costs.EXCHANGED:
            rounds = partial(exchange.rounds, budget=np.inf)
            multiples["exchange"] = seconds(problem, rounds, PATIENCE * best) / best
        yield shape, ours, multiples


def fit_seconds(shapes, times):
    def misses(x):
        return np.log([costs.interior_point(s, np.exp(x)) for s in shapes]) - np.log(times)

    return np.exp(optimize.least_squares(misses, np.log(costs.INTERIOR_POINT)).x)


def fit_powers(shapes, multiples):
    X, logs = np.array([costs.features(s) for s in shapes]), np.log(multiples)
    stopped = logs > np.log(0.99 * PATIENCE)

    def residuals(x):
        misses = np.where(stopped, np.minimum(X @ x - logs, 0), X @ x - logs)
        wrong = special.expit(-4 * np.sign(logs) * (X @ x))
        return np.r_[0.1 * misses, 2 * np.sqrt(wrong) * np.clip(abs(logs) - 0.15, 0, 1), 0.01 * x]

    return optimize.least_squares(residuals, np.zeros(X.shape[1])).x


def report(rows):
    def listed(values):
        return ", ".join(f"{value:.3g}" for value in values)

    shapes, times, _ = zip(*rows, strict=True)
    print(f"INTERIOR_POINT = {listed(fit_seconds(shapes, times))}\nPOWERS = {{")
    for name in costs.POWERS:
        pairs = [(shape, multiples[name]) for shape, _, multiples in rows if name in multiples]
        line = f'"{name}": ({listed(fit_powers(*zip(*pairs, strict=True)))}),'
        print(textwrap.fill(line, 100, initial_indent=" " * 4, subsequent_indent=" " * 8))
    print("}")


if __name__ == "__main__":
    report(list(itertools.islice(measurements(), PROBLEMS)))
