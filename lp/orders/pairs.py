"""Comparisons on two parameters that see differences far below the rounding of 1.

Two experiments that are both all but perfect, or both all but blind, differ only in tiny entries.
A sum of positive terms keeps its relative accuracy however small it is, so each function here
compares such sums. It says whether the target F beats the source E by more than an error of
``share`` of each entry, and of ``floor`` in all from underflow, could explain.
"""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy.special import expit, kl_div, xlog1py

from lp.numerics.types import Array

_OVERLAPS = 2000  # parameters, all of whose pairs have their overlaps compared
_PAIRED = 12  # parameters, all of whose pairs are looked at closely
_PRIORS = 64  # of each of two kinds, at which informations are compared


def overlaps(T: Array) -> Array:
    """Σ_x √(T[x,a] T[x,b]) for each a and b, which no garbling or mixing lowers."""
    root = np.sqrt(T[:, :: -(-T.shape[1] // _OVERLAPS)])
    return root.T @ root


def _exceeds(larger: Array, smaller: Array, share: float, floor: float) -> bool:
    return bool(np.any(larger > (1 + share) * smaller + floor))


def _pairs(E: Array, F: Array) -> Iterator[tuple[Array, Array]]:
    """Both tables on each pair of the parameters that have the smallest positive entries."""
    least = np.minimum(*(T.min(axis=0, where=T > 0, initial=1) for T in (E, F)))
    for pair in itertools.combinations(np.argsort(least, kind="stable")[:_PAIRED], 2):
        first, second = E[:, pair], F[:, pair]
        yield first[first.any(axis=1)], second[second.any(axis=1)]


def _log_ratios(T: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(T[:, 1]) - np.log(T[:, 0])


def _cuts(E: Array, F: Array) -> Array:
    return np.unique(np.r_[0, _log_ratios(E), _log_ratios(F)].clip(-700, 700))


def has_less_overlap(E: Array, F: Array, share: float, floor: float) -> bool:
    """Whether some two parameters overlap less in F, which refutes Blackwell's order."""
    return _exceeds(overlaps(E), overlaps(F), share, 2 * floor**0.5)


def has_a_better_test(E: Array, F: Array, share: float, floor: float) -> bool:
    """Whether F wins at some ratio of the costs of two errors, which refutes Blackwell's order.

    A likelihood-ratio test splits the mass into four sums. Its risk is made of the two that are
    errors, and is small near perfect information. Its gain over a constant answer is made of the
    two on one side, and is small near no information.
    """
    for source, target in _pairs(E, F):
        cuts = _cuts(source, target)
        costs = np.exp(np.minimum([cuts, -cuts], 0))  # At most 1, so as not to magnify the floor.
        (low_e, high_e), (low_f, high_f) = (costs * _split(T, cuts) for T in (source, target))
        larger = [high_e[0] + low_e[1], low_f[0] + low_e[1], high_f[1] + high_e[0]]
        smaller = [high_f[0] + low_f[1], low_f[1] + low_e[0], high_f[0] + high_e[1]]
        if _exceeds(np.array(larger), np.array(smaller), share, 4 * floor):
            return True
    return False


def _split(T: Array, cuts: Array) -> Array:
    """The mass below and from each cut of the log likelihood ratio: [side, parameter, cut]."""
    ratios = _log_ratios(T)
    order = np.argsort(ratios)
    at, none = np.searchsorted(ratios[order], cuts), np.zeros((1, 2))
    below = np.vstack([none, np.cumsum(T[order], axis=0)])
    above = np.vstack([np.cumsum(T[order[::-1]], axis=0)[::-1], none])
    return np.array([below[at].T, above[at].T])


def informs_more(E: Array, F: Array, share: float, floor: float, *, curved: bool) -> bool:
    """Whether F has more information under some prior, which refutes "more capable".

    With ``curved``, whether that information is more curved, which refutes "less noisy". Near
    perfect information, what is left unknown is compared, and near none, what is learnt.
    """
    unknown, learnt = (_variance, _curvature) if curved else (_equivocation, _information)
    for source, target in _pairs(E, F):
        cuts = _cuts(source, target)
        odds = np.r_[cuts[:: -(-len(cuts) // _PRIORS)], np.linspace(-8, 8, _PRIORS + 1)]
        for prior in expit(np.c_[odds, -odds]):
            if _exceeds(unknown(source * prior), unknown(target * prior), share, 1000 * floor):
                return True
        source, target = (T[np.ptp(T, axis=1) > share * T[:, 0]] for T in (source, target))
        noise = share * (source.sum() + target.sum()) + floor
        for prior in np.array([[0.1, 0.9], [0.5, 0.5], [0.9, 0.1]]):
            if learnt(target, prior) > learnt(source, prior) + 10 * noise:
                return True
    return False


def _variance(joint: Array) -> Array:
    """The mean posterior variance of the parameter. It falls as the curvature rises."""
    low, high = np.sort(joint[joint.all(axis=1)]).T
    return low @ (high / (low + high))


def _equivocation(joint: Array) -> Array:
    """The mean posterior entropy of the parameter."""
    low, high = np.sort(joint[joint.all(axis=1)]).T
    return xlog1py(low + high, low / high).sum() + low @ (np.log(high) - np.log(low))


def _curvature(T: Array, prior: Array) -> Array:
    differences = T[:, 0] - T[:, 1]
    return differences @ (differences / np.maximum(T @ prior, 1e-320))


def _information(T: Array, prior: Array) -> Array:
    return kl_div(T, np.maximum(T @ prior, 1e-320)[:, None]).sum(axis=0) @ prior


def is_wider(E: Array, F: Array, share: float, floor: float) -> bool:
    """Whether two inputs of F lie further apart than any two of E, which no mixing can achieve."""
    if E.shape[1] > _OVERLAPS:
        return False
    if _exceeds(overlaps(E).min(), overlaps(F).min(), share, 2 * floor**0.5):
        return True
    # No two of E's columns differ by more than the spreads of its rows add up to.
    spread = np.ptp(E, axis=1)
    most = spread.sum() + share * E[spread > 0].max(axis=1).sum()
    least = (np.abs(F - F[:, :1]) - share * (F + F[:, :1])).clip(0).sum(axis=0)
    return _exceeds(least, most, share, floor)
