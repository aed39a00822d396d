"""One report on a corruption."""

import math
from dataclasses import dataclass

import numpy as np

from transitions.core import (
    AccuracyWarning,
    Bounded,
    LossLike,
    Run,
    TransitionLike,
    as_transition,
    check_choice,
    check_integer,
    html_view,
    inputs_of,
    warn,
)
from transitions.labels import _sources
from transitions.labels._bounds import contraction, erm_bound, hardest_pair_bound
from transitions.labels._reconstruction import METHODS, rank, undo
from transitions.labels._robustness import immunity, largest_ratio
from transitions.learning import face_value


@dataclass(frozen=True, repr=False)
class Difficulty(Bounded):
    """The result of :func:`difficulty`. What needs a reconstruction is infinite if there is none.

    Attributes
    ----------
    n_classes, rank : int
        The corruption can be undone if they are equal.
    contraction : float
        The coefficient α.
    reconstruction_norm : float
        The largest absolute column sum of the reconstruction. It is at least 1/α.
    loss_bound : float
        The largest absolute entry of the corrected loss.
    label_factors : tuple of two floats
        How many corrupted labels do the work of a clean one: 1/α in the lower bound, and the
        squared ratio of the corrected to the clean loss bound in the upper bound.
    bernstein_factor : float
        See :func:`bernstein_factor`.
    immune : bool
        Whether the loss needs no correction; see :func:`immunity`.
    n, n_hypotheses : int
        What the two bounds are for.
    lower, upper : float
        :func:`regret_lower_bound` and :func:`regret_upper_bound`.
    converged : bool
        False if time ran out. The bounds still hold, but may be wider.
    """

    n_classes: int
    rank: int
    contraction: float
    reconstruction_norm: float
    loss_bound: float
    label_factors: tuple[float, float]
    bernstein_factor: float
    immune: bool
    n: int
    n_hypotheses: int
    lower: float
    upper: float
    converged: bool = True

    def _facts(self) -> dict[str, str]:
        undone = "yes" if self.rank == self.n_classes else f"no, its rank is {self.rank}"
        finite = math.isfinite(self.bernstein_factor)
        return {
            "can be undone": undone,
            "contraction": f"{self.contraction:.4g}",
            "reconstruction norm": f"{self.reconstruction_norm:.4g}",
            "largest corrected loss": f"{self.loss_bound:.4g}",
            "labels per clean label": "{:.3g} (lower bound), {:.3g} (upper bound)".format(
                *self.label_factors
            ),
            "Bernstein factor": f"{self.bernstein_factor:.4g}" if finite else "none is finite",
            "needs correction": "no" if self.immune else "yes",
            "worst-case regret": f"{self.lower:.3g} to {self.upper:.3g} "
            f"({self.n:,} labels, {self.n_hypotheses:,} hypotheses)",
        }

    def _title(self) -> str:
        return f"Difficulty of a corruption of {self.n_classes} classes"

    def _text(self) -> str:
        return "\n".join([self._title(), *(f"  {k:24}{v}" for k, v in self._facts().items())])

    def _repr_html_(self) -> str:
        return html_view(self._title(), self._facts())


def difficulty(
    corruption: TransitionLike,
    *,
    loss: LossLike = None,
    n: int = 1000,
    n_hypotheses: int | None = None,
    method: str | None = None,
    time_limit: float | None = None,
    progress: bool = True,
) -> Difficulty:
    """Report how much harder a corruption makes learning.

    Parameters
    ----------
    corruption : Transition
        From true to observed labels.
    loss : Loss, optional
        ``loss[action, class]``; by default the 0-1 loss.
    n : int
        The number of labels.
    n_hypotheses : int, optional
        By default the number of actions, as when there are no features.
    method : str, optional
        As for :func:`reconstruction`.
    time_limit : float, optional
        Seconds, past which the bounds are valid but wider, with a warning.
    progress : bool
        Whether a long run shows a bar.

    Returns
    -------
    Difficulty
        The report.

    Examples
    --------
    >>> import transitions as tr
    >>> tr.labels.difficulty(tr.channels.binary_flips(0.1, 0.3))
    Difficulty of a corruption of 2 classes
      can be undone           yes
      contraction             0.6
      reconstruction norm     2
      largest corrected loss  1.5
      labels per clean label  1.67 (lower bound), 2.25 (upper bound)
      Bernstein factor        3.333
      needs correction        yes
      worst-case regret       0.000208 to 0.0558 (1,000 labels, 2 hypotheses)
    """
    check_choice(method, "method", METHODS)
    T, n = as_transition(corruption, "corruption"), check_integer(n, "n")
    loss = _sources.loss_or_zero_one(loss, inputs_of(T))
    size = loss.shape[0] if n_hypotheses is None else check_integer(n_hypotheses, "n_hypotheses")
    alpha, found = contraction(T), rank(T)[0]
    norm = bound = factor = math.inf
    with Run("difficulty", time_limit, progress) as run:
        if found == T.shape[1]:
            R = undo(T, "corruption", method, clock=run.share(0.5))
            norm = float(np.abs(R).sum(axis=0).max())
            R = undo(T, "corruption", method, loss=loss, clock=run)
            bound = float(np.abs(loss.matrix @ R).max())
            factor = largest_ratio(T.matrix, loss.matrix, R, run)
        lower = hardest_pair_bound(loss.matrix, alpha * n, run) if size >= loss.shape[0] else 0.0
    if not (finished := bool(run.time_left)):
        warn("Time ran out, so the bounds hold but may be wider than need be.", AccuracyWarning)
    clean = float(np.abs(loss.matrix).max())
    return Difficulty(
        n_classes=T.shape[1],
        rank=found,
        contraction=alpha,
        reconstruction_norm=norm,
        loss_bound=bound,
        label_factors=(1 / alpha if alpha else math.inf, (bound / clean) ** 2 if clean else 1.0),
        bernstein_factor=factor,
        immune=face_value(T) is not None and immunity(loss, T).holds,
        n=n,
        n_hypotheses=size,
        lower=lower,
        upper=erm_bound([n], [bound], size),
        converged=finished,
    )
