"""Branch and bound, with two ways to branch that beat the mixed-integer solver where they suit."""

import heapq
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias, TypeVar

import numpy as np
from scipy import sparse

from lp import minimax
from lp.deficiency.certificate import merge_rows, total_variation
from lp.numerics.bounds import Bounds, Ending
from lp.numerics.types import Array
from lp.restricted.search import FixedRule, LossSearch, costs

_Node = TypeVar("_Node")
# For each outcome placed so far, the first outcome of its group.
_Placed: TypeAlias = tuple[int, ...]


def _maximise(
    bounds: Bounds[None, Any],
    root: _Node,
    children: Callable[[_Node], Iterable[tuple[float, _Node | None]]],
) -> None:
    """Lower the upper bound until the bounds are done, always at the node with the largest bound.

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


def by_partitions(search: LossSearch, budget: float) -> Ending:
    """Branch on the ways to merge the target's outcomes into as many groups as there are actions.

    The largest gap with a actions is the largest deficiency for such a merged target. A node has
    placed the first few outcomes in groups and leaves the others apart. Each of its completions is
    a garbling of it, so its own deficiency bounds theirs, and a garbling proves that bound.
    """
    (m, k), a = search.F.shape, search.n_actions
    program = FixedRule(search.E, sparse.eye_array(m * k, format="csr"), hull=False)

    def children(node: _Placed) -> Iterator[tuple[float, _Placed | None]]:
        leaders = sorted(set(node))
        if len(leaders) < a and len(node) < m:  # A new group merges nothing: the bound stands.
            yield math.inf, (*node, len(node))
        for leader in leaders:
            child = (*node, leader)
            merged = merge_rows(search.F, np.array([*child, *range(len(child), m)]), m)
            w, garbling = program.solve(merged, search.clock)
            groups = [*leaders, *range(len(child), m)]
            if is_complete := len(groups) <= a:
                search.offer(np.resize(w.reshape(m, k)[groups], a * k))
            bound = float(total_variation(garbling @ search.E, merged).sum())
            yield bound, None if is_complete else child

    root: _Placed = (0,)
    _maximise(search, root, children)
    return Ending.FINISHED


def _halves(corners: Array) -> Array:
    """Cut the longest edge of the simplex whose corners are these columns."""
    lengths = ((corners[:, :, None] - corners[:, None, :]) ** 2).sum(axis=0)
    i, j = np.unravel_index(lengths.argmax(), lengths.shape)
    halves = np.array([corners, corners])
    halves[0, :, i] = halves[1, :, j] = (corners[:, i] + corners[:, j]) / 2
    return halves


def by_simplices(search: LossSearch, budget: float) -> Ending:
    """Branch on the weights of a hull, by halving simplices.

    For any fixed rule of the source, the gap is at most a convex function of the weights, which is
    largest at a corner. A linear program finds the rule that makes this bound least. The bound is
    exact where the target's rule is constant, so only simplices in which it changes are halved.
    """
    p = len(search.best)
    source, target = (  # [action, outcome, loss]
        costs(rows, search.basis).toarray().reshape(search.n_actions, len(rows), p)
        for rows in (search.E, search.F)
    )

    def children(corners: Array) -> Iterator[tuple[float, Array]]:
        for half in _halves(corners):
            risk = search.F.sum(axis=1) @ (target @ half).min(axis=0)
            spent = source @ half * search.E.sum(axis=1)[:, None]
            rule, w = minimax.least_excess(spent, risk, search.clock, presolve="off")
            search.offer(half @ w)
            yield float((np.tensordot(rule, spent) - risk).max()), half

    _maximise(search, np.eye(p), children)
    return Ending.FINISHED
