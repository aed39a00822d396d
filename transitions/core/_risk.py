"""Bayes and minimax risk, their decision rules, and mutual information."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from lp.deficiency import certificate
from lp.numerics.types import Array, OutOfTime
from transitions.core._display import Shown, html_view
from transitions.core._distribution import labelled
from transitions.core._errors import AccuracyWarning, check_size, warn
from transitions.core._loss import Loss, LossLike, as_loss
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


@dataclass(frozen=True, eq=False, repr=False)
class DecisionRule(Shown):
    """An optimal decision rule, and the prior that shows that it is optimal.

    Attributes
    ----------
    rule : Transition
        From outcomes to actions.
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


def _problem(experiment: TransitionLike, loss: LossLike) -> tuple[Transition, Loss]:
    experiment = as_transition(experiment, "experiment")
    return experiment, as_loss(loss, experiment._in)


def _risks(rule: Array, E: Array, L: Array) -> Array:
    return (L * (rule @ E)).sum(axis=0)


def _decided(rule: Transition, risk: Any, risks: Array, prior: Array, loss: Loss) -> DecisionRule:
    parameters = loss._table.columns
    return DecisionRule(rule, float(risk), labelled(risks, parameters), labelled(prior, parameters))


def bayes_risk(
    experiment: TransitionLike, loss: LossLike, prior: Any = "uniform", *, exact: bool = False
) -> Any:
    """The least expected loss, Σ_x min_a Σ_θ prior[θ] loss[a,θ] experiment[x,θ].

    Parameters
    ----------
    experiment : Transition, shape (outcomes, parameters)
        What is observed.
    loss : Loss, shape (actions, parameters)
        What each action costs.
    prior : "uniform", vector, Series or dict
        Over the parameters.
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
    """
    experiment, loss = _problem(experiment, loss)
    weights = as_prior(prior, loss._table.columns, exact=exact)
    if exact:
        return certificate.bayes_risk(
            exact_matrix(experiment, "experiment"), loss.fractions, weights
        )
    return float(certificate.bayes_risk(experiment.matrix, loss.matrix, weights))


def bayes_rule(experiment: TransitionLike, loss: LossLike, prior: Any = "uniform") -> DecisionRule:
    """A deterministic rule that attains the Bayes risk.

    Parameters
    ----------
    experiment : Transition, shape (outcomes, parameters)
        What is observed.
    loss : Loss, shape (actions, parameters)
        What each action costs.
    prior : "uniform", vector, Series or dict
        Over the parameters.

    Returns
    -------
    DecisionRule
        Ties go to the first action.
    """
    experiment, loss = _problem(experiment, loss)
    weights = as_prior(prior, loss._table.columns)
    E, L = experiment.matrix, loss.matrix
    check_size(len(L) * len(E), "The decision rule", "Use bayes_risk for the risk alone.")
    rule = indicator(((L * weights) @ E.T).argmin(axis=0), experiment._out, loss._table.rows)
    risks = _risks(rule.matrix, E, L)
    return _decided(rule, risks @ weights, risks, weights, loss)


def minimax_rule(
    experiment: TransitionLike,
    loss: LossLike,
    *,
    time_limit: float | None = None,
    progress: bool = True,
) -> DecisionRule:
    """A randomised rule whose largest risk is least, by linear programming.

    The result is checked: the Bayes risk under its prior must reach the rule's largest risk, to
    within 1e-8 of the range of the loss.

    Parameters
    ----------
    experiment : Transition, shape (outcomes, parameters)
        What is observed.
    loss : Loss, shape (actions, parameters)
        What each action costs.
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
    from lp import minimax

    experiment, loss = _problem(experiment, loss)
    E, L = experiment.matrix, loss.matrix
    check_size(E.size * len(L), "The minimax program", "Reduce the experiment first.")
    prior = np.full(E.shape[1], 1 / E.shape[1])
    rule = 1.0 * (((L * prior) @ E.T).argmin(axis=0) == np.arange(len(L))[:, None])

    def gap() -> float:
        return _risks(rule, E, L).max() - certificate.bayes_risk(E, L, prior)

    allowed = 1e-8 * np.ptp(L) + 1e-13 * np.abs(L).max()
    with Run("minimax", time_limit, progress) as run, run.interruptible(), suppress(OutOfTime):
        for solver in ("simplex", "ipm"):
            found = minimax.solve(E, L, solver, run)
            rule = min(found[0], rule, key=lambda rule: _risks(rule, E, L).max())
            prior = max(found[1], prior, key=lambda prior: certificate.bayes_risk(E, L, prior))
            if gap() <= allowed or not run.time_left:
                break
    if gap() > allowed:
        message = f"{run.cause}: the rule is only known to be within {gap():.2g} of minimax."
        warn(message, AccuracyWarning)
    risks = _risks(rule, E, L)
    transition = trusted(rule, experiment._out, loss._table.rows)
    return _decided(transition, risks.max(), risks, prior, loss)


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
    loss : Loss, shape (actions, parameters)
        What each action costs.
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
    prior : "uniform", vector, Series or dict
        Over the parameters.

    Returns
    -------
    float
        In nats.
    """
    from scipy.special import entr

    experiment = as_transition(experiment, "experiment")
    E, weights = experiment.matrix, as_prior(prior, experiment._in)
    return max(float(entr(E @ weights).sum() - entr(E).sum(axis=0) @ weights), 0.0)
