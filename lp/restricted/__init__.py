"""The largest risk gap, Risk(L,π,E) − Risk(L,π,F), over a polytope of losses.

Both risks are concave in L, so the gap has local maxima. Alternating ascent finds a good loss,
the full deficiency caps the gap, and branch and bound closes the rest: HiGHS's mixed-integer
solver in general, and two searches that are faster where they suit.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from lp import deficiency
from lp.deficiency.problem import Problem
from lp.numerics.bounds import Ending
from lp.numerics.types import Array
from lp.restricted import branching, mixed_integer
from lp.restricted.search import LossSearch

_STARTS = 20


def over_hull(problem: Problem, losses: Array, **goal: Any) -> LossSearch:
    """A search, yet to run, of the convex hull of ``losses[j, action, θ]``, which lie in [0, 1]."""
    vertices = sparse.csr_array(losses.reshape(len(losses), -1).T)
    return LossSearch(problem, vertices, hull=True, **goal)


def over_actions(problem: Problem, a: int, **goal: Any) -> LossSearch:
    """A search, yet to run, of all losses in [0, 1] with ``a`` actions."""
    entries = sparse.eye_array(a * len(problem.prior), format="csr")
    return LossSearch(problem, entries, hull=False, **goal)


def run(search: LossSearch) -> None:
    search.attempt("ascent", _ascend_hull if search.hull else _ascend_actions)
    search.attempt(*_closer(search))


def _suits_branching(search: LossSearch) -> bool:
    """Whether our own branch and bound should beat the mixed-integer solver's."""
    a, m = search.n_actions, len(search.F)
    if search.hull:  # Our work grows exponentially with the losses, and its with the outcomes.
        return len(search.best) <= (3 if a ** min(m, 20) <= 1_000_000 else 5)
    # There must be outcomes to merge, and a node's program must be small.
    return 2 < a < m and search.E.size * m <= 50_000


def _closer(search: LossSearch) -> tuple[str, Callable[[LossSearch, float], Ending]]:
    """The method that closes what ascent leaves of the gap."""
    if not _suits_branching(search):
        solve = mixed_integer.over_hull if search.hull else mixed_integer.over_actions
        return "mixed_integer", solve
    if search.hull:
        return "simplices", branching.by_simplices
    return "partitions", branching.by_partitions


def _ascend_hull(search: LossSearch, budget: float) -> Ending:
    rng, p = np.random.default_rng(0), len(search.best)
    for j in range(p):
        search.offer((np.arange(p) == j).astype(float))
    _cap(search)
    search.ascend_from([search.best, *rng.dirichlet(np.full(p, 0.5), _STARTS)])
    return Ending.FINISHED


def _ascend_actions(search: LossSearch, budget: float) -> Ending:
    if search.n_actions == 1:
        search.offer_bound(0.0)
        return Ending.FINISHED
    rng, witness = np.random.default_rng(0), _cap(search)
    # Actions that the target never takes can only help the source.
    used = witness[np.unique((search.F @ witness.T).argmin(axis=1))]
    search.ascend_from([np.resize(rng.permutation(used), len(search.best)) for _ in range(_STARTS)])
    search.reassign()
    return Ending.FINISHED


def _cap(search: LossSearch) -> Array:
    """Bound the gap by the full deficiency, and return the loss that attains that."""
    full = deficiency.solve(*search.problem, tol=search.tol / 2, clock=search.clock.share(0.5))
    search.offer_bound(float(full.upper))
    return full.loss
