"""The program of the interior-point method, and its iterate with every entry of the garbling.

Write the garbling G, the shortfall S and the surplus W side by side as X = [G S W], and stack
A = [E; I; −I]. The programs are then, over X ≥ 0,

    weighted     min Σ π_θ S[y,θ]   with XA = F, 1ᵀG = 1ᵀ
    worst case   min t              with XA = F, 1ᵀG = 1ᵀ, 1ᵀS = t1ᵀ

so the worst case treats S as k more columns with a sum constraint. U multiplies XA = F and v the
sums. The last block of the dual slack Z = cost − UAᵀ − v is U itself.
"""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from lp.deficiency.certificate import normalised
from lp.deficiency.mehrotra import Iterate
from lp.deficiency.near_dominance import precise
from lp.deficiency.normal_equations import OnSourceSide, Side
from lp.deficiency.search import Search
from lp.numerics.types import Array

_NEAR = 1e-4  # the mean of S + W below which a point is near a dominance


def softened(masses: Array) -> Array:
    """Halfway, in logarithms, between these masses and equal ones."""
    roots = np.sqrt(masses + 0.01 / len(masses))
    return roots / roots.sum()


class Program(Iterate):
    """What does not depend on how the garbling is held."""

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

    @abstractmethod
    def offer(self) -> None:
        """Give the search this point's garbling and multipliers."""

    def renewed(self) -> "Program":
        """The point from which to take the next step."""
        return self

    @property
    def is_spent(self) -> bool:
        """Whether rounding has stopped the certificate from following the iterates."""
        return self.gap < max(1e-4 * self.search.gap, 1e-17)


class Dense(Program):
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
