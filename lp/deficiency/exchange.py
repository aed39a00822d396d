"""The worst case over many parameters, from a few of them at a time.

The least favourable prior has few atoms. So solve on a few parameters, measure the garbling's error
on all, add the worst, and repeat. The witness of the few is a witness for the whole.

The parameters come in no order. In place of the error's local maxima, each chosen parameter
brings in the worst of those that are nearer to it than to any other chosen one.
"""

import numpy as np

from lp import deficiency
from lp.certificate import total_variation
from lp.deficiency.methods import expected_seconds
from lp.deficiency.search import Search
from lp.types import Array

_FIRST = 8  # parameters to begin with
_BUDGET = 2  # the multiple of the whole problem's cost after which to give up
_FINEST = 1e-12
_SKIPPED = "exchange", "relabelling"  # in the rounds, since they have been tried on the whole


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


def _plan(part: Search, finisher: str | None, budget: float) -> list[str]:
    """The methods for a round, given the one that ended the last."""
    names = [name for name in deficiency.plan(part) if name not in _SKIPPED]
    if "interior_point" not in names:
        return names
    at = names.index("interior_point")
    if budget < np.inf:  # What follows it can take far longer than the whole problem.
        del names[at + 1 :]
    if finisher == "interior_point":  # What gave way to it will do so again.
        del names[:at]
    return names


def rounds(search: Search, budget: float) -> None:
    """Exchange while the expected seconds of the rounds are within the budget."""
    E, F = search.E, search.F
    roots = np.sqrt(np.vstack([E, F]))  # Their products are Hellinger's affinities.
    few = _spread(roots, int(total_variation(search.garbling @ E, F).argmax()))
    finest = search.tol / 2 if search.threshold is None else _FINEST
    tol, finisher = 1.0, None
    while not search.done:
        # A rough solution is cheaper, and lies further inside the errors' limits.
        tol = max(min(tol, 0.003 * search.gap), finest)
        budget -= expected_seconds(search.shape._replace(k=len(few), tol=tol, deciding=False))
        if not budget > 0 or len(few) > E.shape[1] / 2:
            return
        part = Search(E[:, few], F[:, few], None, tol=tol, clock=search.clock.share(1))
        deficiency.run(part, _plan(part, finisher, budget))
        finisher = part.running
        loss, prior = np.zeros((len(part.loss), E.shape[1])), np.zeros(E.shape[1])
        loss[:, few], prior[few] = part.loss, part.prior
        search.offer_witness(loss, prior)
        search.offer_garbling(part.garbling)
        errors = total_variation(part.garbling @ E, F)
        worst = _worst(roots, few, errors)
        if not len(worst) and (tol == finest or not part.converged):
            return
        few = np.r_[few, worst]


def solve(search: Search) -> None:
    rounds(search, _BUDGET * expected_seconds(search.shape))
