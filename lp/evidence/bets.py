"""Lower confidence bounds on a weighted mean, by betting.

Independent items have scores Z_i, and the quantity of interest is x = Σ_θ π_θ E[Z | θ]. Give each
of the N_θ items of class θ the stake λ_θ = κπ_θ/N_θ. For centres c_θ that are fixed beforehand and
keep every factor positive, 1 + t ≤ exp(t) shows that

    exp(K − κx),  where K = Σ_i log(1 + λ_i (Z_i − c_i)) + λ_i c_i,

has mean at most 1. So has any average of such statistics, however they depend on one another, and
so has anything smaller. By Markov's inequality, each x at which the average reaches 1/α can be
ruled out at level α. The rate κ decides only how sharp that bound is.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lp.numerics.types import Array

_BOLDEST = 0.9  # the most of its wealth that a bet may lose on one item
_RATES = np.geomspace(0.5, 1e9, 97)  # the candidates for κ, each a quarter above the last


class Bet(NamedTuple):
    """The statistic exp(gain − rate · x), and its share in an average.

    Along the arrays' last axis lie alternatives, of which only an unknown one need be valid. So
    the least counts. Any earlier axes hold separate quantities.
    """

    gain: Array
    rate: Array
    share: float = 1.0


class Moments(NamedTuple):
    """What is expected of one sample's scores, for each class on the last axis."""

    sizes: Array
    centres: Array
    variances: Array

    @classmethod
    def seen(cls, sizes: Array, seen: Array, sums: Array, squares: Array) -> "Moments":
        """For ``sizes`` items to come, from ``seen`` others and one imagined surprise."""
        centres = sums / np.maximum(seen, 1e-300)
        return cls(sizes, centres, (np.maximum(squares - sums * centres, 0) + 1) / (seen + 1))

    @property
    def capacity(self) -> Array:
        """The most that the class's stakes may add up to, since a score can be as low as −1."""
        return _BOLDEST * self.sizes / (1 + np.maximum(self.centres, 0))


def penalty(stakes: Array) -> Array:
    """ψ(λ), for which log(1 + λz) ≥ λz − ψ(λ)z² whenever z ≥ −1 (Fan, Grama and Liu)."""
    return -np.log1p(-stakes) - stakes


def affordable(rate: Array, weights: Array, samples: Sequence[Moments]) -> Array:
    """The weights, cut where a class has too few items to carry its own at this rate."""
    for sample in samples:
        weights = np.minimum(weights, sample.capacity / rate)
    return weights


def stakes(rate: Array, weights: Array, sample: Moments) -> Array:
    return rate * weights / np.maximum(sample.sizes, 1e-300)


def best_rate(weights: Array, samples: Sequence[Moments], level: float) -> Array:
    """The κ whose bound is expected to be nearest, if it must reach log(1/α) = ``level``.

    Classes are on the last axis, which the result keeps with length 1.
    """
    rates = _RATES.reshape(-1, *[1] * weights.ndim)
    carried = affordable(rates, weights, samples)
    noise = sum(x.sizes * x.variances * penalty(stakes(rates, carried, x)) for x in samples)
    distance = (weights - carried + noise / rates).sum(axis=-1, keepdims=True) + level / rates
    return _RATES[distance.argmin(axis=0)]


def lower_bound(bets: Sequence[Bet], level: float) -> Array:
    """The largest x in [−1, 1] up to which the bets' average is at least exp(``level``)."""
    gains, rates = (np.array([bet[i] for bet in bets]) for i in (0, 1))
    shares = np.log([bet.share for bet in bets]).reshape(-1, *[1] * (gains.ndim - 2))
    low = np.full(gains.shape[1:-1], -1.0)
    for step in 0.5 ** np.arange(32):
        logs = (gains - rates * (low + step)[..., None]).min(axis=-1) + shares
        low = low + step * (np.logaddexp.reduce(logs, axis=0) >= level)
    return low
