"""Newton systems that stay accurate where GE all but equals F, and E is ill-conditioned.

There the scalings of S and W are as small as the gap, and those of G as large as its inverse. At a
gap near 1e-7 rounding loses the one beside the other. In the basis of E's singular vectors they
fall on different rows, and a Cholesky factor is not harmed by rows of different scales.
"""

from contextlib import suppress
from functools import partial

import numpy as np

from lp.deficiency.cholesky import inverse_factors
from lp.deficiency.many_parameters import OnGarblingSide
from lp.deficiency.normal_equations import (
    Bordered,
    Check,
    OnSourceSide,
    Side,
    chunks,
    gram_blocks,
    multipliers,
)
from lp.numerics.types import Array

_ILL = 1e3  # the condition number of E from which this is worth its cost
# A block that rounding has made too small takes too much in the subtraction, and leaves a matrix
# that is far from positive definite. Shifting that matrix much would ruin the step, so the blocks'
# diagonals are raised first. These are the shares, each with the number of shifts that it may try.
_MARGINS = (1e-15, 4), (1e-14, 4), (1e-13, 4), (1e-12, 4), (1e-11, 12)


class Deflated:
    """``OnSourceSide``, with the parameters in another ``basis``.

    Where S and W vanish, GE = F all but implies k of the sums, and their part of the matrix is
    lost in a subtraction. So the sums of the remaining variables join as k more constraints. Those
    k directions are then exactly redundant, and can be given any weight.
    """

    def __init__(self, E: Array, D: Array, e: Array | None, check: Check, basis: Array) -> None:
        k, N = len(basis), len(E if e is None else e)
        self.basis, self.whole, self.summed = basis, D, np.vstack([E, np.eye(k)])[:N]
        self.A = A = np.vstack([E @ basis, basis, -basis])[: N + k]
        self.D = D = np.hstack([D[:, :N], D[:, N:].reshape(len(D), -1, k).sum(axis=1)])
        self.worst = e is not None  # Then the sums are of W, and t is in them as well.
        e = None if e is None else np.r_[e, np.ones(k)]
        totals = D.sum(axis=0)
        roots = np.sqrt(totals)[:, None]
        redundant = roots * np.linalg.qr(roots * A)[0]
        for margin, tries in _MARGINS:
            self.R = inverse_factors(gram_blocks(A, D), margin)
            M = np.diag(totals) + redundant @ redundant.T
            for ys in chunks(len(D), len(A) * k, len(A)):
                check()
                Y = (self.R[ys] @ A.T * D[ys, None]).reshape(-1, len(A))
                M -= Y.T @ Y
            with suppress(np.linalg.LinAlgError):
                self.M = Bordered(M, totals, e, tries)
                return
        raise np.linalg.LinAlgError("the normal equations are not positive definite")

    def change(self, f: Array, g: Array) -> Array:
        implied = f.sum(axis=0) - g @ self.summed
        f, g = f @ self.basis, np.r_[g, -implied if self.worst else implied]
        U, v = multipliers(self.A, self.D, self.R, self.M, f, g)
        change = U @ self.A.T + v
        if not self.worst:  # S and W were one variable.
            change = np.hstack([change, -change[:, -len(self.basis) :]])
        return change * self.whole


def precise(side: Side, E: Array, prior: Array) -> Side:
    """What takes this side's place near a dominance. ``OnTargetSide`` is accurate as it is."""
    if side not in (OnSourceSide, OnGarblingSide):
        return side
    weighed = E * prior  # A light parameter's S and W stay large, and must not mix with the rest.
    turned = weighed.T if side is OnSourceSide else weighed
    basis, values, _ = np.linalg.svd(turned, full_matrices=len(turned) > turned.shape[1])
    if values[0] < _ILL * values[-1]:
        return side
    if side is OnSourceSide:
        return partial(Deflated, basis=prior[:, None] * basis)
    return partial(OnGarblingSide, basis=basis)
