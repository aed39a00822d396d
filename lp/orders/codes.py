"""The codes of Shannon's inclusion, and the best of them for a payoff U in the shape of F.

A code is an encoder from the target's inputs to the source's, and a decoder from the source's
outputs to the target's. Given either map the best other is a maximum, so only one is enumerated.
"""

from collections.abc import Hashable

import numpy as np

from lp.deficiency.certificate import blocks, merge_rows
from lp.numerics.clock import Clock
from lp.numerics.types import Array, OutOfTime

_STARTS = 30  # of the local search


def work(source: tuple[int, int], target: tuple[int, int]) -> tuple[int, int]:
    """The products in trying every encoder, and every decoder. Past 2⁶⁴ they are understated."""
    (n, k), (m, j) = source, target
    return k ** min(j, 64) * n * m * j, m ** min(n, 64) * k * j * n


def _reply(X: Array, Y: Array, maps: Array) -> tuple[Array, Array]:
    """The best replies and their scores: to encoders for (E, U), and to decoders for (Uᵀ, Eᵀ)."""
    scores = X[:, maps] @ Y.T
    return scores.argmax(axis=2).T, scores.max(axis=2).sum(axis=0)


def best(E: Array, U: Array, clock: Clock) -> tuple[float, Array, Array]:
    """The highest score of any code, with its encoder and decoder."""
    by_encoder, by_decoder = work(E.shape, U.shape)
    X, Y = (E, U) if by_encoder <= by_decoder else (U.T, E.T)
    base, length = X.shape[1], Y.shape[1]
    numbers, top = range(base**length), (-np.inf, X, X)
    for block in blocks(len(numbers), len(X) * max(Y.shape)):
        if not clock.time_left:
            raise OutOfTime
        maps = np.array(numbers[block])[:, None] // base ** np.arange(length) % base
        replies, scores = _reply(X, Y, maps)
        if scores[i := scores.argmax()] > top[0]:
            top = float(scores[i]), maps[i], replies[i]
    return top if by_encoder <= by_decoder else (top[0], top[2], top[1])


class Codes:
    """The rivals of ``hull.contains``, named (encoder, decoder). Local search is tried first."""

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
            for encoder, decoder in codes or [best(E, U, self.clock)[1:]]
        }
