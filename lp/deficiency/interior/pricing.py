"""The interior-point method on a candidate support of the garbling, priced after every step.

Some optimal G has at most n + mk non-zeros. The multipliers on a support give every entry a dual
slack Z[y,x] = level[x] − U[y]·E[x], in one dense product. Entries with little slack join the
support. Where one has less than none, the dual step is shortened and the column's level is
raised, so the dual point is always feasible for the whole program.

Slacks are compared per unit of an outcome's mass, and times a fixed random number. Without that,
target outcomes whose multipliers tie would all choose the same source outcomes. If the support
grows too large to pay, the iterate goes on with every entry.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lp.deficiency.garblings import Entries
from lp.deficiency.interior.points import DeficiencyIterate, Dense
from lp.deficiency.interior.systems import Bordered, Check, blockwise
from lp.deficiency.search import Search
from lp.numerics.cholesky import diagonals, inverse_factors
from lp.numerics.types import Array

_PADDING = 1.3
_GROUP = 2**16  # products of pairs of entries in one group of rows, which stay in the cache
_FREE_STEPS = 3  # After these, entries no longer leave to make room: that can cycle.
_HEAVY = 0.05  # An entry of G that is this share of its column's largest never leaves.
_DENSEST = 0.25  # the share of all entries at which the dense products are as quick
_MOST_COEFFICIENTS = 30_000_000
_SETTLED = 1e-3  # Below this gap the support grows only if some slack is negative.
_SERIOUS = 0.02  # negative slacks, as a share of the gap
_PENALTY = 5  # Raising a level costs more than it adds to the gap, as it spoils the centring.
_LENGTHS = 1.0, 0.8, 0.6, 0.4, 0.2, 0.1
_WIDENING = 1.2
_LARGEST_NEW = 0.1  # entry of G
_LOTTERY = np.float32(0.4)  # the power of the random numbers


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
    """Room for every step to build its system in. Fresh pages would cost a tenth of a solve."""
    return np.empty((3, (n + k) ** 2 + _GROUP))


class OnSupport:
    """The Newton system of ``OnSourceSide``, where only the entries on a support may be positive.

    A target outcome with c entries adds only a c×c block to the matrix of order N, of which only
    the upper triangle is complete.
    """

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


def _width(n: int, m: int, k: int) -> float:
    """The source outcomes that a typical target outcome starts with."""
    return 4 * (k + 5) / 3 + 2 * (n / m - 1)


def pays(n: int, m: int, k: int) -> bool:
    """Whether the first support is a small part of a large garbling, with n the Newton order."""
    return 8 * _width(n, m, k) <= n < m * k and m * n >= 25_000


def _least(keys: Array, quotas: Array) -> Array:
    """Marks about ``quotas[i]`` of the least keys in each row i."""
    ranks = np.minimum(quotas, keys.shape[1] - 1).astype(int)
    return keys <= np.sort(keys, axis=1)[np.arange(len(keys)), ranks, None]


def _directions(T: Array) -> Array:
    """For each outcome, the way in which it moves the posterior."""
    roots = np.sqrt(T / np.maximum(T.sum(axis=1, keepdims=True), 1e-300))
    roots -= roots.mean(axis=0)
    return (roots / np.linalg.norm(roots, axis=1, keepdims=True).clip(1e-300)).astype(np.float32)


class Priced(DeficiencyIterate):
    """X and Z hold the entries on the support, then those of S and of W."""

    def __init__(self, search: Search) -> None:
        super().__init__(search)
        (n, k), m = self.E.shape, len(self.F)
        self.correctors = 2 if n < 500 else 4
        self.width, self.space = _width(n, m, k), workspace(n, k)
        self.steps, self.has_missed = 0, False  # whether a settled support was badly wrong
        self.lots = np.random.default_rng(0).random((m, n), np.float32) ** _LOTTERY
        self.per_mass = (self.source / np.maximum(self.E @ self.prior, 1e-20)).astype(np.float32)

        unlike = 1.1 - _directions(self.F) @ _directions(self.E).T
        self.support = Support(
            np.flatnonzero(self._candidates(unlike * self.lots)), self.E, m, self.N
        )
        rows, columns = self.support.rows, self.support.columns
        G = self.target[rows] / np.bincount(columns, self.target[rows])[columns]
        slacks = self.slacks(self.F - self.support.product(G))
        X, Z, self.slack_shares = (np.concatenate(np.hsplit(x, 2), axis=None) for x in slacks)
        self._place(np.r_[G, X], np.r_[0.1 * self.source[columns], Z])

    def _place(self, X: Array, Z: Array) -> None:
        shares = self.target[self.support.rows] * self.source[self.support.columns]
        self.unit = 5 / 6 / shares.sum()
        self.shares = np.concatenate([self.unit * shares, self.slack_shares])
        self.X, self.Z, self.gap = X, Z, float(X @ Z)

    def factor(self) -> None:
        self.before = self.Z.copy()
        D = self.X / self.Z
        self.system = OnSupport(self.support, D, self.e, self.search.clock.check, self.space)

    def image(self, X: Array) -> Array:
        G, S, W = self.support.parts(X)
        return self.joined(self.support.product(G) + S - W, self.support.sums(G, S))

    def correction(self, residual: Array) -> Array:
        self.search.clock.check()
        return self.system.change(*self.parted(residual))

    def offer(self) -> None:
        support, shape = self.support, (len(self.F), len(self.E))
        self.offer_multipliers(support.parts(self.Z)[2])
        G = support.parts(self.X)[0]
        self.search.offer_garbling(Entries.normalised(support.rows, support.columns, G, shape))

    def _levels(self, Z: Array) -> tuple[Array, Array]:
        """Each source outcome's level, and U."""
        on_support, _, U = self.support.parts(Z)
        levels = np.empty(len(self.E))
        levels[self.support.columns] = on_support + self.support.scores @ U.ravel()
        return levels, U

    def _all_slacks(self, Z: Array) -> Array:
        """Of every entry of G, per unit of ``source``."""
        levels, U = self._levels(Z)
        right = np.column_stack([self.E, levels]) / self.source[:, None]
        return (np.column_stack([-U, np.ones(len(U))]) @ right.T).astype(np.float32)

    def _candidates(self, keys: Array) -> Array:
        """The best entries of each row and of each column; likelier outcomes get more."""
        m, n = keys.shape
        by_row = _least(keys * self.per_mass, self.width * (1 + m * self.target) / 2)
        per_target = np.divide(keys.T, self.target.astype(np.float32), order="C")
        by_column = _least(per_target, self.width * (m / n + m * self.source) / 10)
        return (by_row | by_column.T).ravel()

    def _shorten(self, slacks: Array) -> None:
        """Take back some of the dual step, if that costs less than raising the levels would."""
        before, doubtful = self.before, slacks.min(axis=0) < 0
        old, new = self._all_slacks(before)[:, doubtful], slacks[:, doubtful]
        step = self.Z - before

        def cost(length: float) -> float:
            lows = np.minimum((old + length * (new - old)).min(axis=0), 0)
            return length * (self.X @ step) - _PENALTY * lows @ self.source[doubtful]

        self.Z = before + min(_LENGTHS, key=cost) * step
        self.gap = float(self.X @ self.Z)

    def _extended(self, flat: Array, slacks: Array, unit: float) -> tuple[Array, Array]:
        """G and its dual slacks on another support, with the new entries near the central path."""
        (rows, columns), old = np.divmod(flat, len(self.E)), self.support.flat
        places = np.searchsorted(flat, old).clip(max=len(flat) - 1)
        (kept,) = (flat[places] == old).nonzero()
        places = places[kept]
        slacks[places] = self.Z[kept]
        products = self.gap * unit * self.target[rows] * self.source[columns]
        lacking, rise = products / _LARGEST_NEW - slacks, np.zeros(len(self.E))
        lacking[places] = 0
        np.maximum.at(rise, columns, lacking)
        slacks += rise[columns]
        # What an entry starts with upsets GE, from which a hard problem is slow to recover.
        G = (0.1 if self.has_missed else 1) * products / slacks
        G[places] = self.X[kept]
        return G, slacks

    def _move_to(self, flat: Array) -> None:
        (levels, U), size = self._levels(self.Z), len(self.support.flat)
        new = Support(flat, self.E, len(self.F), self.N)
        G, Z = self._extended(flat, levels[new.columns] - new.scores @ U.ravel(), self.unit)
        self.support = new
        self._place(np.concatenate([G, self.X[size:]]), np.concatenate([Z, self.Z[size:]]))

    def _dense(self) -> Dense:
        (levels, U), dense = self._levels(self.Z), Dense(self.search)
        whole = self._extended(np.arange(self.lots.size), (levels - U @ self.E.T).ravel(), 5 / 6)
        dense.X, dense.Z = (
            np.hstack([entries.reshape(self.lots.shape), *self.support.parts(held)[1:]])
            for entries, held in zip(whole, (self.X, self.Z), strict=True)
        )
        dense.gap = float(np.vdot(dense.X, dense.Z))
        return dense

    def renewed(self) -> DeficiencyIterate:
        support, slacks = self.support, self._all_slacks(self.Z)
        G, Z = support.parts(self.X)[0], support.parts(self.Z)[0]
        slacks.ravel()[support.flat] = Z / self.source[support.columns]
        lows = np.minimum(slacks.min(axis=0), 0)
        if self.gap < _SETTLED and not lows.any():
            return self
        self.steps += 1
        free = self.steps <= _FREE_STEPS
        if self.steps > 1 and -lows @ self.source > _SERIOUS * self.gap:
            self._shorten(slacks)
            if not free:
                self.width, self.has_missed = _WIDENING * self.width, True
        self.search.clock.check()
        slacks -= lows
        slacks *= self.lots
        slacks.ravel()[support.flat] /= 2  # A newcomer must be clearly better.
        chosen, largest = self._candidates(slacks), np.zeros(len(lows))
        np.maximum.at(largest, support.columns, G)
        chosen[support.flat[free * _HEAVY * largest[support.columns] <= G]] = True
        flat = np.flatnonzero(chosen)
        if len(flat) > min(_DENSEST * chosen.size, _MOST_COEFFICIENTS / self.E.shape[1]):
            return self._dense()
        self._move_to(flat)
        return self
