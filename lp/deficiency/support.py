"""The Newton systems of the interior-point method when only some entries of G may be positive.

They are those of ``normal_equations.OnSourceSide``, but a target outcome with c entries adds only
a c×c block to the matrix of order N. The variables are one vector: those entries, S and W.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lp.deficiency.cholesky import diagonals, inverse_factors
from lp.deficiency.normal_equations import Bordered, Check, blockwise
from lp.numerics.types import Array

_PADDING = 1.3
_GROUP = 2**16  # products of pairs of entries in one group of rows, which stay in the cache


class _Group(NamedTuple):
    """Target outcomes with about as many entries, padded to the same number."""

    rows: Array
    entries: Array  # Padding points past the last entry.
    columns: Array  # those of the entries, then in the worst case those of S
    E: Array  # [row, entry, θ]


class Support:
    """The entries at ``flat``, which are ascending positions in a garbling with m rows."""

    def __init__(self, flat: Array, E: Array, m: int, N: int) -> None:
        (n, k), size = E.shape, len(flat)
        self.flat, self.N, self.worst, self.k = flat, N, n < N, k
        self.rows, self.columns = np.divmod(flat, n)
        cells = np.arange(m * k, dtype=np.int32).reshape(m, k).take(self.rows, axis=0)
        starts = np.arange(0, (size + 1) * k, k, dtype=np.int32)
        self.E = E = np.ascontiguousarray(E)
        self.scores = sparse.csr_array(  # takes U to U[y]·E[x]
            (E.take(self.columns, axis=0).ravel(), cells.ravel(), starts), (size, m * k)
        )

        lengths = np.bincount(self.rows, minlength=m)
        firsts, order = lengths.cumsum() - lengths, np.argsort(lengths, kind="stable")
        self._matrix = sparse.csr_array((np.empty(size), self.columns, np.r_[firsts, size]), (m, n))
        self.groups = []
        while len(order):
            longest = lengths[order[-1]]
            similar = np.count_nonzero(_PADDING * lengths[order] + 4 >= longest)
            count = min(similar, _GROUP // (longest + k) ** 2 + 1)
            order, rows = order[:-count], order[-count:]
            places = np.arange(longest)
            entries = np.where(places < lengths[rows, None], firsts[rows, None] + places, size)
            columns = np.empty((count, longest + N - n), dtype=int)
            own = self.columns.take(entries, mode="clip")
            columns[:, :longest], columns[:, longest:] = own, np.arange(n, N)
            self.groups.append(_Group(rows, entries, columns, E.take(own, axis=0)))

    def parts(self, X: Array) -> tuple[Array, Array, Array]:
        """Views of G, S and W."""
        size = len(self.flat)
        S, W = X[size:].reshape(2, -1, self.k)
        return X[:size], S, W

    def product(self, G: Array) -> Array:
        """GE."""
        self._matrix.data = G
        return self._matrix @ self.E

    def sums(self, G: Array, S: Array) -> Array:
        """Of the N columns that have a constraint on theirs."""
        sums = np.bincount(self.columns, G, self.N)
        if self.worst:
            sums[-self.k :] = S.sum(axis=0)
        return sums


def workspace(n: int, k: int) -> Array:
    """Room for every step to build its ``System`` in. Fresh pages would cost a tenth of a solve."""
    return np.empty((3, (n + k) ** 2 + _GROUP))


class System:
    """Factored for the scaling D. Only the upper triangle of its matrix is complete."""

    def __init__(
        self, support: Support, D: Array, e: Array | None, check: Check, space: Array
    ) -> None:
        self.support, self.e = support, e
        self.D, self.S, self.W = support.parts(D)
        (m, k), N = self.S.shape, support.N
        padded = np.append(self.D, 0.0)
        B, scaled = np.empty((m, k, k)), []
        for group in support.groups:
            scaled.append(group.E * padded[group.entries][:, :, None])
            B[group.rows] = scaled[-1].mT @ group.E
        diagonals(B)[:] += self.S + self.W
        self.R = R = inverse_factors(B)
        totals = support.sums(self.D, self.S)
        M, turned = space[0, : N * N].reshape(N, N), R.mT.copy()
        M[:] = 0
        sides = None if e is None else R * self.S[:, None, :]
        for group, part in zip(support.groups, scaled, strict=True):
            check()
            Y, columns = part @ turned[group.rows], group.columns
            if sides is None:
                partners = Y.mT.copy()  # numpy's product with a view's own transpose is slower.
            else:
                partners = np.concatenate([Y.mT, sides[group.rows]], axis=2)
            shape = *Y.shape[:2], columns.shape[1]
            values, cells = space[1:, : math.prod(shape)]
            cells = cells.view(np.int64)
            np.matmul(Y, partners, out=values.reshape(shape))
            np.add(N * columns[:, : shape[1], None], columns[:, None], out=cells.reshape(shape))
            np.subtract.at(M.ravel(), cells, values)
        if sides is not None:
            M[-k:, -k:] -= sides.reshape(-1, k).T @ sides.reshape(-1, k)
        diagonals(M)[:] += totals
        self.M = Bordered(M, totals, e)

    def change(self, f: Array, g: Array) -> Array:
        support, k = self.support, f.shape[1]
        U = blockwise(self.R, f)
        v = self.M.solve(g - support.sums(self.D * (support.scores @ U.ravel()), self.S * U))
        w, spread = 0.0 if self.e is None else v[-k:], v[support.columns]
        U = blockwise(self.R, f - support.product(self.D * spread) - self.S * w)
        G = self.D * (support.scores @ U.ravel() + spread)
        return np.concatenate([G, self.S * (U + w), -self.W * U], axis=None)
