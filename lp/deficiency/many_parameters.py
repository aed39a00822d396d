"""The Newton systems of ``normal_equations`` where parameters far outnumber source outcomes."""

import numpy as np

from lp.deficiency.cholesky import cholesky, diagonals, inverse_factors, solve
from lp.deficiency.costs import has_small_garbling
from lp.deficiency.normal_equations import Bordered, Check, blockwise, chunks, gram_blocks
from lp.numerics.types import Array

_FOLDABLE = 1e-4  # the least share of a diagonal entry that s must hold, or rounding loses it


class Folded:
    """As ``Bordered``, for M = diag(s) + YᵀY where Y has few rows.

    The columns ``out``, all of them in e, are eliminated with t. That leaves two matrices: one of
    Y's height, and one for the other columns. It is accurate while their s is not lost beside Y.
    """

    def __init__(self, s: Array, Y: Array, e: Array, out: Array) -> None:
        self.out, self.e, self.give = out, e[~out], 1 / s[out]
        self.shares, folded = self.give / self.give.sum(), Y[:, out]
        mean = folded @ self.shares
        self.folded, self.kept = folded - mean[:, None], Y[:, ~out] - np.outer(mean, self.e)
        scaled = self.folded * np.sqrt(self.give)
        self.R = inverse_factors((scaled @ scaled.T + np.eye(len(Y)))[None])[0]
        self.kept = self.R @ self.kept
        M = self.kept.T @ self.kept + np.diag(s[~out]) + np.outer(self.e, self.e / self.give.sum())
        self.L = cholesky(M, M.diagonal().copy())

    def solve(self, g: Array) -> Array:
        mean = self.shares @ g[self.out]
        free, v = self.give * (g[self.out] - mean), np.empty_like(g)
        pull = self.R @ (self.folded @ free)
        rest = solve(self.L, g[~self.out] - mean * self.e - pull @ self.kept)
        free -= self.give * ((pull + self.kept @ rest) @ self.R @ self.folded)
        v[~self.out], v[self.out] = rest, free - self.shares * (self.e @ rest)
        return v


class OnGarblingSide:
    """For many parameters: eliminates U first, which leaves blocks of order n and not k.

    With d the sum of the scalings of S and W, ρ the share of S in it, and v = (v_G, v_S), row y
    of the garbling changes by H⁻¹ (E (f[y] / d[y]) + C v), where

        H = diag(1 / D[y]) + E diag(1 / d[y]) Eᵀ        C = [I, −E diag(ρ[y])]

    Given an orthonormal ``basis`` for the source's outcomes, H is formed and solved in that.
    """

    def __init__(
        self, E: Array, D: Array, e: Array | None, check: Check, basis: Array | None = None
    ) -> None:
        (n, k), m, N = E.shape, len(D), len(E if e is None else e)
        self.basis, self.E = basis, (E := E if basis is None else basis.T @ E)
        self.d = D[:, n : n + k] + D[:, n + k :]
        self.rho, self.rest = D[:, n : n + k] / self.d, D[:, n + k :] / self.d
        self.series = self.rho * D[:, n + k :]
        H = gram_blocks(self.E.T, 1 / self.d)
        self.stiffness = 1 / D[:, :n]
        if basis is None:
            diagonals(H)[:] += self.stiffness
            condition = (diagonals(H) * D[:, :n]).max()
            self.steps = 1 + int(condition > 1e8) + int(condition > 1e14)
        else:
            H += gram_blocks(basis, self.stiffness)
            self.steps = 3
        self.R = inverse_factors(H)
        s = np.r_[np.zeros(n), self.series.sum(axis=0)][:N]

        def factor(ys: slice) -> Array:
            check()
            Y = self.R[ys] if basis is None else self.R[ys] @ basis.T
            if e is not None:
                Y = np.concatenate([Y, (self.R[ys] @ E) * -self.rho[ys, None]], axis=2)
            return Y.reshape(-1, N)

        if e is not None and has_small_garbling(n, m, k):
            Y = factor(slice(None))
            out = s > _FOLDABLE * np.einsum("ij,ij->j", Y, Y)
            if out.any():
                self.M: Folded | Bordered = Folded(s, Y, e, out)
                return
        M = np.diag(s)
        for Y in map(factor, chunks(m, N * n, N)):
            M += Y.T @ Y
        self.M = Bordered(M, M.diagonal().copy(), e)

    def _add(self, G: Array, miss: Array, U: Array, pull: Array) -> None:
        """Change G by H⁻¹ (EU + pull), row by row, and ``miss`` with it."""
        Q = self.basis
        change = blockwise(self.R, U @ self.E.T + (pull if Q is None else pull @ Q))
        G += change if Q is None else change @ Q.T
        miss -= change @ self.E

    def _improve(self, G: Array, v: Array, miss: Array, g: Array) -> None:
        """One step of refinement, since rounding here would leave Z infeasible for good.

        ``miss`` is f − GE. It is updated and never recomputed, as 1 / d magnifies its rounding.
        """
        n = len(self.E)
        self._add(G, miss, miss / self.d - self.rho * v[n:], v[:n] - G * self.stiffness)
        S = self.series * v[n:] + self.rho * miss
        step = np.zeros_like(v)
        step[: len(g)] = self.M.solve(g - np.concatenate([G.sum(axis=0), S.sum(axis=0)])[: len(g)])
        self._add(G, miss, self.rho * -step[n:], step[:n])
        v += step

    def change(self, f: Array, g: Array) -> Array:
        n, k = self.E.shape
        G, v, miss = np.zeros((len(f), n)), np.zeros(n + k), f.copy()
        for _ in range(self.steps):
            self._improve(G, v, miss, g)
        both = self.series * v[n:]
        return np.hstack([G, both + self.rho * miss, both - self.rest * miss])
