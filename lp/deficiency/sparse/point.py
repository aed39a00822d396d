"""The interior-point method on a support that grows while it runs.

The dual slack of an entry is its column's *level* less its score. After each step, an entry
outside the support may score above that level. Once such violations pass a small share of the gap,
they and their near misses join the support, and the levels rise to keep the dual point feasible.
If they exceed the gap straight after that, the support was badly chosen, and the point gives up.
"""

import numpy as np
from scipy import sparse

from lp.deficiency.sparse.newton import SparseSystem, Sums
from lp.deficiency.sparse.program import Draft, SparseProgram, best_entries, largest
from lp.numerics.interior import Iterate
from lp.numerics.types import Array

_SERIOUS = 0.003  # violations, as a share of the gap
_NEAR = 100  # A near miss has at most this many times the least slack of its column.
_NEW_WIDTH = 8  # entries that join each row and each column at once
_LARGEST_NEW = 10  # entry of G, as a multiple of the gap: GE must recover as fast as the gap falls
_MOST_CHANGES = 20


def _softened(masses: Array, groups: Array) -> Array:
    """In each group, halfway in logarithms between these masses and equal ones."""
    roots = np.sqrt(masses + 0.01 / np.bincount(groups)[groups])
    return roots / np.bincount(groups, roots)[groups]


class SparseIterate(Iterate):
    """X = [g S W] and its dual slack Z, whose last part is U."""

    search: Draft
    correctors, most_centring = 6, 0.03

    def __init__(self, draft: Draft, support: sparse.csr_array) -> None:
        self.search, self.tables = draft, draft.tables
        tables, parameters = self.tables, self.tables.parameters
        self.source = _softened(tables.E @ tables.prior, np.zeros(tables.n, dtype=int))
        self.target = _softened(tables.F.data, parameters)
        self.dense, self.changes, self.has_grown, self.is_lost = Sums(tables), 0, False, False
        # A residual is summed over all parameters, and an error over one.
        self.most_residual = min(tables.k / 100, 1)
        g = self._lay_out(support)

        miss = tables.F.data - self.program.A @ g
        S = np.maximum(miss, 0) + 0.1 * self.target
        if tables.worst:
            errors = np.bincount(parameters, S)
            S += (errors.max() - errors)[parameters] * self.target
        U = tables.prior[parameters] / 2
        self.scores = tables.scores(U)
        levels = largest(self.scores.data, self.scores.col, tables.n) + self.source / 2
        self.X, self.Z = np.r_[g, S, S - miss], np.r_[self._slacks(levels, U), U, U]
        self.gap = float(self.X @ self.Z)

    def _lay_out(self, support: sparse.csr_array) -> Array:
        """Returns a garbling that is spread over the whole support."""
        tables = self.tables
        self.program = program = SparseProgram(tables, support)
        self.system = SparseSystem(program, self.dense)
        self.b = np.r_[tables.F.data, np.bincount(program.columns, minlength=tables.order) > 0]
        g = program.normalised(np.sqrt(program.At @ tables.F.data) + 1e-9)
        of_cells = self.target * tables.prior[tables.parameters]
        shares = np.sqrt(np.r_[g * self.source[program.columns], of_cells, of_cells])
        self.shares = shares / shares.sum()
        return g

    def _slacks(self, levels: Array, U: Array) -> Array:
        return levels[self.program.columns] - self.program.At @ U

    def factor(self) -> None:
        self.system.factor(self.X / self.Z, self.search.clock)

    def image(self, X: Array) -> Array:
        g, S, W = self.system.parts(X)
        sums = self.system.sums(g, S)
        if self.tables.worst:
            sums[self.tables.n :] -= sums[self.tables.n :].mean()  # t takes up their mean.
        return np.concatenate([self.program.A @ g + S - W, sums])

    def correction(self, residual: Array) -> Array:
        self.search.clock.check()
        return self.system.change(residual)

    def offer(self) -> None:
        g, U = self.system.parts(self.X)[0], self.system.parts(self.Z)[2]
        self.scores = self.search.offer(self.program, g, U)

    @property
    def is_spent(self) -> bool:
        return self.is_lost or super().is_spent

    def renewed(self) -> "SparseIterate":
        old, scores, n = self.program, self.scores, self.tables.n
        slacks, _, U = self.system.parts(self.Z)
        own = old.At @ U
        levels, best = largest(own + slacks, old.columns, n), largest(scores.data, scores.col, n)
        violation, may_grow = np.maximum(best - levels, 0).sum(), self.changes < _MOST_CHANGES
        self.is_lost = violation > self.gap and (self.has_grown or not may_grow)
        self.has_grown = violation > _SERIOUS * self.gap and may_grow and not self.is_lost
        if not self.has_grown:
            return self
        least = levels - largest(own, old.columns, n)
        spare = levels[scores.col] - scores.data
        (near,) = (spare < _NEAR * least[scores.col]).nonzero()
        near = near[~np.isin(scores.row[near] * np.int64(n) + scores.col[near], old.places)]
        rows, columns = scores.row[near], scores.col[near]
        merits = sparse.coo_array(
            (-spare[near] / self.source[columns], (rows, columns)), scores.shape
        )
        self._extend(best_entries(merits, _NEW_WIDTH), levels, np.maximum(best + least - levels, 0))
        return self

    def _extend(self, entries: sparse.csr_array, levels: Array, rise: Array) -> None:
        """Take in new entries, as near the central path as they may start."""
        old, (g, *X), (slacks, *Z) = self.program, *map(self.system.parts, (self.X, self.Z))
        self._lay_out(old.support + entries)
        kept = np.searchsorted(self.program.places, old.places)
        new_slacks = self._slacks(levels + rise, Z[1])
        new_slacks[kept] = slacks + rise[old.columns]  # A difference would lose their digits.
        centred = self.gap * self.shares[: len(new_slacks)] / new_slacks
        new_g = np.minimum(centred, min(_LARGEST_NEW * self.gap, 0.1))
        new_g[kept] = g
        self.X, self.Z = np.concatenate([new_g, *X]), np.concatenate([new_slacks, *Z])
        self.gap, self.changes = float(self.X @ self.Z), self.changes + 1
