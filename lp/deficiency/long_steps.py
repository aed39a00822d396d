"""Steps past the kinks of |F − GE|, for the weighted form with many parameters.

A straight step must stop where the first of the mk misses changes sign. On a fine grid that is
almost at once, and a solve takes a hundred steps. Here each side follows its direction for as long
as its own bound improves, and is then put back inside the orthant, feasible as before.
"""

from collections.abc import Callable

import numpy as np

from lp.deficiency.many_parameters import OnGarblingSide
from lp.deficiency.mehrotra import Step, room
from lp.deficiency.program import Dense, softened
from lp.deficiency.search import Search

_KEPT = 0.3  # of what the nearest straight step would leave of a slack


def _length(bound: Callable[[float], float], longest: float, straight: float) -> float:
    """Halve the longest step until its bound beats those of its half and of the straight step."""
    if longest <= straight:
        return longest
    length, value, plain = longest, bound(longest), bound(straight)
    while (half := length / 2) > straight:
        if value <= (following := bound(half)) and value < plain:
            break
        length, value = half, following
    return length if value < plain else straight


class LongSteps(Dense):
    most_centring, most_curvature = 0.05, 3.0

    def __init__(self, search: Search) -> None:
        super().__init__(search, OnGarblingSide)
        self.correctors = 0
        # With equal shares, a heavy parameter would drown the others in the Newton system.
        self.shares[:, len(self.E) :] *= np.tile(len(self.prior) * softened(self.prior), 2)

    def _move_garbling(self, step: Step, share: float) -> float:
        n, k = self.E.shape
        change = self.X * step.x
        miss, turn = (X[:, n:-k] - X[:, -k:] for X in (self.X, change))
        longest = min(share * room(step.x[:, :n]), 1)
        length = _length(
            lambda a: (np.abs(miss + a * turn) @ self.prior).sum(), longest, share * step.primal
        )
        self.X += length * change
        return length

    def _move_multipliers(self, step: Step, share: float) -> float:
        n, k = self.E.shape
        change, least = self.Z * step.z, _KEPT * (1 - share) * self.Z
        U, turn = self.Z[:, -k:], change[:, -k:]
        low, high = least[:, -k:], self.prior - least[:, n:-k]

        def loss(length: float) -> float:
            clipped = np.minimum(np.maximum(U + length * turn, low), high)
            return float((clipped @ self.E.T).max(axis=0).sum() - np.vdot(clipped, self.F))

        longest = min(share * room(step.z[:, :n]), 1)
        length = _length(loss, longest, share * step.dual)
        Z = self.Z + length * change
        # U and π − U are clipped apart, as a subtraction would lose the smaller.
        excess = np.minimum(Z[:, -k:] - low, 0) - np.minimum(Z[:, n:-k] - least[:, n:-k], 0)
        Z[:, n:-k] = np.maximum(Z[:, n:-k] + excess, least[:, n:-k])
        Z[:, -k:] = np.maximum(Z[:, -k:] - excess, low)
        # That moves the garbling's slacks, up to a constant in each column.
        shift = excess @ self.E.T
        shift -= (shift * self.X[:, :n]).sum(axis=0)
        floor = _KEPT * np.minimum(Z[:, :n], self.gap * self.source)
        Z[:, :n] += shift
        Z[:, :n] = np.maximum(Z[:, :n] + np.maximum((floor - Z[:, :n]).max(axis=0), 0), floor)
        self.Z = Z
        return length

    def move(self, step: Step, sigma: float, share: float) -> None:
        n, k = self.E.shape
        length = min(self._move_garbling(step, share), self._move_multipliers(step, share))
        # Raising S and W alike keeps their difference. The smaller gets what is central for it.
        S, W = self.X[:, n:-k], self.X[:, -k:]
        central = 2 * (sigma + 1 - length) * self.gap * self.shares[:, -k:] / self.prior
        miss, smaller = S - W, np.maximum(np.minimum(S, W), central)
        S[:], W[:] = np.maximum(miss, 0) + smaller, np.maximum(-miss, 0) + smaller
