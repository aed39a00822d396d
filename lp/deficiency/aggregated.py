"""The interior-point method on the few source outcomes that are in doubt.

At the optimum all but mk source outcomes go wholly to the target outcome with the best score
U[y]·E[x]. A rough U from the smoothed dual shows where most of them go. Merging those that go to
the same place leaves a small experiment. It is a garbling of the source, so its solution is a
garbling of the source too, and optimal if the new U sends every merged outcome where it was put.
Outcomes for which that fails, or nearly, are set free, and the small problem is solved again.

Two rows of the optimal U may be equal, which leaves a whole crowd of outcomes in doubt between
them. Any split of the crowd with the right sums will do, so it is merged too, into coarse cells.
"""

from dataclasses import dataclass

import numpy as np

from lp.deficiency import smoothed
from lp.deficiency.certificate import blocks, merge_rows
from lp.deficiency.search import Search, Solver
from lp.numerics.bounds import Ending
from lp.numerics.types import Array, dense

_MOST_ROUNDS = 6
_WARMEST, _COLDEST = 4e-3, 1e-4  # the temperatures at which to leave the smoothed dual
_CROWD = 200  # outcomes in doubt between the same two places
_CUTS = 5
_DOUBT = 8  # temperatures of lead, below which an outcome may yet change its place


@dataclass(frozen=True)
class Merged:
    """The garbling that merges outcomes by their ``classes``, then applies G."""

    G: Array
    classes: Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.G), len(self.classes)

    def __matmul__(self, other: Array) -> Array:
        return self.G @ merge_rows(other, self.classes)

    def toarray(self) -> Array:
        return self.G[:, self.classes]


def _leads(E: Array, U: Array, places: Array | None = None) -> tuple[Array, Array, Array]:
    """Each outcome's place, by default its best; its rival; and its lead per unit of mass."""
    chosen, rivals, leads = np.empty(len(E), int), np.empty(len(E), int), np.empty(len(E))
    for xs in blocks(len(E), len(U)):
        scores = E[xs] @ U.T
        chosen[xs] = scores.argmax(axis=1) if places is None else places[xs]
        each = np.arange(len(scores))
        leads[xs], scores[each, chosen[xs]] = scores[each, chosen[xs]], -np.inf
        rivals[xs] = scores.argmax(axis=1)
        leads[xs] -= scores[each, rivals[xs]]
    masses = E.mean(axis=1)
    return chosen, rivals, np.divide(leads, masses, out=np.full(len(E), np.inf), where=masses > 0)


def _cells(E: Array, leads: Array) -> Array:
    """Cut a crowd at the quartiles of its leads, and at the medians of a few of its posteriors."""
    posteriors = E[:, :_CUTS] / E.sum(axis=1, keepdims=True)
    sides = (posteriors > np.median(posteriors, axis=0)) @ 2 ** np.arange(posteriors.shape[1])
    return 4 * sides + np.searchsorted(np.quantile(leads, (0.25, 0.5, 0.75)), leads)


def _sorted_out(search: Search) -> Array:
    """A key for each outcome, shared by those to be merged. A free outcome x has −1 − x."""
    E, m = search.E, len(search.F)
    keys, doubtful = -1 - np.arange(len(E)), None
    for U, tau in smoothed.path(search, np.float32):
        if tau < _WARMEST:
            places, rivals, leads = _leads(E, U)
            doubtful = leads < _DOUBT * tau
            if tau < _COLDEST or doubtful.sum() <= 3 * U.size + len(E) // 30:
                break
        if search.done:
            return keys
    if doubtful is None:
        return keys
    keys[~doubtful] = places[~doubtful]
    pairs = np.where(doubtful, places * m + rivals, -1)
    contested, sizes = np.unique(pairs[doubtful], return_counts=True)
    for pair in contested[sizes > _CROWD]:
        crowd = pairs == pair
        keys[crowd] = m + pair * 4 * 2**_CUTS + _cells(E[crowd], leads[crowd])
    return keys


def solve(search: Search, budget: float, solver: Solver) -> Ending:
    E, F = search.E, search.F
    keys = _sorted_out(search)
    for _ in range(_MOST_ROUNDS):
        classes = np.unique(keys, return_inverse=True)[1]
        size = classes.max() + 1
        if search.done or size > len(E) / 2:
            break
        merged = merge_rows(E, classes)
        small = Search(merged, F, search.weights, tol=search.tol / 2, clock=search.clock.share(1))
        if solver(small) == np.inf:
            break
        U = (1 - small.loss) * small.prior
        search.offer_multipliers(U)
        G = dense(small.garbling)
        search.offer_garbling(Merged(G, classes))
        if len(U) != len(F):  # No loss tells the small source from the target.
            break
        leads = _leads(E, U, G.argmax(axis=0)[classes])[2]
        leads[keys < 0] = np.inf
        freed = np.argsort(leads)[: min(2 * (leads < 0).sum(), size) + F.size // 2]
        keys[freed] = -1 - freed
    return Ending.FINISHED
