"""The tests between two classes that thresholds on a score give."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from lp.numerics.types import Array


class Hull(NamedTuple):
    """The corners of the convex hull of an ROC curve, from "never class 1" to "always".

    Corner j says class 1 at the ranks from ``cuts[j]`` up if ``rising[j]``, and else at those
    below it. ``said[j, θ]`` counts the items of class θ for which it does.
    """

    cuts: Array
    rising: Array
    said: Array


def roc_hull(counts: Array) -> Hull:
    """The best thresholds, in either direction, for the counts ``[rank, class]``."""
    totals = counts[:, 0] + counts[:, 1]
    seen = np.flatnonzero(totals)
    up = down = seen
    if len(seen):  # Isotonic pooling leaves the corners in each direction.
        shares, weights = counts[seen, 1] / totals[seen], totals[seen]
        up = seen[isotonic_regression(shares, weights=weights).blocks[1:-1]]
        ends = isotonic_regression(shares, weights=weights, increasing=False).blocks[1:-1]
        down = seen[ends - 1] + 1
    cuts = np.r_[len(counts), up, down, 0]
    rising = np.r_[True, np.ones(len(up), bool), np.zeros(len(down), bool), True]
    below = np.column_stack([np.r_[0, np.cumsum(column)][cuts] for column in counts.T])
    said = np.where(rising[:, None], below[0] - below, below)

    corners: list[int] = []
    for j in np.lexsort(said.T[::-1]):
        while len(corners) > 1:
            (x0, y0), (x1, y1) = said[[corners[-1], j]] - said[corners[-2]]
            if x0 * y1 < x1 * y0:
                break
            corners.pop()
        corners.append(j)
    return Hull(cuts[corners], rising[corners], said[corners])
