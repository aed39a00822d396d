"""The interior-point method, begun in the cheapest way that suits the shape.

The quick ways can stall where the plain one does not, so that one comes last.
"""

from contextlib import suppress

import numpy as np

from lp.deficiency.interior import pricing
from lp.deficiency.interior.points import Dense, LongSteps
from lp.deficiency.interior.systems import OnGarblingSide, OnSourceSide, OnTargetSide
from lp.deficiency.search import Search
from lp.numerics.bounds import Ending
from lp.numerics.interior import iterate
from lp.numerics.threads import one_thread

STEPS = 20  # in a typical solve
_STALLED = 1e-6
_LARGEST_BLOCKS = 30_000_000
_THREADED_SIZE = 300_000  # nmk
_THREADED_SUPPORT = 600  # source outcomes


def _has_many_parameters(n: int, k: int) -> bool:
    """Whether blocks of order n are quicker than those of order k."""
    return k > max(2 * n, 16)


def entries(n: int, m: int, k: int) -> int:
    """Of the largest arrays: the iterate with its m blocks, or the matrix that is factored."""
    block = n if _has_many_parameters(n, k) else k
    return max(m * (max(n, k) + block**2), min(max(n, k), m * k) ** 2 // 4)


def multiplications(n: int, m: int, k: int, worst: bool) -> int:
    """In forming and factoring one Newton system, whose matrix is symmetric."""
    sums = n + k * worst
    if _has_many_parameters(n, k):
        return m * n * n * k + (m * n + sums // 3) * sums**2 // 2
    order, height = sorted((sums, m * k))
    return m * (n + k) * k * k + (height + order // 3) * order**2 // 2


def _solve(search: Search, budget: float) -> Ending:
    (n, m, k), worst = search.problem.sizes, search.problem.worst
    with suppress(np.linalg.LinAlgError):
        if _has_many_parameters(n, k):
            # Far less arithmetic, but its rounding falls on Z, where it cannot be refined away.
            iterate(Dense(search, OnGarblingSide) if worst else LongSteps(search), patience=16)
        elif pricing.pays(n, m, k):
            with one_thread(n < _THREADED_SUPPORT):
                iterate(pricing.Priced(search), patience=12)
    if search.done or m * k * k > _LARGEST_BLOCKS:
        return Ending.FINISHED
    # Near a dominance, the plain way would mostly stall where a quick one has.
    is_stalled = search.lower == 0 and search.upper < _STALLED
    if budget < (np.inf if is_stalled else STEPS * m * k**3):
        return Ending.OUT_OF_WORK
    iterate(Dense(search, OnSourceSide if n + k * worst < m * k else OnTargetSide))
    return Ending.FINISHED


def solve(search: Search, budget: float) -> Ending:
    """The budget only limits the plain way, where it follows a quick one."""
    with one_thread(search.E.size * len(search.F) < _THREADED_SIZE):
        return _solve(search, budget)
