"""The KL deficiency, in nats, by a primal-dual interior-point method.

    output form   min_G Σ_θ π_θ KL(F_θ ‖ (GE)_θ)        input form   the same with EG for GE

over column-stochastic G; in the worst case π is the prior that makes it largest. Any G bounds it
from above. Any R ≥ 0 in the shape of F bounds it from below, since
KL(f ‖ p) ≥ ⟨f, ln r⟩ − ln ⟨p, r⟩ and ⟨p, r⟩ is linear in G. The two meet at R = F / GE.
"""

from contextlib import suppress

import numpy as np
from scipy.special import rel_entr, xlogy

from lp.deficiency.certificate import normalised
from lp.deficiency.problem import Problem
from lp.numerics.bounds import Bounds, Ending
from lp.numerics.clock import Clock
from lp.numerics.types import Array

_ITERATIONS = 200
_ROUNDING = 1e-14  # A lower bound below this proves nothing.
_TINY = 1e-300


def entries(rows: int, width: int, columns: int, *, coupled: bool) -> int:
    """The size of a Newton step for a ``g`` of rows by width, and a ``P`` of rows by columns."""
    return (rows * width + coupled * (width + columns)) * (width + columns)


def simulated(E: Array, G: Array, on_inputs: bool) -> Array:
    """EG or GE, rounded up where it underflows: only a true zero is infinitely wrong."""
    A, B = (E, G) if on_inputs else (G, E)
    possible = np.sign(A) @ np.sign(B) > 0
    return np.maximum(A @ B, possible * np.finfo(float).smallest_subnormal)


def upper_bound(P: Array, F: Array, weights: Array | None) -> float:
    """The divergence of F from its simulation P: the mean under ``weights``, or the largest."""
    each = np.maximum(rel_entr(F, P).sum(axis=0), 0)
    return float(each.max() if weights is None else each[weights > 0] @ weights[weights > 0])


def lower_bound(E: Array, F: Array, R: Array, prior: Array, on_inputs: bool) -> float:
    """What R proves under this prior. It may be infinite at an output that E never gives."""
    weighed = prior > 0
    F, R, prior = F[:, weighed], R[:, weighed], prior[weighed]
    if on_inputs:
        return float(_by_column(E, F, R) @ prior)
    best = ((R * prior) @ E[:, weighed].T).max(axis=0).sum()
    return float(xlogy(F, R).sum(axis=0) @ prior - np.log(best))


def _by_column(E: Array, F: Array, R: Array) -> Array:
    reached = E.any(axis=1)
    best = (E[reached].T @ R[reached]).max(axis=0)
    return xlogy(F, R).sum(axis=0) - np.log(np.maximum(best, _TINY))


class DivergenceSearch(Bounds[Array, tuple[Array, Array]]):
    """Bounds on the KL deficiency, proved by a G, and by an R and a prior."""

    def __init__(self, problem: Problem, on_inputs: bool, *, tol: float, clock: Clock) -> None:
        self.problem, self.on_inputs = problem, on_inputs
        E, F, prior = problem.E, problem.F, problem.prior
        shape = (E.shape[1], len(prior)) if on_inputs else (len(F), len(E))
        self.start = normalised(np.ones(shape))
        super().__init__(
            (np.inf, self.start), (0.0, (np.ones_like(F), prior)), tol=tol, clock=clock
        )
        self.offer(self.start, prior)

    def offer(self, G: Array, prior: Array) -> None:
        """A garbling gives both bounds, since its likelihood ratios are an R."""
        E, F, weights = self.problem
        P = simulated(E, G, self.on_inputs)
        R = np.where((P == 0) & (F > 0), np.inf, F / np.maximum(P, _TINY))
        if self.on_inputs and weights is None:
            prior = 1.0 * (np.arange(F.shape[1]) == _by_column(E, F, R).argmax())
        if (lower := lower_bound(E, F, R, prior, self.on_inputs)) > _ROUNDING:
            self.offer_lower(lower, (R, prior))
        self.offer_upper(upper_bound(P, F, weights), G)


class _Path:
    """A point on the way to min −Σ π F ln P, with P = gA and g ≥ 0, whose multipliers are z.

    In the output form g is G and A is E. The columns of g sum to 1, with multipliers ν; in the
    worst case s is each divergence's distance below the largest. The input form is transposed, and
    needs no constraint: with ν = 1 as the price of g, its rows sum to 1 at the optimum.
    """

    def __init__(self, search: DivergenceSearch) -> None:
        E, F, self.on_inputs = search.problem.E, search.problem.F, search.on_inputs
        self.worst = search.problem.worst and not self.on_inputs
        if self.on_inputs:
            reached = E.any(axis=1)
            self.g, self.A, self.F = search.start.T, E[reached].T, F[reached].T
            self.pi, self.nu = np.ones(reached.sum()), np.ones(E.shape[1])
        else:
            self.g, self.A, self.F = search.start, E, F
            self.pi, self.nu = search.problem.prior, np.full(len(E), 2 / len(E))
        self.z = np.ones_like(self.g) * self.nu
        self.s = np.full(len(self.pi), float(self.worst))
        self.t = 1.0

    def step(self, centring: float, floor: float) -> float:
        """One Newton step to where the products gz and πs are all μ. Returns its length."""
        g, z, pi, s, A = self.g, self.z, self.pi, self.s, self.A
        count = g.size + self.worst * len(pi)
        mu = max(centring * (np.sum(g * z) + pi @ s), floor) / count
        P = np.maximum(g @ A, _TINY)
        J = A * (self.F / P)[:, None]  # [row, entry, column]: minus the divergences' gradients
        K = (J * pi) @ (A / P[:, None]).mT
        diagonal = np.einsum("bii->bi", K)
        diagonal += z / g + 1e-12 * diagonal
        residual = mu / g + J @ pi - self.nu
        dg, dnu, dpi, dt = self._direction(K, J, P, residual, mu)
        dz = mu / g - z - z / g * dg
        ds = mu / pi - s - s / pi * dpi if self.worst else 0 * s
        pairs = [(g, dg), (z, dz)] + [(pi, dpi), (s, ds)] * self.worst
        length = 0.99 / max(0.99, *(np.max(-dx / x) for x, dx in pairs))
        self.g, self.z, self.nu = g + length * dg, z + length * dz, self.nu + length * dnu
        self.pi, self.s, self.t = pi + length * dpi, s + length * ds, self.t + length * dt
        return length

    def _direction(
        self, K: Array, J: Array, P: Array, residual: Array, mu: float
    ) -> tuple[Array, Array, Array, float]:
        """Eliminate each row of g, which leaves a system in ν and, in the worst case, π and t."""
        pi, n = self.pi, len(self.nu)
        if self.on_inputs:
            return np.linalg.solve(K, residual[..., None])[..., 0], 0 * self.nu, 0 * pi, 0.0
        C = np.concatenate([np.broadcast_to(-np.eye(n), K.shape), *[J] * self.worst], axis=2)
        solved = np.linalg.solve(K, np.concatenate([C, residual[..., None]], axis=2))
        reduced = np.tensordot(C, solved, axes=([0, 1], [0, 1]))
        S, right = reduced[:, :-1], -reduced[:, -1]
        right[:n] += self.g.sum(axis=0) - 1
        if self.worst:
            right[n:] += rel_entr(self.F, P).sum(axis=0) + mu / pi - self.t
            S[n:, n:] += np.diag(self.s / pi)
            border = np.r_[np.zeros(n), np.ones(len(pi))]
            S = np.block([[S, border[:, None]], [border, 0]])
            right = np.r_[right, 1 - pi.sum()]
        dy = np.linalg.solve(S, right)
        dg = solved @ np.r_[dy[: C.shape[2]], 1]
        return (dg, dy[:n], dy[n:-1], dy[-1]) if self.worst else (dg, dy, 0 * pi, 0.0)


def solve(search: DivergenceSearch, budget: float) -> Ending:
    """Narrow the bounds until they are done, or precision runs out."""
    point, length = _Path(search), 0.5
    with suppress(FloatingPointError), np.errstate(all="raise", under="ignore"):
        for _ in range(_ITERATIONS):
            if search.done:
                break
            # The products may not run far ahead of the true gap, or the iterates stick to a wall.
            length = point.step(max(0.1, (1 - length) ** 2), min(search.gap, 1) / 100)
            if search.on_inputs:
                search.offer(normalised(point.g.T), search.problem.prior)
            else:
                search.offer(normalised(point.g), normalised(point.pi) if point.worst else point.pi)
    return Ending.FINISHED
