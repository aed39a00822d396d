"""Posteriors over a finite set of hypotheses, and the decisions that follow from them."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from lp.types import Array
from transitions.core import (
    Axis,
    Loss,
    LossLike,
    TransitionLike,
    actions_of,
    as_loss,
    as_prior,
    as_transition,
    check_integer,
    check_number,
    clipped,
    frozen,
    html_view,
    inputs_of,
    outputs_of,
    read_table,
)


def _per_hypothesis(values: Any, name: str) -> tuple[Array, Axis]:
    values = pd.Series(values) if isinstance(values, dict) else values
    try:
        numbers = np.array(values, dtype=float)
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if numbers.ndim != 1 or not numbers.size:
        raise ValueError(f"{name} must have one number for each hypothesis; got {values!r:.60}.")
    labels = values.index if isinstance(values, pd.Series) else None
    return numbers, Axis.of(labels, len(numbers), name)


def named(posterior: Array, hypotheses: Axis) -> Any:
    """A Series if the hypotheses have labels, by which a later call can match it to a prior."""
    return posterior if hypotheses.labels is None else pd.Series(posterior, hypotheses.index())


def _reweighted(prior: Array, log_weights: Array) -> Array:
    """The distribution proportional to prior · exp(log_weights)."""
    with np.errstate(divide="ignore"):
        return special.softmax(np.log(prior) + log_weights)


def kl_divergence(posterior: Any, prior: Any = "uniform") -> float:
    """KL(posterior ‖ prior) in nats; infinite if the posterior has mass where the prior has none.

    >>> import transitions as tr
    >>> round(tr.pacbayes.kl_divergence([1, 0]), 4)
    0.6931
    """
    axis = _per_hypothesis(posterior, "posterior")[1]
    Q = as_prior(posterior, axis, "posterior", over="hypotheses")
    return max(float(special.rel_entr(Q, as_prior(prior, axis, over="hypotheses")).sum()), 0.0)


def gibbs_posterior(empirical_risks: Any, *, n: int, beta: float, prior: Any = "uniform") -> Any:
    """The posterior proportional to prior · exp(−βn · empirical risk).

    It minimises :func:`annealed_bound` and :func:`bounded_loss_bound`. For log loss and β = 1 it
    is :func:`bayes_posterior`. A hypothesis of infinite risk gets no mass. Risks in a dict or a
    Series give a Series, and others an array.

    >>> import transitions as tr
    >>> tr.pacbayes.gibbs_posterior([0.1, 0.2, 0.5], n=20, beta=1).round(3)
    array([0.881, 0.119, 0.   ])
    """
    risks, axis = _per_hypothesis(empirical_risks, "empirical_risks")
    if (bad := ~(risks > -np.inf)).any():
        raise ValueError(f"empirical_risks[{bad.argmax()}] is {risks[bad][0]}: give a number.")
    weights = as_prior(prior, axis, over="hypotheses")
    n, beta = check_integer(n, "n"), check_number(beta, "beta", 0, ends="()")
    possible = (weights > 0) & (risks < np.inf)
    if not possible.any():
        raise ValueError("empirical_risks is infinite wherever prior has mass. Widen the prior.")
    with np.errstate(over="ignore"):
        excess = np.where(possible, risks - risks[possible].min(), np.inf)
        return named(_reweighted(weights, -excess * beta * n), axis)


def annealed_risk(loss: LossLike, distribution: Any, posterior: Any, *, beta: float) -> float:
    """The posterior mean of −(1/β) ln E exp(−β loss), which :func:`annealed_bound` bounds.

    ``loss`` is ``[hypothesis, outcome]``, and ``distribution`` is that of the outcome.

    >>> import transitions as tr
    >>> round(tr.pacbayes.annealed_risk([[0, 1], [1, 0]], [0.5, 0.5], "uniform", beta=1), 4)
    0.3799
    """
    table = loss._table if isinstance(loss, Loss) else read_table(loss, "loss")
    p = as_prior(distribution, table.columns, "distribution", over="outcomes")
    Q = as_prior(posterior, table.rows, "posterior", over="hypotheses")
    beta = check_number(beta, "beta", 0, ends="()")
    L, p = table.values[:, p > 0], p[p > 0]
    least = L.min(axis=1)
    exponents = -beta * (L - least[:, None])
    drop = np.expm1(exponents) @ p  # Near 0 its logarithm needs log1p, and near −1 it needs exp.
    logs = np.where(drop > -0.5, np.log1p(drop.clip(-0.5)), np.log(np.exp(exponents) @ p))
    return float(Q @ (least - logs / beta))


def bayes_posterior(model: TransitionLike, observations: Any, *, prior: Any = "uniform") -> Any:
    """The distribution over the inputs of ``model``, given independent draws of its output.

    For corrupted observations, pass ``corruption @ model``. Labelled inputs give a Series, and
    others an array.

    >>> import transitions as tr
    >>> coins = tr.Transition([[0.5, 0.9], [0.5, 0.1]], outputs=["heads", "tails"])
    >>> tr.pacbayes.bayes_posterior(coins, ["heads", "heads"]).round(3)
    array([0.236, 0.764])
    """
    model = as_transition(model, "model")
    seen = outputs_of(model).locate(observations, "observations", "the possible outcomes")
    counts = np.bincount(seen, minlength=model.shape[0])
    log_likelihoods = special.xlogy(counts[:, None], model.matrix).sum(axis=0)
    weights = as_prior(prior, inputs_of(model))
    if not np.isfinite(log_likelihoods[weights > 0]).any():
        raise ValueError(
            "observations has probability 0 wherever prior has mass. Widen the model or the prior."
        )
    return named(_reweighted(weights, log_likelihoods), inputs_of(model))


@dataclass(frozen=True, eq=False, repr=False)
class PredictiveDecision:
    """The result of :func:`predictive_decision`.

    Attributes
    ----------
    action : label
        The best action, or its position if the actions have no labels. Ties go to the first.
    risk : float
        Its expected loss on the next outcome.
    predictive : array
        The distribution of the next outcome.
    posterior : array or Series
        The distribution over the inputs of the model.
    """

    action: Hashable
    risk: float
    predictive: Array
    posterior: Any

    def __repr__(self) -> str:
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
    loss : Loss
        ``loss[action, outcome]``.
    prior : "uniform" or distribution over the inputs of the model
    corruption : Transition, optional
        What the observations went through. The next outcome is clean.

    Examples
    --------
    >>> import transitions as tr
    >>> coins = tr.Transition([[0.2, 0.9], [0.8, 0.1]], outputs=["heads", "tails"])
    >>> tr.pacbayes.predictive_decision(coins, ["heads"], tr.Loss.zero_one(coins.outputs))
    PredictiveDecision(action='heads', risk=0.227273)
    """
    model = as_transition(model, "model")
    loss = as_loss(loss, outputs_of(model))
    observed = model if corruption is None else as_transition(corruption, "corruption") @ model
    posterior = bayes_posterior(observed, observations, prior=prior)
    predictive = model.matrix @ np.asarray(posterior)
    risks = loss.matrix @ predictive
    action = actions_of(loss).keys[int(risks.argmin())]
    return PredictiveDecision(action, float(risks.min()), frozen(predictive), posterior)
