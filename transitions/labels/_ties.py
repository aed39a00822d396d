"""The hard cases of a loss: mixtures of two classes at which the best action changes.

Regret is largest near such a tie, where it takes the most labels to tell which action is better.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lp.deficiency.certificate import blocks
from lp.numerics.types import Array
from transitions.core import Axis, Loss, LossLike, Run, as_loss

_NEGLIGIBLE = 1e-15  # as a share of the largest regret


def loss_or_zero_one(loss: LossLike, classes: Axis) -> Loss:
    return Loss.zero_one(classes) if loss is None else as_loss(loss, classes)


def regrets(L: Array) -> Array:
    """The loss with 0 as its least value at each class, which changes no decision."""
    return L - L.min(axis=0)


def contested(L: Array) -> Array:
    """The regrets, or the 0-1 loss if one action is best at every class and so never ties."""
    L = regrets(L)
    rivals = _NEGLIGIBLE * L.max() < L.max(axis=1).min()
    return L if rivals else 1 - np.eye(L.shape[1], dtype=int).astype(L.dtype)


@dataclass(frozen=True)
class Ties:
    """As a mixture moves from the class ``first`` to ``second``, the best action passes from
    ``before`` to ``after``. Ties between the same two classes are adjacent."""

    first: Array
    second: Array
    before: Array
    after: Array

    @classmethod
    def of(cls, L: Array, run: Run) -> "Ties":
        """All those of a loss, or those that there was time for."""
        L = regrets(L) / (regrets(L).max() or 1)
        order = np.argsort(L.sum(axis=1), kind="stable")  # Of equal actions, the safest is taken.
        found = [np.empty((4, 0), np.intp)]
        found += [_ties_from(L[order], y) for y in run.each(range(L.shape[1] - 1))]
        first, second, before, after = np.hstack(found)
        return cls(first, second, order[before], order[after])

    def __len__(self) -> int:
        return len(self.first)

    def places(self, L: Array) -> tuple[Array, Array]:
        """The second class's share at each tie, and by how much the slope of the risk falls."""
        behind = L[self.after, self.first] - L[self.before, self.first]
        ahead = L[self.before, self.second] - L[self.after, self.second]
        return behind / (behind + ahead), behind + ahead

    def variances(self, L: Array, T: Array, R: Array) -> Array:
        """At each tie, the variance of the two actions' difference in the corrected loss."""
        share, corrected, columns = self.places(L)[0][:, None], L @ R, np.ascontiguousarray(T.T)
        variances = np.empty(len(self), corrected.dtype)
        for part in blocks(len(self), len(T)):
            first, second = columns[self.first[part]], columns[self.second[part]]
            gaps = corrected[self.before[part]] - corrected[self.after[part]]
            variances[part] = ((first + share[part] * (second - first)) * gaps**2).sum(axis=1)
        return variances

    def mixture(self, L: Array, tie: int) -> Array:
        """The distribution of the class at one tie."""
        share, p = self.places(L)[0][tie], 0 * L[0]
        p[self.first[tie]], p[self.second[tie]] = 1 - share, share
        return p

    def least_variances(self, L: Array, T: Array) -> Array:
        """The same with the best reconstruction for each tie: Cramér and Rao's bound."""
        T = T[T.any(axis=1)]
        share, variances = self.places(L)[0][:, None], np.empty(len(self))
        for part in blocks(len(self), T.size):
            first, second = T.T[self.first[part]], T.T[self.second[part]]
            # The last term takes the limit at labels that only other classes give.
            frequencies = first + share[part] * (second - first) + 1e-14 * T.mean(axis=1)
            root: Any = np.linalg.qr(T / np.sqrt(frequencies)[:, :, None], mode="r")
            gaps = (L[self.before[part]] - L[self.after[part]])[:, :, None]
            variances[part] = (np.linalg.solve(root.mT, gaps) ** 2).sum(axis=(1, 2))
        return variances

    def clean_variance(self, L: Array) -> Any:
        """The largest of those variances, if the labels are clean."""
        share, fall = self.places(L)
        return (share * (1 - share) * fall**2).max()

    def le_cam_bounds(self, L: Array, information: Any, maximum: Any = np.maximum) -> Array:
        """Le Cam's bound for two mixtures, one on either side of each tie.

        ``information`` is Σ α n, and ``maximum`` must suit the type of the entries.
        """
        share, fall = self.places(L)
        # The separation grows with the distance d, and d (1 − d · information) peaks here.
        widest = 2 * np.minimum(share, 1 - share)
        distance = 1 / maximum(2 * information, 1 / widest)
        separation = fall * distance / 2
        for step in range(1, len(self)):  # Other ties between the two mixtures add to it.
            same = (self.first[step:] == self.first[:-step]) & (
                self.second[step:] == self.second[:-step]
            )
            if not len(near := np.flatnonzero(same)):
                break
            apart = share[near + step] - share[near]
            for tie, other in ((near, near + step), (near + step, near)):
                separation[tie] += fall[other] * maximum(distance[tie] / 2 - apart, 0)
        return separation / 2 * (1 - distance * information)


def _ties_from(L: Array, y: int) -> Array:
    """Follow the best action from the class y to each later class. The rows are those of Ties."""
    second = np.arange(y + 1, L.shape[1])
    start, ends = L[:, [y]], L[:, second]
    best = np.where(start <= _NEGLIGIBLE, ends, np.inf).argmin(axis=0)
    found = [np.empty((4, 0), np.intp)]
    while (going := ends[best, np.arange(len(best))] > _NEGLIGIBLE).any():
        second, ends, best = second[going], ends[:, going], best[going]
        behind, ahead = start - L[best, y], L[best, second] - ends
        odds = np.divide(behind, ahead, out=np.full(ends.shape, np.inf), where=ahead > 0)
        after = np.where(odds <= odds.min(axis=0).clip(0) * (1 + 1e-12), ends, np.inf).argmin(
            axis=0
        )
        found.append(np.array([np.full_like(second, y), second, best, after]))
        best = after
    ties = np.hstack(found)
    return ties[:, np.argsort(ties[1], kind="stable")]
