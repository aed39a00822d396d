"""The program on the entries that can matter, and the pricing of those that were left out.

A *cell* is a pair (y, θ) with F[y,θ] > 0: nowhere else can GE fall short of F. An *entry* is a
pair (y, x), and G[y,x] helps only if some cell (y, θ) has E[x,θ] > 0. A *support* is a set of
entries, held as the pattern of a sparse m×n array. With g the garbling on a support, and A the
matrix that takes g to GE on the cells, the programs are, over g ≥ 0 and S ≥ 0,

    weighted     min Σ π_θ S[y,θ]   with Ag + S ≥ F, 1ᵀG = 1ᵀ
    worst case   min t              with Ag + S ≥ F, 1ᵀG = 1ᵀ, 1ᵀS ≤ t1ᵀ

Multipliers U of the cells give every entry the *score* U[y]·E[x]. A source outcome is best sent
where its score is highest, so an entry that beats those of its column belongs in the support.
"""

import numpy as np
from scipy import sparse

from lp.deficiency.problem import Problem
from lp.deficiency.search import Search
from lp.numerics.bounds import Bounds
from lp.numerics.types import Array


def rows_of(M: sparse.csr_array) -> Array:
    """The row of each stored number."""
    return np.repeat(np.arange(M.shape[0]), np.diff(M.indptr))


def largest(values: Array, groups: Array, size: int) -> Array:
    """The largest value in each of so many groups, and at least 0."""
    result = np.zeros(size)
    np.maximum.at(result, groups, values)
    return result


def _leading(keys: Array, groups: Array, count: int) -> Array:
    """Marks the ``count`` largest keys of each group."""
    order, sizes = np.lexsort((-keys, groups)), np.bincount(groups)
    marks = np.empty(len(keys), dtype=bool)
    marks[order] = np.arange(len(keys)) - np.repeat(sizes.cumsum() - sizes, sizes) < count
    return marks


def best_entries(merits: sparse.coo_array, width: int) -> sparse.csr_array:
    """The support that has the ``width`` greatest merits of each row and of each column."""
    kept = _leading(merits.data, merits.row, width) | _leading(merits.data, merits.col, width)
    return sparse.csr_array((kept[kept], (merits.row[kept], merits.col[kept])), merits.shape)


def cut_for(accuracy: float) -> float:
    """The mass that may be cut from a column. Together the cuts cost a tenth of the accuracy."""
    return max(float(accuracy), 1e-15) / 30


def significant(T: Array, cut: float) -> Array:
    """Marks all but the least numbers of T, which in no column add up to more than ``cut``."""
    return cut / np.count_nonzero(T, axis=0) < T


def _without_tails(T: Array, cut: float) -> sparse.csr_array:
    places = np.flatnonzero(significant(T, cut))
    return sparse.csr_array((T.flat[places], np.divmod(places, T.shape[1])), T.shape)


def _root_posteriors(T: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(
        (np.sqrt(T.data / T.sum(axis=1)[rows_of(T)]), T.indices, T.indptr), T.shape
    )


class Tables:
    """A problem without its zeros and tails, nor the parameters that have no weight.

    No column of a table loses more than the mass ``cut``, nor does the prior. A garbling's error
    on the whole problem is then at most twice that above its error here, and a witness's risk gap
    at most ``cut`` below.
    """

    def __init__(self, problem: Problem, cut: float) -> None:
        self.worst, (self.n, self.m, k) = problem.worst, problem.sizes
        self.kept = np.flatnonzero(problem.prior > cut / k)
        self.prior, self.k = problem.prior[self.kept], len(self.kept)
        self.E, self.F = (_without_tails(T, cut)[:, self.kept] for T in problem[:2])
        self.parameters = self.F.indices.astype(np.intp)  # of the cells, which lie by rows
        self.order = self.n + self.k * self.worst  # the number of sums: of G, and then of S

    def on_cells(self, values: Array) -> sparse.csr_array:
        return sparse.csr_array((values, self.F.indices, self.F.indptr), self.F.shape)

    def scores(self, U: Array) -> sparse.coo_array:
        return (self.on_cells(U) @ self.E.T).tocoo()

    def likeness(self) -> sparse.coo_array:
        """For every entry that can matter, how alike the posteriors of its two outcomes are."""
        return (_root_posteriors(self.F) @ _root_posteriors(self.E).T).tocoo()

    def risk_gap(self, U: Array, scores: sparse.coo_array) -> float:
        """The lower bound that multipliers prove on the cut tables, given their scores."""
        gain = U @ self.F.data - largest(scores.data, scores.col, self.n).sum()
        return float(
            gain / max(largest(U, self.parameters, self.k).sum(), 1e-300) if self.worst else gain
        )


class SparseProgram:
    """The tables on one support, whose entries lie by rows."""

    def __init__(self, tables: Tables, support: sparse.csr_array) -> None:
        support.sort_indices()
        self.tables, self.support = tables, support
        self.rows, self.columns = rows_of(support), support.indices.astype(np.intp)
        self.places = self.rows * tables.n + self.columns  # ascending

        # Each entry's row of E, on the cells of its own row of F.
        numbers = tables.on_cells(np.arange(1, tables.F.nnz + 1))[self.rows]
        sources = tables.E[self.columns]
        shared = numbers.multiply(sources.astype(bool))
        values = sources.multiply(numbers.astype(bool)).data
        shape = support.nnz, tables.F.nnz
        self.At = sparse.csr_array((values, shared.data - 1, shared.indptr), shape)
        self.A = self.At.T

    def normalised(self, g: Array) -> Array:
        return g / np.bincount(self.columns, g)[self.columns].clip(1e-300)

    def error(self, g: Array) -> float:
        """That of the garbling in proportion to g, on the cut tables."""
        tables = self.tables
        shortfall = np.maximum(tables.F.data - self.A @ self.normalised(g), 0)
        errors = np.bincount(tables.parameters, shortfall, tables.k)
        return float(errors.max() if tables.worst else errors @ tables.prior)

    def garbling(self, g: Array) -> sparse.csr_array:
        """In proportion to g. A source outcome that has no entry may go anywhere."""
        used = g > 0
        rows, columns, g = self.rows[used], self.columns[used], g[used]
        totals = np.bincount(columns, g, self.tables.n)
        (idle,) = (totals == 0).nonzero()
        places = np.r_[rows, np.zeros_like(idle)], np.r_[columns, idle]
        values = np.r_[g / totals[columns], np.ones(len(idle))]
        return sparse.csr_array((values, places), self.support.shape)


class Draft(Bounds[tuple[SparseProgram, Array] | None, Array | None]):
    """Bounds from the cut tables, which cost so little that every iterate can have them.

    They steer the work, and prove nothing until the search has checked them on the whole tables.
    """

    def __init__(self, search: Search) -> None:
        goal = {"tol": search.tol, "rtol": search.rtol, "threshold": search.threshold}
        super().__init__((search.upper, None), (search.lower, None), **goal, clock=search.clock)
        self.search, self.cut = search, cut_for(search.tol or search.threshold or 0)
        self.tables = Tables(search.problem, self.cut)

    def is_due(self, estimated_gap: float) -> bool:
        return True

    def offer(self, program: SparseProgram, g: Array, U: Array) -> sparse.coo_array:
        """Take a garbling and multipliers, which must not be negative, and return their scores."""
        scores = self.tables.scores(U)
        self.offer_lower(self.tables.risk_gap(U, scores) - self.cut, U.copy())
        self.offer_upper(program.error(g) + 2 * self.cut, (program, g.copy()))
        return scores

    def _thinned(self, program: SparseProgram, g: Array) -> Array:
        """Without the specks that an interior point leaves, as far as the goal can spare them."""
        g, spare = program.normalised(g), max(self.tol - self.gap, 0) / 2
        for least in 1e-6, 1e-8, 1e-10, 1e-12:
            if program.error(thin := g * (g > least)) + 2 * self.cut <= self.upper + spare:
                return thin
        return g

    def hand_over(self) -> None:
        tables, search = self.tables, self.search
        if self.below is not None:
            U = np.zeros(search.F.shape)
            U[rows_of(tables.F), tables.kept[tables.parameters]] = self.below
            search.offer_multipliers(U)
        if self.above is not None:
            search.offer_garbling(self.above[0].garbling(self._thinned(*self.above)))
