"""The program of the interior-point method, and its iterate with every entry of the garbling.

Write the garbling G, the shortfall S and the surplus W side by side as X = [G S W], and stack
A = [E; I; −I]. The programs are then, over X ≥ 0,

    weighted     min Σ π_θ S[y,θ]   with XA = F, 1ᵀG = 1ᵀ
    worst case   min t              with XA = F, 1ᵀG = 1ᵀ, 1ᵀS = t1ᵀ

so the worst case treats S as k more columns with a sum constraint. U multiplies XA = F and v the
sums. The last block of the dual slack Z = cost − UAᵀ − v is U itself.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from lp.deficiency.certificate import normalised
from lp.deficiency.interior.systems import OnGarblingSide, OnSourceSide, Side, precise
from lp.deficiency.search import Search
from lp.numerics.interior import Iterate, Step, room
from lp.numerics.types import Array

_NEAR = 1e-4  # the mean of S + W below which a point is near a dominance
_KEPT = 0.3  # of what the nearest straight step would leave of a slack


def softened(masses: Array) -> Array:
    """Halfway, in logarithms, between these masses and equal ones."""
    roots = np.sqrt(masses + 0.01 / len(masses))
    return roots / roots.sum()


class DeficiencyIterate(Iterate):
    """What does not depend on how the garbling is held."""

    search: Search

    def __init__(self, search: Search) -> None:
        self.search, weights = search, search.weights
        # A parameter without weight would leave the dual no interior.
        self.kept = np.full(search.E.shape[1], True) if weights is None else weights > 1e-15
        self.E, self.F = search.E[:, self.kept], search.F[:, self.kept]
        n, k = self.E.shape
        self.N = n + k if weights is None else n  # the columns with a sum constraint
        self.b = np.r_[self.F.ravel(), np.arange(self.N) < n]
        self.e = (np.arange(self.N) >= n).astype(float) if weights is None else None
        self.prior = np.full(k, 1 / k) if weights is None else weights[self.kept]
        self.source, self.target = softened(self.E @ self.prior), softened(self.F @ self.prior)

    def slacks(self, miss: Array) -> tuple[Array, Array, Array]:
        """Where F − GE is ``miss``: a start for [S W], for their dual slacks, and their shares."""
        target = self.target[:, None]
        S = np.maximum(miss, 0) + 0.1 * target
        if self.e is not None:
            S += (S.sum(axis=0).max() - S.sum(axis=0)) * target
        width = 2 * len(self.prior)
        shares = np.repeat(target / (6 * width), width, axis=1)
        return np.hstack([S, S - miss]), np.tile(self.prior / 2, (len(S), 2)), shares

    def joined(self, products: Array, sums: Array) -> Array:
        """XA and the sums as one vector, in which t takes up the mean of its rows."""
        if self.e is not None:
            sums -= self.e * (sums @ self.e) / self.e.sum()
        return np.concatenate([products.ravel(), sums])

    def parted(self, residual: Array) -> tuple[Array, Array]:
        return residual[: self.F.size].reshape(self.F.shape), residual[self.F.size :]

    def offer_multipliers(self, U: Array) -> None:
        whole = np.zeros_like(self.search.F)
        whole[:, self.kept] = U
        self.search.offer_multipliers(whole)


class Dense(DeficiencyIterate):
    def __init__(self, search: Search, side: Side = OnSourceSide) -> None:
        super().__init__(search)
        (n, k), m, target = self.E.shape, len(self.F), self.target[:, None]
        self.side = side
        X, Z, shares = self.slacks(self.F - target)
        self.X = np.hstack([np.broadcast_to(target, (m, n)), X])
        self.Z = np.hstack([np.broadcast_to(0.1 * self.source, (m, n)), Z])
        self.shares = np.hstack([target * (5 / 6 * self.source), shares])
        self.gap = float(np.vdot(self.X, self.Z))
        self.correctors = 2 if min(n, m * k) < 500 else 4

    @cached_property
    def _precise_side(self) -> Side:
        return precise(self.side, self.E, self.prior)

    def factor(self) -> None:
        n, k = self.E.shape
        near = self.gap < 1e-3 and (self.X[:, n:].reshape(-1, k) @ self.prior).sum() < _NEAR
        side = self._precise_side if near else self.side
        self.system = side(self.E, self.X / self.Z, self.e, self.search.clock.check)

    def image(self, X: Array) -> Array:
        n, k = self.E.shape
        products = X[:, :n] @ self.E + X[:, n:-k] - X[:, -k:]
        return self.joined(products, X[:, : self.N].sum(axis=0))

    def correction(self, residual: Array) -> Array:
        self.search.clock.check()
        return self.system.change(*self.parted(residual))

    def offer(self) -> None:
        n, k = self.E.shape
        self.offer_multipliers(self.Z[:, -k:])
        self.search.offer_garbling(normalised(self.X[:, :n]))


def _length(bound: Callable[[float], float], longest: float, straight: float) -> float:
    """Halve the longest step until its bound beats those of its half and of the straight step."""
    if longest <= straight:
        return longest
    length, value, plain = longest, bound(longest), bound(straight)
    while (half := length / 2) > straight:
        if value <= (following := bound(half)) and value < plain:
            break
        length, value = half, following
    return length if value < plain else straight


class LongSteps(Dense):
    """Steps past the kinks of |F − GE|, for the weighted form with many parameters.

    A straight step must stop where the first of the mk misses changes sign. On a fine grid that is
    almost at once, and a solve takes a hundred steps. Here each side follows its direction while
    its own bound improves, and is then put back inside the orthant, feasible as before.
    """

    most_centring, most_curvature = 0.05, 3.0

    def __init__(self, search: Search) -> None:
        super().__init__(search, OnGarblingSide)
        self.correctors = 0
        # With equal shares, a heavy parameter would drown the others in the Newton system.
        self.shares[:, len(self.E) :] *= np.tile(len(self.prior) * softened(self.prior), 2)

    def _move_garbling(self, step: Step, share: float) -> float:
        n, k = self.E.shape
        change = self.X * step.x
        miss, turn = (X[:, n:-k] - X[:, -k:] for X in (self.X, change))
        longest = min(share * room(step.x[:, :n]), 1)
        length = _length(
            lambda a: (np.abs(miss + a * turn) @ self.prior).sum(), longest, share * step.primal
        )
        self.X += length * change
        return length

    def _move_multipliers(self, step: Step, share: float) -> float:
        n, k = self.E.shape
        change, least = self.Z * step.z, _KEPT * (1 - share) * self.Z
        U, turn = self.Z[:, -k:], change[:, -k:]
        low, high = least[:, -k:], self.prior - least[:, n:-k]

        def loss(length: float) -> float:
            clipped = np.minimum(np.maximum(U + length * turn, low), high)
            return float((clipped @ self.E.T).max(axis=0).sum() - np.vdot(clipped, self.F))

        longest = min(share * room(step.z[:, :n]), 1)
        length = _length(loss, longest, share * step.dual)
        Z = self.Z + length * change
        # U and π − U are clipped apart, as a subtraction would lose the smaller.
        excess = np.minimum(Z[:, -k:] - low, 0) - np.minimum(Z[:, n:-k] - least[:, n:-k], 0)
        Z[:, n:-k] = np.maximum(Z[:, n:-k] + excess, least[:, n:-k])
        Z[:, -k:] = np.maximum(Z[:, -k:] - excess, low)
        # That moves the garbling's slacks, up to a constant in each column.
        shift = excess @ self.E.T
        shift -= (shift * self.X[:, :n]).sum(axis=0)
        floor = _KEPT * np.minimum(Z[:, :n], self.gap * self.source)
        Z[:, :n] += shift
        Z[:, :n] = np.maximum(Z[:, :n] + np.maximum((floor - Z[:, :n]).max(axis=0), 0), floor)
        self.Z = Z
        return length

    def move(self, step: Step, sigma: float, share: float) -> None:
        n, k = self.E.shape
        length = min(self._move_garbling(step, share), self._move_multipliers(step, share))
        # Raising S and W alike keeps their difference. The smaller gets what is central for it.
        S, W = self.X[:, n:-k], self.X[:, -k:]
        central = 2 * (sigma + 1 - length) * self.gap * self.shares[:, -k:] / self.prior
        miss, smaller = S - W, np.maximum(np.minimum(S, W), central)
        S[:], W[:] = np.maximum(miss, 0) + smaller, np.maximum(-miss, 0) + smaller
