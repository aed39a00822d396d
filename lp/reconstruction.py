"""The left inverse of least bound.

T (c×k) has full column rank. Over R (k×c) with RT = I, and 1ᵀR = 1ᵀ if ``convex``, minimise t where

    without a loss    Σ_y |R[y,o]| ≤ t     for every o
    with a loss L     |LR|[a,o] ≤ t        for every a and o

R is flattened by columns, and split into R⁺ − R⁻ in the first program.
"""

import highspy
import numpy as np
from scipy import sparse

from lp import highs
from lp.types import Array


def nonzeros(T: Array, L: Array | None) -> int:
    """About how many entries the program has."""
    c, k = T.shape
    return 2 * int(k * np.count_nonzero(T) + c * (k if L is None else np.count_nonzero(L)))


def bound(R: Array, L: Array | None) -> float:
    """The objective."""
    return float((np.abs(R).sum(axis=0) if L is None else np.abs(L @ R)).max())


def _constraints(
    T: Array, L: Array | None, convex: bool
) -> tuple[sparse.sparray, sparse.sparray, Array, sparse.sparray]:
    """S, A, b and B such that R is S x, with A x = b and B x ≤ t."""
    c, k = T.shape
    every_column, S = sparse.eye_array(c), sparse.eye_array(c * k)
    sums = sparse.kron(every_column, np.ones((1, k)))
    A, b = sparse.kron(sparse.csr_array(T.T), sparse.eye_array(k), "csr"), np.eye(k).ravel()
    if convex:
        A, b = sparse.vstack([A, sums]), np.r_[b, np.ones(c)]
    if L is None:
        S, B = sparse.hstack([S, -S]), sparse.hstack([sums, sums])
    else:
        B = sparse.kron(every_column, sparse.csr_array(np.vstack([L, -L])), "csr")
    return S, A @ S, b, B


def least_bound(T: Array, L: Array | None, convex: bool) -> Array | None:
    """An optimal R, for the caller to check; None if the solver fails."""
    S, A, b, B = _constraints(T, L, convex)
    matrix = sparse.block_array([[A, None], [B, -np.ones((B.shape[0], 1))]])
    rows = np.r_[b, np.full(B.shape[0], -np.inf)], np.r_[b, np.zeros(B.shape[0])]
    cost = np.r_[np.zeros(S.shape[1]), 1.0]
    for solver in ("ipm", "simplex"):
        model = highs.load(cost, matrix, rows, (0 if L is None else -np.inf, np.inf), solver=solver)
        x, _ = highs.run(model)
        if model.getModelStatus() == highspy.HighsModelStatus.kOptimal:
            return (S @ x[:-1]).reshape(T.shape).T
    return None
