"""The Newton systems of the interior-point method, reduced to order min(N, mk).

With the scaling D (m×N) of the columns that have a sum constraint, their rows A (N×k) of the
constraint matrix, and the scaling d (m×k) of the other variables, the system is

    B_y U[y] + Aᵀ (D[y] ∘ v)           = f[y]     where B_y = Aᵀ diag(D[y]) A + diag(d[y])
    Σ_y D[y] ∘ (A U[y]) + Δ ∘ v − t e  = g        where Δ = Σ_y D[y]
    eᵀ v                               = 0

In the worst case e marks the last k columns, and t is the free variable. In the weighted form
there is no e, no t and no last line. Each class factors it in its own way, and ``change`` gives
the step in X = [G S W] that a right side (f, g) asks for.

Where GE all but equals F, the scalings of S and W are as small as the gap, and those of G as large
as its inverse. If E is ill-conditioned, rounding loses the one beside the other at a gap near 1e-7.
In the basis of E's singular vectors they fall on different rows, and a Cholesky factor is not
harmed by rows of different scales. ``precise`` gives the systems in that basis.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Protocol

import numpy as np

from lp.numerics.cholesky import cholesky, diagonals, inverse_factors, solve
from lp.numerics.types import Array

Check = Callable[[], None]  # raises if the time is up
_ILL = 1e3  # the condition number of E from which this is worth its cost
# A block that rounding has made too small takes too much in the subtraction, and leaves a matrix
# that is far from positive definite. Shifting that matrix much would ruin the step, so the blocks'
# diagonals are raised first. These are the shares, each with the number of shifts that it may try.
_MARGINS = (1e-15, 4), (1e-14, 4), (1e-13, 4), (1e-12, 4), (1e-11, 12)


class NewtonSystem(Protocol):
    def change(self, f: Array, g: Array) -> Array: ...


Side = Callable[[Array, Array, Array | None, Check], NewtonSystem]  # from E, the scaling, and e


def chunks(count: int, width: int, order: int) -> Iterator[slice]:
    """Pieces of a tall factor: near the cache's size, but enough to repay adding up products."""
    size = max(min(max(2**18, 4 * order**2), 2**23) // width, 1)
    return (slice(start, start + size) for start in range(0, count, size))


def gram_blocks(A: Array, D: Array) -> Array:
    """Aᵀ diag(D[y]) A for every y. For many, in one product with A's pairs of columns."""
    (N, k), m = A.shape, len(D)
    columns = np.ascontiguousarray(A.T)
    if 2 * m <= k or m * N * k < 30_000:
        blocks = np.empty((m, k, k))
        for ys in chunks(m, N * k, 0):
            np.matmul(columns * D[ys, None], A, out=blocks[ys])
        return blocks
    i, j = np.triu_indices(k)
    pairs = sum(D[:, xs] @ (columns[i, xs] * columns[j, xs]).T for xs in chunks(N, len(i), m))
    where = np.empty((k, k), dtype=int)
    where[i, j] = where[j, i] = np.arange(len(i))
    return np.take(pairs, where, axis=1)


def _scores(A: Array, D: Array, U: Array) -> Array:
    """Σ_y D[y] ∘ (A U[y])."""
    return np.einsum("kx,kx->x", U.T @ D, A.T)


class Bordered:
    """Solves Mv − te = g with eᵀv = 0, or Mv = g if there is no e. It overwrites M."""

    def __init__(self, M: Array, scale: Array, e: Array | None, tries: int = 12) -> None:
        if e is not None:  # Changes no solution, as eᵀv = 0, but M alone tends to singular.
            k = np.count_nonzero(e)
            M[-k:, -k:] += scale[-k:].min()
        self.e, self.L = e, cholesky(M, scale, tries=tries)
        self.border = None if e is None else solve(self.L, e)

    def solve(self, g: Array) -> Array:
        v = solve(self.L, g)
        if self.border is not None:
            v -= self.border * (self.e @ v) / (self.e @ self.border)
        return v


def blockwise(R: Array, f: Array) -> Array:
    """RᵀR f, for each matrix and row."""
    return ((R @ f[:, :, None]).mT @ R)[:, 0]


def multipliers(
    A: Array, D: Array, R: Array, M: Bordered, f: Array, g: Array
) -> tuple[Array, Array]:
    """U and v, from the blocks' inverse factors R and the matrix M that eliminating U leaves."""
    v = M.solve(g - _scores(A, D, blockwise(R, f)))
    return blockwise(R, f - D @ (v[:, None] * A)), v


class _ByMultipliers(ABC):
    """Finds U and v, from which the change follows."""

    def __init__(self, E: Array, D: Array, e: Array | None) -> None:
        N, eye = len(E if e is None else e), np.eye(E.shape[1])
        A = np.concatenate([E.T, eye, -eye], axis=1).T
        self._whole = A, D
        self.A, self.D = A[:N], D[:, :N]
        self.d = D[:, N:].reshape(len(D), -1, A.shape[1]).sum(axis=1)

    @abstractmethod
    def solve(self, f: Array, g: Array) -> tuple[Array, Array]: ...

    def change(self, f: Array, g: Array) -> Array:
        (A, D), (U, v) = self._whole, self.solve(f, g)
        change = U @ A.T
        change[:, : len(v)] += v
        change *= D
        return change


class OnSourceSide(_ByMultipliers):
    """Eliminates U block by block, and factors a matrix of order N."""

    def __init__(self, E: Array, D: Array, e: Array | None, check: Check) -> None:
        super().__init__(E, D, e)
        D, d, (m, k), N = self.D, self.d, self.d.shape, len(self.A)
        B = gram_blocks(E, D[:, : len(E)])
        diagonals(B)[:] += d if e is None else d + D[:, -k:]  # The rest of A is the identity.
        self.R = inverse_factors(B)
        totals = D.sum(axis=0)
        M = np.diag(totals)
        for ys in chunks(m, N * k, N):
            check()
            R = self.R[ys].reshape(-1, k)
            Y = np.empty((len(R), N))
            np.matmul(R, E.T, out=Y[:, : len(E)])
            Y[:, len(E) :] = R[:, : N - len(E)]
            Y.reshape(-1, k, N)[:] *= D[ys, None, :]
            M -= Y.T @ Y
        self.M = Bordered(M, totals, e)

    def solve(self, f: Array, g: Array) -> tuple[Array, Array]:
        return multipliers(self.A, self.D, self.R, self.M, f, g)


class OnTargetSide(_ByMultipliers):
    """Eliminates v, whose block is diagonal, and factors a matrix of order mk."""

    def __init__(self, E: Array, D: Array, e: Array | None, check: Check) -> None:
        super().__init__(E, D, e)
        A, D, d, (m, k), N = self.A, self.D, self.d, self.d.shape, len(self.A)
        self.totals = D.sum(axis=0)
        shares = D / self.totals
        M = np.zeros((m * k, m * k))
        scaled = A.T * np.sqrt(self.totals)
        for xs in chunks(N, m * k, m * k):
            check()
            Y = (shares[:, None, xs] * scaled[None, :, xs]).reshape(m * k, -1)
            M -= Y @ Y.T
        # The blocks on the diagonal weigh by D(1 − share). Near the optimum one share is almost
        # 1 and that difference is lost, so it is summed from the other shares.
        leading = shares > 0.75
        others = np.where(leading, np.where(leading, 0, shares).sum(axis=0), 1 - shares)
        B = gram_blocks(A, D * others)
        diagonals(B)[:] += d
        np.einsum("yiyj->yij", M.reshape(m, k, m, k))[:] = B
        self.border = None if e is None else e / self.totals
        if self.border is not None:
            column = (shares[:, -k:]).ravel()
            M += np.outer(column, column / self.border.sum())
        self.L = cholesky(M, M.diagonal().copy())

    def _diagonal(self, g: Array) -> Array:
        v = g / self.totals
        return v if self.border is None else v - self.border * (self.border @ g) / self.border.sum()

    def solve(self, f: Array, g: Array) -> tuple[Array, Array]:
        A, D = self.A, self.D
        U = solve(self.L, (f - D @ (self._diagonal(g)[:, None] * A)).ravel()).reshape(f.shape)
        return U, self._diagonal(g - _scores(A, D, U))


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


class Deflated:
    """``OnSourceSide``, with the parameters in another ``basis``.

    Where S and W vanish, GE = F all but implies k of the sums, and their part of the matrix is
    lost in a subtraction. So the sums of the remaining variables join as k more constraints. Those
    k directions are then exactly redundant, and can be given any weight.
    """

    def __init__(self, E: Array, D: Array, e: Array | None, check: Check, basis: Array) -> None:
        k, N = len(basis), len(E if e is None else e)
        self.basis, self.whole, self.summed = basis, D, np.vstack([E, np.eye(k)])[:N]
        self.A = A = np.vstack([E @ basis, basis, -basis])[: N + k]
        self.D = D = np.hstack([D[:, :N], D[:, N:].reshape(len(D), -1, k).sum(axis=1)])
        self.worst = e is not None  # Then the sums are of W, and t is in them as well.
        e = None if e is None else np.r_[e, np.ones(k)]
        totals = D.sum(axis=0)
        roots = np.sqrt(totals)[:, None]
        redundant = roots * np.linalg.qr(roots * A)[0]
        for margin, tries in _MARGINS:
            self.R = inverse_factors(gram_blocks(A, D), margin)
            M = np.diag(totals) + redundant @ redundant.T
            for ys in chunks(len(D), len(A) * k, len(A)):
                check()
                Y = (self.R[ys] @ A.T * D[ys, None]).reshape(-1, len(A))
                M -= Y.T @ Y
            with suppress(np.linalg.LinAlgError):
                self.M = Bordered(M, totals, e, tries)
                return
        raise np.linalg.LinAlgError("the normal equations are not positive definite")

    def change(self, f: Array, g: Array) -> Array:
        implied = f.sum(axis=0) - g @ self.summed
        f, g = f @ self.basis, np.r_[g, -implied if self.worst else implied]
        U, v = multipliers(self.A, self.D, self.R, self.M, f, g)
        change = U @ self.A.T + v
        if not self.worst:  # S and W were one variable.
            change = np.hstack([change, -change[:, -len(self.basis) :]])
        return change * self.whole


def precise(side: Side, E: Array, prior: Array) -> Side:
    """What takes this side's place near a dominance. ``OnTargetSide`` is accurate as it is."""
    if side not in (OnSourceSide, OnGarblingSide):
        return side
    weighed = E * prior  # A light parameter's S and W stay large, and must not mix with the rest.
    turned = weighed.T if side is OnSourceSide else weighed
    basis, values, _ = np.linalg.svd(turned, full_matrices=len(turned) > turned.shape[1])
    if values[0] < _ILL * values[-1]:
        return side
    if side is OnSourceSide:
        return partial(Deflated, basis=prior[:, None] * basis)
    return partial(OnGarblingSide, basis=basis)
