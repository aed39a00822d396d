"""How much more curved the target's information is than the source's, over a whole cell.

The Hessian of −I(q, E) is H_E(q) = Eᵀ diag(1/Eq) E. For any L with LE = I, the matrix FL is a
garbling from E to F, though some entries may be negative. If

    FL diag(Eq) (FL)ᵀ ≤ ρ diag(Fq)

then H_F(q) ≤ ρ H_E(q). This is linear in q, so it holds on a cell if it holds at the vertices, and
nothing in it is infinite on the boundary. It is tight at c for L = H_E(c)⁻¹ Eᵀ diag(1/Ec).

Two slacks let cells close where the sides are equal or vanish:
- E gains the rows εI, which add at most ε ln k to any information. They make L exist whatever the
  rank, and take up the residual of its solve.
- Fq gains δ, so s ln s becomes (s + δ) ln(s + δ) in the target's entropy. The difference ranges
  over at most δ(2 + ln(1/δ)) for each outcome, and changes an information by no more.

So on a cell, I(U; Y) ≤ ρ (I(U; X) + slack/2) + slack/2 for every U whose posteriors lie in it.
"""

import math

import numpy as np

from lp.numerics.types import Array
from lp.orders.information import harmless

_NEGLIGIBLE = 1e-100  # Leaving out an outcome of the source can only raise ρ.


class Curvature:
    """Bounds on ρ for one pair, with ``slack`` in nats."""

    def __init__(self, E: Array, F: Array, slack: float) -> None:
        m, k = F.shape
        self.E, self.F = E[E.max(axis=1) > _NEGLIGIBLE], F
        self.epsilon, self.delta = slack / 2 / math.log(k), harmless(slack / 2, m) / m
        self.extended = np.vstack([self.E, self.epsilon * np.eye(k)])

    def _inverse(self, priors: Array) -> Array:
        """The best left inverse of the extended source at each prior."""
        priors, identity = np.maximum(priors, _NEGLIGIBLE), np.eye(self.E.shape[1])
        roots, scale = np.sqrt(priors)[..., None], np.sqrt(priors @ self.E.T)[..., None, :]
        B = roots * self.E.T / scale  # Its singular values lie in [0, 1].
        L = roots * np.linalg.solve(B @ B.mT + self.epsilon * identity, B) / scale
        return np.concatenate([L, (identity - L @ self.E) / self.epsilon], axis=-1)

    def _factors(self, priors: Array, tight_at: Array) -> tuple[Array, Array]:
        """R and S such that the least ρ at each prior is ‖RS‖²."""
        R = self.F / np.sqrt(priors @ self.F.T + self.delta)[..., None]
        if R.shape[-2] > R.shape[-1]:
            R = np.linalg.qr(R, mode="r")
        return R, self._inverse(tight_at) * np.sqrt(priors @ self.extended.T)[..., None, :]

    def _ratios(self, cells: Array, tight_at: Array) -> Array:
        A = np.matmul(*self._factors(cells, tight_at[:, None]))
        return np.linalg.eigvalsh(A @ A.mT)[..., -1]

    def at_vertices(self, cells: Array) -> Array:
        """``[cell, vertex]``: numbers whose largest is a ρ for the whole cell."""
        centres = cells.mean(axis=1)
        ratios = self._ratios(cells, centres)
        # Where an outcome of F vanishes on a face, only an L that is tight on that face will do.
        # The harmonic mean lies on every face that the cell touches.
        again = np.flatnonzero((ratios.max(axis=1) > 1) & self._vanishing(cells))
        harmonic = 1 / np.mean(1 / (cells[again] + 1e-8 * centres[again, None]), axis=1)
        others = self._ratios(cells[again], harmonic)
        better = others.max(axis=1) < ratios[again].max(axis=1)
        ratios[again[better]] = others[better]
        return ratios

    def _vanishing(self, cells: Array) -> Array:
        chances = cells @ self.F.T
        return (4 * chances.min(axis=1) < chances.max(axis=1)).any(axis=1)

    def steepest(self, priors: Array) -> tuple[Array, Array]:
        """The least ρ at each prior, and a direction within the simplex that needs it."""
        R, S = self._factors(priors, priors)
        _, values, right = np.linalg.svd(R @ S, full_matrices=False)
        directions = (S @ right[:, 0, :, None])[..., 0]
        return values[:, 0] ** 2, directions - priors * directions.sum(axis=1, keepdims=True)
