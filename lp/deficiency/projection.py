"""A short cut to a garbling with no error, where there plainly is one.

The G with GE = F and 1ᵀG = 1ᵀ form an affine set, and projecting on it takes two thin products.
If E has full row rank the set is one point. Otherwise, reflecting the negative entries and
projecting again soon ends inside the orthant, provided that the set passes well inside it.
"""

import numpy as np

from lp.deficiency.search import Search
from lp.types import Array

_MOST_REFLECTIONS = 300


def _pseudo_inverse(A: Array) -> Array:
    """Through the small Gram matrix where squaring the condition number costs little."""
    if len(A) > A.shape[1]:
        values, vectors = np.linalg.eigh(A.T @ A)
        if values[0] > 1e-5 * values[-1]:
            return (vectors / values) @ vectors.T @ A.T
    return np.linalg.pinv(A, rtol=1e-13)


def solve(search: Search) -> None:
    E, F = search.E, search.F
    # Weighing each outcome by its mass makes the columns of the first G sum to 1.
    roots = np.sqrt(np.maximum(E.sum(axis=1), 1e-300))
    inverse = _pseudo_inverse(E / roots[:, None]) / roots
    if np.abs(F @ (inverse @ E) - F).sum(axis=0).max() > 1e-6:  # The affine set is empty.
        return
    G, shares = F @ inverse, F.mean(axis=1, keepdims=True)
    record = np.inf
    for count in range(_MOST_REFLECTIONS * (len(E) > E.shape[1])):
        lows = G.min(axis=1)
        rows, lowest = np.flatnonzero(lows < -1e-14), lows.min()
        if not len(rows) or not search.time_left:
            break
        if count % 10 == 9:
            if lowest < -0.7 * record:
                return
            record = -lowest
        # A change that E takes to 0 keeps GE; all rows then share the cost of keeping the sums.
        change = -2.5 * np.minimum(G[rows], 0)
        change -= change @ E @ inverse
        G[rows] += change
        G -= np.dot(shares, change.sum(axis=0, keepdims=True))
    np.maximum(G, 1e-300, out=G)
    G *= 1 / G.sum(axis=0)
    search.offer_garbling(G)
