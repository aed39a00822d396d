"""The best partition for one loss and two parameters.

Its blocks are intervals in the order of the likelihood ratio. An entropy is concave, so the costs
of intervals have Monge's property: where the last block best starts does not fall as its end
rises. Each of the dynamic programme's z layers therefore takes log n passes over the outcomes.
"""

from collections.abc import Callable

import numpy as np

from lp.numerics.clock import Clock
from lp.numerics.types import Array, OutOfTime


def best_partition(P: Array, z: int, shares: Callable[[Array], Array], clock: Clock) -> Array:
    """The labels of z ≤ n blocks of the rows of P (n×2) whose ``shares`` have the least sum."""
    n, order = len(P), np.argsort(np.log(P[:, 0].clip(1e-320)) - np.log(P[:, 1].clip(1e-320)))
    sums = np.vstack([[0, 0], P[order].cumsum(axis=0)])
    least, starts = np.r_[np.inf, shares(sums[1:])], []  # least[j] is for the first j outcomes.
    for before in range(1, z):
        if not clock.time_left:
            raise OutOfTime
        least, start = _one_more_block(least, sums, before, shares)
        starts.append(start)
        clock.tick(1)
    labels, end = np.zeros(n, dtype=np.intp), n
    for start in reversed(starts):
        end = start[end]
        labels[order[:end]] += 1
    return labels


def _one_more_block(
    least: Array, sums: Array, before: int, shares: Callable[[Array], Array]
) -> tuple[Array, Array]:
    """For each end, the least cost with a block after those ``before``, and where it starts."""
    n = len(sums) - 1
    cost, start = np.full(n + 1, np.inf), np.zeros(n + 1, dtype=np.intp)
    # Ranges of ends, each with the range that its starts lie in. A pass settles the middle ends.
    first, last, low, high = np.array([[before + 1], [n], [before], [n - 1]])
    while len(first):
        end = (first + last) // 2
        sizes = np.minimum(high, end - 1) - low + 1
        offsets, owner = sizes.cumsum() - sizes, np.repeat(np.arange(len(end)), sizes)
        tried = np.arange(len(owner)) - offsets[owner] + low[owner]
        totals = least[tried] + shares(sums[end[owner]] - sums[tried])
        cost[end] = np.minimum.reduceat(totals, offsets)
        start[end] = np.minimum.reduceat(np.where(totals == cost[end][owner], tried, n), offsets)
        halves = np.c_[[first, end - 1, low, start[end]], [end + 1, last, start[end], high]]
        first, last, low, high = halves[:, halves[0] <= halves[1]]
    return cost, start
