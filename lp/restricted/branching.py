"""Two ways to branch, which beat the mixed-integer solver where they suit."""

import math
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from scipy import sparse

from lp import minimax
from lp.deficiency.certificate import total_variation
from lp.numerics.bounds import Ending
from lp.numerics.branching import maximise
from lp.numerics.types import Array
from lp.restricted.search import FixedRule, LossSearch, costs

# For each outcome placed so far, the first outcome of its group.
_Placed: TypeAlias = tuple[int, ...]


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
            merged = search.F.copy()
            merged[: len(child)] = 0
            np.add.at(merged, list(child), search.F[: len(child)])
            w, garbling = program.solve(merged, search.clock)
            groups = [*leaders, *range(len(child), m)]
            if is_complete := len(groups) <= a:
                search.offer(np.resize(w.reshape(m, k)[groups], a * k))
            bound = float(total_variation(garbling @ search.E, merged).sum())
            yield bound, None if is_complete else child

    root: _Placed = (0,)
    maximise(search, root, children)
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

    maximise(search, np.eye(p), children)
    return Ending.FINISHED
