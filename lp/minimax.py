"""Minimax risk: min t over decision rules D (a×n) with Σ_a L[a,θ] (DE)[a,θ] ≤ t for every θ."""

import numpy as np
from scipy import sparse

from lp import highs
from lp.certificate import normalised
from lp.types import Array


def solve(E: Array, L: Array, solver: str) -> tuple[Array, Array]:
    """A minimax rule and a least favourable prior, by HiGHS's ``"simplex"`` or ``"ipm"``."""
    (n, k), a = E.shape, len(L)
    L = (L - L.min()) / (np.ptp(L) or 1.0)  # HiGHS's tolerances are absolute.
    risks = sparse.hstack([sparse.csc_array(E.T * action[:, None]) for action in L])
    matrix = sparse.block_array(
        [[risks, -np.ones((k, 1))], [sparse.hstack([sparse.eye_array(n)] * a), None]]
    )
    model = highs.load(
        np.r_[np.zeros(a * n), 1.0],
        matrix,
        rows=(np.r_[np.full(k, -np.inf), np.ones(n)], np.r_[np.zeros(k), np.ones(n)]),
        columns=(np.r_[np.zeros(a * n), -np.inf], np.inf),
        solver=solver,
    )
    x, multipliers = highs.run(model)
    return normalised(x[:-1].reshape(a, n)), normalised(-multipliers[:k])
