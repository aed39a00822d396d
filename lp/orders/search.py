"""Less noisy and more capable, by branch and bound over the priors.

Each search ends with a joint law whose gap is positive, or with every cell closed, which proves
that no gap is above ``tol``. Half of ``tol`` is the slack of ``Curvature``.

Cells are smaller simplices that cover the simplex of priors. A stack is ``cells[cell, vertex, θ]``.
"""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from lp.numerics.clock import Clock
from lp.numerics.types import Array
from lp.orders.information import ROUNDING, climb, gap, harmless, information

_BATCH = 2**18  # entries in the largest array that a batch of cells needs
_WAITING = 2**23  # entries of open cells, past which the search goes depth first
_NEGLIGIBLE = 1e-100  # Leaving out an outcome of the source can only raise ρ.
_SHARES = 8.0 ** -np.arange(7)  # of the way from a vertex to the centre
_STEPS = np.r_[1 - 1e-6, 0.75, 2.0 ** -np.arange(1, 22)]  # of the way to the boundary
_PROBED = 4  # cells in each batch
_PATIENCE = 40  # attempts at a witness, once it is known that the cells cannot all close


def cell_entries(n: int, m: int, k: int) -> int:
    """The size of the work on one cell."""
    return k * k * (n + m + k)


class Cover:
    """Yields batches of cells. Those that are not handed back to ``split`` count as closed."""

    def __init__(self, E: Array, F: Array, clock: Clock, most: float) -> None:
        (n, k), m = E.shape, len(F)
        self._outcomes, self._clock, self._most = np.vstack([E, F]), clock, most
        self._size = max(_BATCH // cell_entries(n, m, k), 1)
        self._open = deque([np.eye(k)[None]])
        self._waiting = k * k
        self.examined = 0

    @property
    def closed(self) -> bool:
        return not self._open

    def __iter__(self) -> Iterator[Array]:
        while self._open and self._clock.time_left and self.examined < self._most:
            # Breadth first meets a counterexample sooner, and depth first bounds the memory.
            take = self._open.popleft if self._waiting < _WAITING else self._open.pop
            batch = [take()]
            while self._open and sum(map(len, batch)) < self._size / 2:
                batch.append(take())
            cells = np.concatenate(batch)
            self._waiting -= cells.size
            self.examined += len(cells)
            yield cells
            self._clock.tick(len(cells))

    def split(self, cells: Array) -> None:
        """Halve each cell across the edge that is longest in the outcomes' Hellinger distance."""
        count, k, _ = cells.shape
        roots = np.sqrt(cells @ self._outcomes.T)
        i, j = np.triu_indices(k, 1)
        longest = np.square(roots[:, i] - roots[:, j]).sum(axis=-1).argmax(axis=1)
        each, i, j = np.arange(count), i[longest], j[longest]
        halves = np.stack([cells, cells], axis=1)
        halves[each, 0, i] = halves[each, 1, j] = (cells[each, i] + cells[each, j]) / 2
        halves = halves.reshape(-1, k, k)
        self._open.extend(halves[at : at + self._size] for at in range(0, 2 * count, self._size))
        self._waiting += halves.size


def _towards(cells: Array, vertex: Array, shares: Array) -> Array:
    """``[cell, share, θ]``: from a vertex of each cell, these shares of the way to its centre."""
    corner = cells[np.arange(len(cells)), vertex][:, None]
    return corner + shares[:, None] * (cells.mean(axis=1, keepdims=True) - corner)


class Curvature:
    """How much more curved the target's information is than the source's, over a whole cell.

    The Hessian of −I(q, E) is H_E(q) = Eᵀ diag(1/Eq) E. For any L with LE = I, the matrix FL is a
    garbling from E to F, though some entries may be negative. If

        FL diag(Eq) (FL)ᵀ ≤ ρ diag(Fq)

    then H_F(q) ≤ ρ H_E(q). This is linear in q, so it holds on a cell if it holds at the vertices,
    and nothing in it is infinite on the boundary. It is tight at c for L = H_E(c)⁻¹ Eᵀ diag(1/Ec).

    Two slacks, ``slack`` nats in all, let cells close where the sides are equal or vanish:
    - E gains the rows εI, which add at most ε ln k to any information. They make L exist whatever
      the rank, and take up the residual of its solve.
    - Fq gains δ, so s ln s becomes (s + δ) ln(s + δ) in the target's entropy. The difference ranges
      over at most δ(2 + ln(1/δ)) for each outcome, and changes an information by no more.

    So on a cell, I(U; Y) ≤ ρ (I(U; X) + slack/2) + slack/2 for every U whose posteriors lie in it.
    """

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


class Finding(NamedTuple):
    holds: bool | None
    cells: int  # examined
    joint: Array | None = None


def less_noisy(E: Array, F: Array, tol: float, clock: Clock, most: float = math.inf) -> Finding:
    """Whether I(·, E) − I(·, F) is concave, which it is on a cell with ρ ≤ 1."""
    cover, curvature, attempts = Cover(E, F, clock, most), Curvature(E, F, tol / 2), 0
    for cells in cover:
        ratios = curvature.at_vertices(cells)
        worst = ratios.max(axis=1)
        if (closed := worst <= 1).all():
            continue
        cover.split(cells[~closed])
        probed = np.argsort(-worst)[:_PROBED]
        priors = _towards(cells[probed], ratios[probed].argmax(axis=1), _SHARES)
        priors = priors.reshape(-1, E.shape[1])
        needed, directions = curvature.steepest(priors)
        if (convex := needed > 1).any():
            laws = [_spread(E, F, *x) for x in zip(priors[convex], directions[convex], strict=True)]
            joint = climb(E, F, max(laws, key=lambda J: gap(E, F, J)), clock)
            if gap(E, F, joint) > ROUNDING:
                return Finding(False, cover.examined, joint)
            if (attempts := attempts + 1) == _PATIENCE:
                break
    return Finding(cover.closed or None, cover.examined)


def _spread(E: Array, F: Array, prior: Array, direction: Array) -> Array:
    """The best binary U whose two posteriors lie along this direction, either side of the prior."""
    rates = direction / prior
    a, b = _STEPS / max(-rates.min(), 1e-100), _STEPS / max(rates.max(), 1e-100)
    ahead, behind = (np.clip(prior + np.outer(t, direction), 0, 1) for t in (a, -b))
    weights = b / (a[:, None] + b)  # of the posterior ahead
    first, second = (information(E, q) - information(F, q) for q in (ahead, behind))
    means = weights * first[:, None] + (1 - weights) * second
    i, j = np.unravel_index(means.argmax(), means.shape)
    joint = np.array([weights[i, j] * ahead[i], (1 - weights[i, j]) * behind[j]])
    return joint / joint.sum()


def more_capable(E: Array, F: Array, tol: float, clock: Clock, most: float = math.inf) -> Finding:
    """Whether g(q) = I(q, F) − I(q, E) is nowhere positive.

    If q is the mean of a random vertex V, then g(q) is the mean of g(V), plus I(V; Y) − I(V; X).
    That difference is at most (1 − 1/ρ) I(V; Y), and I(V; Y) is at most the mean of KL(FV ‖ Fc)
    for any c. So the largest g(v) + (1 − 1/ρ) KL(Fv ‖ Fc) at a vertex bounds g on the cell.
    """
    cover, curvature = Cover(E, F, clock, most), Curvature(E, F, tol / 2)

    def excess(priors: Array) -> Array:
        return information(F, priors) - information(E, priors)

    for cells in cover:
        gaps = excess(cells)
        centres = _towards(cells, gaps.argmax(axis=1), _SHARES[:4])
        probes = np.vstack([*np.moveaxis(cells, 1, 0), centres[:, 0]])
        found = np.r_[gaps.T.ravel(), excess(centres[:, 0])]
        if cover.examined == 1:
            probes = np.vstack([probes, *_best_on_edges(E, F, clock)])
            found = excess(probes)
        if found.max() > tol / 2:
            joint = climb(E, F, np.diag(probes[found.argmax()]), clock)
            return Finding(False, cover.examined, joint)
        # [cell, centre, vertex]. The floor keeps an underflow from making a divergence infinite.
        chances = np.maximum(centres @ F.T, 1e-300)[:, :, None]
        spreads = rel_entr((cells @ F.T)[:, None], chances).sum(axis=-1)
        unsettled = ~((gaps[:, None] + spreads).max(axis=2).min(axis=1) <= tol)
        cells, gaps, spreads = cells[unsettled], gaps[unsettled], spreads[unsettled]
        share = 1 - 1 / np.maximum(curvature.at_vertices(cells).max(axis=1), 1)
        bounds = (gaps[:, None] + share[:, None, None] * spreads).max(axis=2).min(axis=1)
        cover.split(cells[~(bounds <= tol / 2)])
    return Finding(cover.closed or None, cover.examined)


def _best_on_edges(E: Array, F: Array, clock: Clock) -> list[Array]:
    """Promising priors on two parameters, which bisection is slow to reach among many."""
    corners, best = np.eye(E.shape[1]), []
    for corner in corners:
        if clock.time_left:
            priors = np.vstack([corner + t * (corners - corner) for t in _STEPS[2::2]])
            best.append(priors[np.argmax(information(F, priors) - information(E, priors))])
    return best
