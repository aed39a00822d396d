"""A sparse garbling from one two-parameter experiment to another that it dominates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lp.certificate import merge_rows
from lp.types import Array


def ascending(E: Array) -> tuple[Array, Array]:
    """The outcomes that can occur, by ascending posterior of parameter 1, and those posteriors."""
    masses = E[:, 0] + E[:, 1]
    live = np.flatnonzero(masses)
    posteriors = E[live, 1] / masses[live]
    order = np.argsort(posteriors)
    return live[order], posteriors[order]


def _transport(E: Array, F: Array) -> tuple[list[int], list[int], list[float]]:
    """Masses sent from source to target outcomes, so that each target gets its own posterior.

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
    return rows, columns, masses


@dataclass(frozen=True)
class Coupling:
    """The garbling G with GE = F, in floats or Fractions, worked out when it is first used."""

    E: Array
    F: Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.F), len(self.E)

    @cached_property
    def _entries(self) -> tuple[Array, Array, Array]:
        found = _transport(self.E, self.F)
        rows, columns = np.array(found[:2], dtype=int)
        masses = np.array(found[2], dtype=self.E.dtype)
        totals = merge_rows(masses, columns, len(self.E))
        idle = np.flatnonzero(totals <= 0)  # Outcomes that never occur may go anywhere.
        totals[idle] = 1
        return (
            np.r_[rows, np.zeros_like(idle)],
            np.r_[columns, idle],
            np.r_[masses / totals[columns], totals[idle]],
        )

    def __matmul__(self, other: Array) -> Array:
        rows, columns, values = self._entries
        return merge_rows((other[columns].T * values).T, rows, len(self.F))

    def toarray(self) -> Array:
        rows, columns, values = self._entries
        dense = np.zeros(self.shape, dtype=values.dtype)
        np.add.at(dense, (rows, columns), values)
        return dense
