"""The bounds of ``lp.deficiency.certificate``, for a stack of problems on the last axis."""

from typing import NamedTuple, Self

import numpy as np

from lp.deficiency.certificate import normalised, total_variation
from lp.deficiency.search import ROUNDING
from lp.numerics.types import Array


def _bayes_risks(E: Array, weighted_loss: Array) -> Array:
    return np.einsum("atb,xtb->axb", weighted_loss, E).min(axis=0).sum(axis=0)


class Certificates(NamedTuple):
    """For each problem a garbling (m×n), a loss in [0, 1] (m×k) and a prior."""

    garbling: Array
    loss: Array
    prior: Array

    @classmethod
    def of(cls, G: Array, U: Array, weights: Array | None) -> Self:
        """From a solver's garblings and multipliers, however inexact. The loss is 1 − U/π."""
        U = np.where((U > 0) & (U < 2), U, 0.0)  # No prior is that large, and NaN fails too.
        scale = U.max(axis=0) if weights is None else weights
        loss = (1 - np.minimum(U, scale) / np.where(scale > 0, scale, 1)) * (scale > 0)
        return cls(normalised(G), loss, normalised(scale) if weights is None else weights)

    def bounds(self, E: Array, F: Array, weighted: bool) -> tuple[Array, Array]:
        """The risk gaps, and the errors of the garblings."""
        errors = total_variation(np.einsum("yxb,xtb->ytb", self.garbling, E), F)
        upper = (errors * self.prior).sum(axis=0) if weighted else errors.max(axis=0)
        weighted_loss = self.loss * self.prior
        gaps = _bayes_risks(E, weighted_loss) - _bayes_risks(F, weighted_loss)
        return np.minimum(np.where(gaps > ROUNDING, gaps, 0.0), upper), upper

    def well_formed(self, slack: float) -> Array:
        """Which of them hold distributions and a loss in [0, 1]."""
        G, L, prior = self
        return (
            ((G >= 0).all(axis=0) & (np.abs(G.sum(axis=0) - 1) <= slack)).all(axis=0)
            & ((L >= 0) & (L <= 1)).all(axis=(0, 1))
            & (prior >= 0).all(axis=0)
            & (np.abs(prior.sum(axis=0) - 1) <= slack)
        )
