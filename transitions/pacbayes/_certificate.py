"""A bound on the clean risk, from corrupted labels alone."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from lp.types import Array
from transitions.core import (
    Axis,
    Loss,
    LossLike,
    Transition,
    TransitionLike,
    actions_of,
    as_loss,
    as_prior,
    as_reconstruction,
    as_transition,
    check_choice,
    frozen,
    html_view,
    inputs_of,
    outputs_of,
)
from transitions.labels._reconstruction import undo
from transitions.pacbayes._bounds import bounded_loss_bound, kl_bound
from transitions.pacbayes._posteriors import gibbs_posterior, kl_divergence, named

_BOUNDS: dict[str, Any] = {"kl": kl_bound, "bounded_loss": bounded_loss_bound}


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """The result of :func:`certify`; ``float`` of it is the bound.

    Attributes
    ----------
    bound : float
        With probability 1 − ``delta``, the clean risk of a hypothesis drawn from the posterior is
        at most this on average.
    empirical_risk : float
        The mean corrected loss under the posterior.
    posterior : array, or Series if the hypotheses have names
    kl : float
        Its divergence from the prior.
    n : int
    delta : float
    """

    bound: float
    empirical_risk: float
    posterior: Any
    kl: float
    n: int
    delta: float

    def __float__(self) -> float:
        return self.bound

    def __repr__(self) -> str:
        return (
            f"Certificate(bound={self.bound:.4g}, empirical_risk={self.empirical_risk:.4g}, "
            f"kl={self.kl:.4g}, n={self.n}, delta={self.delta:g})"
        )

    def _repr_html_(self) -> str:
        facts = {"mean corrected loss": self.empirical_risk, "KL": self.kl, "labels": self.n}
        title = f"Clean risk ≤ {self.bound:.4g} with probability {1 - self.delta:.12g}"
        return html_view(title, facts)


def certify(
    y: Any,
    predictions: Any,
    corruption: TransitionLike,
    *,
    delta: float = 0.05,
    loss: LossLike = None,
    prior: Any = "uniform",
    posterior: Any = None,
    bound: str = "kl",
    reconstruction: Any = None,
) -> Certificate:
    """Bound the risk on true labels, given only corrupted ones and the corruption.

    The samples must be independent, and the hypotheses and the prior chosen without them. The
    posterior may depend on them in any way.

    Parameters
    ----------
    y : sequence of observed labels
    predictions : array or DataFrame, shape (samples,) or (samples, hypotheses)
        The action of one hypothesis, or of each, at each sample.
    corruption : Transition
        The true one: an estimate voids the guarantee.
    delta : float
        The probability that the certificate is wrong.
    loss : Loss, optional
        ``loss[action, class]``; by default the 0-1 loss.
    prior, posterior : distributions over the hypotheses
        By default the posterior is the Gibbs posterior of least bound, over a grid of β.
    bound : {"kl", "bounded_loss"}
        :func:`kl_bound` or :func:`bounded_loss_bound`, for the corrected loss scaled to [0, 1].
    reconstruction : array, shape (classes, observed labels), optional
        By default the one that keeps the corrected loss nearest to the middle of the loss's range.

    Examples
    --------
    >>> import transitions as tr
    >>> noise, truth = tr.channels.symmetric(2, 0.2), 1000 * [0, 1]
    >>> tr.pacbayes.certify(noise.sample(truth, rng=0), truth, noise).bound < 0.1
    True
    """
    check_choice(bound, "bound", _BOUNDS)
    corruption = as_transition(corruption, "corruption")
    loss = (
        Loss.zero_one(inputs_of(corruption))
        if loss is None
        else as_loss(loss, inputs_of(corruption))
    )
    observed = outputs_of(corruption).locate(y, "y", "the outputs of corruption")
    actions, hypotheses = _actions(predictions, loss, len(observed))
    P, n = as_prior(prior, hypotheses, over="hypotheses"), len(observed)
    corrected = _corrected(loss.matrix, corruption, reconstruction)
    low, width = corrected.min(), np.ptp(corrected) or 1.0
    scaled = ((corrected - low) / width)[actions, observed[:, None]].mean(axis=0)

    def certificate(Q: Array) -> Certificate:
        risk, kl = float(Q @ scaled), kl_divergence(Q, P)
        limit = low + width * _BOUNDS[bound](risk, kl=kl, n=n, delta=delta)
        return Certificate(float(limit), float(low + width * risk), frozen(Q), kl, n, float(delta))

    if posterior is not None:
        candidates = [as_prior(posterior, hypotheses, "posterior", over="hypotheses")]
    else:
        betas = np.geomspace(0.1 / n**0.5, 100, 40 if hypotheses.size > 1 else 1)
        candidates = [gibbs_posterior(scaled, n=n, beta=beta, prior=P) for beta in betas]
    best = min(map(certificate, candidates), key=float)
    limit = float(np.clip(best.bound, loss.matrix.min(), loss.matrix.max()))
    return replace(best, bound=limit, posterior=named(best.posterior, hypotheses))


def _actions(predictions: Any, loss: Loss, n: int) -> tuple[Array, Axis]:
    """The row of the loss for each sample and hypothesis, and the axis of the hypotheses."""
    table = np.asarray(predictions, dtype=None if hasattr(predictions, "shape") else object)
    if table.ndim not in (1, 2) or len(table) != n or not table.size:
        raise ValueError(
            f"predictions must have a row for each of the {n} labels in y, and at least one; "
            f"got shape {table.shape}."
        )
    numbers = range(loss.shape[0])
    misplaced = [c for i, c in enumerate(loss.parameters or ()) if c in numbers and c != i]
    if loss.actions is None and misplaced:
        raise ValueError(
            f"The actions of loss have no labels, so the prediction {misplaced[0]!r} could be that "
            "class or that row of loss. Label them, as Loss.zero_one(corruption.inputs) does."
        )
    actions = actions_of(loss).locate(table.ravel(), "predictions", "the actions").reshape(n, -1)
    names = predictions.columns if isinstance(predictions, pd.DataFrame) else None
    return actions, Axis.of(names, actions.shape[1], "the columns of predictions")


def _corrected(L: Array, corruption: Transition, reconstruction: Any) -> Array:
    """The corrected loss. Its range is what the bounds pay for, so it is centred first."""
    middle = (L.max() + L.min()) / 2
    if reconstruction is None:
        R = undo(corruption, "corruption", "least_bound", loss=L - middle)
    else:
        R = as_reconstruction(reconstruction, corruption, inverse=True)
    return (L - middle) @ R + middle
