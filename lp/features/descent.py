"""Descent on encoder and decoder together, for many starts at once.

Alternation stalls at the kinks of |RTE − E|, where neither matrix can improve alone. Here the
kinks are rounded off (Huber's function) over a width that shrinks, and the logarithms of both
matrices follow the gradient with Adam's step sizes. The result is only a start for the programs.
"""

import numpy as np

from lp.numerics.clock import Clock
from lp.numerics.types import Array

_STEPS = 200
_RATES = np.geomspace(0.7, 0.03, _STEPS)
_WIDTHS = np.geomspace(1.0, 0.01, _STEPS)  # in units of the prior
_FLOOR = -10.0  # A logarithm that stays above this can still come back.
_MOMENTUM, _MEMORY = 0.8, 0.95


def descend(encoders: Array, E: Array, prior: Array, clock: Clock) -> tuple[Array, Array]:
    """Improve a stack of encoders; return them and upper bounds on their deficiencies."""
    P = E * prior
    q = P.sum(axis=1)
    posteriors = P / q[:, None]
    # The decoder is held as W[z,x] = R[x,z] / q[x], so that rare outcomes need no other scale.
    logs = np.stack([np.log(encoders + 0.02 / encoders.shape[1])] * 2)
    gradient, mean, square = (np.zeros_like(logs) for _ in range(3))
    for step, (rate, width) in enumerate(zip(_RATES, _WIDTHS, strict=True), start=1):
        logs[0] -= logs[0].max(axis=1, keepdims=True)
        logs[1] -= logs[1].max(axis=2, keepdims=True)
        T, W = np.exp(np.maximum(logs, _FLOOR, out=logs))
        T /= T.sum(axis=1, keepdims=True)
        W /= (W @ q)[..., None]
        R, H = W * q, T @ P
        residual = W.mT @ H - posteriors
        slope = np.clip(residual / (width * prior + 1e-12), -1, 1)
        by_T, by_R = R @ slope @ posteriors.T, H @ slope.mT
        np.subtract(by_T, (by_T * T).sum(axis=1, keepdims=True), out=gradient[0])
        np.subtract(by_R, (by_R * R).sum(axis=2, keepdims=True), out=gradient[1])
        mean += (1 - _MOMENTUM) * (gradient - mean)
        square += (1 - _MEMORY) * (gradient**2 - square)
        logs -= rate * (1 - _MEMORY**step) ** 0.5 * mean / np.sqrt(square + 1e-24)
        if not clock.time_left:
            break
    return T, np.abs(residual).sum(axis=2) @ q / 2
