"""A sparse garbling from one two-parameter experiment to another that it dominates."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from lp.deficiency.garblings import Entries
from lp.numerics.types import Array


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
