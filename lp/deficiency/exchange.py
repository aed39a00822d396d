"""The worst case over many parameters, from a few of them at a time.

The least favourable prior has few atoms. So solve on a few parameters, measure the garbling's error
on all, add the worst, and repeat. The witness of the few is a witness for the whole.
HiGHS takes up each round from the last one's basis, until the interior-point method is cheaper.

The parameters come in no order. In place of the error's local maxima, each chosen parameter
brings in the worst of those that are nearer to it than to any other chosen one.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from lp import deficiency
from lp.deficiency import costs
from lp.deficiency.certificate import total_variation
from lp.deficiency.growing import Growing
from lp.deficiency.methods import METHODS, expected_seconds
from lp.deficiency.search import Search
from lp.numerics.types import Array, Operator, OutOfTime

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


class _Round(Search):
    """The problem on a few parameters, solved no more closely than the whole's gap deserves."""

    def __init__(self, whole: Search, few: Array, tol: float) -> None:
        E, F = whole.E[:, few], whole.F[:, few]
        super().__init__(E, F, None, tol=tol, clock=whole.clock.share(1))
        self.whole, self.few = whole, few
        self.finest = whole.tol / 2 if whole.threshold is None else _FINEST
        self._tighten()

    def _tighten(self) -> None:
        # A rough solution is cheaper, and lies further inside the errors' limits.
        self.tol = max(min(self.tol, 0.003 * self.whole.gap), self.finest)

    def report(self) -> Array:
        """Offer both proofs to the whole problem; return the garbling's error at each parameter."""
        whole, k = self.whole, self.whole.E.shape[1]
        loss, prior = np.zeros((len(self.loss), k)), np.zeros(k)
        loss[:, self.few], prior[self.few] = self.loss, self.prior
        whole.offer_witness(loss, prior)
        errors = total_variation(self.garbling @ whole.E, whole.F)
        whole.offer_garbling(self.garbling, errors.max())
        return errors

    def offer_garbling(self, G: Array | Operator, error: Any = None) -> None:
        """Where no parameter would be added, the steps go on, in place of starting again."""
        super().offer_garbling(G, error)
        if self._running == "interior_point" and self.converged:
            errors = self.report()
            if not self.whole.done and errors.max() <= errors[self.few].max():
                self._tighten()


def _plan(part: Search, finisher: str, budget: float) -> list[str]:
    """The methods for a round, given the one that ended the last."""
    names = [name for name in deficiency.plan(part) if name not in _SKIPPED]
    if "interior_point" not in names:
        return names
    at = names.index("interior_point")
    if budget < np.inf:  # What follows it can take far longer than the whole problem.
        del names[at + 1 :]
    if finisher == "interior_point":  # What gave way to it will do so again.
        del names[:at]
    elif finisher == "highs" and "highs" not in names[:at]:  # The plan knows no warm start.
        names.insert(at, "highs")
    return names


def _solve(part: Search, names: list[str], growing: Growing, budget: float) -> float:
    """Try the methods in turn while the budget lasts; return what is left of it."""
    for at, name in enumerate(names):
        if name == "highs" and "interior_point" in names[at:]:
            part._running, pivot = name, costs.growing_pivot(part.shape)
            most = int(costs.PATIENCE * costs.interior_point(part.shape) / pivot)
            with suppress(OutOfTime):
                budget -= pivot * (growing.solve(part, most) + costs.RESTART)
        elif METHODS[name].short_cut:
            deficiency.run(part, [name])
        else:
            budget -= METHODS[name].cost(part.shape)
            deficiency.run(part, names[at:] if budget > 0 else [])
            break
        if part.done:
            break
    return budget


def rounds(search: Search, budget: float) -> None:
    """Exchange while the expected seconds of the rounds are within the budget."""
    E, F = search.E, search.F
    roots = np.sqrt(np.vstack([E, F]))  # Their products are Hellinger's affinities.
    few = _spread(roots, int(total_variation(search.garbling @ E, F).argmax()))
    tol, finisher, growing = 1.0, "trivial", Growing(len(E), len(F))
    while not search.done and budget > 0 and len(few) <= E.shape[1] / 2:
        part = _Round(search, few, tol)
        if expected_seconds(part.shape) == np.inf:  # The few are too many to solve well.
            return
        budget = _solve(part, _plan(part, finisher, budget), growing, budget)
        tol, finisher = part.tol, part._running
        worst = _worst(roots, few, part.report())
        if not len(worst) and (tol == part.finest or not part.converged):
            return
        few = np.r_[few, worst]


def solve(search: Search) -> None:
    rounds(search, _BUDGET * expected_seconds(search.shape))
