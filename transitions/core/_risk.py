"""Bayes and minimax risk, their decision rules, and mutual information."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from lp.deficiency import certificate
from lp.numerics.clock import Clock
from lp.numerics.types import Array, OutOfTime
from transitions.core import _algebra
from transitions.core._axis import Axis
from transitions.core._display import Shown, html_view
from transitions.core._distribution import labelled
from transitions.core._errors import AccuracyWarning, check_size, warn
from transitions.core._loss import Loss, LossLike
from transitions.core._run import Run
from transitions.core._stochastic import as_prior
from transitions.core._transition import (
    Transition,
    TransitionLike,
    as_transition,
    exact_matrix,
    indicator,
    trusted,
)
from transitions.core.entropies import PROPER_LOSSES, FunctionEntropy, ProperLoss, read_loss
from transitions.core.observed import or_observed

_PATIENCE = 300  # steps towards a least favourable prior that do not narrow the gap by 1%


@dataclass(frozen=True, eq=False, repr=False)
class DecisionRule(Shown):
    """An optimal decision rule, and the prior that shows that it is optimal.

    Attributes
    ----------
    rule : Transition
        From outcomes to actions. Under a proper loss an action is a forecast of the parameter,
        and each outcome's column is the forecast to give.
    risk : float
        The rule's Bayes risk, or its largest risk if it is minimax.
    risks : array
        Its risk at each parameter.
    prior : array
        The prior given, or a least favourable one. No rule does better under it.
    """

    rule: Transition
    risk: float
    risks: Array
    prior: Array

    def _text(self) -> str:
        return f"DecisionRule(risk={self.risk:.6g})"

    def _repr_html_(self) -> str:
        return html_view(self._text(), tables={"Outcome → action": self.rule.to_frame()})


def _problem(
    experiment: TransitionLike, loss: LossLike
) -> tuple[Transition, Loss | ProperLoss, Axis]:
    """The checked arguments, and the parameters, with the loss's labels if only it has some."""
    experiment = as_transition(experiment, "experiment")
    checked = read_loss(loss, experiment._in)
    parameters = checked._table.columns if isinstance(checked, Loss) else experiment._in
    return experiment, checked, parameters


def _risks(rule: Array, E: Array, L: Array) -> Array:
    return (L * (rule @ E)).sum(axis=0)


def _forecasts(E: Array, loss: ProperLoss, prior: Array) -> tuple[Array, Array]:
    """The posteriors as a rule, and its risks. A loss may be infinite where it is never paid."""
    rule = _algebra.posterior(E, prior)
    losses = loss.losses(np.maximum(rule.T, 1e-300 * (prior > 0)))  # A posterior can underflow.
    return rule, (np.where(E > 0, losses, 0) * E).sum(axis=0)


def _decided(rule: Transition, risk: Any, risks: Array, prior: Array, axis: Axis) -> DecisionRule:
    return DecisionRule(rule, float(risk), labelled(risks, axis), labelled(prior, axis))


def bayes_risk(
    experiment: TransitionLike, loss: LossLike, prior: Any = "uniform", *, exact: bool = False
) -> Any:
    """The least expected loss, Σ_x min_a Σ_θ prior[θ] loss[a,θ] experiment[x,θ].

    Under a proper loss, such as log loss, the actions are all forecasts of the parameter. The best
    is the posterior, and the risk is the mean of its entropy.

    Parameters
    ----------
    experiment : Transition, shape (outcomes, parameters)
        What is observed.
    loss : Loss, {"log", "brier", "zero_one"} or callable
        What each action costs, ``loss[action, parameter]``. Log loss is in nats. The Brier loss
        sums the squared errors over all parameters, so with two it is twice (forecast − truth)².
        A function ``entropy(p)`` gives the least expected loss under a posterior p, an array in
        the order of the parameters. It must be concave.
    prior : "uniform", "observed", vector, Series or dict
        Over the parameters. "observed" is their shares of the counted items.
    exact : bool
        Work in rationals, which the input must be.

    Returns
    -------
    float or Fraction
        The risk.

    Examples
    --------
    >>> import transitions as tr
    >>> round(tr.bayes_risk([[0.3, 0], [0.5, 0.4], [0.2, 0.6]], tr.Loss.zero_one(2)), 6)
    0.3
    >>> round(tr.bayes_risk(tr.channels.erasure(2, 0.5), "log"), 6)
    0.346574
    >>> round(tr.bayes_risk(tr.channels.erasure(2, 0.5), lambda p: 1 - (p**2).sum()), 6)
    0.25
    """
    experiment, loss, parameters = _problem(experiment, loss)
    weights = as_prior(or_observed(prior, experiment), parameters, exact=exact)
    E = exact_matrix(experiment, "experiment") if exact else experiment.matrix
    if isinstance(loss, Loss):
        risk = certificate.bayes_risk(E, loss.fractions if exact else loss.matrix, weights)
    else:
        risk = loss.shares(E * weights).sum()
    return risk if exact else float(risk)


def bayes_rule(experiment: TransitionLike, loss: LossLike, prior: Any = "uniform") -> DecisionRule:
    """A deterministic rule that attains the Bayes risk: under a proper loss, the posterior.

    Parameters
    ----------
    experiment : Transition, shape (outcomes, parameters)
        What is observed.
    loss : Loss, str or callable
        As in :func:`bayes_risk`.
    prior : "uniform", "observed", vector, Series or dict
        Over the parameters. "observed" is their shares of the counted items.

    Returns
    -------
    DecisionRule
        Ties go to the first action. For an entropy function, ``risks`` come from its numerical
        derivatives.
    """
    experiment, loss, parameters = _problem(experiment, loss)
    E, weights = experiment.matrix, as_prior(or_observed(prior, experiment), parameters)
    if isinstance(loss, ProperLoss):
        forecasts, risks = _forecasts(E, loss, weights)
        rule = trusted(forecasts, experiment._out, parameters)
        return _decided(rule, loss.shares(E * weights).sum(), risks, weights, parameters)
    L = loss.matrix
    check_size(len(L) * len(E), "The decision rule", "Use bayes_risk for the risk alone.")
    rule = indicator(((L * weights) @ E.T).argmin(axis=0), experiment._out, loss._table.rows)
    risks = _risks(rule.matrix, E, L)
    return _decided(rule, risks @ weights, risks, weights, parameters)


def minimax_rule(
    experiment: TransitionLike,
    loss: LossLike,
    *,
    time_limit: float | None = None,
    progress: bool = True,
) -> DecisionRule:
    """A rule whose largest risk is least. For a loss matrix it may have to be randomised.

    The result is checked: the Bayes risk under its prior must reach the rule's largest risk, to
    within 1e-8 of the range of the loss, or of the entropy of a proper loss. For an entropy
    function, whose losses are numerical derivatives, that share is 1e-5.

    Parameters
    ----------
    experiment : Transition, shape (outcomes, parameters)
        What is observed.
    loss : Loss, str or callable
        As in :func:`bayes_risk`.
    time_limit : float, optional
        Seconds. When they run out, or on Ctrl-C, the best rule so far is returned, with an
        :class:`AccuracyWarning` that says how far from minimax it may be.
    progress : bool
        Show on stderr that a long solve goes on.

    Returns
    -------
    DecisionRule
        With a least favourable prior.
    """
    experiment, loss, parameters = _problem(experiment, loss)
    E = experiment.matrix
    with Run("minimax", time_limit, progress) as run:
        if isinstance(loss, Loss):
            rule, risks, prior, gap = _minimax_actions(E, loss.matrix, run)
        else:
            rule, risks, prior, gap = _minimax_forecasts(E, loss, run)
    if gap:
        message = f"{run.cause}: the rule is only known to be within {gap:.2g} of minimax."
        warn(message, AccuracyWarning)
    actions = loss._table.rows if isinstance(loss, Loss) else parameters
    return _decided(trusted(rule, experiment._out, actions), risks.max(), risks, prior, parameters)


def _minimax_actions(E: Array, L: Array, clock: Clock) -> tuple[Array, Array, Array, float]:
    """The rule, its risks, the prior, and their gap if it is more than is allowed."""
    from lp import minimax

    check_size(E.size * len(L), "The minimax program", "Reduce the experiment first.")
    prior = np.full(E.shape[1], 1 / E.shape[1])
    rule = 1.0 * (((L * prior) @ E.T).argmin(axis=0) == np.arange(len(L))[:, None])

    def gap() -> float:
        apart = _risks(rule, E, L).max() - certificate.bayes_risk(E, L, prior)
        return apart if apart > 1e-8 * np.ptp(L) + 1e-13 * np.abs(L).max() else 0.0

    with clock.interruptible(), suppress(OutOfTime):
        for solver in ("simplex", "ipm"):
            found = minimax.solve(E, L, solver, clock)
            rule = min(found[0], rule, key=lambda rule: _risks(rule, E, L).max())
            prior = max(found[1], prior, key=lambda prior: certificate.bayes_risk(E, L, prior))
            if not gap() or not clock.time_left:
                break
    return rule, _risks(rule, E, L), prior, gap()


def _minimax_forecasts(
    E: Array, loss: ProperLoss, clock: Clock
) -> tuple[Array, Array, Array, float]:
    """The same under a proper loss, by multiplicative ascent of the Bayes risk.

    That is concave in the prior, and its gradient is the risks of the posterior.
    """
    k = E.shape[1]
    prior = np.full(k, 1 / k)
    values = loss(np.vstack([prior, np.eye(k)]))
    unit = np.ptp(values) + 1e-5 * np.abs(values).max()
    (rule, risks), step, idle = _forecasts(E, loss, prior), 1.0, 0
    best, least = (rule, risks, prior), risks.max() - risks @ prior
    with clock.interruptible():
        while least > loss.accuracy * unit and idle < _PATIENCE and clock.time_left:
            idle += 1
            moved = np.maximum(prior * np.exp(step * (risks - risks.max()) / unit), 1e-200)
            moved /= moved.sum()
            rule, after = _forecasts(E, loss, moved)
            if (after - risks @ prior) @ (moved - prior) < 0:  # It went past the top.
                step /= 2
                continue
            prior, risks, step = moved, after, min(1.5 * step, 1e12)
            if (gap := risks.max() - risks @ prior) < 0.99 * least:
                best, least, idle = (rule, risks, prior), gap, 0
            clock.tick(gap=least)
    if idle == _PATIENCE and isinstance(loss, FunctionEntropy):
        raise ValueError(
            "No forecasts were found to be minimax. Where an entropy has a kink, the rule must "
            "randomise between actions, so give the loss as a matrix."
        )
    return *best, least if least > loss.accuracy * unit else 0.0


def minimax_risk(
    experiment: TransitionLike,
    loss: LossLike,
    *,
    time_limit: float | None = None,
    progress: bool = True,
) -> float:
    """The least, over randomised rules, of the largest risk over the parameters.

    Parameters
    ----------
    experiment : Transition, shape (outcomes, parameters)
        What is observed.
    loss : Loss, str or callable
        As in :func:`bayes_risk`.
    time_limit, progress
        As in :func:`minimax_rule`. Out of time, the risk is an upper bound.

    Returns
    -------
    float
        The risk.

    Examples
    --------
    >>> import transitions as tr
    >>> round(tr.minimax_risk([[1, 0.5], [0, 0.5]], tr.Loss.zero_one(2)), 6)
    0.333333
    """
    return minimax_rule(experiment, loss, time_limit=time_limit, progress=progress).risk


def mutual_information(experiment: TransitionLike, prior: Any = "uniform") -> float:
    """The mutual information of parameter and outcome.

    Parameters
    ----------
    experiment : Transition, shape (outcomes, parameters)
        What is observed.
    prior : "uniform", "observed", vector, Series or dict
        Over the parameters. "observed" is their shares of the counted items.

    Returns
    -------
    float
        In nats.
    """
    experiment = as_transition(experiment, "experiment")
    E, weights, entropy = (
        experiment.matrix,
        as_prior(or_observed(prior, experiment), experiment._in),
        PROPER_LOSSES["log"],
    )
    return max(float(entropy(E @ weights) - entropy(E.T) @ weights), 0.0)
