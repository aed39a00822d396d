"""The deficiency program as a tableau, at a vertex that is already a fair garbling.

    min Σ π_θ ε_θ, or max ε_θ    with S − W = F − GE,  1ᵀG = 1ᵀ,  ε = ½ 1ᵀ(S + W),  G, S, W ≥ 0

The first vertex sends each source outcome to one target outcome, its *home*. The rows are then
whichever of S and W is positive in each cell, the home entries of G and, in the worst case, the
lead of the largest error over each other one. The columns are the other entries of G, the other
one of S and W in each cell and, in the worst case, the objective's lead over that largest error.
"""

import numpy as np

from lp.deficiency.batch.simplex import minimise
from lp.numerics.types import Array


def tableau_shape(n: int, m: int, k: int, worst: bool) -> tuple[int, int]:
    return m * k + n + (k if worst else 1), (m - 1) * n + m * k + worst + 1


def _greedy(E: Array, F: Array) -> tuple[Array, Array]:
    """Each outcome's home, where it best meets what is still lacking, and F − GE for that G."""
    homes, lacking = np.empty(E.shape[::2], dtype=int), F.copy()
    for x, outcome in enumerate(E):
        homes[x] = np.einsum("ytb,tb->yb", lacking, outcome).argmax(axis=0)
        lacking -= (np.arange(len(F))[:, None] == homes[x])[:, None] * outcome
    return homes, lacking


def _tableau(E: Array, weights: Array | None, places: Array, lacking: Array) -> Array:
    """``places[:, x]`` lists the target's outcomes, from the home of x on."""
    (n, k, count), m = E.shape, len(lacking)
    cells, moves = m * k, (m - 1) * n
    T = np.zeros((*tableau_shape(n, m, k, weights is None), count))

    # Moving x away from home takes E[x] from one row of GE, and gives it to another.
    chosen = (np.arange(m)[:, None, None, None] == places).view(np.int8)
    moved = (chosen[:, 1:] - chosen[:, :1]).astype(float)  # [y, place, x]
    signed = np.where(lacking > 0, 1.0, -1.0)[:, :, None] * E.swapaxes(0, 1)  # [y, θ, x]
    residuals = T[:cells].reshape(m, k, -1, count)
    by_place = residuals[:, :, :moves].reshape(m, k, m - 1, n, count)
    np.multiply(moved[:, None], signed[:, :, None], out=by_place)
    residuals[:, :, -1] = np.abs(lacking)
    T[range(cells), range(moves, moves + cells)] = -1

    T[cells : cells + n, :moves] = np.tile(np.eye(n), m - 1)[..., None]
    T[cells : cells + n, -1] = 1

    errors = residuals.sum(axis=0) / 2
    errors[:, moves : moves + cells] *= 2  # S and W rise together.
    if weights is not None:
        T[-1] = np.einsum("tjb,tb->jb", errors, weights)
        return T
    # The largest error changes places with the last.
    largest = errors[:, -1].argmax(axis=0) == np.arange(k)[:, None]
    T[-1] = np.einsum("tjb,tb->jb", errors, largest.astype(float))
    T[cells + n : -1] = T[-1] - np.where(largest[:-1, None], errors[-1], errors[:-1])
    T[cells + n :, -2] = -1
    return T


def solution(E: Array, F: Array, weights: Array | None) -> tuple[Array, Array]:
    """The garblings G and the multipliers U of S ≥ F − GE, as the simplex method leaves them."""
    (n, k, count), m = E.shape, len(F)
    homes, lacking = _greedy(E, F)
    places = (homes + np.arange(m)[:, None, None]) % m
    T = _tableau(E, weights, places, lacking)
    values, costs = minimise(T)

    cells, columns = m * k, len(T) - 1
    mirrors = columns + (m - 1) * n
    shares = np.concatenate([values[cells : cells + n], values[columns:mirrors]])
    G = np.empty((m, n, count))
    np.put_along_axis(G, places, shares.reshape(G.shape), axis=0)
    # U is the reduced cost of W.
    U = np.where(lacking.reshape(cells, -1) > 0, costs[mirrors : mirrors + cells], costs[:cells])
    return G, U.reshape(F.shape)
