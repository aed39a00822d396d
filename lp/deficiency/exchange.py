"""The worst case over many parameters, from a few of them at a time.

The least favourable prior has few atoms. So solve on a few parameters, measure the garbling's error
on all, add the worst, and repeat. The witness of the few is a witness for the whole.

The parameters come in no order. In place of the error's local maxima, each chosen parameter
brings in the worst of those that are nearer to it than to any other chosen one.
"""

import numpy as np

from lp.deficiency.certificate import total_variation
from lp.deficiency.search import Search, Solver
from lp.numerics.bounds import Ending
from lp.numerics.types import Array

_FIRST = 8  # parameters to begin with
_ROUGHNESS = 0.003  # the gap of a round, as a share of the whole's
_FINEST = 1e-14


def _spread(roots: Array, first: int) -> Array:
    """A few parameters, each as far as possible from those before it."""
    few = [first]
    for _ in range(_FIRST - 1):
        few.append(int((roots[:, few].T @ roots).max(axis=0).argmin()))
    return np.unique(few)


def _worst(roots: Array, few: Array, errors: Array) -> Array:
    """Of the parameters with more error than any of the few, the worst around each of those."""
    (above,) = (errors > errors[few].max()).nonzero()
    above = above[np.argsort(-errors[above])]
    nearest = (roots[:, few].T @ roots[:, above]).argmax(axis=0)
    return above[np.unique(nearest, return_index=True)[1]]


def _report(part: Search, few: Array, whole: Search) -> Array:
    """Offer both proofs to the whole problem; return the garbling's error at each parameter."""
    k = whole.E.shape[1]
    loss, prior = np.zeros((len(part.loss), k)), np.zeros(k)
    loss[:, few], prior[few] = part.loss, part.prior
    whole.offer_witness(loss, prior)
    errors = total_variation(part.garbling @ whole.E, whole.F)
    whole.offer_garbling(part.garbling, errors.max())
    return errors


def solve(search: Search, budget: float, solver: Solver) -> Ending:
    E, F = search.E, search.F
    roots = np.sqrt(np.vstack([E, F]))  # Their products are Hellinger's affinities.
    few = _spread(roots, int(total_variation(search.garbling @ E, F).argmax()))
    tol, finest = 1.0, max(search.tol or search.threshold or 0, _FINEST) / 2
    while not search.done and len(few) <= E.shape[1] / 2:
        if budget <= 0:
            return Ending.OUT_OF_WORK
        # A rough solution is cheaper, and lies further inside the errors' limits.
        tol = max(min(tol, _ROUGHNESS * search.gap), finest)
        part = Search(E[:, few], F[:, few], None, tol=tol, clock=search.clock.share(1))
        if (work := solver(part)) == np.inf:
            break
        budget -= work
        worst = _worst(roots, few, _report(part, few, search))
        if not len(worst) and (tol == finest or not part.converged):
            break
        few = np.r_[few, worst]
    return Ending.FINISHED
