"""Herding: a mean of few atoms that is close to a mean of many.

The target is w = Σ_i share_i a_i, with atoms a_i = z_i ⊗ Φ(x_i) whose z_i all have one length.
After t picks the estimate is their plain mean, and r = Σ (pick − w) is t times its error. The
atoms average to w, so one of them has ⟨r, a − w⟩ ≤ 0 and adds at most D² = max ‖a_i − w‖² to ‖r‖².
Hence ‖r‖² ≤ t D² can be kept for ever, and the error stays within D/√t.

Any pick that keeps it will do. The best of all crowds into the densest class when the kernel is
narrow, which costs accuracy, so the best of the class furthest below its share is tried first.
"""

from dataclasses import dataclass

import numpy as np

from lp.numerics.types import Array
from transitions.core import Run
from transitions.mean._kernel import Kernel, Rows, not_definite
from transitions.mean._rule import ROUNDING


@dataclass(frozen=True)
class Herd:
    multipliers: Array  # [point]: the factor on its coefficients, 0 if it was never picked
    errors: Array  # [step]
    radius: float  # D
    norm: float  # ‖w‖
    rounding: float  # what a squared norm may be off by


def herd(
    kernel: Kernel,
    points: Rows,
    X: Rows,
    coefficients: Array,
    scores: Array,
    groups: Array,
    size: int,
    error: float,
    run: Run,
) -> Herd:
    """Pick until there are ``size`` picks, the error is at most ``error``, or the time is up.

    w is Σ_i coefficients[i] ⊗ Φ(points[i]), with no row of zeros, and ``scores`` holds its values
    at the same points, which the kernel takes as ``X``. ``groups`` numbers their classes.
    """
    lengths = np.linalg.norm(coefficients, axis=1)
    shares = lengths / lengths.sum()
    z = coefficients / shares[:, None]
    quotas = np.bincount(groups, shares)

    with_w = np.einsum("ic,ic->i", z, scores)  # ⟨a_i, w⟩
    ww, aa = shares @ with_w, lengths.sum() ** 2 * kernel.diagonal(points, X)
    spread = aa - 2 * with_w + ww  # ‖a_i − w‖²
    rounding = ROUNDING * np.abs(aa).max()
    floor = -1e-6 * np.abs(aa).max()  # A Gram matrix may have been rounded to single precision.
    if min(ww, aa.min(), spread.min()) < floor:
        raise not_definite()
    DD = max(spread.max(), 0.0)

    counts, taken = np.zeros(len(z)), np.zeros(len(quotas))
    rr, with_r, errors = 0.0, np.zeros(len(z)), []  # ‖r‖² and ⟨r, a_i − w⟩
    for t in range(1, size + 1):
        after = rr + 2 * with_r + spread
        i = np.argmin(np.where(groups == np.argmax(t * quotas - taken), after, np.inf))
        if after[i] > t * DD:
            i = np.argmin(after)
        rr = after[i]
        if rr < t * t * floor:
            raise not_definite()
        counts[i] += 1
        taken[groups[i]] += 1
        errors.append(np.sqrt(max(rr, 0)) / t)
        run.tick(1)
        if errors[-1] <= error or not run.time_left:
            break
        column = np.concatenate([K[:, 0] for _, K in kernel.columns(points, X[[i]])])
        with_r += (z @ z[i]) * column - with_w - with_w[i] + ww

    multipliers = counts / (len(errors) * shares)
    if len(errors) == len(z) and errors[-1] > error:  # As many picks as points: keep them all.
        multipliers, errors[-1] = np.ones(len(z)), 0.0
    return Herd(multipliers, np.array(errors), float(DD**0.5), float(max(ww, 0) ** 0.5), rounding)
