"""The Newton systems of the interior-point method, reduced to order min(N, mk).

With the scaling D (m×N) of the columns that have a sum constraint, their rows A (N×k) of the
constraint matrix, and the scaling d (m×k) of the other variables, the system is

    B_y U[y] + Aᵀ (D[y] ∘ v)           = f[y]     where B_y = Aᵀ diag(D[y]) A + diag(d[y])
    Σ_y D[y] ∘ (A U[y]) + Δ ∘ v − t e  = g        where Δ = Σ_y D[y]
    eᵀ v                               = 0

In the worst case e marks the last k columns, and t is the free variable. In the weighted form
there is no e, no t and no last line. Each class factors it in its own way, and ``change`` gives
the step in X = [G S W] that a right side (f, g) asks for.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from lp.deficiency.cholesky import cholesky, diagonals, inverse_factors, solve
from lp.numerics.types import Array

Check = Callable[[], None]  # raises if the time is up


class System(Protocol):
    def change(self, f: Array, g: Array) -> Array: ...


Side = Callable[[Array, Array, Array | None, Check], System]  # from E, the scaling, and e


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
