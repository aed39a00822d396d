"""Posteriors over a finite set of hypotheses, and the decisions that follow from them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from lp.numerics.types import Array
from transitions.core import (
    Axis,
    Loss,
    LossLike,
    TransitionLike,
    actions_of,
    as_prior,
    as_transition,
    axis_of,
    check_integer,
    check_number,
    inputs_of,
    labelled,
    outputs_of,
    parameters_of,
    read_table,
    refuse_masked,
)


def _per_hypothesis(values: Any, name: str) -> tuple[Array, Axis]:
    labels: Any = values.index if isinstance(values, pd.Series) else axis_of(values)
    if isinstance(values, Mapping):
        labels, values = list(values), list(values.values())
    refuse_masked(values, name)
    try:
        numbers = np.array(values, dtype=float)
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if numbers.ndim != 1 or not numbers.size:
        raise ValueError(f"{name} must have one number for each hypothesis; got {values!r:.60}.")
    return numbers, Axis.of(labels, len(numbers), name)


def named_by(prior: Any, hypotheses: Axis) -> Axis:
    """Hypotheses without labels take those of their checked prior, unless it names positions."""
    if hypotheses.labels is not None or isinstance(prior, str):
        return hypotheses
    own = _per_hypothesis(prior, "prior")[1]
    return hypotheses if set(own.keys) == set(hypotheses.keys) else own


def named(posterior: Array, hypotheses: Axis, prior: Any) -> Any:
    """With labels, by which a later call can match it: a Series if they are the hypotheses' own."""
    if hypotheses.labels is None:
        return labelled(posterior, named_by(prior, hypotheses), writeable=True)
    return pd.Series(posterior, hypotheses.index())


def _reweighted(prior: Array, log_weights: Array) -> Array:
    """The distribution proportional to prior · exp(log_weights)."""
    with np.errstate(divide="ignore"):
        return special.softmax(np.log(prior) + log_weights)


def kl_divergence(posterior: Any, prior: Any = "uniform") -> float:
    """KL(posterior ‖ prior) in nats; infinite if the posterior has mass where the prior has none.

    Parameters
    ----------
    posterior : vector, Series or dict
        A distribution over hypotheses.
    prior : "uniform", vector, Series or dict
        Over the same hypotheses.

    Returns
    -------
    float
        The divergence.

    Examples
    --------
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
    is :func:`bayes_posterior`. A hypothesis of infinite risk gets no mass.

    Parameters
    ----------
    empirical_risks : vector, Series or dict
        The mean loss of each hypothesis on the sample.
    n : int
        The number of samples.
    beta : float
        The inverse temperature, above 0.
    prior : "uniform", vector, Series or dict
        Over the same hypotheses.

    Returns
    -------
    array or Series
        A Series if the risks have labels.

    Examples
    --------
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
        return named(_reweighted(weights, -excess * beta * n), axis, prior)


def annealed_risk(loss: LossLike, distribution: Any, posterior: Any, *, beta: float) -> float:
    """The posterior mean of −(1/β) ln E exp(−β loss), which :func:`annealed_bound` bounds.

    Parameters
    ----------
    loss : Loss
        ``loss[hypothesis, outcome]``.
    distribution, posterior : "uniform", vector, Series or dict
        Over the outcomes, and over the hypotheses.
    beta : float
        The inverse temperature, above 0.

    Returns
    -------
    float
        At most the risk.

    Examples
    --------
    >>> import transitions as tr
    >>> round(tr.pacbayes.annealed_risk([[0, 1], [1, 0]], [0.5, 0.5], "uniform", beta=1), 4)
    0.3799
    """
    if not isinstance(loss, Loss):
        table = read_table(loss, "loss")
        loss = Loss(table.values, actions=table.rows, parameters=table.columns)
    p = as_prior(distribution, parameters_of(loss), "distribution", over="outcomes")
    Q = as_prior(posterior, actions_of(loss), "posterior", over="hypotheses")
    beta = check_number(beta, "beta", 0, ends="()")
    L, p = loss.matrix[:, p > 0], p[p > 0]
    least = L.min(axis=1)
    exponents = -beta * (L - least[:, None])
    drop = np.expm1(exponents) @ p  # Near 0 its logarithm needs log1p, and near −1 it needs exp.
    logs = np.where(drop > -0.5, np.log1p(drop.clip(-0.5)), np.log(np.exp(exponents) @ p))
    return float(Q @ (least - logs / beta))


def bayes_posterior(model: TransitionLike, observations: Any, *, prior: Any = "uniform") -> Any:
    """The distribution over the inputs of ``model``, given independent draws of its output.

    For corrupted observations, pass ``corruption @ model``.

    Parameters
    ----------
    model : Transition
        Its inputs are the hypotheses.
    observations : sequence of outcomes
        The draws.
    prior : "uniform", vector, Series or dict
        Over the same hypotheses.

    Returns
    -------
    array or Series
        A Series if the inputs have labels.

    Examples
    --------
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
    return named(_reweighted(weights, log_likelihoods), inputs_of(model), prior)
