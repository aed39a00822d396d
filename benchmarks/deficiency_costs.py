"""Fit the constants of lp/deficiency/costs.py to times on random shapes of every family, both ways.

python benchmarks/deficiency_costs.py

The fit is to the log of each time, and to the time that a wrong choice between the methods loses.
Small programs, and problems that the first tries solve, are left out. It takes 25 to 40 minutes.
"""

import itertools
import textwrap
from functools import partial

import numpy as np
from _families import FAMILIES, backwards, frequencies
from _harness import timed
from scipy import optimize

import transitions as tr
from lp import deficiency
from lp.deficiency import Search, costs, exchange
from lp.deficiency.shape import Shape
from lp.numerics.clock import Clock

PROBLEMS = 8750
FIRST_TRIES = "relabelling", "projection"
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
        n, m, k = np.exp(rng.uniform(np.log([2, 2, 3]), np.log(2000))).astype(int).tolist()
        dull = n * m * k > costs.PIVOTED and (k < 2 * n or rng.random() < 0.5)
        if n * m * k < 400_000 and not dull and not costs.is_small(Shape(n, m, k)):
            family = next(families)
            pair = family(n, m, k) if rng.random() < 0.6 else backwards(family, n, m, k)
            if rng.random() < 0.2:
                pair = frequencies(pair, int(10 ** rng.uniform(1, 3)), rng)
            priors = None, np.full(k, 1 / k), rng.dirichlet(np.ones(k))
            prior = priors[rng.choice(3, p=[0.5, 0.35, 0.15])]
            yield *(tr.Transition(x).matrix for x in pair), prior


def measurements():
    """The shape, the interior-point method's seconds, and the others' as multiples."""
    for problem in problems():
        search = Search(*problem)
        deficiency.run(search, [name for name in deficiency.plan(search) if name in FIRST_TRIES])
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
    """At the pace of the stored constants, which the costs that are not fitted here share."""

    def misses(x):
        return np.log([costs.interior_point(s, np.exp(x)) for s in shapes]) - np.log(times)

    stored = np.log(costs.INTERIOR_POINT)
    pace = misses(stored).mean()
    return np.exp(optimize.least_squares(lambda x: misses(x) - pace, stored).x)


def fit_powers(features, multiples):
    logs, X = np.log(multiples), np.array(features)[:, 1:]
    mean, scale = X.mean(axis=0), X.std(axis=0)
    X = np.column_stack([np.ones(len(X)), (X - mean) / scale])
    stopped, stakes = logs > np.log(0.99 * PATIENCE), 2 * np.clip(abs(logs) - 0.15, 0, 1) ** 2

    def loss(x):
        misses = np.where(stopped, np.minimum(X @ x - logs, 0), X @ x - logs)
        wrong = np.logaddexp(0, -3 * np.sign(logs) * (X @ x))
        return 0.03 * misses @ misses + stakes @ wrong + 0.02 * x @ x

    x = optimize.minimize(loss, np.zeros(X.shape[1])).x
    return np.r_[x[0] - x[1:] @ (mean / scale), x[1:] / scale]


def report(rows):
    def listed(values):
        return ", ".join(f"{value:.4g}" for value in values)

    shapes, times, _ = zip(*rows, strict=True)
    weights = fit_seconds(shapes, times)
    print(f"INTERIOR_POINT = {listed(weights)}\nPOWERS = {{")
    for name in costs.POWERS:
        pairs = [(costs.features(s, weights), of[name]) for s, _, of in rows if name in of]
        line = f'"{name}": ({listed(fit_powers(*zip(*pairs, strict=True)))}),'
        print(textwrap.fill(line, 100, initial_indent=" " * 4, subsequent_indent=" " * 8))
    print("}")


if __name__ == "__main__":
    report(list(itertools.islice(measurements(), PROBLEMS)))
