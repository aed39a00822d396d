"""The largest risk gap, Risk(L,π,E) − Risk(L,π,F), over a polytope of losses.

Both risks are concave in L, so the gap has local maxima. Alternating ascent finds a good loss,
the full deficiency caps the gap, and branch and bound closes the rest: HiGHS's mixed-integer
solver in general, and two searches that are faster where they suit.
"""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse

from lp import deficiency
from lp.numerics.types import Array, OutOfTime
from lp.restricted import mixed_integer, partitions, simplices
from lp.restricted.search import Search

_STARTS = 20


def over_hull(E: Array, F: Array, prior: Array, losses: Array, **goal: Any) -> Search:
    """A search, yet to run, of the convex hull of ``losses[j, action, θ]``, which lie in [0, 1]."""
    vertices = sparse.csr_array(losses.reshape(len(losses), -1).T)
    return Search(E, F, prior, vertices, hull=True, **goal)


def over_actions(E: Array, F: Array, prior: Array, a: int, **goal: Any) -> Search:
    """A search, yet to run, of all losses in [0, 1] with ``a`` actions."""
    return Search(E, F, prior, sparse.eye_array(a * len(prior), format="csr"), hull=False, **goal)


def run(search: Search) -> None:
    with suppress(OutOfTime):  # The bounds found so far stand.
        (_run_hull if search.hull else _run_actions)(search, np.random.default_rng(0))


def _run_hull(search: Search, rng: np.random.Generator) -> None:
    p = len(search.weights)
    for j in range(p):
        search.offer((np.arange(p) == j).astype(float))
    _cap(search)
    search.ascend_from([search.weights, *rng.dirichlet(np.full(p, 0.5), _STARTS)])
    if not search.done:
        (simplices.solve if simplices.suits(search) else mixed_integer.over_hull)(search)


def _run_actions(search: Search, rng: np.random.Generator) -> None:
    if search.n_actions == 1:
        search.offer_bound(0.0)
        return
    witness = _cap(search)
    # Actions that the target never takes can only help the source.
    used = witness[np.unique((search.F @ witness.T).argmin(axis=1))]
    starts = [np.resize(rng.permutation(used), len(search.weights)) for _ in range(_STARTS)]
    search.ascend_from(starts)
    search.reassign()
    if not search.done:
        (partitions.solve if partitions.suits(search) else mixed_integer.over_actions)(search)


def _cap(search: Search) -> Array:
    """Bound the gap by the full deficiency, and return the loss that attains that."""
    full = deficiency.solve(*search.problem, tol=search.tol / 2, clock=search.clock.share(0.5))
    search.offer_bound(float(full.upper))
    return full.loss
