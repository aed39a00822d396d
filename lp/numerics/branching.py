"""Branch and bound for a maximum, always on the node with the largest bound."""

import heapq
import itertools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from lp.numerics.bounds import Bounds

_Node = TypeVar("_Node")


def maximise(
    bounds: Bounds[None, Any],
    root: _Node,
    children: Callable[[_Node], Iterable[tuple[float, _Node | None]]],
) -> None:
    """Lower the upper bound until the bounds are done.

    ``children`` splits a node into parts, each with a bound on all that lies in it. A part that
    needs no more splitting is None. It must offer the bounds any solution that it comes upon.
    """
    tickets = itertools.count()
    heap = [(-bounds.upper, next(tickets), root)]
    settled = bounds.lower  # the largest bound of a part that is not split
    while heap and not bounds.done:
        negated, _, node = heapq.heappop(heap)
        for own, child in children(node):
            bound = min(own, -negated)
            if child is None or bound <= bounds.lower + bounds.tol:
                settled = max(settled, bound)
            else:
                heapq.heappush(heap, (-bound, next(tickets), child))
        bounds.offer_upper(max(settled, bounds.lower, -heap[0][0] if heap else settled), None)
