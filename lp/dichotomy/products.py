"""Joint observation on a log scale, where even the smallest masses keep their digits."""

import math
from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np
from scipy.special import gammaln

from lp.dichotomy.atoms import Atoms, log_total, quiet, rounding_of
from lp.numerics.clock import Clock

Factors = Sequence[tuple[Atoms, int]]


def tallies(outcomes: float, n: int) -> float:
    """In how many ways n copies can fall on these outcomes, or ∞ if in very many."""
    if n == 1:
        return outcomes
    if outcomes == math.inf or min(outcomes - 1, n) > 32:
        return math.inf
    return min(math.comb(n + int(outcomes) - 1, n), 2.0**100)


@quiet
def log_any(parts: Iterable[tuple[float, float, int]]) -> float:
    """The log mass of some copy being singular, from log masses (finite, singular) and copies."""
    finite, singular, n = np.array(list(parts), dtype=float).reshape(-1, 3).T
    total = n @ np.logaddexp(finite, singular)
    odds = singular - finite
    if odds.max(initial=-np.inf) < -100:  # Two at once are lost in rounding, and one may underflow.
        return total + log_total(np.log(n) + odds)
    return total + np.log(-np.expm1(-n @ np.logaddexp(0, odds)))


def _assembled(finite: Atoms, factors: Factors) -> Atoms:
    """A product, from the product of the outcomes that both sides can give."""
    p = log_any((log_total(x.finite.p), x.singular[0], n) for x, n in factors)
    q = log_any((log_total(x.finite.q), x.singular[1], n) for x, n in factors)
    whole = finite.with_singular(p, q)
    inherited = sum(n * (x.rounding + rounding_of(x.p, x.q)) for x, n in factors)
    return whole.derived(whole.p, whole.q, inherited)


def _multinomial(x: Atoms, n: int) -> Atoms:
    """n copies, with one outcome for each way that they can fall."""
    left, logs, done = np.array([n]), np.full((1, 2), gammaln(n + 1)), []
    *others, last = np.column_stack([x.finite.p, x.finite.q])
    for masses in others:
        ways = np.repeat(np.arange(len(left)), left + 1)
        taken = np.arange(len(ways)) - (np.cumsum(left + 1) - left - 1)[ways]
        logs = logs[ways] + taken[:, None] * masses - gammaln(taken + 1)[:, None]
        left = left[ways] - taken
        done.append(logs[left == 0])
        left, logs = left[left > 0], logs[left > 0]
    p, q = np.vstack([*done, logs + left[:, None] * last - gammaln(left + 1)[:, None]]).T
    rounding = min(len(x.finite), n) * rounding_of(p, q, gammaln([n + 1]))
    return _assembled(Atoms(p, q, rounding), [(x, n)])


def multiply(factors: Factors, upper: bool, most: int, clock: Clock) -> Atoms:
    """The product of whole experiments, or if it has over ``most`` outcomes a bound on it."""
    side = math.isqrt(most)

    def times(a: Atoms, b: Atoms) -> Atoms:
        clock.check()
        if len(a.finite) * len(b.finite) > most:
            same = a is b
            a = a.coarsened(max(side, most // len(b)), upper)
            b = a if same else b.coarsened(most // len(a), upper)
        p, q = np.add.outer(a.finite.p, b.finite.p), np.add.outer(a.finite.q, b.finite.q)
        return _assembled(Atoms(p.ravel(), q.ravel(), 0.0), [(a, 1), (b, 1)])

    def power(x: Atoms, n: int) -> Atoms:
        if n == 1:
            return x
        if tallies(len(x.finite), n) <= most:
            return _multinomial(x, n)
        half = power(x, n // 2).coarsened(4 * side, upper)
        return times(half, times(half, x) if n % 2 else half)

    powers = (power(x, n) for x, n in factors)
    return reduce(times, powers) if factors else Atoms(np.zeros(1), np.zeros(1), 0.0)
