"""A floor under the deficiency of every encoder with z features.

P[x,θ] is the joint distribution. Take gains U[a,θ] in [0, 1], and let V = UPᵀ. With z features a
rule uses at most z actions, and an encoder that randomises gains no more than the best of its
choices. So every encoder loses at least

    Σ_x max_a V[a,x] − max over sets S of z actions of Σ_x max_{a in S} V[a,x].

The second term is the cover. Where the sets are too many to list, any multipliers λ[x] bound it by
Σ λ plus the z largest of Σ_x (V[a,x] − λ[x])⁺.

To find U, let each action stand for some outcomes, whose joint distribution is F[a,θ]. Then ⟨U, F⟩
is below the first term, and with it in that place the problem is concave.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from lp.deficiency.certificate import merge_rows
from lp.numerics import highs
from lp.numerics.clock import Clock
from lp.numerics.types import Array

_MOST_LISTED = 200_000  # sets × z × outcomes
_MOST_ENTRIES = 4_000_000  # of V, where single actions are listed
_MOST_CUT = 100  # gains, up to which cutting planes close in a few rounds:
_ROUNDS = 60
_CUTS = 10  # in each


class Floor(NamedTuple):
    value: float
    gains: Array
    multipliers: Array | None


def _sets(m: int, z: int) -> Array:
    return np.array(list(itertools.combinations(range(m), min(z, m))))


def proved(P: Array, z: int, U: Array, multipliers: Array | None = None) -> Floor:
    """The floor that these gains prove: by the multipliers, or else by listing the sets."""
    V = U @ P.T
    if multipliers is not None:
        cover = multipliers.sum() + np.sort(np.maximum(V - multipliers, 0).sum(axis=1))[-z:].sum()
    else:
        cover = V[_sets(len(V), z)].max(axis=1).sum(axis=1).max()
    return Floor(max(float(V.max(axis=0).sum() - cover), 0.0), U, multipliers)


def can_list(m: int, z: int, n: int) -> bool:
    return math.comb(m, min(z, m)) * z * n <= (_MOST_ENTRIES if z == 1 else _MOST_LISTED)


def search(P: Array, F: Array, z: int, steps: int, clock: Clock) -> Floor:
    """The best floor found with an action for each row of F, in at most so many steps."""
    best = proved(P, z, np.zeros((1, P.shape[1])))
    if len(F) <= z or not clock.time_left:
        return best
    if F.size <= _MOST_CUT and can_list(len(F), z, 5 * len(P)):
        best, closed = _cutting_planes(P, F, z, best, clock)
        if closed:
            return best
    relaxed = _relaxation(P, F, z, steps, clock)
    if can_list(len(F), z, len(P)):
        relaxed = proved(P, z, relaxed.gains)
    return max(best, relaxed, key=lambda floor: floor.value)


def _cutting_planes(P: Array, F: Array, z: int, best: Floor, clock: Clock) -> tuple[Floor, bool]:
    """Maximise ⟨U, F⟩ − t, with t above the covers met so far. Also whether the best is reached."""
    sets, columns = _sets(len(F), z), np.arange(F.size + 1, dtype=np.int32)
    model = highs.load(np.r_[-F.ravel(), 1], np.zeros((1, F.size + 1)), (0, 0), (0, 1))
    U = (F.sum(axis=1, keepdims=True) * F.sum(axis=0) < F).astype(float)
    for _ in range(_ROUNDS):
        V = U @ P.T
        covers = V[sets].max(axis=1).sum(axis=1)
        if (value := float(V.max(axis=0).sum() - covers.max())) > best.value:
            best = Floor(value, U, None)
        for chosen in sets[np.argsort(-covers)[:_CUTS]]:
            played = merge_rows(P, chosen[V[chosen].argmax(axis=0)], len(F))
            model.addRow(-np.inf, 0, len(columns), columns, np.r_[played.ravel(), -1])
        x = highs.run(model)[0]
        U = x[:-1].reshape(F.shape).clip(0, 1)
        if np.vdot(U, F) - x[-1] <= best.value + 1e-10 or not clock.time_left:
            return best, True
    return best, False


def _relaxation(P: Array, F: Array, z: int, steps: int, clock: Clock) -> Floor:
    """Chambolle and Pock's primal-dual steps, where an action may be open to a degree y[a].

    It is the saddle point of ⟨U, F − GP⟩ over rules G[a,x] ≤ y[a] with Σ_a G[a,x] = 1 and Σ y ≤ z.
    Those constraints have the multipliers W and λ, per unit of the outcome's mass, and t. Each
    step is one over the sum of its variable's coefficients.
    """
    (m, k), n = F.shape, len(P)
    mass, prior = P.sum(axis=1), P.sum(axis=0)
    posteriors = P.T / mass
    G, y = np.full((m, n), 1 / m), np.full(m, z / m)
    U, W, lam, t = np.full((m, k), 0.5), np.zeros((m, n)), np.full(n, 0.5), 0.0
    best = proved(P, z, U, lam * mass)
    for step in range(1, steps + 1):
        moved, opened = np.maximum(G + (U @ posteriors - lam - W) / 3, 0), y + (W @ mass - t) / 2
        opened = np.maximum(opened, 0)
        ahead, y_ahead, G, y = 2 * moved - G, 2 * opened - y, moved, opened
        U = (U + (F - ahead @ P) / prior).clip(0, 1)
        W = np.maximum(W + (ahead - y_ahead[:, None]) / 2, 0)
        lam, t = lam + (ahead.sum(axis=0) - 1) / m, max(t + (y_ahead.sum() - z) / m, 0)
        if step % 25 == 0:
            best = max(best, proved(P, z, U, lam * mass), key=lambda floor: floor.value)
            clock.tick()
            if not clock.time_left:
                break
    return best
