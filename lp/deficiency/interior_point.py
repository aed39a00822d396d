"""A primal-dual interior-point method (Mehrotra, Gondzio) that needs only dense products.

Write the garbling G, the shortfall S and the surplus W side by side as X = [G S W], and stack
A = [E; I; −I]. The programs are then, over X ≥ 0,

    weighted     min Σ π_θ S[y,θ]   with XA = F, 1ᵀG = 1ᵀ
    worst case   min t              with XA = F, 1ᵀG = 1ᵀ, 1ᵀS = t1ᵀ

so the worst case treats S as k more columns with a sum constraint. U multiplies XA = F and v the
sums. The dual slack Z = cost − UAᵀ − v starts feasible and stays so; its last block is U itself.
"""

from typing import NamedTuple

import numpy as np

from lp.deficiency import normal_equations
from lp.deficiency.search import Search
from lp.types import Array

_MOST_ITERATIONS = 200
_TO_BOUNDARY = 0.9, 0.9995  # the share of the way that a step goes, early and late


class _Step(NamedTuple):
    """Relative changes dX/X and dZ/Z, and how much of each keeps X and Z non-negative."""

    x: Array
    z: Array
    primal: float
    dual: float

    @property
    def reach(self) -> float:
        return min(self.primal, 1) + min(self.dual, 1)

    def products(self, primal: float, dual: float) -> Array:
        """The factor by which each product X∘Z changes."""
        return (1 + min(primal, 1) * self.x) * (1 + min(dual, 1) * self.z)


def _softened(masses: Array) -> Array:
    """Halfway, in logarithms, between these masses and equal ones."""
    roots = np.sqrt(masses + 0.01 / len(masses))
    return roots / roots.sum()


class _Iterate:
    def __init__(self, E: Array, F: Array, weights: Array | None) -> None:
        (n, k), m = E.shape, len(F)
        self.F, self.A = F, np.asfortranarray(np.vstack([E, np.eye(k), -np.eye(k)]))
        self.N = n + k if weights is None else n  # the columns with a sum constraint
        self.b = np.r_[F.ravel(), np.arange(self.N) < n]
        self.e = (np.arange(self.N) >= n).astype(float) if weights is None else None

        prior = np.full(k, 1 / k) if weights is None else weights
        source, target = _softened(E @ prior), _softened(F @ prior)[:, None]
        miss = F - target
        S = np.maximum(miss, 0) + 0.1 * target
        if weights is None:
            S += (S.sum(axis=0).max() - S.sum(axis=0)) * target
        self.X = np.hstack([np.repeat(target, n, axis=1), S, S - miss])
        self.Z = np.tile(np.r_[0.1 * source, prior / 2, prior / 2], (m, 1))
        # The central path gives each product X∘Z this share of the gap.
        self.shares = target * np.r_[5 / 6 * source, np.full(2 * k, 1 / (12 * k))]
        self.gap = float(np.vdot(self.X, self.Z))
        self.correctors = 2 if min(n, m * k) < 500 else 4

    def factor(self) -> None:
        N, k = self.N, self.F.shape[1]
        self.D = self.X / self.Z
        free = self.D[:, N:].reshape(len(self.D), -1, k).sum(axis=1)
        self.system = normal_equations.factor(self.A[:N], self.D[:, :N], free, self.e)

    def _image(self, X: Array) -> Array:
        """The left sides of the constraints, as one vector; t takes up the mean of its rows."""
        sums = X[:, : self.N].sum(axis=0)
        if self.e is not None:
            sums -= self.e * (sums @ self.e) / self.e.sum()
        return np.concatenate([(X @ self.A).ravel(), sums])

    def _correction(self, residual: Array) -> Array:
        """The least change in X, as the scaling measures it, whose image is the residual."""
        f, g = residual[: self.F.size].reshape(self.F.shape), residual[self.F.size :]
        U, v = self.system.solve(f, g)
        change = U @ self.A.T
        change[:, : self.N] += v
        change *= self.D
        return change

    def _refine(self, X: Array) -> None:
        """Restore X's feasibility by conjugate residuals, with the factor as the preconditioner.

        Near-identical experiments need differences that the normal equations square away.
        """
        residual = self.b - self._image(X)
        basis: list[tuple[Array, Array]] = []
        for _ in range(int(np.clip(2**26 // X.size, 2, 30))):
            if np.abs(residual).sum() < max(0.01 * self.gap, 1e-13):
                return
            change = self._correction(residual)
            image = self._image(change)
            for old_change, old_image in basis:
                overlap = image @ old_image
                change -= overlap * old_change
                image -= overlap * old_image
            if not (norm := np.linalg.norm(image)) > 0:
                return
            basis.append((change / norm, image / norm))
            amount = residual @ image / norm**2
            X += amount * change
            residual -= amount * image

    def direction(self, aim: Array) -> _Step:
        """The Newton step that multiplies each product X∘Z by ``aim``."""
        X = self.X * aim
        X += self._correction(self.b - self._image(X))
        if self.gap < 1e-4:
            self._refine(X)
        x = np.divide(X, self.X, out=X)
        z = aim - x
        x -= 1
        return _Step(x, z, 1 / max(-x.min(), 1e-9), 1 / max(-z.min(), 1e-9))

    def advance(self) -> None:
        self.factor()
        products = self.X * self.Z
        step = self.direction(np.zeros_like(products))
        sigma = min(np.vdot(products, step.products(step.primal, step.dual)) / self.gap, 1) ** 3
        centre = np.divide(self.shares, products, out=products)
        centre *= max(sigma, 1e-12) * self.gap
        aim = centre - step.x * step.z
        step = self.direction(aim)
        for _ in range(self.correctors):
            if step.reach > 1.8:
                break
            # Look further than the step can go, and pull the outlying products back.
            ahead = step.products(1.3 * step.primal + 0.2, 1.3 * step.dual + 0.2)
            ahead /= centre
            pull = np.clip(ahead, 0.1, 10)
            pull -= ahead
            aim += np.multiply(np.maximum(pull, -10, out=pull), centre, out=pull)
            trial = self.direction(aim)
            if not trial.reach > 1.01 * step.reach:
                break
            step = trial
        share = float(np.clip(1 - sigma, *_TO_BOUNDARY))
        self.X *= 1 + min(share * step.primal, 1) * step.x
        self.Z *= 1 + min(share * step.dual, 1) * step.z
        self.gap = float(np.vdot(self.X, self.Z))


def solve(search: Search) -> None:
    """Iterate until the search is done, or rounding stops the certificate from following."""
    (n, k), weights = search.E.shape, search.weights
    kept = np.full(k, True) if weights is None else weights > 1e-15  # else the dual has no interior
    point = _Iterate(
        search.E[:, kept], search.F[:, kept], None if weights is None else weights[kept]
    )
    U = np.zeros_like(search.F)
    with np.errstate(all="ignore"):
        for _ in range(_MOST_ITERATIONS):
            point.advance()
            if not np.isfinite(point.gap):
                return
            if search.is_due(point.gap):
                U[:, kept] = point.Z[:, -kept.sum() :]
                search.offer_solution(point.X[:, :n], U)
                if search.done or point.gap < max(1e-4 * search.gap, 1e-17):
                    return
