"""Branch and bound over the weights of a hull, by halving simplices.

For any fixed rule of the source, the gap is at most a convex function of the weights, which is
largest at a corner. A linear program finds the rule that makes this bound least. The bound is
exact on a simplex where the target's rule is constant, so only those where it changes are halved.
"""

import heapq
import itertools

import numpy as np

from lp import minimax
from lp.numerics.types import Array
from lp.restricted.search import Search, costs


def suits(search: Search) -> bool:
    """Whether this should beat the mixed-integer solver.

    The work here grows exponentially with the losses, and there with the target's outcomes.
    """
    few_rules = search.n_actions ** min(len(search.F), 20) <= 1_000_000
    return len(search.weights) <= (3 if few_rules else 5)


def solve(search: Search) -> None:
    search.method = "simplices"
    p = len(search.weights)
    source, target = (
        costs(rows, search.basis).toarray().reshape(search.n_actions, len(rows), p)
        for rows in (search.E, search.F)
    )
    heap, tickets = [(-search.upper, 0, np.eye(p))], itertools.count(1)
    settled = search.lower  # the largest bound of a simplex that is not halved
    while heap and not search.done:
        negated, _, corners = heapq.heappop(heap)  # a column for each corner
        bound, w = _relaxation(search, source @ corners, target @ corners)
        bound = min(bound, -negated)
        search.offer(corners @ w)
        if bound <= search.lower + search.tol:
            settled = max(settled, bound)
        else:
            for half in _halves(corners):
                heapq.heappush(heap, (-bound, next(tickets), half))
        search.offer_bound(max(settled, -heap[0][0]) if heap else settled)


def _halves(corners: Array) -> Array:
    """Cut the longest edge."""
    lengths = ((corners[:, :, None] - corners[:, None, :]) ** 2).sum(axis=0)
    i, j = np.unravel_index(lengths.argmax(), lengths.shape)
    halves = np.array([corners, corners])
    halves[0, :, i] = halves[1, :, j] = (corners[:, i] + corners[:, j]) / 2
    return halves


def _relaxation(search: Search, source: Array, target: Array) -> tuple[float, Array]:
    """A proved bound and promising weights on the corners, from costs[action, outcome, corner]."""
    risk = search.F.sum(axis=1) @ target.min(axis=0)
    spent = source * search.E.sum(axis=1)[:, None]
    rule, w = minimax.least_excess(spent, risk, search.clock, presolve="off")
    return float((np.tensordot(rule, spent) - risk).max()), w
