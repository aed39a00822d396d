"""A short cut to a garbling with no error, where there plainly is one.

The G with GE = F and 1ᵀG = 1ᵀ form an affine set, and projecting on it takes two thin products.
If E has full row rank the set is one point. Otherwise, reflecting the negative entries and
projecting again soon ends inside the orthant, provided that the set passes well inside it.
"""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from lp.deficiency.certificate import normalised
from lp.deficiency.search import Search
from lp.numerics.bounds import Ending
from lp.numerics.types import Array

_MOST_REFLECTIONS = 300
_PROBED = 16  # parameters whose pairs are compared before any projection


@dataclass(frozen=True)
class _Shifted:
    """The garbling G − shares·driftᵀ, which is cheaper to apply than to write out."""

    G: Array
    shares: Array
    drift: Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.shares), len(self.drift)

    def __matmul__(self, other: Array) -> Array:
        return self.G @ other - np.multiply.outer(self.shares, self.drift @ other)

    def toarray(self) -> Array:
        return normalised(self.G - np.outer(self.shares, self.drift))


def _inverse(E: Array, F: Array) -> Array | None:
    """The P for which FP is the point of the affine set nearest to 0, or None if it is empty."""
    # Weighing each outcome by its mass makes the columns of FP sum to 1.
    masses = np.maximum(E @ np.ones(E.shape[1]), 1e-300)
    if len(E) >= E.shape[1]:
        weighted = E.T / masses
        gram = weighted @ E
        with suppress(np.linalg.LinAlgError):
            pivots = np.linalg.cholesky(gram).diagonal()
            if pivots.min() > 1e-2 * pivots.max():  # Full column rank, by a margin.
                return np.linalg.inv(gram) @ weighted
    roots = np.sqrt(masses)
    inverse = np.linalg.pinv(E / roots[:, None], rtol=1e-13) / roots
    misses = np.abs(np.linalg.multi_dot([F, inverse, E]) - F).sum(axis=0)
    return inverse if misses.max() <= 1e-6 else None


def _is_plainly_worse(E: Array, F: Array) -> bool:
    """Whether some pair of parameters overlaps more in E, which no garbling could undo."""
    step = math.ceil(E.shape[1] / _PROBED)  # Neighbours on a fine grid overlap fully in both.
    source, target = np.sqrt(E[:, ::step]), np.sqrt(F[:, ::step])
    return bool((source.T @ source - target.T @ target).max() > 1e-3)


def _has_no_interior(F: Array) -> bool:
    """Whether some outcome that occurs is impossible under a parameter, which puts zeros in G."""
    return bool(((F == 0).any(axis=1) & F.any(axis=1)).any())


def solve(search: Search, budget: float) -> Ending:
    E, F = search.E, search.F
    if _is_plainly_worse(E, F) or (inverse := _inverse(E, F)) is None:
        return Ending.FINISHED
    # A reflection changes a few rows, and all rows share the cost of keeping the sums at 1.
    G, shares, drift = F @ inverse, F @ np.full(E.shape[1], 1 / E.shape[1]), np.zeros(len(E))
    lows, record = G.min(axis=1), np.inf
    # Without an interior, reflections end too late to be worth it, unless a yes is all we need.
    hopeless = search.threshold is None and _has_no_interior(F)
    affordable = 1 if hopeless else budget / (2 * E.size * len(F))
    for count in range(math.ceil(min(affordable, _MOST_REFLECTIONS))):
        (rows,) = (lows < shares * drift.max()).nonzero()  # No other has a negative entry.
        part = G[rows]
        deficit = np.minimum(part - shares[rows, None] * drift, 0)
        lowest = deficit.min(initial=0)
        if lowest > -1e-14 or len(E) <= E.shape[1] or not search.clock.time_left:
            break
        if count % 10 == 9:
            if lowest < -0.7 * record:
                return Ending.FINISHED
            record = -lowest
        change = 2.5 * (deficit @ E @ inverse - deficit)  # E takes it to 0, so GE stays as it is.
        part += change
        G[rows], lows[rows] = part, part.min(axis=1)
        drift += change.sum(axis=0)
    garbling = _Shifted(G, shares, drift)
    stochastic = lowest == 0 and np.abs(np.ones(len(G)) @ G - drift - 1).max() <= 1e-13
    search.offer_garbling(garbling if stochastic else garbling.toarray())
    return Ending.FINISHED
