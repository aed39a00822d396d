"""The encoder step for many outcomes, by the interior-point method.

    min Σ_θ π_θ Σ_x S[x,θ]   over T, S, W ≥ 0 with RTE + S − W = E and 1ᵀT = 1ᵀ.

U and m are the multipliers of the two constraints. T meets the first only through H = TE, so each
Newton system comes down to one of order zk, whatever the number of outcomes.
"""

from contextlib import suppress

import numpy as np

from lp.deficiency.certificate import garbling_error, normalised
from lp.numerics.bounds import Bounds
from lp.numerics.clock import Clock
from lp.numerics.interior import Iterate, iterate
from lp.numerics.types import Array

_GAP = 1e-9
_PATIENCE = 5  # steps in which a small gap must halve


class _EncoderIterate(Iterate):
    """X stacks the rows of T, then of Sᵀ, then of Wᵀ. The dual slack of W is U."""

    correctors = 0

    def __init__(self, R: Array, E: Array, prior: Array, clock: Clock | None) -> None:
        self.R, self.E, self.prior = R, E, prior
        (n, z), k = R.shape, E.shape[1]
        self.cuts = z, z + k
        self.outer = (E[:, :, None] * E[:, None, :]).reshape(n, -1)
        self.b = np.r_[E.ravel(), np.ones(n)]
        # The start is feasible on both sides, and roughly centred.
        T, U = np.full((z, n), 1 / z), np.tile(prior / 2, (n, 1))
        missing = (E - R @ (T @ E)).T
        margin = (E @ prior + 1 / n) / 2
        gain = R.T @ U @ E.T
        self.X = np.vstack([T, np.maximum(missing, 0) + margin, np.maximum(-missing, 0) + margin])
        self.Z = np.vstack([gain.max(axis=0) - gain + z * margin / (2 * k), U.T, U.T])
        self.shares = np.array(1 / self.X.size)
        self.gap = float(np.vdot(self.X, self.Z))
        self.search = Bounds((np.inf, T), (0.0, None), tol=_GAP, clock=clock)

    def image(self, X: Array) -> Array:
        T, S, W = np.split(X, self.cuts)
        return np.concatenate([self.R @ (T @ self.E) + (S - W).T, T.sum(axis=0)], axis=None)

    def offer(self) -> None:
        R, E = self.R, self.E
        T, U = self.X[: self.cuts[0]], np.minimum(self.Z[self.cuts[1] :].T, self.prior)
        T = normalised(np.where(T > 1e-8, T, 0))
        self.search.offer_lower(np.vdot(U, E) - (R.T @ U @ E.T).max(axis=0).sum(), None)
        self.search.offer_upper(garbling_error(R, T @ E, E, self.prior), T)

    def factor(self) -> None:
        R, (n, z), k = self.R, self.R.shape, self.E.shape[1]
        self.D = self.X / self.Z
        D_T, D_S, D_W = np.split(self.D, self.cuts)
        self.total, self.stiffness = D_T.sum(axis=0), 1 / (D_S + D_W).T
        self.heaviest = D_T.argmax(axis=0), np.arange(n)
        # Eliminating m leaves a graph Laplacian for each outcome. Summing its diagonal from the
        # other entries avoids a cancellation.
        B: Array = np.empty((z, k, z, k))
        for i in range(z):
            row = -D_T[i] * D_T / self.total
            row[i] = 0
            row[i] = -row.sum(axis=0)
            B[i] = (row @ self.outer).reshape(z, k, k).transpose(1, 0, 2)
        self.B = B.reshape(z * k, z, k)
        A = (R.T * self.stiffness.T[:, None, :]) @ R  # k × z × z
        BA = (np.ascontiguousarray(self.B.transpose(2, 0, 1)) @ A).transpose(1, 2, 0)
        self.system = np.eye(z * k) + BA.reshape(z * k, z * k)

    def correction(self, residual: Array) -> Array:
        R, E, D_T = self.R, self.E, self.D[: self.cuts[0]]
        sums = residual[E.size :]
        cover = residual[: E.size].reshape(E.shape) - R @ ((D_T * (sums / self.total)) @ E)
        ΔH = np.linalg.solve(self.system, np.tensordot(self.B, R.T @ (self.stiffness * cover)))
        ΔU = self.stiffness * (cover - R @ ΔH.reshape(len(D_T), -1))
        gain = R.T @ ΔU @ E.T
        gain -= gain[self.heaviest]
        gain += (sums - (D_T * gain).sum(axis=0)) / self.total
        return self.D * np.vstack([gain, ΔU.T, -ΔU.T])


def best_encoder(R: Array, E: Array, prior: Array, clock: Clock | None = None) -> Array:
    """The best encoder for R that the method reaches; the caller measures its error."""
    point = _EncoderIterate(R, E, prior, clock)
    with suppress(np.linalg.LinAlgError):
        iterate(point, _PATIENCE)
    return point.search.above
