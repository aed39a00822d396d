"""The encoder step for many outcomes, by Mehrotra's interior-point method.

    min Σ_θ π_θ Σ_x S[x,θ]   over T, S, W ≥ 0 with RTE + S − W = E and 1ᵀT = 1ᵀ.

U and m are the multipliers of the two constraints. T meets the first only through H = TE, so each
Newton system comes down to one of order zk, whatever the number of outcomes.
"""

from collections.abc import Callable

import numpy as np

from lp.deficiency.certificate import garbling_error, normalised
from lp.numerics.clock import Clock
from lp.numerics.types import Array

_GAP = 1e-9
_MOST_ITERATIONS = 80
_PATIENCE = 5  # iterations without a smaller gap, once rounding has taken over


class _Program:
    """The variables are stacked as one array with the rows of T, then of Sᵀ, then of Wᵀ."""

    def __init__(self, R: Array, E: Array, prior: Array) -> None:
        self.R, self.E, self.prior = R, E, prior
        self.cuts = np.cumsum([R.shape[1], E.shape[1]])
        self.outer = (E[:, :, None] * E[:, None, :]).reshape(len(E), -1)

    def start(self) -> tuple[Array, Array, Array]:
        """Variables, their dual slacks and U: feasible on both sides, and roughly centred."""
        R, E = self.R, self.E
        n, z = R.shape
        T, U = np.full((z, n), 1 / z), np.tile(self.prior / 2, (n, 1))
        missing = (E - R @ (T @ E)).T
        margin = (E @ self.prior + 1 / n) / 2
        gain = R.T @ U @ E.T
        x = np.vstack([T, np.maximum(missing, 0) + margin, np.maximum(-missing, 0) + margin])
        s = np.vstack([gain.max(axis=0) - gain + z * margin / (2 * E.shape[1]), U.T, U.T])
        return x, s, U

    def constraints(self, x: Array) -> tuple[Array, Array]:
        T, S, W = np.split(x, self.cuts)
        return self.R @ (T @ self.E) + (S - W).T, T.sum(axis=0)

    def lower_bound(self, U: Array) -> float:
        U = np.clip(U, 0, self.prior)
        return float((U * self.E).sum() - (self.R.T @ U @ self.E.T).max(axis=0).sum())

    def newton(self, D: Array) -> Callable[[Array, Array], tuple[Array, Array]]:
        """A solver of the normal equations with scaling D. It returns ΔU and the fall in slacks."""
        R, E = self.R, self.E
        (n, z), k = R.shape, E.shape[1]
        D_T, D_S, D_W = np.split(D, self.cuts)
        total, stiffness = D_T.sum(axis=0), 1 / (D_S + D_W).T
        # Eliminating m leaves a graph Laplacian for each outcome. Summing its diagonal from the
        # other entries avoids a cancellation.
        B: Array = np.empty((z, k, z, k))
        for i in range(z):
            row = -D_T[i] * D_T / total
            row[i] = 0
            row[i] = -row.sum(axis=0)
            B[i] = (row @ self.outer).reshape(z, k, k).transpose(1, 0, 2)
        B = B.reshape(z * k, z, k)
        A = (R.T * stiffness.T[:, None, :]) @ R  # k × z × z
        BA = (np.ascontiguousarray(B.transpose(2, 0, 1)) @ A).transpose(1, 2, 0)
        system = np.eye(z * k) + BA.reshape(z * k, z * k)
        heaviest = D_T.argmax(axis=0), np.arange(n)

        def solve(a: Array, b: Array) -> tuple[Array, Array]:
            a = a - R @ ((D_T * (b / total)) @ E)
            ΔH = np.linalg.solve(system, np.tensordot(B, R.T @ (stiffness * a)))
            ΔU = stiffness * (a - R @ ΔH.reshape(z, k))
            gain = R.T @ ΔU @ E.T
            gain -= gain[heaviest]
            return ΔU, np.vstack([gain + (b - (D_T * gain).sum(axis=0)) / total, ΔU.T, -ΔU.T])

        return solve

    def step(self, x: Array, s: Array, U: Array) -> tuple[Array, Array, Array]:
        """One predictor and one corrector."""
        D = x / s
        solve = self.newton(D)

        def direction(target: Array | float) -> tuple[Array, Array, Array]:
            cover, total = self.constraints(target / s)
            ΔU, fall = solve(self.E - cover, 1 - total)
            return target / s - x + D * fall, -fall, ΔU

        Δx, Δs, _ = direction(0.0)
        now = (x * s).mean()
        predicted = ((x + _reach(x, Δx) * Δx) * (s + _reach(s, Δs) * Δs)).mean()
        Δx, Δs, ΔU = direction((predicted / now) ** 3 * now - Δx * Δs)
        primal, dual = 0.995 * _reach(x, Δx), 0.995 * _reach(s, Δs)
        return x + primal * Δx, s + dual * Δs, U + dual * ΔU


def _reach(x: Array, Δx: Array) -> float:
    """The longest step, up to 1, that keeps x non-negative."""
    return 1 / max(1.0, (-Δx / x).max())


def best_encoder(R: Array, E: Array, prior: Array, clock: Clock | None = None) -> Array:
    """The best encoder for R that the method reaches; the caller measures its error."""
    program = _Program(R, E, prior)
    x, s, U = program.start()
    best, upper, lower, idle = x[: R.shape[1]], np.inf, -np.inf, 0
    for _ in range(_MOST_ITERATIONS):
        T = x[: R.shape[1]]
        T = normalised(np.where(T > 1e-8, T, 0))
        error, bound = garbling_error(R, T @ E, E, prior), program.lower_bound(U)
        idle = 0 if error < upper or bound > lower else idle + 1
        if error < upper:
            best, upper = T, error
        lower = max(lower, bound)
        if upper - lower <= _GAP or idle >= _PATIENCE or (clock and not clock.time_left):
            break
        try:
            with np.errstate(all="raise", under="ignore"):
                x, s, U = program.step(x, s, U)
        except (FloatingPointError, np.linalg.LinAlgError):
            break
    return best
