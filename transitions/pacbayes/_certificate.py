"""A bound on the clean risk, from corrupted labels alone."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from lp.numerics.types import Array
from transitions.core import (
    Axis,
    Loss,
    LossLike,
    Run,
    Shown,
    actions_of,
    as_loss,
    as_prior,
    check_choice,
    html_view,
    refuse_masked,
)
from transitions.learning import as_corruptions, classes_of
from transitions.pacbayes._bounds import bounded_loss_bound, held_out_bound, kl_bound
from transitions.pacbayes._corrected import Corrected
from transitions.pacbayes._posteriors import gibbs_posterior, kl_divergence, named, named_by


@dataclass(frozen=True, eq=False, repr=False)
class Certificate(Shown):
    """The result of :func:`certify`; ``float`` of it is the bound.

    Attributes
    ----------
    bound : float
        With probability 1 − ``delta``, the clean risk of a hypothesis drawn from the posterior is
        at most this on average.
    empirical_risk : float
        The mean corrected loss under the posterior. For a counted corruption it includes the
        allowance for the counts.
    posterior : array, or Series if the hypotheses have names
        The distribution over the hypotheses that is certified.
    kl : float
        Its divergence from the prior.
    n : int
        The number of labels.
    delta : float
        The probability that the certificate is wrong.
    """

    bound: float
    empirical_risk: float
    posterior: Any
    kl: float
    n: int
    delta: float

    def __float__(self) -> float:
        return self.bound

    def _text(self) -> str:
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
    corruption: Any,
    *,
    delta: float = 0.05,
    loss: LossLike = None,
    prior: Any = "uniform",
    posterior: Any = None,
    bound: str = "kl",
    reconstruction: Any = None,
    sources: Any = None,
    time_limit: float | None = None,
    progress: bool = True,
) -> Certificate:
    """Bound the risk on true labels, given only corrupted ones and the corruption.

    The samples must be independent, and the hypotheses and the prior chosen without them. The
    posterior may depend on them in any way.

    Parameters
    ----------
    y : sequence of observed labels
        One for each sample.
    predictions : array or DataFrame, shape (samples,) or (samples, hypotheses)
        The action of one hypothesis, or of each, at each sample.
    corruption : Transition, or dict of them by source
        One that holds whole counts of other samples, from ``from_samples`` or ``from_counts``,
        brings its sampling error, and half of ``delta`` pays for it. Any other is taken as known.
    delta : float
        The probability that the certificate is wrong.
    loss : Loss, optional
        ``loss[action, class]``; by default the 0-1 loss.
    prior, posterior : distributions over the hypotheses
        By default the posterior is the Gibbs posterior of least bound, over a grid of β.
    bound : {"kl", "bounded_loss"}
        :func:`kl_bound` or :func:`bounded_loss_bound`, for the corrected loss scaled to [0, 1].
        With one hypothesis, ``"kl"`` pays ln(1/δ) in place of ln(2√n/δ).
    reconstruction : array, shape (classes, observed labels), optional
        By default the one that keeps the corrected loss nearest to the middle of the loss's range.
        With sources, a dict of them.
    sources : sequence, optional
        Each label's key in the dict of corruptions. It may depend on the sample.
    time_limit : float, optional
        Seconds to find the corrected loss. Past them the bound is valid but looser.
    progress : bool
        Whether a long run shows a bar.

    Returns
    -------
    Certificate
        The ``bound``, with the ``empirical_risk``, ``posterior`` and ``kl`` behind it.

    Examples
    --------
    >>> import transitions as tr
    >>> noise, truth = tr.channels.symmetric(2, 0.2), 1000 * [0, 1]
    >>> tr.pacbayes.certify(noise.sample(truth, rng=0), truth, noise).bound < 0.1
    True
    """
    check_choice(bound, "bound", ("kl", "bounded_loss"))
    corruptions = as_corruptions(corruption)
    classes = classes_of(corruptions)
    loss = Loss.zero_one(classes) if loss is None else as_loss(loss, classes)
    with Run("certify", time_limit, progress) as run:
        corrected = Corrected.of(loss.matrix, corruptions, y, sources, reconstruction, delta, run)
    n = len(corrected.observed)
    actions, hypotheses = _actions(predictions, loss, n)
    P = as_prior(prior, hypotheses, over="hypotheses")
    at = actions, corrected.observed[:, None]
    scaled = np.array([table[at].mean(axis=0) for table in corrected.tables])  # by case
    by_kl = held_out_bound if hypotheses.size == 1 else kl_bound
    inequality: Any = by_kl if bound == "kl" else bounded_loss_bound

    def certificate(Q: Array) -> Certificate:
        risks, kl = scaled @ Q, kl_divergence(Q, P)
        limits = [inequality(risk, kl=kl, n=n, delta=corrected.delta) for risk in risks]
        limit, risk = (float(corrected.unscaled(x).max()) for x in (limits, risks))
        return Certificate(limit, risk, Q, kl, n, float(delta))

    if posterior is not None:
        axis = named_by(prior, hypotheses)
        candidates = [as_prior(posterior, axis, "posterior", over="hypotheses")]
    else:
        betas = np.geomspace(0.1 / n**0.5, 100, 40 if hypotheses.size > 1 else 1)
        worst = corrected.unscaled(scaled.T).max(axis=1) / corrected.width.min()
        candidates = [gibbs_posterior(worst, n=n, beta=beta, prior=P) for beta in betas]
    best = min(map(certificate, candidates), key=float)
    limit = float(np.clip(best.bound, loss.matrix.min(), loss.matrix.max()))
    return replace(best, bound=limit, posterior=named(best.posterior, hypotheses, prior))


def _actions(predictions: Any, loss: Loss, n: int) -> tuple[Array, Axis]:
    """The row of the loss for each sample and hypothesis, and the axis of the hypotheses."""
    refuse_masked(predictions, "predictions")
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
