"""Mutual information, in nats, and by how much a target can have more of it than a source.

A joint law J[u, θ] ties an auxiliary U to the parameter. Its gap is I(U; Y) − I(U; X), for the
target's outcome Y and the source's X. The law diag(q) makes U the parameter, with the prior q.
"""

import math

import numpy as np
from scipy.special import entr, lambertw, xlogy

from lp.numerics.clock import Clock
from lp.numerics.types import Array

ROUNDING = 1e-13  # A gap below this may be rounding alone, and proves nothing.
_TINY = 1e-300


def information(T: Array, priors: Array) -> Array:
    """I(q, T) for each prior q along the last axis."""
    return entr(priors @ T.T).sum(axis=-1) - priors @ entr(T).sum(axis=0)


def gap(E: Array, F: Array, joint: Array) -> float:
    """I(U; Y) − I(U; X)."""
    return float(np.sum(joint * _slope(E, F, joint)))


def _slope(E: Array, F: Array, joint: Array) -> Array:
    """The gap's gradient. The gap is homogeneous, so it is also ⟨joint, gradient⟩."""

    def of(T: Array) -> Array:
        P = joint @ T.T
        given = P / np.maximum(P.sum(axis=1, keepdims=True), _TINY)
        return np.log(np.maximum(given, _TINY) / np.maximum(P.sum(axis=0), _TINY)) @ T

    return of(F) - of(E)


def climb(E: Array, F: Array, joint: Array, clock: Clock) -> Array:
    """A joint law near this one, with the same zeros, whose gap is at least as large."""
    from scipy.optimize import minimize

    start, support = gap(E, F, joint), joint > 0
    scale = max(start, ROUNDING)

    def law(roots: Array) -> Array:
        J = np.zeros_like(joint)
        J[support] = roots**2 / (roots @ roots)
        return J

    def descent(roots: Array) -> tuple[float, Array]:
        J = law(roots)
        slope = _slope(E, F, J)[support]
        value = slope @ J[support]
        return -value / scale, -2 * roots * (slope - value) / (roots @ roots) / scale

    def watch(_: Array) -> None:
        if not clock.time_left:
            raise StopIteration

    roots = np.sqrt(joint[support])
    found = minimize(
        descent, roots, jac=True, method="L-BFGS-B", callback=watch, options={"maxiter": 50}
    )
    return law(found.x) if gap(E, F, law(found.x)) > start else joint


def continuity(distance: float, outcomes: int) -> float:
    """The most that I(U; Y) can change if each column moves this far in total variation.

    It is a difference of two entropies, and Fannes's inequality bounds the change in each.
    """
    return float(2 * (distance * (1 + math.log(outcomes)) - xlogy(distance, distance)))


def harmless(nats: float, outcomes: int) -> float:
    """The distance whose ``continuity`` is this many nats, rounded down."""
    return (1 - 1e-9) * -nats / 2 / lambertw(-nats / (2 * math.e * outcomes), -1).real
