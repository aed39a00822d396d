"""The closed form for two parameters, in floats or Fractions, at the cost of a sort.

Let b_E(λ) = Σ_x min(λ E[x,0], (1−λ) E[x,1]) and g = b_E − b_F. Some garbling has errors at most
(ε₀, ε₁) exactly when the line λε₀ + (1−λ)ε₁ lies above g on [0, 1]. The worst case takes the
lowest level line, and the weighted form the line that is lowest at λ = π₀. The points where it
touches g give the witness. For the garbling, F is moved by (ε₀, ε₁) to an experiment that E
dominates, and that one is coupled with E.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from lp.deficiency.certificate import total_variation
from lp.deficiency.garblings import Entries
from lp.deficiency.search import Search
from lp.numerics.bounds import Ending
from lp.numerics.types import Array

_CHECKED_AT_ONCE = 100_000  # With more outcomes, the coupling waits until it is used.


def ascending(E: Array) -> tuple[Array, Array]:
    """The outcomes that can occur, by ascending posterior of parameter 1, and those posteriors."""
    masses = E[:, 0] + E[:, 1]
    live = np.flatnonzero(masses)
    posteriors = E[live, 1] / masses[live]
    order = np.argsort(posteriors)
    return live[order], posteriors[order]


def transported(E: Array, F: Array, check: Callable[[], None] = lambda: None) -> Entries:
    """The garbling with GE = F, which sends each target outcome its own posterior.

    Targets go from left to right. Each draws on the nearest unspent source on either side, in
    the proportion that averages to its posterior (the left-curtain coupling). Every step spends
    a source or fills a target.
    """
    (xs, p_), (ys, q) = ascending(E), ascending(F)
    sources, p, unspent = xs.tolist(), p_.tolist(), E[xs].sum(axis=1).tolist()
    rows, columns, masses = [], [], []
    left: list[int] = []
    right, n = 0, len(p)
    for y, mean, need in zip(ys.tolist(), q.tolist(), F[ys].sum(axis=1).tolist(), strict=True):
        while need > 0:
            check()
            while right < n and (p[right] <= mean or unspent[right] <= 0):
                left.append(right)
                right += 1
            while left and unspent[left[-1]] <= 0:
                left.pop()
            if left and right < n and p[left[-1]] < mean:
                i = left[-1]
                share = (mean - p[i]) / (p[right] - p[i])
                draws = [(i, 1 - share), (right, share)]
            elif left or right < n:  # An exact match, or rounding has left one side empty.
                draws = [(left[-1] if left else right, 1)]
            else:
                break
            amount, spent = need, None
            for i, share in draws:
                if amount * share >= unspent[i]:
                    amount, spent = unspent[i] / share, i
            for i, share in draws:
                mass = unspent[i] if i == spent else amount * share
                unspent[i] -= mass
                rows.append(y)
                columns.append(sources[i])
                masses.append(mass)
            need -= amount
    places = np.array([rows, columns], dtype=int)
    return Entries.normalised(places[0], places[1], np.array(masses, E.dtype), (len(F), len(E)))


@dataclass(frozen=True)
class Coupling:
    """That garbling, worked out when it is first used."""

    E: Array
    F: Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.F), len(self.E)

    @cached_property
    def _entries(self) -> Entries:
        return transported(self.E, self.F)

    def __matmul__(self, other: Array) -> Array:
        return self._entries @ other

    def toarray(self) -> Array:
        return self._entries.toarray()

    def tocoo(self) -> sparse.coo_array:
        return self._entries.tocoo()


def _running(values: Array) -> Array:
    """Sums of the first 0, 1, 2, ... rows."""
    return np.concatenate([values[:1] * 0, np.cumsum(values, axis=0)])


def _bayes_errors(E: Array, posteriors: Array, points: Array) -> Array:
    """b_E at the points, for outcomes in ascending order of posterior."""
    below = _running(E)[np.searchsorted(posteriors, points, side="right")]
    return points * (1 - below[:, 0]) + (1 - points) * below[:, 1]


def _bridge(points: Array, g: Array, at: Any) -> tuple[int, int]:
    """Where the least concave majorant of g last touches it up to ``at``, and next after."""
    split = int(np.searchsorted(points, at, side="right"))
    i, seen = 0, set()
    while i not in seen:
        seen.add(i)
        j = split + int(np.argmax((g[split:] - g[i]) / (points[split:] - points[i])))
        i = int(np.argmin((g[j] - g[:split]) / (points[j] - points[:split])))
    return i, j


def _flatten_end(F: Array, gain: Any, loss: Any) -> None:
    """Give column 0 ``gain`` and take ``loss`` from column 1, where the ratio F₁/F₀ is highest.

    The rows, in descending order of that ratio, are changed in place to share the least ratio
    that this allows.
    """
    reached = np.cumsum(F, axis=0) + np.array([gain, -loss])
    totals = reached.sum(axis=1)
    usable = np.flatnonzero((reached[:, 1] > 0) & (totals > 0))
    # With none usable, the loss takes all that there is, up to rounding.
    last = usable[np.argmax(reached[usable, 1] / totals[usable])] if len(usable) else len(F) - 1
    if len(head := F[: last + 1]):
        excess = np.maximum(head[:, 1] * reached[last, 0] - head[:, 0] * reached[last, 1], 0)
        excess = excess if len(usable) and excess.any() else head.sum(axis=1)
        head += np.outer(excess / excess.sum(), [gain, -loss])


def _moved(F: Array, e0: Any, e1: Any) -> Array:
    """The least informative experiment within (ε₀, ε₁) of F, whose posteriors are ascending."""
    if e0 + e1 == 0:
        return F
    if e0 + e1 >= total_variation(F[:, 0], F[:, 1]):
        return np.repeat(F @ np.array([[e1], [e0]]) / (e0 + e1), 2, axis=1)
    moved, middle = F.copy(), int((F[:, 0] > F[:, 1]).sum())
    _flatten_end(moved[middle:][::-1], e0, e1)
    _flatten_end(moved[:middle, ::-1], e1, e0)
    return np.maximum(moved, 0)


def solve(search: Search, budget: float) -> Ending:
    E, F, weights = search.E, search.F, search.weights
    (xs, p), (ys, q) = ascending(E), ascending(F)
    zero, one = E[0, 0] * 0, E[0, 0] * 0 + 1
    points = np.concatenate([[zero], p, [one]])  # g is convex between the source's breakpoints
    search.clock.check()
    g = _bayes_errors(E[xs], p, points)
    search.clock.check()
    g -= _bayes_errors(F[ys], q, points)
    search.clock.check()

    if weights is None:
        top = points[np.argmax(g)]
        search.offer_witness(np.array([[zero, one], [one, zero]]), np.array([top, 1 - top]))
        slope = zero
    elif 0 < weights[0] < 1:
        i, j = _bridge(points, g, weights[0])
        low, high = points[i], points[j]
        s = (high - weights[0]) / (high - low)
        middle = [s * low / weights[0], (1 - s) * (1 - high) / weights[1]]
        search.offer_witness(np.clip(np.array([[zero, one], middle, [one, zero]]), 0, 1), weights)
        slope = (g[j] - g[i]) / (high - low)
    else:  # One parameter has all the weight, and the constant garbling is best.
        return Ending.FINISHED
    search.clock.check()
    e1 = (g - slope * points).max()
    target = F * 0
    target[ys] = _moved(F[ys], max(e1 + slope, zero), max(e1, zero))

    if search.problem.exact or len(E) + len(F) <= _CHECKED_AT_ONCE:
        search.offer_garbling(transported(E, target, search.clock.check))
    else:
        errors = total_variation(target, F)
        error = errors.max() if weights is None else errors @ weights
        search.offer_garbling(Coupling(E, target), error)
    return Ending.FINISHED
