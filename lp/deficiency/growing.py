"""The worst-case program in HiGHS, to which parameters are added between solves.

New rows leave the last basis dual feasible, so the dual simplex method goes on from it.
The program is that of ``simplex``, with each parameter's variables and rows side by side:

    variables   G by rows, t, then for each parameter its column of S
    rows        1ᵀG ≤ 1ᵀ, then for each parameter its column of GE + S ≥ F, and t − 1ᵀS ≥ 0
"""

from functools import cached_property

import numpy as np

from lp.deficiency import simplex
from lp.deficiency.search import Search
from lp.numerics import highs
from lp.numerics.types import Array

# Devex pricing. Steepest edges save few pivots here, and cost more for each.
_DEVEX = {"simplex_dual_edge_weight_strategy": 1}


class Growing:
    """For searches whose parameters begin with those of the search before."""

    def __init__(self, n: int, m: int) -> None:
        self.n, self.m, self.k = n, m, 0

    @cached_property
    def model(self) -> highs.Model:
        n, m = self.n, self.m
        starts = np.r_[np.arange(m * n + 1), m * n]
        sums = highs.Columns(-np.ones(m * n), np.tile(np.arange(n), m), starts, (n, m * n + 1))
        return simplex.load(np.r_[np.zeros(m * n), 1], sums, (-1, np.inf), **simplex.DUAL, **_DEVEX)

    def _add(self, E: Array, F: Array) -> None:
        n, m, new = self.n, self.m, E.shape[1]
        S = m * n + 1 + m * self.k + np.arange(new * m).reshape(new, m)
        columns, values = np.empty((new, m, n + 1), dtype=int), np.ones((new, m, n + 1))
        columns[..., :n], columns[..., n] = np.arange(m * n).reshape(m, n), S
        values[..., :n] = E.T[:, None]
        columns = np.c_[columns.reshape(new, -1), S, np.full(new, m * n)]
        values = np.c_[values.reshape(new, -1), -np.ones(S.shape), np.ones(new)]
        starts = np.arange(new)[:, None] * columns.shape[1] + np.arange(m + 1) * (n + 1)
        b = np.c_[F.T, np.zeros(new)].ravel()
        self.model.addVars(S.size, np.zeros(S.size), np.full(S.size, np.inf))
        self.model.addRows(
            len(b), b, b + np.inf, values.size, starts.ravel(), columns.ravel(), values.ravel()
        )
        self.k += new

    def solve(self, search: Search, pivots: int) -> int:
        """Offer the solution after so many pivots at most; return how many it took."""
        if search.E.shape[1] > self.k:
            self._add(search.E[:, self.k :], search.F[:, self.k :])
        self.model.setOptionValue("simplex_iteration_limit", pivots)
        x, multipliers = highs.run(self.model, search.clock)
        if len(multipliers) == self.model.getNumRow():  # A failed run may leave no solution.
            U = multipliers[self.n :].reshape(self.k, self.m + 1)[:, :-1].T
            search.offer_solution(x[: self.m * self.n].reshape(self.m, self.n), U)
        return self.model.getInfo().simplex_iteration_count
