"""The alternating pair of linear programs as van Rooyen's thesis states them, in cvxpy.

The thesis sums the L1 norm, which is twice the total variation and has the same minimisers.
"""

import cvxpy as cp

from lp.deficiency.certificate import normalised
from lp.numerics.types import Array


def _closest(unknown: cp.Variable, RTE: cp.Expression, E: Array, prior: Array) -> Array:
    """Minimise Σ M subject to |π_θ E[x,θ] − π_θ RTE[x,θ]| ≤ M[x,θ], over a stochastic unknown."""
    M = cp.Variable(E.shape, nonneg=True)
    residual = cp.multiply(E - RTE, prior[None, :])
    constraints = [residual <= M, -residual <= M, cp.sum(unknown, axis=0) == 1]
    cp.Problem(cp.Minimize(cp.sum(M)), constraints).solve()
    return normalised(unknown.value)


def best_decoder(T: Array, E: Array, prior: Array) -> Array:
    R = cp.Variable(T.T.shape, nonneg=True)
    return _closest(R, R @ T @ E, E, prior)


def best_encoder(R: Array, E: Array, prior: Array) -> Array:
    T = cp.Variable(R.T.shape, nonneg=True)
    return _closest(T, R @ T @ E, E, prior)
