"""Quantities that several theorems compute from their definitions."""

import math

import numpy as np

from lp.numerics.types import Array
from transitions.core import Transition, check_size

_MOST_SAMPLES = 50_000


def risk(E: Array, L: Array, prior: Array) -> float:
    """The Bayes risk: at each outcome, the cost of the cheapest action."""
    return float(np.einsum("xt,at,t->xa", E, L, prior).min(axis=1).sum())


def worst_minimiser(empirical: Array, risks: Array) -> Array:
    """For each row of empirical risks, the largest risk among the actions that minimise it."""
    margin = 1e-9 * np.abs(empirical).max()
    tied = empirical <= empirical.min(axis=1, keepdims=True) + margin
    return np.where(tied, risks, -np.inf).max(axis=1)


def under(quantity: float, bound: float, formula: float) -> tuple[float, float]:
    """The sides of quantity ≤ bound, unless the library's bound is not the theorem's formula.

    No small case comes near some bounds, so one that was too low by half would pass unseen.
    """
    if math.isclose(bound, formula, rel_tol=1e-6, abs_tol=1e-12):
        return quantity, bound
    return max(bound, formula), min(bound, formula)


def samples(distribution: Array, n: int) -> tuple[Array, Array]:
    """Every possible sample of n independent draws, as counts by outcome, and its probability."""
    what = f"Listing the samples of size {n} from {len(distribution)} outcomes"
    check_size(math.comb(n + len(distribution) - 1, n), what, "Lower n.", _MOST_SAMPLES)
    replicated = Transition(distribution[:, None]).replicate(n)
    probabilities = replicated.matrix[:, 0]
    return np.array(replicated.outputs)[probabilities > 0], probabilities[probabilities > 0]


def largest_n(outcomes: int, budget: int) -> int:
    """The largest sample size, up to 60, that has at most ``budget`` different samples."""
    return max((n for n in range(1, 61) if math.comb(n + outcomes - 1, n) <= budget), default=1)
