"""The ε-locally private mechanism M nearest to a target F (m×k) in total variation.

With ρ = e^−ε:  min Σ_θ π_θ Σ_y S[y,θ], or the largest Σ_y S[y,θ],  over M, S ≥ 0 and v,
with S ≥ F − M, ρv_y ≤ M[y,θ] ≤ v_y and 1ᵀM = 1ᵀ.
"""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lp.deficiency.certificate import normalised, total_variation
from lp.numerics import highs
from lp.numerics.clock import Clock
from lp.numerics.types import Array, OutOfTime

_LARGEST = 300  # A larger ε is met by this one, whose ratios do not overflow.


class Multipliers(NamedTuple):
    """What proves a lower bound: a prior, U with 0 ≤ U[y,θ] ≤ prior[θ], and the column sums' w."""

    prior: Array
    U: Array
    w: Array


def error(M: Array, F: Array, prior: Array | None) -> float:
    errors = total_variation(M, F)
    return float(errors.max() if prior is None else errors @ prior)


def least_error(F: Array, epsilon: float, proof: Multipliers) -> float:
    """A bound on the error of every private mechanism, which is at least ⟨U, F − M⟩."""
    c, rho = proof.U - proof.w, math.exp(-epsilon)
    gains = np.maximum(c, rho * c).sum(axis=1)  # of a row, for each unit of v_y ≤ 1
    most = min(np.maximum(gains, 0).sum(), F.shape[1] * max(gains.max(), 0))
    return max(float((proof.U * F).sum() - proof.w.sum() - most), 0.0)


def is_private(M: Array, epsilon: float) -> bool:
    ratio = math.exp(min(epsilon, 2 * _LARGEST))
    return epsilon == math.inf or bool((M.max(axis=1) <= ratio * M.min(axis=1)).all())


def made_private(M: Array, epsilon: float) -> Array:
    """A nearby mechanism that meets the constraint, with room for the rounding of any check."""
    if epsilon == math.inf:
        return normalised(M)
    ratio = math.exp(max(min(epsilon, _LARGEST) * (1 - 1e-14) - 1e-13, 0))
    M = np.where(M > 1e-100, M, 0)
    M = normalised(np.maximum(M, M.max(axis=1, keepdims=True) / ratio))
    # The columns' sums have moved the ratios a little. A share of the mean column brings them back.
    mean = M.mean(axis=1, keepdims=True)
    if ratio == 1:
        return np.repeat(mean, M.shape[1], axis=1)
    excess = M.max(axis=1) - ratio * M.min(axis=1)
    over = excess > 0
    share = (excess[over] / (excess[over] + (ratio - 1) * mean[over, 0])).max(initial=0)
    return (1 - share) * M + share * mean


def solve(F: Array, epsilon: float, prior: Array | None, clock: Clock) -> tuple[Array, Multipliers]:
    """A private mechanism and multipliers, which are the best ones unless time runs out."""
    (m, k), size = F.shape, F.size
    one, rows = sparse.eye_array(size), sparse.kron(sparse.eye_array(m), np.ones((k, 1)))
    sums = sparse.kron(np.ones((1, m)), sparse.eye_array(k))
    blocks = [  # on M, S, v and the largest error
        [one, one, None, None],
        [sums, None, None, None],
        [None, -sums, None, sparse.coo_array(np.ones((k, 1)))],
        [-one, None, rows, None],
        [one, None, -math.exp(-epsilon) * rows, None],
    ]
    low = np.r_[F.ravel(), np.ones(k), np.zeros(k + 2 * size)]
    high = np.r_[np.full(size, np.inf), np.ones(k), np.full(k + 2 * size, np.inf)]
    weights = np.zeros(k) if prior is None else prior
    cost = np.r_[np.zeros(size), np.tile(weights, m), np.zeros(m), prior is None]
    model = highs.load(cost, sparse.block_array(blocks), (low, high))
    x, y = np.zeros(len(cost)), np.zeros(len(low))
    with clock.interruptible(), suppress(OutOfTime):
        x, y = highs.run(model, clock)

    if prior is None:
        prior = normalised(y[size + k : size + 2 * k])
    proof = Multipliers(prior, np.clip(y[:size].reshape(m, k), 0, prior), -y[size : size + k])
    found = [made_private(M, epsilon) for M in (x[:size].reshape(m, k), F)]
    return min(found, key=lambda M: error(M, F, weights if weights.any() else None)), proof
