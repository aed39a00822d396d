"""Branch and bound over the ways to merge the target's outcomes into a given number of groups.

The largest gap with a actions is the largest deficiency for such a merged target. A node has
placed the first few outcomes in groups and leaves the others apart. Each of its completions is a
garbling of it, so its own deficiency bounds theirs, and a garbling proves that bound.
"""

import heapq
from typing import TypeAlias

import numpy as np
from scipy import sparse

from lp.deficiency.certificate import total_variation
from lp.numerics.types import Array
from lp.restricted.search import FixedRule, Search

# For each outcome placed so far, the first outcome of its group.
Node: TypeAlias = tuple[int, ...]


def suits(search: Search) -> bool:
    """Whether there are outcomes to merge, and a node's program is small.

    With two actions the mixed-integer solver keeps up.
    """
    return 2 < search.n_actions < len(search.F) and search.E.size * len(search.F) <= 50_000


def solve(search: Search) -> None:
    search.method = "partitions"
    (m, k), a = search.F.shape, search.n_actions
    program = FixedRule(search.E, sparse.eye_array(m * k, format="csr"), hull=False)
    heap: list[tuple[float, Node]] = [(-search.upper, (0,))]
    settled = search.lower  # the largest bound of a node that is not branched on
    while heap and not search.done:
        negated, node = heapq.heappop(heap)
        leaders = sorted(set(node))
        if len(leaders) < a and len(node) < m:  # A new group merges nothing: the bound stands.
            heapq.heappush(heap, (negated, (*node, len(node))))
        for leader in leaders:
            child = (*node, leader)
            bound, loss = _relaxation(search, program, child)
            bound, groups = min(bound, -negated), [*leaders, *range(len(child), m)]
            if len(groups) <= a:
                search.offer(np.resize(loss[groups], a * k))
            if len(groups) <= a or bound <= search.lower + search.tol:
                settled = max(settled, bound)
            else:
                heapq.heappush(heap, (-bound, child))
        search.offer_bound(max(settled, -heap[0][0]) if heap else settled)


def _relaxation(search: Search, program: FixedRule, node: Node) -> tuple[float, Array]:
    """A proved bound on the node's deficiency, and the loss that attains it."""
    merged = search.F.copy()
    merged[: len(node)] = 0
    np.add.at(merged, list(node), search.F[: len(node)])
    w, garbling = program.solve(merged, search.clock)
    return float(total_variation(garbling @ search.E, merged).sum()), w.reshape(merged.shape)
