"""Whether F is a mixture of some atoms, which are transitions of its shape.

    min t   over weights w, with S ≥ F − Σ w_i P_i, S ≥ 0 and Σ_y S[y, θ] ≤ t

is the least total variation in the worst column. Its multipliers U are a payoff: with the columns'
largest entries summing to 1, the distance is at least ⟨U, F⟩ − max_i ⟨U, P_i⟩. Atoms join the
program as that maximum finds them.

For input degradation the atoms are the source's columns. For Shannon's inclusion they are codes:
an encoder from the target's inputs to the source's, and a decoder from the source's outputs to the
target's. Given either map the best other is a maximum, so only one is enumerated.
"""

from collections.abc import Callable, Hashable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from lp.deficiency.certificate import blocks, merge_rows, normalised, total_variation
from lp.numerics import highs
from lp.numerics.clock import Clock
from lp.numerics.types import Array

# Atoms by name that score well on a payoff. Unless one reaches the given score, the best of all.
Rivals: TypeAlias = Callable[[Array, float], dict[Hashable, Array]]

_RIVALS = 100  # columns of the source that join at a time
_STARTS = 30  # of the local search


class Membership(NamedTuple):
    holds: bool | None
    weights: dict[Hashable, float] | None = None
    payoff: Array | None = None


def contains(F: Array, rivals: Rivals, tol: float, clock: Clock) -> Membership:
    """A mixture within ``tol`` of F, or a payoff on which F beats every atom by more than that."""
    m, k = F.shape
    # Rows: the entries of F, the columns' errors, the sum of the weights. Columns: S, t, weights.
    totals = sparse.kron(np.ones((1, m)), sparse.eye_array(k))
    matrix = sparse.block_array(
        [[sparse.eye_array(m * k), None], [-totals, np.ones((k, 1))], [None, np.zeros((1, 1))]]
    )
    rows = np.r_[F.ravel(), np.zeros(k), 1], np.r_[np.full(m * k + k, np.inf), 1]
    model = highs.load(np.r_[np.zeros(m * k), 1], matrix, rows, simplex_strategy=4)  # primal
    atoms: dict[Hashable, Array] = {}
    payoff = F
    while clock.time_left and payoff.any():
        payoff = payoff / payoff.max(axis=0).sum()
        needed = np.sum(payoff * F) - tol
        found = rivals(payoff, needed)
        if max(np.sum(payoff * P) for P in found.values()) < needed:
            return Membership(False, payoff=payoff)
        if not (new := {name: P for name, P in found.items() if name not in atoms}):
            break
        atoms |= new
        A = sparse.csr_array(np.array([np.r_[P.ravel(), np.zeros(k), 1] for P in new.values()]))
        zeros = np.zeros(len(new))
        model.addCols(len(new), zeros, zeros, zeros + np.inf, A.nnz, A.indptr, A.indices, A.data)
        solution, multipliers = highs.run(model, clock)
        if len(solution) != m * k + 1 + len(atoms):
            break
        weights = normalised(solution[m * k + 1 :])
        used = {name: float(w) for name, w in zip(atoms, weights, strict=True) if w}
        mixed = np.asarray(sum(w * atoms[name] for name, w in used.items()))
        distance = total_variation(mixed, F).max()
        if distance <= tol:
            return Membership(True, used)
        payoff = np.maximum(multipliers[: m * k], 0).reshape(m, k)
        clock.tick(gap=distance)
    return Membership(None)


def input_degraded(E: Array, F: Array, tol: float, clock: Clock) -> tuple[bool | None, Array]:
    """True and M with EM within ``tol`` of F, or False and a payoff for one column of F."""

    def columns(payoff: Array, _: float) -> dict[Hashable, Array]:
        return {int(i): E[:, [i]] for i in np.argsort(-payoff[:, 0] @ E)[:_RIVALS]}

    M, settled = np.zeros((E.shape[1], F.shape[1])), True
    for j in range(F.shape[1]):
        if not clock.time_left:
            return None, M
        found = contains(F[:, [j]], columns, tol, clock)
        if found.payoff is not None:
            return False, found.payoff * (np.arange(F.shape[1]) == j)
        if found.weights is None:
            settled = False
        else:
            M[np.array(list(found.weights)), j] = list(found.weights.values())
        clock.tick(1)
    return settled or None, M


def code_work(source: tuple[int, int], target: tuple[int, int]) -> tuple[int, int]:
    """The products in trying every encoder, and every decoder. Past 2⁶⁴ they are understated."""
    (n, k), (m, j) = source, target
    return k ** min(j, 64) * n * m * j, m ** min(n, 64) * k * j * n


def _reply(X: Array, Y: Array, maps: Array) -> tuple[Array, Array]:
    """The best replies and their scores: to encoders for (E, U), and to decoders for (Uᵀ, Eᵀ)."""
    scores = X[:, maps] @ Y.T
    return scores.argmax(axis=2).T, scores.max(axis=2).sum(axis=0)


def best_code(E: Array, U: Array, clock: Clock) -> tuple[float, Array, Array]:
    """The highest score of any code on the payoff U, with its encoder and decoder."""
    by_encoder, by_decoder = code_work(E.shape, U.shape)
    X, Y = (E, U) if by_encoder <= by_decoder else (U.T, E.T)
    base, length = X.shape[1], Y.shape[1]
    numbers, top = range(base**length), (-np.inf, X, X)
    for block in blocks(len(numbers), len(X) * max(Y.shape)):
        clock.check()
        maps = np.array(numbers[block])[:, None] // base ** np.arange(length) % base
        replies, scores = _reply(X, Y, maps)
        if scores[i := scores.argmax()] > top[0]:
            top = float(scores[i]), maps[i], replies[i]
    return top if by_encoder <= by_decoder else (top[0], top[2], top[1])


class Codes:
    """The rivals of ``contains``, named (encoder, decoder). Local search is tried first."""

    def __init__(self, E: Array, clock: Clock) -> None:
        self.E, self.clock, self.rng = E, clock, np.random.default_rng(0)

    def __call__(self, U: Array, needed: float) -> dict[Hashable, Array]:
        E = self.E
        encoders = self.rng.integers(E.shape[1], size=(_STARTS, U.shape[1]))
        for _ in range(3):
            decoders, _ = _reply(E, U, encoders)
            encoders, scores = _reply(U.T, E.T, decoders)
        codes = list(zip(encoders[scores >= needed], decoders[scores >= needed], strict=True))
        return {
            (tuple(encoder), tuple(decoder)): merge_rows(E[:, encoder], decoder, len(U))
            for encoder, decoder in codes or [best_code(E, U, self.clock)[1:]]
        }
