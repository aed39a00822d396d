"""The Newton systems of a sparse program.

The variables are X = [g S W], with the surplus W that makes Ag + S − W = F. U multiplies these
equations, and v the sums of G's columns and then, in the worst case, those of S. For the scaling
D = X/Z, the normal equations have one block for each target outcome, whose order is the number
of its cells. Eliminating the blocks leaves one dense matrix M of the order of v, to which an
outcome adds only where its own entries and cells meet.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpotrf

from lp.deficiency.sparse.program import SparseProgram, Tables, rows_of
from lp.numerics.cholesky import diagonals, inverse_factors, solve
from lp.numerics.clock import Clock
from lp.numerics.types import Array

_PADDING = 1.3  # the ratio of sizes up to which target outcomes are stacked
_STACK = 2**17  # the numbers that a stack adds to M, which stay in the cache


class _Stack(NamedTuple):
    """Target outcomes of about one size. Padding points past the last entry or cell."""

    entries: Array
    cells: Array
    E: Array  # [outcome, entry, cell]
    sums: Array  # the places in v of the entries, and then in the worst case of the cells
    triangles: Array  # marks what is not 0 in the blocks' factors


def _similar(sizes: Array) -> Iterator[Array]:
    order = np.argsort(sizes, kind="stable")
    while len(order):
        longest = sizes[order[-1]]
        similar = np.count_nonzero(_PADDING * sizes[order] + 4 >= longest)
        count = min(similar, _STACK // longest**2 + 1)
        order, rows = order[:-count], order[-count:]
        yield rows


def _padded(M: sparse.csr_array, rows: Array) -> Array:
    """The positions of the numbers that M stores in each of these rows."""
    firsts, ends = M.indptr[rows, None], M.indptr[rows + 1, None]
    positions = firsts + np.arange((ends - firsts).max())
    return np.where(positions < ends, positions, M.nnz)


def _stack(program: SparseProgram, rows: Array, coefficients: sparse.csr_array) -> _Stack:
    tables = program.tables
    entries, cells = _padded(program.support, rows), _padded(tables.F, rows)
    width = cells.shape[1]
    E = coefficients[entries.ravel()]
    E = sparse.csr_array((E.data, E.indices, E.indptr), (entries.size, width)).toarray()
    sums = program.columns.take(entries, mode="clip")
    if tables.worst:
        sums = np.hstack([sums, tables.n + tables.parameters.take(cells, mode="clip")])
    triangles = (cells < tables.F.nnz)[:, :, None] & np.tri(width, dtype=bool)
    return _Stack(entries, cells, E.reshape(*entries.shape, width), sums, triangles)


class Sums:
    """The dense matrix M, whose room serves every step. It is factored there, without a copy.

    In the worst case t is free, so the equations are Mv − te = r with eᵀv = 0, where e marks the
    sums of S.
    """

    def __init__(self, tables: Tables) -> None:
        self.n, self.M = tables.n, np.empty((tables.order, tables.order))
        self.e = (np.arange(tables.order) >= tables.n).astype(float) if tables.worst else None

    def factor(self, scale: Array) -> None:
        """Once the diagonal is raised by the least multiple of ``scale`` that lets it succeed."""
        M, n = self.M, self.n
        if self.e is not None:  # Changes no solution, as eᵀv = 0, but M alone tends to singular.
            M[n:, n:] += scale[n:].min()
        diagonal = M.diagonal().copy()
        for shift in 10.0 ** np.arange(-15, -3):
            diagonals(M)[:] = diagonal + shift * scale
            self.L, failed = dpotrf(M.T, lower=True, overwrite_a=True, clean=False)
            if not failed:
                self.border = None if self.e is None else solve(self.L, self.e)
                return
            for i in range(len(M)):  # The other triangle is still M's.
                M[i, i:] = M[i:, i]
        raise np.linalg.LinAlgError("the normal equations are not positive definite")

    def solve(self, r: Array) -> Array:
        v = solve(self.L, r)
        if self.border is not None:
            v -= self.border * v[self.n :].sum() / self.border[self.n :].sum()
        return v


class SparseSystem:
    """Laid out once for a program, and factored at every step."""

    def __init__(self, program: SparseProgram, dense: Sums) -> None:
        self.program, self.tables, self.dense = program, program.tables, dense
        At, F = program.At, program.tables.F
        within_rows = At.indices - F.indptr[program.rows[rows_of(At)]]
        coefficients = sparse.csr_array((At.data, within_rows, np.r_[At.indptr, At.nnz]))
        (live,) = np.diff(F.indptr).nonzero()
        sizes = np.diff(program.support.indptr + F.indptr)[live]
        self.stacks = [_stack(program, live[rows], coefficients) for rows in _similar(sizes)]

        # RᵀR inverts all the blocks at once. Its rows may be in any order.
        cells = [
            np.broadcast_to(s.cells[:, None], s.triangles.shape)[s.triangles] for s in self.stacks
        ]
        lengths = np.concatenate([s.triangles.sum(axis=2).ravel() for s in self.stacks])
        starts = np.r_[0, lengths.cumsum()]
        self.R = sparse.csr_array(
            (np.empty(starts[-1]), np.concatenate(cells), starts), (len(lengths), F.nnz)
        )
        self.Rt = self.R.T

    def parts(self, X: Array) -> tuple[Array, Array, Array]:
        """Views of g, S and W."""
        size = len(self.program.rows)
        S, W = X[size:].reshape(2, -1)
        return X[:size], S, W

    def sums(self, g: Array, S: Array) -> Array:
        tables = self.tables
        sums = np.bincount(self.program.columns, g, tables.order)
        if tables.worst:
            sums[tables.n :] = np.bincount(tables.parameters, S, tables.k)
        return sums

    def factor(self, D: Array, clock: Clock) -> None:
        M = self.dense.M
        self.D = g, S, W = self.parts(D)
        of_entries, of_sums, of_cells = np.append(g, 0), np.append(S, 0), np.append(S + W, 1)
        M[:], factors = 0, []
        for stack in self.stacks:
            clock.check()
            scaled = stack.E * of_entries[stack.entries][:, :, None]
            blocks = scaled.mT @ stack.E
            diagonals(blocks)[:] += of_cells[stack.cells]
            R = inverse_factors(blocks)
            factors.append(R[stack.triangles])
            Y = scaled @ R.mT
            if self.tables.worst:
                Y = np.concatenate([Y, R.mT * of_sums[stack.cells][:, :, None]], axis=1)
            places = len(M) * stack.sums[:, :, None] + stack.sums[:, None]
            # numpy's product with a view's own transpose is slower than with a copy.
            np.subtract.at(M.ravel(), places.ravel(), (Y @ Y.mT.copy()).ravel())
        self.R.data = self.Rt.data = np.concatenate(factors)
        totals = self.sums(g, S)
        totals[totals == 0] = 1  # A source outcome without entries has no equation.
        diagonals(M)[:] += totals
        self.dense.factor(totals)

    def change(self, residual: Array) -> Array:
        """The least change in X, as D measures it, that moves the equations by ``residual``."""
        program, tables, (g, S, W) = self.program, self.tables, self.D
        of_cells, of_sums = np.split(residual, [len(S)])
        U = self.Rt @ (self.R @ of_cells)
        v = self.dense.solve(of_sums - self.sums(g * (program.At @ U), S * U))
        levels, prior = v[program.columns], v[tables.n + tables.parameters] if tables.worst else 0
        U = self.Rt @ (self.R @ (of_cells - program.A @ (g * levels) - S * prior))
        return np.concatenate([g * (program.At @ U + levels), S * (U + prior), -W * U])
