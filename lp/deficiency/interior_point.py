"""The interior-point method, begun in the cheapest way that suits the shape.

The quick ways can stall where the plain one does not, so that one comes last, unless the next
method in the plan is cheaper.
"""

from contextlib import suppress

import numpy as np

from lp.deficiency import candidates, costs
from lp.deficiency.long_steps import LongSteps
from lp.deficiency.many_parameters import OnGarblingSide
from lp.deficiency.normal_equations import OnSourceSide, OnTargetSide
from lp.deficiency.program import Dense, Program
from lp.deficiency.search import Search
from lp.numerics.threads import one_thread

_MOST_ITERATIONS = 200
_LARGEST_BLOCKS = 30_000_000
_THREADED_SIZE = 300_000  # nmk
_THREADED_SUPPORT = 600  # source outcomes


def iterate(point: Program, patience: int = 30) -> None:
    """Until the search is done, or a small gap has not halved in ``patience`` steps."""
    search, gaps = point.search, [np.inf] * patience
    with np.errstate(all="ignore"):
        for _ in range(_MOST_ITERATIONS):
            try:
                point.advance()
            except np.linalg.LinAlgError:
                point.offer()  # It has not moved, and may never have been due.
                raise
            if not np.isfinite(gap := point.gap):
                return
            gaps.append(gap)
            stalled = gaps[-1 - patience] / 2 < gap < 1e-6
            if due := stalled or search.is_due(gap):
                point.offer()
                if stalled or search.done:
                    return
            point = point.renewed()
            if due and point.is_spent:
                return


def _solve(search: Search) -> None:
    (n, k), m = search.E.shape, len(search.F)
    many, worst = costs.has_many_parameters(n, k), search.weights is None
    with suppress(np.linalg.LinAlgError):
        if many:
            # Far less arithmetic, but its rounding falls on Z, where it cannot be refined away.
            iterate(Dense(search, OnGarblingSide) if worst else LongSteps(search), patience=16)
        elif costs.has_room_for_candidates(n, m, k):
            with one_thread(n < _THREADED_SUPPORT):
                iterate(candidates.Sparse(search), patience=12)
    if search.done or m * k * k > _LARGEST_BLOCKS:
        return
    if not many or search.fallback >= costs.blocks_of_parameters(search.shape):
        iterate(Dense(search, OnSourceSide if n + k * worst < m * k else OnTargetSide))


def solve(search: Search) -> None:
    with one_thread(search.E.size * len(search.F) < _THREADED_SIZE):
        _solve(search)
