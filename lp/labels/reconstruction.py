"""The left inverse of least bound.

T (c×k) has full column rank. Over R (k×c) with RT = I, and 1ᵀR = 1ᵀ if ``convex``, minimise t where

    without a loss    Σ_y |R[y,o]| ≤ t     for every o
    with a loss L     |LR|[a,o] ≤ t        for every a and o

R is flattened by columns, and split into R⁺ − R⁻ in the first program. Many R are usually optimal,
and a vertex favours some classes by their order, so a strictly convex program breaks the tie.
"""

import clarabel
import highspy
import numpy as np
from scipy import sparse

from lp.numerics import highs
from lp.numerics.clock import Clock
from lp.numerics.types import Array, OutOfTime


def nonzeros(T: Array, L: Array | None) -> int:
    """About how many entries the program has."""
    c, k = T.shape
    return 2 * int(k * np.count_nonzero(T) + c * (k if L is None else np.count_nonzero(L)))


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


def _vertex(
    A: sparse.sparray, b: Array, B: sparse.sparray, signed: bool, clock: Clock
) -> Array | None:
    matrix = sparse.block_array([[A, None], [B, -np.ones((B.shape[0], 1))]])
    rows = np.r_[b, np.full(B.shape[0], -np.inf)], np.r_[b, np.zeros(B.shape[0])]
    cost = np.r_[np.zeros(A.shape[1]), 1.0]
    for solver in ("ipm", "simplex"):
        if not clock.time_left:
            break
        columns = -np.inf if signed else 0, np.inf
        model = highs.load(cost, matrix, rows, columns, solver=solver)
        try:
            x, _ = highs.run(model, clock)
        except OutOfTime:
            break
        if model.getModelStatus() == highspy.HighsModelStatus.kOptimal:
            return x[:-1]
    return None


def _least_squares(
    P: sparse.sparray,
    A: sparse.sparray,
    b: Array,
    B: sparse.sparray,
    t: float,
    signed: bool,
    clock: Clock,
) -> Array | None:
    """The least xᵀPx among the optimal x. HiGHS's active-set method is far slower at this."""
    G = sparse.vstack([A, B] if signed else [A, B, -sparse.eye_array(A.shape[1])])
    h = np.r_[b, np.full(B.shape[0], t), np.zeros(0 if signed else A.shape[1])]
    cones = [clarabel.ZeroConeT(len(b)), clarabel.NonnegativeConeT(len(h) - len(b))]
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.time_limit = False, clock.time_left
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-12
    program = sparse.csc_matrix(sparse.triu(P)), np.zeros(A.shape[1]), sparse.csc_matrix(G), h
    x = np.array(clarabel.DefaultSolver(*program, cones, settings).solve().x)
    return x if np.abs(A @ x - b).max() <= 1e-9 and (B @ x).max() <= t * (1 + 1e-8) else None


def least_bound(
    T: Array, L: Array | None, convex: bool, weights: Array, clock: Clock
) -> Array | None:
    """The optimal R of least Σ_o weights[o] ‖R[:,o]‖²; None on failure, or out of time."""
    S, A, b, B = _constraints(T, L, convex)
    vertex = _vertex(A, b, B, L is not None, clock)
    if vertex is None:
        return None
    P = S.T @ sparse.diags_array(np.repeat(weights / weights.mean(), T.shape[1])) @ S
    central = _least_squares(P, A, b, B, (B @ vertex).max(), L is not None, clock)
    return (S @ (vertex if central is None else central)).reshape(T.shape).T
