"""Newton's method on a smoothed dual, for problems too large for dense normal equations.

The dual has only the mk variables U, and in the worst case the prior π:

    max ⟨U,F⟩ − Σ_x max_y U[y]·E[x]     over 0 ≤ U[y] ≤ π

A softmax at temperature τ (per unit of an outcome's mass) replaces the max and gives a garbling G.
A logarithmic barrier of weight μ ∝ τ replaces the box; its multipliers are the shortfall S and the
surplus W. Each Newton step is found by conjugate gradients, with the k×k blocks on the Hessian's
diagonal as the preconditioner. The temperature is halved until the gap, about τ, is small enough.

A point is one array: the rows of U, then π.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lp.deficiency.certificate import blocks
from lp.deficiency.interior.systems import gram_blocks
from lp.deficiency.search import Search
from lp.numerics import conjugate_gradients
from lp.numerics.bounds import Ending
from lp.numerics.cholesky import diagonals, inverse_factors
from lp.numerics.types import Array

_COOLING = 0.5
_MOST_NEWTON_STEPS = 20  # at one temperature
_MOST_GRADIENTS = 100  # in one Newton step
_SETTLED = 1e-4  # An outcome whose other shares sum to less adds no curvature worth keeping.


@dataclass(frozen=True)
class SoftmaxGarbling:
    """G[y,x] ∝ exp(left[y]·right[x]), worked out a block of source outcomes at a time."""

    left: Array
    right: Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.left), len(self.right)

    def columns(self, dtype: type = float) -> Iterator[tuple[slice, Array, Array]]:
        """For each block: its outcomes, its columns of G, and the logs of their normalisers."""
        left: Array = self.left.astype(dtype)
        for xs in blocks(len(self.right), len(left)):
            G = left @ self.right[xs].T.astype(dtype)
            top = G.max(axis=0)
            G -= top
            np.exp(np.maximum(G, -40, out=G), out=G)  # Subnormal numbers are very slow.
            totals = G.sum(axis=0)
            G /= totals
            yield xs, G, top + np.log(totals, dtype=float)

    def __matmul__(self, other: Array) -> Array:
        total = np.zeros((len(self.left), *other.shape[1:]))
        for xs, G, _ in self.columns():
            total += G @ other[xs]
        return total

    def toarray(self) -> Array:
        dense = np.empty(self.shape)
        for xs, G, _ in self.columns():
            dense[:, xs] = G
        return dense


class _Value(NamedTuple):
    objective: float  # to be minimised
    GE: Array
    garbling: SoftmaxGarbling


class _State:
    def __init__(self, search: Search, dtype: type) -> None:
        self.E, self.F, self.worst = search.E, search.F, search.weights is None
        (n, k), m = self.E.shape, len(self.F)
        given = np.full(k, 1 / k) if search.weights is None else search.weights
        # The box needs an interior.
        self.prior = np.maximum(given, 1e-3 * max(search.tol, 1e-8) / k)
        self.mass = np.maximum(self.E @ self.prior, 1e-300)
        self.ratios = np.c_[self.E / self.mass[:, None], np.ones(n)]
        self.shares = (self.F @ self.prior + 0.1 / m)[:, None] / 1.1
        self.dtype, self.check_time = dtype, search.clock.check
        self.tau = 0.1
        self.point = np.vstack([np.tile(self.prior / 2, (m, 1)), self.prior])
        self.previous = self.point
        self.S = self.W = 2 * self.mu / self.prior
        self.unsettled: list[tuple[Array, Array]] = []
        self.value = self.evaluate(self.point)

    @property
    def mu(self) -> Array:
        return 0.3 * self.tau * self.shares * self.prior

    def evaluate(self, point: Array) -> _Value:
        """One pass over the source's outcomes, which also keeps what the Hessian needs."""
        U, centred = point[:-1], point[:-1] - point[-1] / 2
        garbling = SoftmaxGarbling(np.c_[centred / self.tau, np.log(self.shares)], self.ratios)
        GE, smooth_max = np.zeros_like(U), 0.0
        self.unsettled.clear()
        for xs, G, logs in garbling.columns(self.dtype):
            self.check_time()
            smooth_max += self.mass[xs] @ logs
            GE += G @ self.E[xs].astype(G.dtype)
            rows = self.ratios[xs, :-1] * np.sqrt(self.mass[xs, None] / self.tau)
            if (open_ := G.max(axis=0) < 1 - _SETTLED).mean() < 0.7:
                G, rows = G[:, open_], rows[open_]
            if len(rows):
                self.unsettled.append((G.astype(np.float32, copy=False), rows.astype(np.float32)))
        barrier = np.vdot(self.mu, np.log(U * (point[-1] - U)))
        return _Value(self.tau * smooth_max - np.vdot(centred, self.F) - barrier, GE, garbling)

    def residual(self) -> float:
        """How far the point is from the optimum at this temperature, in units of the gap."""
        U, pi, mu = self.point[:-1], self.point[-1], self.mu
        balance = np.abs(self.value.GE - self.F + self.S - self.W).sum(axis=0) @ self.prior / 2
        centring = np.abs(self.S * (pi - U) - mu).sum() + np.abs(self.W * U - mu).sum()
        errors = self.S.sum(axis=0)
        return balance + centring + (errors.max() - errors @ pi if self.worst else 0)

    def _direction(self, gradient: Array, upper: Array, lower: Array) -> Array:
        """The Newton step, given the curvatures of the box's upper and lower walls."""
        m, k = self.F.shape
        B = np.zeros((m, k, k))
        for G, rows in self.unsettled:
            self.check_time()
            B += gram_blocks(rows, G * (1 - G))
        diagonals(B)[:] += upper + lower
        R = inverse_factors(B, 1e-6)
        inverses = R.mT @ R
        border = np.zeros((k, k))  # takes a residual to a change in π that sums to 0
        if self.worst:
            coupled = np.einsum("yi,yij,yj->ij", upper, inverses, upper)
            border = np.linalg.inv(np.diag(upper.sum(axis=0)) - coupled)
            border -= np.outer(border.sum(axis=1), border.sum(axis=0)) / border.sum()

        def precondition(r: Array) -> Array:
            u = np.einsum("yij,yj->yi", inverses, r[:-1])
            pi = border @ (r[-1] + (upper * u).sum(axis=0))
            return np.vstack([u + np.einsum("yij,yj->yi", inverses, upper * pi), pi])

        def hessian(d: Array) -> Array:
            wall, single = upper * (d[:-1] - d[-1]), d[:-1].astype(np.float32)
            product = wall + lower * d[:-1]
            for G, rows in self.unsettled:
                self.check_time()
                scores = single @ rows.T
                scores -= np.einsum("yx,yx->x", scores, G)
                scores *= G
                product += scores @ rows
            return np.vstack([product, -wall.sum(axis=0)])

        return conjugate_gradients.solve(hessian, precondition, -gradient, 0.2, _MOST_GRADIENTS)[0]

    def _moved(self, change: Array, keep: float) -> Array:
        """The point plus a change, cut so that ``keep`` of the distance to each wall remains."""
        U, pi = self.point[:-1], self.point[-1]
        new = np.maximum(pi + change[-1], max(keep, 0.1) * pi)
        new *= pi.sum() / new.sum()
        margin = keep * new / pi
        return np.vstack([np.clip(U + change[:-1], margin * U, new - margin * (pi - U)), new])

    def newton_step(self) -> None:
        U, room, mu = self.point[:-1], self.point[-1] - self.point[:-1], self.mu
        miss, S, W = self.value.GE - self.F, self.S, self.W
        pressure = (mu / room).sum(axis=0)
        gradient = np.vstack([miss + mu / room - mu / U, pressure.mean() - pressure])
        # Damping in proportion to a row's residual keeps it where the softmax is nearly quadratic.
        damping = 0.1 * (np.abs(miss + S - W) @ self.prior)[:, None] / (self.tau * self.prior)
        # It is shared between the walls, so that a U near π is free to move with π.
        near = damping * U / self.point[-1]
        d = self._direction(gradient, S / room + near, W / U + damping - near)
        rounding = 0.1 * np.finfo(self.dtype).eps
        for length in 0.4 ** np.arange(12):
            point = self._moved(length * d, 0.05)
            value = self.evaluate(point)
            fall = 1e-4 * length * np.vdot(gradient, d)
            if value.objective <= self.value.objective + fall + rounding:
                break

        def follow(multiplier: Array, slack: Array, change: Array, new_slack: Array) -> Array:
            step = (mu - multiplier * change) / slack - multiplier
            moved = np.maximum(multiplier + length * step, 0.05 * multiplier)
            return np.clip(moved, mu / new_slack / 30, mu / new_slack * 30)

        self.S = follow(S, room, d[-1] - d[:-1], point[-1] - point[:-1])
        self.W = follow(W, U, d[:-1], point[:-1])
        self.point, self.value = point, value

    def cool(self) -> None:
        """Lower the temperature, and extrapolate: near its end the path is straight in τ."""
        change = _COOLING * (self.point - self.previous) * (self.tau < 0.1)
        self.previous, self.point = self.point, self._moved(change, 0.9 * _COOLING)
        self.tau *= _COOLING
        self.value = self.evaluate(self.point)


def path(search: Search, dtype: type) -> Iterator[tuple[Array, float]]:
    """U at each temperature, until that is far below a gap that stays open."""
    state = _State(search, dtype)
    while state.tau > max(1e-2 * search.gap, 1e-10):
        for _ in range(_MOST_NEWTON_STEPS):
            if not (search.clock.time_left and state.residual() > 0.3 * min(state.tau, search.gap)):
                break
            with np.errstate(all="ignore"):
                state.newton_step()
        search.offer_multipliers(state.point[:-1])
        search.offer_garbling(state.value.garbling)
        yield state.point[:-1], state.tau
        state.cool()


def solve(search: Search, budget: float) -> Ending:
    for _ in path(search, np.float32 if search.tol >= 1e-4 else float):
        if search.done:
            break
    return Ending.FINISHED
