"""The Newton systems of the interior-point method, reduced to order min(n, mk).

With the scaling D (m×N) of the columns that have a sum constraint, their rows A (N×k) of the
constraint matrix, and the scaling d (m×k) of the other variables, the system is

    B_y U[y] + Aᵀ (D[y] ∘ v)           = f[y]     where B_y = Aᵀ diag(D[y]) A + diag(d[y])
    Σ_y D[y] ∘ (A U[y]) + Δ ∘ v − t e  = g        where Δ = Σ_y D[y]
    eᵀ v                               = 0

In the worst case e marks the last k columns, and t is the free variable. In the weighted form
there is no e, no t and no last line.
"""

from collections.abc import Iterator

import numpy as np

from lp.deficiency.cholesky import cholesky, diagonals, inverse_factors, solve
from lp.types import Array


def _chunks(count: int, width: int, order: int) -> Iterator[slice]:
    """Pieces of a tall factor: near the cache's size, but enough to repay adding up products."""
    size = max(min(max(2**18, 4 * order**2), 2**23) // width, 1)
    return (slice(start, start + size) for start in range(0, count, size))


def gram_blocks(A: Array, D: Array) -> Array:
    """Aᵀ diag(D[y]) A for every y, in one product with the products of A's pairs of columns."""
    (N, k), m = A.shape, len(D)
    i, j = np.triu_indices(k)
    columns = np.ascontiguousarray(A.T)
    pairs = sum(D[:, xs] @ (columns[i, xs] * columns[j, xs]).T for xs in _chunks(N, len(i), m))
    where = np.empty((k, k), dtype=int)
    where[i, j] = where[j, i] = np.arange(len(i))
    return np.take(pairs, where, axis=1)


def _scores(A: Array, D: Array, U: Array) -> Array:
    """Σ_y D[y] ∘ (A U[y])."""
    return np.einsum("kx,kx->x", U.T @ D, A.T)


class OnSourceSide:
    """Eliminates U block by block, and factors a matrix of order N."""

    def __init__(self, A: Array, D: Array, d: Array, e: Array | None) -> None:
        (N, k), m = A.shape, len(D)
        self.A, self.D, self.e = A, D, e
        B = gram_blocks(A, D)
        diagonals(B)[:] += d
        self.R = inverse_factors(B)
        totals = D.sum(axis=0)
        M = np.diag(totals)
        for ys in _chunks(m, N * k, N):
            Y: Array = (self.R[ys].reshape(-1, k) @ A.T).reshape(-1, k, N)
            Y *= D[ys, None, :]
            Y = Y.reshape(-1, N)
            M -= Y.T @ Y
        if e is not None:  # Changes no solution, as eᵀv = 0, but M alone tends to singular.
            M[-k:, -k:] += totals[-k:].min()
        self.L = cholesky(M, totals)
        self.border = None if e is None else solve(self.L, e)

    def _blockwise(self, f: Array) -> Array:
        return ((self.R @ f[:, :, None]).mT @ self.R)[:, 0]

    def solve(self, f: Array, g: Array) -> tuple[Array, Array]:
        A, D = self.A, self.D
        v = solve(self.L, g - _scores(A, D, self._blockwise(f)))
        if self.border is not None:
            v -= self.border * (self.e @ v) / (self.e @ self.border)
        return self._blockwise(f - D @ (v[:, None] * A)), v


class OnTargetSide:
    """Eliminates v, whose block is diagonal, and factors a matrix of order mk."""

    def __init__(self, A: Array, D: Array, d: Array, e: Array | None) -> None:
        (N, k), m = A.shape, len(D)
        self.A, self.D = A, D
        self.totals = D.sum(axis=0)
        shares = D / self.totals
        M = np.zeros((m * k, m * k))
        scaled = A.T * np.sqrt(self.totals)
        for xs in _chunks(N, m * k, m * k):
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


def factor(A: Array, D: Array, d: Array, e: Array | None) -> OnSourceSide | OnTargetSide:
    """Factor the system on whichever side is smaller."""
    return (OnSourceSide if len(A) < d.size else OnTargetSide)(A, D, d, e)
