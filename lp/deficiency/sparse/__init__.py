"""The method for tables that are mostly zeros, or whose tails are thin.

It works on the entries of the garbling that can matter, and on a support of them where even those
are many. Each round solves on one support, and the next takes in the entries that score best.
The rounds go to an interior-point method that knows the structure of its Newton systems. HiGHS
takes over where its arrays would be too large, and on large tables where it is short of digits.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from lp.deficiency.search import Search
from lp.deficiency.sparse.point import SparseIterate
from lp.deficiency.sparse.program import (
    Draft,
    SparseProgram,
    best_entries,
    cut_for,
    largest,
    significant,
)
from lp.numerics import highs
from lp.numerics.bounds import Ending
from lp.numerics.interior import iterate
from lp.numerics.threads import one_thread
from lp.numerics.types import Array

_INDEXED = 30  # multiplications in a dense product that take as long as one in a sparse product
_LARGEST_ORDER = 8000  # of the dense matrix, which then takes 0.5 GiB
_THREADED = 4000  # the order from which scipy's threads gain more than they lose to numpy's
_LARGEST_BLOCKS = 40_000_000  # numbers in the blocks of all target outcomes
_LARGE = 20_000_000  # nmk, below which the last digits are cheaper to get on the whole tables
_FIRST_WIDTH = 12  # entries of each row and of each column in a first support
_WIDENING = 3

# Solves on a support. Returns the support that it ended on, and the scores of all entries.
_Round = Callable[[Draft, sparse.csr_array], tuple[sparse.csr_array, sparse.coo_array]]


class Demand(NamedTuple):
    """What the method needs for a problem, counted from the non-zeros of its tables."""

    entries: int  # of its largest arrays
    multiplications: int  # in a Newton step
    density: float  # the share of its numbers that matter, in the sparser table


def demand(E: Array, F: Array, worst: bool, accuracy: float = 1e-8) -> Demand:
    """On a first support. It takes two passes over each table."""
    source, target = (significant(T, cut_for(accuracy)) for T in (E, F))
    (n, k), m = E.shape, len(F)
    coefficients = int(source.sum(axis=0) @ target.sum(axis=0))  # of G, if no entry is left out
    cells = target.sum(axis=1).astype(float)
    sizes = cells + min(_FIRST_WIDTH * max(n / m, 1), n)  # of each outcome's cells and entries
    order = n + k * worst
    dense = order**2 if order <= _LARGEST_ORDER else 0
    return Demand(
        int(dense + 2 * cells @ sizes + 4 * min(coefficients, m * n)),
        int(order**3 / 6 + cells @ sizes**2 + _INDEXED * (coefficients + 4 * sizes @ sizes)),
        float(min(source.mean(), target.mean())),
    )


def _by_newton(
    draft: Draft, support: sparse.csr_array
) -> tuple[sparse.csr_array, sparse.coo_array]:
    point = SparseIterate(draft, support)
    with suppress(np.linalg.LinAlgError), one_thread(draft.tables.order < _THREADED):
        iterate(point, patience=8)
    return point.program.support, point.scores


def _by_highs(draft: Draft, support: sparse.csr_array) -> tuple[sparse.csr_array, sparse.coo_array]:
    """With the sums of G at most 1, since the rest of a column can only lessen the shortfall."""
    tables, program = draft.tables, SparseProgram(draft.tables, support)
    size, cells = support.nnz, tables.F.nnz
    of_G = sparse.coo_array((-np.ones(size), (program.columns, np.arange(size))), (tables.n, size))
    blocks: list[list[Any]] = [[program.A, sparse.eye_array(cells)], [of_G, None]]
    cost = np.r_[np.zeros(size), tables.prior[tables.parameters]]
    b = np.r_[tables.F.data, -np.ones(tables.n), np.zeros(tables.order - tables.n)]
    if tables.worst:
        of_S = sparse.coo_array((-np.ones(cells), (tables.parameters, np.arange(cells))))
        blocks = [[*row, None] for row in blocks] + [[None, of_S, np.ones((tables.k, 1))]]
        cost = np.r_[np.zeros(size + cells), 1]
    model = highs.load(cost, sparse.block_array(blocks), (b, np.inf), solver="ipm")
    x, multipliers = highs.run(model, draft.clock)
    if len(multipliers) < len(b) or not np.isfinite(np.r_[x, multipliers]).all():
        raise np.linalg.LinAlgError("HiGHS left no solution")
    U = multipliers[:cells].clip(0, None if tables.worst else cost[size:])
    return support, draft.offer(program, x[:size].clip(0), U)


def _newton_fits(draft: Draft, support: sparse.csr_array) -> bool:
    entries, cells = np.diff(support.indptr), np.diff(draft.tables.F.indptr).astype(float)
    return draft.tables.order <= _LARGEST_ORDER and cells @ (cells + entries) <= _LARGEST_BLOCKS


def _rounds(draft: Draft, support: sparse.csr_array, solved: _Round) -> sparse.csr_array:
    """Widen the support for as long as the entries outside it account for much of the gap."""
    tables, width = draft.tables, _FIRST_WIDTH
    masses = (tables.E @ tables.prior).clip(1e-300)
    while not draft.done and (solved is _by_highs or _newton_fits(draft, support)):
        support, scores = solved(draft, support)
        inside = scores.multiply(support).tocoo()
        best, own = (largest(x.data, x.col, tables.n) for x in (scores, inside))
        if draft.done or (best - own).sum() <= 0.01 * draft.gap:
            break
        width *= _WIDENING
        scores.data = (scores.data - own[scores.col]) / masses[scores.col]
        support = support + best_entries(scores, width)
    return support


def solve_from(search: Search, support: Any = None) -> sparse.csr_array:
    """Solve from the non-zeros of ``support``, an m×n array, and return the final support.

    That suits a later search on the same outcomes, whatever its parameters. By default each
    outcome is paired with those whose posteriors are most like its own, which between ordered
    families is a band.
    """
    draft = Draft(search)
    likeness = draft.tables.likeness()
    first = best_entries(likeness, _FIRST_WIDTH if support is None else 1)
    support = first if support is None else first + sparse.csr_array(support).astype(bool)
    try:
        support = _rounds(draft, support, _by_newton)
        if not _newton_fits(draft, support) or math.prod(search.problem.sizes) > _LARGE:
            # HiGHS starts afresh in each round, so a few rounds cost more than a wider support.
            if likeness.nnz <= _WIDENING**2 * support.nnz and not draft.done:
                support = support + sparse.csr_array(likeness).astype(bool)
            support = _rounds(draft, support, _by_highs)
    finally:
        draft.hand_over()
    return support


def solve(search: Search, budget: float = math.inf) -> Ending:
    solve_from(search)
    return Ending.FINISHED
