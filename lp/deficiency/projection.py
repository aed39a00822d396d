"""A short cut to a garbling with no error, where there plainly is one.

The G with GE = F and 1ᵀG = 1ᵀ form an affine set, and projecting on it takes two thin products.
If E has full row rank the set is one point. Otherwise, reflecting the negative entries and
projecting again soon ends inside the orthant, provided that the set passes well inside it.
"""

import numpy as np

from lp.certificate import normalised
from lp.deficiency.search import Search

_MOST_REFLECTIONS = 300


def solve(search: Search) -> None:
    E, F = search.E, search.F
    # Weighing each outcome by its mass makes the columns of the first G sum to 1.
    roots = np.sqrt(np.maximum(E.sum(axis=1), 1e-300))
    inverse = np.linalg.pinv(E / roots[:, None], rtol=1e-13) / roots
    G = F @ inverse
    if np.abs(G @ E - F).sum(axis=0).max() > 1e-6:  # The affine set is empty.
        return
    shares = F.mean(axis=1, keepdims=True)
    record = np.inf
    for count in range(_MOST_REFLECTIONS * (len(E) > E.shape[1])):
        lowest = G.min()
        if lowest > -1e-14 or not search.time_left:
            break
        if count % 10 == 9:
            if lowest < -0.7 * record:
                return
            record = -lowest
        np.maximum(G, -1.5 * G, out=G)
        G += shares * (1 - G.sum(axis=0))
        G += (F - G @ E) @ inverse
    search.offer_garbling(normalised(G))
