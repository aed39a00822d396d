"""The two bounds of ``lp.deficiency.certificate``, for every t in an interval at once.

Signs are checked on the open interval. That is enough: a rational function in lowest terms that
stays in [0, 1] there has no pole at either end, and the deficiency is continuous in its entries.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lp.numerics.types import Array
from lp.parametric.functions import ZERO, Function
from lp.parametric.roots import Span, is_negative_after, negative_cell, sign_changes


class SpanProof(NamedTuple):
    """That the deficiency is ``value`` on ``span``. The loss has an action for each row of F."""

    span: Span
    value: Function
    garbling: Array
    loss: Array
    prior: Array


def _never_negative(values: Iterable[Function], span: Span) -> bool:
    return not any(negative_cell(f, span) for f in set(values))


def is_stochastic(matrix: Array, span: Span) -> bool:
    return all(total == 1 for total in matrix.sum(axis=0)) and _never_negative(matrix.flat, span)


def _errs_within(value: Function, shortfall: Array, weights: Array, span: Span) -> bool:
    """Whether Σ_θ weights[θ] Σ_y shortfall[y,θ]₊ ≤ value. Between sign changes it is rational."""
    terms = [f for f in (shortfall * weights).flat if f]
    for cell in span.cells(root for f in set(terms) for root in sign_changes(f, span)):
        point = cell.inner()
        error = sum((f for f in terms if not is_negative_after(f, point)), ZERO)
        if negative_cell(value - error, cell):
            return False
    return True


def flaw(proof: SpanProof, E: Array, F: Array, weights: Array | None) -> str | None:
    """What is wrong with the proof, if anything. E and F must be stochastic on its span."""
    span, value, G, L, prior = proof
    if (G.shape, L.shape, prior.shape) != ((len(F), len(E)), F.shape, F.shape[1:]):
        return "the garbling, the witness or the prior has the wrong shape"
    if not is_stochastic(G, span):
        return "the garbling is not stochastic"
    if not is_stochastic(prior[:, None], span):
        return "the prior is not a distribution"
    if weights is not None and list(prior) != list(weights):
        return "the prior is not the one that was given"
    if not _never_negative([*L.flat, *(1 - L).flat], span):
        return "the witness is not a loss in [0, 1]"

    shortfall = F - G @ E
    if weights is None:
        within = all(_errs_within(value, s, np.ones(1, object), span) for s in shortfall.T)
    else:
        within = _errs_within(value, shortfall, weights, span)
    if not within:
        return "the garbling errs by more than the value"

    # At the optimum, any outcome that G sends x to is a best action on seeing x. The target
    # plays its own outcome, which can only overstate its risk.
    risks = (L * prior) @ E.T
    least = risks[G.astype(bool).argmax(axis=0), np.arange(len(E))]
    gap = least.sum() - (L * prior * F).sum()
    if not _never_negative([gap - value, *(risks - least).flat], span):
        return "the witness does not show that the error is needed"
    return None
