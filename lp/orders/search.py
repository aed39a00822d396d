"""Less noisy and more capable, by branch and bound over the priors.

Each search ends with a joint law whose gap is positive, or with every cell closed, which proves
that no gap is above ``tol``. Half of ``tol`` is the slack of ``Curvature``.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from lp.numerics.clock import Clock
from lp.numerics.types import Array
from lp.orders.cells import Cover, towards
from lp.orders.curvature import Curvature
from lp.orders.information import ROUNDING, climb, gap, information

_SHARES = 8.0 ** -np.arange(7)  # of the way from a vertex to the centre
_STEPS = np.r_[1 - 1e-6, 0.75, 2.0 ** -np.arange(1, 22)]  # of the way to the boundary
_PROBED = 4  # cells in each batch
_PATIENCE = 40  # attempts at a witness, once it is known that the cells cannot all close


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
        priors = towards(cells[probed], ratios[probed].argmax(axis=1), _SHARES)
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
        centres = towards(cells, gaps.argmax(axis=1), _SHARES[:4])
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
