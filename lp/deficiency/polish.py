"""Takes a garbling that all but simulates the target to one that errs by rounding alone.

Normal equations square the condition of E, so an interior-point method may stall near 1e-9. This is
affine scaling with orthogonal factors only. With the residual R = F − GE, a step is G ∘ D for

    min ‖D‖² + ‖R − (G ∘ D) E‖² / ρ²     where the columns of G ∘ (1 + D) sum to 1.

The damping ρ falls with the residual, so that no entry is asked to change by much more than itself.
"""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dgemqrt, dgeqrt

from lp.deficiency.certificate import normalised
from lp.deficiency.search import Search
from lp.numerics.bounds import Ending
from lp.numerics.clock import Clock
from lp.numerics.interior import room
from lp.numerics.threads import one_thread
from lp.numerics.types import Array, dense

_NEAR = 1e-4  # the error from which it is worth trying
_PATIENCE = 8  # steps in which the error must halve
_TO_BOUNDARY = 0.9


def _least_norm(A: Array, b: Array) -> Array:
    """The least x with Ax = b, for a wide A. It overwrites A, and never writes out its Q."""
    n, x = len(A), np.zeros((A.shape[1], 1))
    with one_thread(True):
        factors, blocks, _ = dgeqrt(min(n, 32), A.T, overwrite_a=True)
        x[:n, 0] = solve_triangular(factors[:n], b, trans="T", check_finite=False)
        return dgemqrt(factors, blocks, x)[0]


def _step(G: Array, E: Array, residual: Array, clock: Clock) -> Array:
    """D: a change that suits each row alone, and then the least that restores the sums."""
    (m, n), k = G.shape, E.shape[1]
    damping = np.linalg.norm(residual) / np.sqrt(G.size) * np.eye(k)
    scaled = np.concatenate([G[:, :, None] * E, np.broadcast_to(damping, (m, k, k))], axis=1)
    Q, R = np.linalg.qr(scaled, mode="complete")
    fitting, free = Q[:, :n, :k], Q[:, :n, k:]
    D = (fitting @ np.linalg.solve(R[:, :k].mT, residual[..., None]))[..., 0]
    clock.check()
    lacking = 1 - (G * (1 + D)).sum(axis=0)
    amounts = _least_norm((free * G[:, :, None]).transpose(1, 0, 2).reshape(n, -1), lacking)
    return D + (free @ amounts.reshape(m, n, 1))[..., 0]


def solve(search: Search, budget: float) -> Ending:
    E, F, error = search.E, search.F, search.upper
    if search.lower > 0 or error > _NEAR:
        return Ending.FINISHED
    _, values, directions = np.linalg.svd(E, full_matrices=False)
    # No garbling changes the rest of the residual.
    basis = directions[values > 1e-15 * values[0]].T
    G = (1 - error) * dense(search.garbling) + error / len(F)  # An entry of 0 could never grow.
    errors = [np.inf] * _PATIENCE
    with np.errstate(all="ignore"):
        while not search.done and search.upper < errors[-_PATIENCE] / 2:
            errors.append(search.upper)
            D = _step(G, E @ basis, (F - G @ E) @ basis, search.clock)
            G *= 1 + min(_TO_BOUNDARY * room(D), 1) * D
            search.offer_garbling(normalised(G))
    return Ending.FINISHED
