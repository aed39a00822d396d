"""Families of experiments: on an interval, in many copies, and in a symbol."""

from fractions import Fraction

import numpy as np
from scipy import integrate, stats

import transitions as tr
from transitions.core import Transition, check_size
from transitions.theorems._theorem import Sides, experiment, number, theorem, whole

_TWO = {"parameters": 2}
_EPSILON = {"epsilon": number("0 1/4 1 2", 100, "[]")}


def _on_two(experiment: Transition) -> Transition:
    if experiment.shape[1] != 2:
        raise ValueError(f"A dichotomy has 2 parameters, not {experiment.shape[1]}. Use restrict.")
    return experiment


@theorem(
    "The deficiency on an interval is at least that on any finite set of its parameters.",
    "≤",
    left="deficiency between binomial Transitions on a grid",
    right="the upper bound between binomial Models",
    inputs={"n": whole(1, 4), "more": whole(1, 3), "points": whole(3, 25)},
    mutation="the model is given one trial more",
    mutant={"extra": 1},
)
def continuum(n: int, more: int, points: int, *, extra: int = 0) -> Sides:
    check_size((n + more) ** 2 * points, "The finite problem", "Lower n or points.", 10**6)
    finite = (tr.channels.binomial(size, np.linspace(0, 1, points)) for size in (n, n + more))
    d = tr.deficiency(tr.models.binomial(n + extra), tr.models.binomial(n + more))
    return tr.deficiency(*finite).value, d.upper


@theorem(
    "Between normal designs δ is TV(N(0, 1), N(0, λ)), if one direction has λ > 1 times less data.",
    "=",
    left="deficiency between linear_normal models",
    right="quadrature of the two densities",
    inputs={"ratio": number("5/4 2 4 9 50", 1e4), "columns": whole(1, 4)},
    mutation="the ratio of variances is taken for that of deviations",
    mutant={"power": 1},
)
def normal_designs(ratio: float, columns: int, *, power: float = 0.5) -> Sides:
    check_size(columns**2, "The design", "Lower columns.", 10**6)
    X = np.tri(columns)
    richer = X * np.r_[np.sqrt(ratio), np.full(columns - 1, 0.5)][:, None]
    x = np.linspace(0, 8, 80_001)
    excess = stats.norm.pdf(x) - stats.norm.pdf(x, scale=max(ratio, 1) ** power)
    d = tr.deficiency(tr.models.linear_normal(X), tr.models.linear_normal(richer))
    return d.value, 2 * integrate.simpson(excess.clip(0), x=x)


@theorem(
    "Likelihood ratios on a lattice, split or rounded, enclose δ(ε) of any number of copies.",
    "≤",
    left="the lower bound of a Dichotomy on 256 points, and the sum over all counts",
    right="that sum, and the upper bound",
    inputs={"experiment": experiment(), "n": whole(10, 40), **_EPSILON},
    sizes=_TWO | {"outcomes": 4},
    mutation="one copy is lost",
    mutant={"lost": 1},
)
def composition(experiment: Transition, n: int, epsilon: float, *, lost: int = 0) -> Sides:
    counts = _on_two(experiment).replicate(n).matrix
    true = (counts - np.exp(epsilon) * counts[:, ::-1]).clip(0).sum(axis=0).max()
    lower, upper = tr.Dichotomy(experiment, points=256).replicate(n - lost).delta(epsilon)
    return [lower, true], [true, upper]


@theorem(
    "If a copies of E dominate n copies of F, then n/a is at most their dominance ratio.",
    "≤",
    left="n over copies_needed, for symmetric noises",
    right="dominance_ratio, from Rényi divergences",
    inputs={
        "noisy": number("1/4 3/10 2/5", 0.5),
        "clean": number("1/20 1/10 1/5", 0.5),
        "n": whole(1, 20),
    },
    mutation="half the ratio",
    mutant={"share": 0.5},
)
def dominance_ratio(noisy: float, clean: float, n: int, *, share: float = 1) -> Sides:
    pair = tr.channels.symmetric(2, noisy), tr.channels.symmetric(2, clean)
    return n / (tr.copies_needed(*pair, n) or np.inf), share * (tr.dominance_ratio(*pair) or 0)


@theorem(
    "On two parameters, the least deficient ε-locally private mechanism is randomized response.",
    "=",
    left="private_simulation, a linear program over mechanisms",
    right="the deficiency of randomized response, in closed form",
    inputs={"target": experiment(), **_EPSILON},
    sizes=_TWO,
    mutation="ε/2 in place of ε",
    mutant={"share": 0.5},
)
def private_simulation(target: Transition, epsilon: float, *, share: float = 1) -> Sides:
    response = tr.channels.symmetric(2, 1 / (1 + np.exp(share * epsilon)))
    found = tr.private_simulation(_on_two(target), epsilon)
    return found.value, tr.deficiency(response, target).value


@theorem(
    "Erasure e simulates symmetric noise p on k classes with error max(0, e (k − 1)/k − p).",
    "=",
    left="deficiency_formula in the symbol e",
    right="the closed form, at eleven points",
    inputs={"n_classes": whole(2, 4), "rate": number("1/10 1/5 1/4 2/5", 0.5, "(]")},
    mutation="e in place of e (k − 1)/k",
    mutant={"lucky": 0},
)
def erasure_formula(n_classes: int, rate: float, *, lucky: int = 1) -> Sides:
    import sympy

    check_size(n_classes, "The formula's classes", "Lower n_classes.", 10)
    k, e, points = n_classes, sympy.Symbol("e"), [Fraction(i, 10) for i in range(11)]
    pair = tr.channels.erasure(k, e), tr.channels.symmetric(k, Fraction(repr(rate)))
    formula = tr.deficiency_formula(*pair, (e, 0, 1)).formula
    return [formula.subs(e, x) for x in points], [
        max(0, x * (k - lucky) / k - rate) for x in points
    ]
