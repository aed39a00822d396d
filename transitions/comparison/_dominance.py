"""Blackwell's order between finite experiments.

A deficiency within rounding of 0 is not enough. Two experiments that are both all but perfect, or
both all but blind, differ only in entries far below the rounding of the others. Sums of positive
terms keep their relative accuracy however small they are, so each pair of parameters is also
compared through such sums.
"""

import itertools
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from lp.numerics.clock import Clock
from lp.numerics.types import Array
from transitions.comparison._kind import Verdict
from transitions.core import EPSILON, Transition, describe, exact_digits, resolution, verdict

# solve(threshold, exact) bounds the worst-case deficiency until it is on one side of the threshold.
Solve = Callable[[Any, bool], Any]

_EXACT_ROWS = 300  # of the program, up to which rational input is decided exactly
_EXACT_DIGITS = 100_000  # entries × replications, likewise
_OVERLAPS = 2000  # parameters, all of whose pairs have their overlaps compared
_CURVES = 64  # parameters, all of whose pairs have their risk curves compared
_CURVE_ENTRIES = 2_000_000  # outcomes that those curves may sort in all


def decide(
    source: Transition, target: Transition, tol: Any, clock: Clock, known: Any, solve: Solve
) -> Verdict:
    """Whether the deficiency is at most ``tol`` or, if that is None, is 0 to within rounding."""
    if tol is not None:
        return bounded(tol, clock, known, lambda: solve(tol, False))
    limit = rounding(source, target)
    if (known is not None and known.lower > limit) or _tells_a_pair_apart_better(target, source):
        return Verdict(False, known)
    if source == target:
        return Verdict(True, known)
    found = bounded(limit, clock, known, lambda: solve(limit, False))
    if found.holds is not False and _is_small_and_rational(source, target):
        exactly = bounded(Fraction(0), clock, None, lambda: solve(Fraction(0), True))
        return exactly._replace(evidence=found.evidence) if exactly.holds else exactly
    if found.holds and _has_underflowed(source) and _has_underflowed(target):
        caveat = (
            "Both experiments are nearer to perfect than floats can hold, so they cannot be "
            "ordered. Use tr.Dichotomy or exact=True."
        )
        return Verdict(None, found.evidence, caveat)
    return found


def bounded(limit: Any, clock: Clock, known: Any, solve: Callable[[], Any]) -> Verdict:
    """Whether the deficiency is at most ``limit``: by ``known`` if it can say, or by a solve."""
    # A weighted deficiency is below the worst case, so it can only refute.
    if known is not None:
        holds = verdict(known.lower, known.upper, limit, proved=not known.weighted)
        if holds is not None:
            return Verdict(holds, known)
    found = solve()
    if (holds := verdict(found.lower, found.upper, limit)) is not None:
        return Verdict(holds, found)
    remedy = "a larger tol, or exact=True" if clock.time_left else "a longer time_limit"
    caveat = (
        f"The deficiency is {describe(found.lower, found.upper)}, which does not settle whether "
        f"it is within {float(limit):.2g} of 0. Give {remedy}."
    )
    return Verdict(None, found, caveat)


def rounding(source: Transition, target: Transition) -> float:
    """The error that rounding alone can give a garbling: that of the entries, and of their sums."""
    terms = sum(source.shape) + target.shape[0]
    return 8 * (max(resolution(source), resolution(target)) + terms * EPSILON)


def _is_small_and_rational(source: Transition, target: Transition) -> bool:
    (n, k), m = source.shape, target.shape[0]
    digits = exact_digits(source) + exact_digits(target)
    return digits <= _EXACT_DIGITS and (k == 2 or n + m * k <= _EXACT_ROWS)


def _floor(experiment: Transition) -> float:
    """What the entries of a column may have lost to underflow, in all."""
    formats = map(np.finfo, (np.float64, np.float32, np.float16))
    least = max(float(x.smallest_normal) for x in formats if x.eps <= resolution(experiment))
    return least * experiment.shape[0]


def _overlaps(T: Array) -> Array:
    """Σ_x √(T[x,a] T[x,b]) for each a and b, which no garbling lowers."""
    root = np.sqrt(T[:, :: -(-T.shape[1] // _OVERLAPS)])
    return root.T @ root


def _has_underflowed(experiment: Transition) -> bool:
    """Whether it has tails that ran out of the floats, and no overlap above what those may hide."""
    T, floor = experiment.matrix, _floor(experiment) ** 0.5
    if not ((T > 0) & (T < floor)).any():  # noqa: SIM300
        return False
    overlaps = _overlaps(T)
    return len(overlaps) > 1 and bool(np.triu(overlaps, 1).max() < floor**2)


def _tells_a_pair_apart_better(target: Transition, source: Transition) -> bool:
    """Whether the target beats the source on two parameters by more than each entry's rounding."""
    E, F = source.matrix, target.matrix
    # Masses that were computed through their logarithms are less accurate than one rounding.
    margin = 1 + max(1e-9, 8 * resolution(source), 8 * resolution(target))
    floor = max(_floor(source), _floor(target))
    if (_overlaps(E) > margin * _overlaps(F) + (2 * len(F) * floor) ** 0.5).any():
        return True
    k = E.shape[1]
    spread = np.unique(np.linspace(0, k - 1, min(k, _CURVES)).astype(int)).tolist()
    most = max(_CURVE_ENTRIES // (len(E) + len(F)), 1)
    pairs = itertools.islice(itertools.combinations(spread, 2), most)
    return any(_has_a_better_test(F[:, pair], E[:, pair], margin, floor) for pair in pairs)


def _has_a_better_test(F: Array, E: Array, margin: float, floor: float) -> bool:
    """Whether F beats E, on two parameters, at some ratio of the costs of the two errors.

    A likelihood-ratio test splits the mass into four sums. Its risk is made of the two that are
    errors, and is small near perfect information. Its gain over a constant answer is made of the
    two on one side, and is small near no information.
    """
    ratios = np.r_[_log_ratios(E), _log_ratios(F)]
    cuts = np.unique(np.r_[0, ratios.clip(-700, 700)])
    # The costs are at most 1, so that they do not magnify what underflow took.
    costs = np.exp(np.minimum([cuts, -cuts], 0))
    (low_e, high_e), (low_f, high_f) = (costs * _split(T, cuts) for T in (E, F))
    worse = [
        (high_e[0] + low_e[1], high_f[0] + low_f[1]),
        (low_f[0] + low_e[1], low_f[1] + low_e[0]),
        (high_f[1] + high_e[0], high_f[0] + high_e[1]),
    ]
    return any((larger > margin * smaller + 4 * floor).any() for larger, smaller in worse)


def _log_ratios(T: Array) -> Array:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.nan_to_num(np.log(T[:, 1]) - np.log(T[:, 0]))


def _split(T: Array, cuts: Array) -> Array:
    """The mass below and from each cut of the log likelihood ratio: [side, parameter, cut]."""
    ratios = _log_ratios(T)
    order = np.argsort(ratios)
    at, none = np.searchsorted(ratios[order], cuts), np.zeros((1, 2))
    below = np.vstack([none, np.cumsum(T[order], axis=0)])
    above = np.vstack([np.cumsum(T[order[::-1]], axis=0)[::-1], none])
    return np.array([below[at].T, above[at].T])
