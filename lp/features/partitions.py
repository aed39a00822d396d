"""Partitions of the outcomes: merging greedily, moving one, listing all, and the best intervals.

P[x,θ] is the joint distribution, and ``labels[x]`` is the block of outcome x. A ``Risk`` takes
rows of a joint distribution, on its last axis, to their shares of one or more Bayes risks, on a new
last axis. The risk of a partition is the sum over its blocks.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.special import stirling2

from lp.deficiency.certificate import blocks
from lp.numerics.clock import Clock
from lp.numerics.types import Array

Risk: TypeAlias = Callable[[Array], Array]
MergeCost: TypeAlias = Callable[[Array, Array], Array]

MOST_LISTED_OUTCOMES = 62  # A block is held as the bits of an integer.


def one_hot(labels: Array, z: int) -> Array:
    """The encoder of a partition, or of each in a stack."""
    return (labels[..., None, :] == np.arange(z)[:, None]).astype(float)


def risk_of(L: Array) -> Risk:
    """The Bayes risk of a loss matrix."""

    def risk(H: Array) -> Array:
        rows = H.reshape(-1, H.shape[-1])
        shares = np.empty(len(rows))
        for part in blocks(len(rows), len(L)):
            shares[part] = (L @ rows[part].T).min(axis=0)
        return shares.reshape(*H.shape[:-1], 1)

    return risk


def merge_greedily(P: Array, z: int, cost: MergeCost, clock: Clock) -> Array:
    """Join the cheapest pair of blocks until z are left. ``cost`` prices one row against many.

    Out of time, the blocks that are left are dealt out in turn.
    """
    n = len(P)
    H, labels = P.copy(), np.arange(n)
    if n <= z:
        return labels
    costs = np.full((n, n), np.inf)
    for a in range(n - 1):
        if not clock.time_left:
            return labels % z
        costs[a, a + 1 :] = costs[a + 1 :, a] = cost(H[a], H[a + 1 :])
    nearest, alive = costs.argmin(axis=1), np.arange(n)
    while len(alive) > z and clock.time_left:
        a = alive[costs[alive, nearest[alive]].argmin()]
        b = nearest[a]
        H[a] += H[b]
        labels[labels == b], alive = a, alive[alive != b]
        costs[a, alive] = costs[alive, a] = cost(H[a], H[alive])
        costs[:, b] = costs[a, a] = np.inf
        # A row that has come closer to a need not know it, since the row of a does.
        stale = alive[(nearest[alive] == a) | (nearest[alive] == b)]
        nearest[stale] = costs[stale].argmin(axis=1)
    return np.unique(labels, return_inverse=True)[1] % z


def risks_after_moves(risk: Risk, H: Array, rows: Array, labels: Array) -> Array:
    """The risks of the blocks H after moving each of ``rows`` from its block to each block."""
    now = risk(H)
    leaving = risk(np.maximum(H[labels] - rows, 0)) - now[labels]
    change = leaving[:, None] + risk(H + rows[:, None]) - now
    change[np.arange(len(rows)), labels] = 0
    return now.sum(axis=0) + change


def count(n: int, z: int) -> float:
    """The number of partitions of n outcomes into z blocks; infinite if they cannot be listed."""
    return np.inf if n > MOST_LISTED_OUTCOMES else stirling2(n, z, exact=True)


class AllPartitions:
    """The partitions into exactly z blocks. One with fewer is never better than a split of it."""

    def __init__(self, P: Array, z: int) -> None:
        n = len(P)
        masks, used = np.zeros((1, z), dtype=np.int64), np.zeros(1, dtype=np.int8)
        for x in range(n):
            # Outcome x joins a block or opens the next, if enough outcomes remain to fill the rest.
            block = np.arange(z, dtype=np.int8)
            after = np.maximum(used[:, None], block + 1)
            parent, chosen = np.nonzero((block <= used[:, None]) & (z - after <= n - 1 - x))
            masks, used = masks[parent], after[parent, chosen]
            masks[np.arange(len(masks)), chosen] |= 1 << x
        self._P, self._bits = P, np.arange(n)
        self._subsets, self._blocks = np.unique(masks, return_inverse=True)

    def __len__(self) -> int:
        return len(self._blocks)

    def risks(self, risk: Risk) -> Array:
        """The risks of each partition, from those of the far fewer distinct blocks."""
        parts = (self._subsets[part] for part in blocks(len(self._subsets), max(self._P.shape)))
        shares = np.concatenate([risk(self._members(part) @ self._P) for part in parts])
        return sum((shares[block] for block in self._blocks.T), np.zeros(1))

    def labels(self, i: int) -> Array:
        return self._members(self._subsets[self._blocks[i]]).argmax(axis=0)

    def keep(self, chosen: Array) -> None:
        self._blocks = self._blocks[chosen]
        needed = np.zeros(len(self._subsets), dtype=bool)
        needed[self._blocks] = True
        self._subsets, self._blocks = self._subsets[needed], (needed.cumsum() - 1)[self._blocks]

    def _members(self, masks: Array) -> Array:
        return (masks[:, None] >> self._bits & 1).astype(float)


def best_intervals(P: Array, z: int, shares: Callable[[Array], Array], clock: Clock) -> Array:
    """The labels of z ≤ n blocks of the rows of P (n×2) whose ``shares`` have the least sum.

    The blocks are intervals in the order of the likelihood ratio. An entropy is concave, so the
    costs of intervals have Monge's property: where the last block best starts does not fall as its
    end rises. Each of the dynamic programme's z layers therefore takes log n passes over the rows.
    """
    n, order = len(P), np.argsort(np.log(P[:, 0].clip(1e-320)) - np.log(P[:, 1].clip(1e-320)))
    sums = np.vstack([[0, 0], P[order].cumsum(axis=0)])
    least, starts = np.r_[np.inf, shares(sums[1:])], []  # least[j] is for the first j outcomes.
    for before in range(1, z):
        clock.check()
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
