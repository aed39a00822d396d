"""The gradient of a deficiency, from its certificate.

δ is the saddle value of ⟨U, F − GE⟩, where U[y,θ] = −π_θ L[a(y),θ] for the witness L, its prior π
and the target's best action a(y). So ∂δ/∂F = U and ∂δ/∂E = −GᵀU.
"""

from fractions import Fraction
from typing import Any

import numpy as np
from scipy import sparse

import lp.deficiency
from lp.deficiency.certificate import blocks, merge_rows
from lp.numerics.types import Array, dense
from transitions.core import TOLERANCE, check_size, describe, operator_of


def _best_actions(F: Array, weighted_loss: Array) -> Array:
    if len(weighted_loss) == len(F) > 10_000:  # The target plays its outcome, as in the risk gap.
        return np.arange(len(F))
    parts = blocks(len(F), len(weighted_loss))
    return np.concatenate([(F[rows] @ weighted_loss.T).argmin(axis=1) for rows in parts])


def _source_losses(d: Any, weighted_loss: Array, actions: Array) -> Array:
    """−GᵀU: the loss at each source outcome, of garbling it and then acting as the target does."""
    G: Any = d.garbling.fractions if weighted_loss.dtype == object else operator_of(d.garbling)
    if not (isinstance(G, np.ndarray) or sparse.issparse(G)):
        if d.source.shape[1] == 2:
            # Only the action matters, and a garbling to the few actions is small enough to hold.
            merged = merge_rows(d.target.matrix, actions, len(weighted_loss))
            weights = np.asarray(d.prior) if d.weighted else None
            G = lp.deficiency.solve(d.source.matrix, merged, weights).garbling
            actions = np.arange(len(merged))
        check_size(G.shape[0] * G.shape[1], "The gradient's garbling", "Merge outcomes first.")
        G = dense(G)
    return G.T @ weighted_loss[actions]


def gradient(d: Any) -> tuple[Array, Array]:
    """By the source and by the target, for a ``Deficiency``."""
    if not d.converged and d.upper - d.lower > TOLERANCE:
        raise ValueError(
            f"The deficiency is only known to be {describe(d.lower, d.upper)}, which does not fix "
            "its gradient. Solve it with a longer time_limit or a larger tol."
        )
    exact = isinstance(d.upper, Fraction)
    F, L = (x.fractions if exact else x.matrix for x in (d.target, d.witness))
    if d.lower == 0:  # No deficiency is less.
        return np.full(d.source.shape, d.lower), np.full(F.shape, d.lower)
    weighted_loss = L * np.asarray(d.prior)
    actions = _best_actions(F, weighted_loss)
    return _source_losses(d, weighted_loss, actions), 0 - weighted_loss[actions]
