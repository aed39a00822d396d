"""A deficiency to a few digits by regret matching, which needs two products a step.

The program is a game. One player picks an output for each source outcome (G). The other picks θ
(π), and then whether to count each target outcome (u), and wins Σ π_θ u[y,θ] (F − GE)[y,θ]. Every
choice is played in proportion to its positive regret, so there is no step size and no scale. A
step is linear in the number of parameters, where one of an interior-point method is cubic.
"""

import numpy as np

from lp.deficiency import Search
from lp.numerics.types import Array

_TINY = np.float32(1e-25)
_CHECKED_EVERY = 50  # steps


def _matched(regrets: Array) -> Array:
    shares = regrets + _TINY
    shares /= shares.sum(axis=0)
    # Products of tiny numbers would be subnormal, which is slow.
    return np.multiply(shares, shares > 1e-10, out=shares)


def _add(regrets: Array, gains: Array) -> None:
    regrets += gains
    np.maximum(regrets, 0, out=regrets)


def solve(search: Search, most_steps: int) -> None:
    """Play until the search is done, and offer it the average strategies."""
    E, F = (np.where(x > 1e-10, x, 0).astype(np.float32, order="C") for x in (search.E, search.F))
    (n, k), m = E.shape, len(F)
    for_G, for_u, for_prior = (np.zeros(x, np.float32) for x in ((m, n), (2, m, k), k))
    G, u, prior = _matched(for_G), _matched(for_u)[0], _matched(for_prior)
    sum_G, sum_U, total = np.zeros_like(G), np.zeros_like(u), 0
    for step in range(1, most_steps + 1):
        short = F - G @ E
        won = u * short
        _add(for_u[0], short - won)
        _add(for_u[1], -won)
        u = _matched(for_u)[0]
        if search.weights is None:
            errors = won.sum(axis=0)
            _add(for_prior, errors - prior @ errors)
            prior = _matched(for_prior)
        U = u * (prior if search.weights is None else search.weights.astype(np.float32))

        gains = U @ E.T
        gains -= np.einsum("yx,yx->x", gains, G)
        _add(for_G, gains)
        G = _matched(for_G)

        sum_G += step**2 * G
        sum_U += step**2 * U
        total += step**2
        if step % _CHECKED_EVERY == 0 or step == most_steps or not search.time_left:
            search.offer_solution(sum_G.astype(float), sum_U.astype(float) / total)
            if search.done:
                return
