"""The best action on the next outcome, given a prior over its distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lp.numerics.types import Array
from transitions.core import (
    LossLike,
    Shown,
    TransitionLike,
    actions_of,
    as_transition,
    clipped,
    html_view,
    labelled,
    outputs_of,
)
from transitions.core.entropies import ProperLoss, read_loss
from transitions.pacbayes._posteriors import bayes_posterior


@dataclass(frozen=True, eq=False, repr=False)
class PredictiveDecision(Shown):
    """The result of :func:`predictive_decision`.

    Attributes
    ----------
    action : label or array
        The best action, or its position if the actions have no labels. Ties go to the first.
        Under a proper loss it is a forecast: the predictive distribution.
    risk : float
        Its expected loss on the next outcome.
    predictive : array
        The distribution of the next outcome.
    posterior : array or Series
        The distribution over the inputs of the model.
    """

    action: Any
    risk: float
    predictive: Array
    posterior: Any

    def _text(self) -> str:
        return f"PredictiveDecision(action={clipped(repr(self.action))}, risk={self.risk:.6g})"

    def _repr_html_(self) -> str:
        return html_view("Predictive decision", {"action": self.action, "risk": self.risk})


def predictive_decision(
    model: TransitionLike,
    observations: Any,
    loss: LossLike,
    *,
    prior: Any = "uniform",
    corruption: TransitionLike = None,
) -> PredictiveDecision:
    """The action of least expected loss on the next outcome of ``model``.

    No rule has less risk on average over the prior.

    Parameters
    ----------
    model : Transition
        Its columns are the distributions that the outcomes may have.
    observations : sequence of outcomes
        Independent draws from one of them.
    loss : Loss, str or callable
        ``loss[action, outcome]``, or a proper loss as in :func:`transitions.bayes_risk`.
    prior : "uniform" or distribution over the inputs of the model
        Before the observations.
    corruption : Transition, optional
        What the observations went through. The next outcome is clean.

    Returns
    -------
    PredictiveDecision
        The ``action`` and its ``risk``, with the ``predictive`` and ``posterior`` distributions.

    Examples
    --------
    >>> import transitions as tr
    >>> coins = tr.Transition([[0.2, 0.9], [0.8, 0.1]], outputs=["heads", "tails"])
    >>> tr.pacbayes.predictive_decision(coins, ["heads"], tr.Loss.zero_one(coins.outputs))
    PredictiveDecision(action='heads', risk=0.227273)
    """
    model = as_transition(model, "model")
    loss = read_loss(loss, outputs_of(model))
    observed = model if corruption is None else as_transition(corruption, "corruption") @ model
    posterior = bayes_posterior(observed, observations, prior=prior)
    predictive = labelled(model.matrix @ np.asarray(posterior), outputs_of(model))
    if isinstance(loss, ProperLoss):
        return PredictiveDecision(predictive, float(loss(predictive)), predictive, posterior)
    risks = loss.matrix @ predictive
    action = actions_of(loss).keys[int(risks.argmin())]
    return PredictiveDecision(action, float(risks.min()), predictive, posterior)
