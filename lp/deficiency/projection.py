"""A short cut to a garbling with no error, where there plainly is one.

The G with GE = F and 1ᵀG = 1ᵀ form an affine set, and projecting on it takes two thin products.
If E has full row rank the set is one point. Otherwise, reflecting the negative entries and
projecting again soon ends inside the orthant, provided that the set passes well inside it.
"""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dasum
from scipy.linalg.lapack import dgesv

from lp.deficiency import costs
from lp.deficiency.certificate import normalised
from lp.deficiency.methods import expected_seconds
from lp.deficiency.search import Search
from lp.numerics.threads import one_thread
from lp.numerics.types import Array

_MOST_REFLECTIONS = 300
_PROBED = 16  # parameters whose pairs are compared before any projection
_LARGEST_SQUARE = 64
_THREADED_SOLVE = 10_000  # entries of F, from which scipy starts threads that compete with numpy's
_ONES = np.ones(30 * _LARGEST_SQUARE)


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


def is_small_square(E: Array, F: Array) -> bool:
    return len(E) == E.shape[1] <= _LARGEST_SQUARE and len(F) <= len(_ONES)


def is_quotient(E: Array, F: Array, tol: float) -> bool:
    """Whether E is small and square, and FE⁻¹ gives each entry of F to within a share ``tol``.

    E must be stochastic. F may hold any floats: a yes shows that it is stochastic to that share.
    """
    if not is_small_square(E, F):
        return False
    with one_thread(F.size >= _THREADED_SOLVE):
        _, _, solution, singular = dgesv(E.T, F.T)
    G = solution.T
    if singular or not dasum(G.ravel()) < 1e100:
        return False
    np.maximum(G, 1e-200, out=G)
    G /= _ONES[: len(G)].dot(G)
    miss = G.dot(E)
    miss -= F
    return bool(np.count_nonzero(np.abs(miss, out=miss) <= tol * F) == F.size)


def _is_plainly_worse(E: Array, F: Array) -> bool:
    """Whether some pair of parameters overlaps more in E, which no garbling could undo."""
    step = math.ceil(E.shape[1] / _PROBED)  # Neighbours on a fine grid overlap fully in both.
    source, target = np.sqrt(E[:, ::step]), np.sqrt(F[:, ::step])
    return bool((source.T @ source - target.T @ target).max() > 1e-3)


def _has_no_interior(F: Array) -> bool:
    """Whether some outcome that occurs is impossible under a parameter, which puts zeros in G."""
    return bool(((F == 0).any(axis=1) & F.any(axis=1)).any())


def solve(search: Search) -> None:
    E, F = search.E, search.F
    if _is_plainly_worse(E, F) or (inverse := _inverse(E, F)) is None:
        return
    # A reflection changes a few rows, and all rows share the cost of keeping the sums at 1.
    G, shares, drift = F @ inverse, F @ np.full(E.shape[1], 1 / E.shape[1]), np.zeros(len(E))
    lows, record = G.min(axis=1), np.inf
    shape = search.shape
    affordable = (1 if shape.deciding else 0.05) * expected_seconds(shape) / costs.reflection(shape)
    if not shape.deciding and _has_no_interior(F):  # More would seldom repay their time.
        affordable = 1
    for count in range(math.ceil(min(affordable, _MOST_REFLECTIONS))):
        (rows,) = (lows < shares * drift.max()).nonzero()  # No other has a negative entry.
        part = G[rows]
        deficit = np.minimum(part - shares[rows, None] * drift, 0)
        lowest = deficit.min(initial=0)
        if lowest > -1e-14 or len(E) <= E.shape[1] or not search.clock.time_left:
            break
        if count % 10 == 9:
            if lowest < -0.7 * record:
                return
            record = -lowest
        change = 2.5 * (deficit @ E @ inverse - deficit)  # E takes it to 0, so GE stays as it is.
        part += change
        G[rows], lows[rows] = part, part.min(axis=1)
        drift += change.sum(axis=0)
    garbling = _Shifted(G, shares, drift)
    stochastic = lowest == 0 and np.abs(np.ones(len(G)) @ G - drift - 1).max() <= 1e-13
    search.offer_garbling(garbling if stochastic else garbling.toarray())
