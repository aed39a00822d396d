"""The interior-point method on the few source outcomes that are in doubt.

At the optimum all but mk source outcomes go wholly to the target outcome with the best score
U[y]·E[x]. A rough U from the smoothed dual shows where most of them go. Merging those that go to
the same place leaves a small experiment. It is a garbling of the source, so its solution is a
garbling of the source too, and optimal if the new U sends every merged outcome where it was put.
Outcomes for which that fails, or nearly, are set free, and the small problem is solved again.
"""

from dataclasses import dataclass

import numpy as np

from lp.certificate import blocks, merge_rows
from lp.deficiency import fits, interior_point, smoothed
from lp.deficiency.search import Search
from lp.types import Array

_MOST_ROUNDS = 6
_WARMEST, _COLDEST = 4e-3, 1e-4  # the temperatures at which to leave the smoothed dual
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


def _leads(E: Array, U: Array, places: Array | None = None) -> tuple[Array, Array]:
    """Each outcome's place, by default its best, and its lead over the others per unit of mass."""
    chosen, leads = np.empty(len(E), dtype=int), np.empty(len(E))
    for xs in blocks(len(E), len(U)):
        scores = E[xs] @ U.T
        chosen[xs] = scores.argmax(axis=1) if places is None else places[xs]
        own = np.arange(len(scores)), chosen[xs]
        leads[xs], scores[own] = scores[own], -np.inf
        leads[xs] -= scores.max(axis=1)
    masses = E.mean(axis=1)
    return chosen, np.divide(leads, masses, out=np.full(len(E), np.inf), where=masses > 0)


def _sorted_out(search: Search) -> tuple[Array, Array]:
    """Each outcome's place, and whether that is in doubt."""
    E = search.E
    places, free = np.zeros(len(E), dtype=int), np.full(len(E), True)
    for U, tau in smoothed.path(search, np.float32):
        if tau < _WARMEST:
            places, leads = _leads(E, U)
            free = leads < _DOUBT * tau
        if search.done or tau < _COLDEST or free.sum() <= 3 * U.size + len(E) // 30:
            break
    return places, free


def solve(search: Search) -> None:
    E, F = search.E, search.F
    places, free = _sorted_out(search)
    for _ in range(_MOST_ROUNDS):
        # Where the optimum is degenerate most outcomes stay in doubt, and merging saves nothing.
        if search.done or free.mean() > 0.5 or not fits("interior_point", free.sum(), *F.shape):
            return
        classes = np.unique(np.where(free, len(F) + free.cumsum(), places), return_inverse=True)[1]
        merged = merge_rows(E, classes)
        small = Search(merged, F, search.weights, tol=search.tol / 2, time_limit=search.time_left)
        interior_point.solve(small)
        U = (1 - small.loss) * small.prior
        search.offer_multipliers(U)
        G = small.garbling
        search.offer_garbling(Merged(G if isinstance(G, np.ndarray) else G.toarray(), classes))
        if len(U) != len(F):  # No loss tells the small source from the target.
            return
        leads = _leads(E, U, places)[1]
        leads[free] = np.inf
        free[np.argsort(leads)[: 2 * (leads < 0).sum() + F.size // 2]] = True
