"""What a corruption leaves intact: fast rates, and the order of risks."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lp.numerics.types import Array
from transitions.core import (
    LossLike,
    Run,
    Shown,
    TransitionLike,
    as_transition,
    frozen,
    html_view,
    inputs_of,
    outputs_of,
    resolution,
)
from transitions.labels import _sources
from transitions.labels._reconstruction import undo
from transitions.learning import as_corruptions, as_reconstruction, face_value


def bernstein_factor(
    corruption: TransitionLike,
    *,
    loss: LossLike = None,
    reconstruction: Any = None,
    time_limit: float | None = None,
    progress: bool = True,
) -> float:
    """The least η by which correction multiplies a Bernstein constant; infinite if there is none.

    It is the least η with E (L̃[a] − L̃[b])² ≤ η (L[a, y] − L[b, y])² for all actions a and b and
    each true class y. Where it is finite, a fast rate on clean labels survives the corruption.

    Parameters
    ----------
    corruption : Transition
        From true to observed labels.
    loss : Loss, optional
        By default the 0-1 loss.
    reconstruction : array, shape (classes, observed labels), optional
        The R in L̃ = LR; by default that of ``corrected_loss(loss, corruption)``.
    time_limit : float, optional
        Seconds, past which it raises TimeoutError.
    progress : bool
        Whether a long run shows a bar.

    Returns
    -------
    float
        The factor.

    Examples
    --------
    >>> import transitions as tr
    >>> round(tr.labels.bernstein_factor(tr.channels.binary_flips(0.1, 0.3)), 4)
    3.3333
    >>> tr.labels.bernstein_factor(tr.channels.symmetric(3, 0.1))
    inf
    """
    corruption = as_transition(corruption, "corruption")
    L = _sources.loss_or_zero_one(loss, inputs_of(corruption)).matrix
    with Run("bernstein_factor", time_limit, progress) as run:
        if reconstruction is None:
            R = undo(corruption, "corruption", None, loss=L, clock=run)
        else:
            R = as_reconstruction(reconstruction, corruption, inverse=True)
        factor = largest_ratio(corruption.matrix, L, R, run)
        run.require_time()
    return factor


def largest_ratio(T: Array, L: Array, R: Array, run: Run) -> float:
    """The Bernstein factor. If time runs out it is infinite, which bounds it."""
    factor = 1.0  # By Jensen's inequality it is never less.
    for a in run.each(range(1, len(L))):
        gaps = L[:a] - L[a]
        gaps = gaps[np.abs(gaps).max(axis=1) > 1e-14 * np.abs(L).max()]
        gaps /= np.abs(gaps).max(axis=1, keepdims=True)
        moments, tied = (gaps @ R) ** 2 @ T, np.abs(gaps) <= 1e-14
        if (moments[tied] > 1e-12).any():
            return math.inf
        factor = (moments[~tied] / gaps[~tied] ** 2).max(initial=factor)
    return float(factor) if run.time_left else math.inf


@dataclass(frozen=True, eq=False, repr=False)
class Immunity(Shown):
    """The result of :func:`immunity`. It is true if the loss is immune.

    Attributes
    ----------
    holds : bool
        Whether every residual is 0, to within rounding, and every scale is positive.
    scales, offsets : array
        For each corruption, the a and b that bring a·L + b nearest to the expected loss.
    residuals : array
        For each corruption, the largest absolute entry of what is left.
    names : tuple
        The corruptions' keys, or their positions in a list.
    """

    holds: bool
    scales: Array
    offsets: Array
    residuals: Array
    names: tuple[Any, ...]

    def __bool__(self) -> bool:
        return self.holds

    def _text(self) -> str:
        return (
            f"Immunity(holds={self.holds}, least scale {self.scales.min():.4g}, "
            f"largest residual {round(float(self.residuals.max()), 12):.2g})"
        )

    def _repr_html_(self) -> str:
        columns = {"scale": self.scales, "offset": self.offsets, "residual": self.residuals}
        table = pd.DataFrame(columns, pd.Index(self.names, tupleize_cols=False))
        return html_view(self._text(), tables={"By corruption": table})


def immunity(loss: LossLike, corruptions: Any, *, reconstruction: Any = None) -> Immunity:
    """Test whether a loss can be minimised without knowing which of some corruptions acted.

    It can if L R T = a L + b for each corruption T, with numbers a > 0 and b that may depend on
    T. Then the noisy risk orders all predictors as the clean risk does.

    Parameters
    ----------
    loss : Loss
        ``loss[action, class]``.
    corruptions : Transition, or a list or dict of them
        With the same classes and observed labels.
    reconstruction : array, shape (classes, observed labels), optional
        The one fixed R, which need not be an inverse. By default nothing is corrected: a label
        that names a class is believed, and any other label is ignored.

    Returns
    -------
    Immunity
        True if the loss is immune.

    Examples
    --------
    >>> import transitions as tr
    >>> family = [tr.channels.symmetric(3, rate) for rate in (0.1, 0.3, 0.5)]
    >>> tr.labels.immunity(tr.Loss.zero_one(3), family)
    Immunity(holds=True, least scale 0.25, largest residual 0)
    >>> bool(tr.labels.immunity(tr.Loss.zero_one(3), tr.channels.pair_flips(3, 0.1)))
    False
    """
    named = as_corruptions(_keyed(corruptions))
    family, names = list(named.values()), (0,) if list(named) == [None] else tuple(named)
    first = family[0]
    L = _sources.loss_or_zero_one(loss, inputs_of(first)).matrix
    if reconstruction is not None:
        R = as_reconstruction(reconstruction, first, inverse=False)
    elif (believed := face_value(first)) is not None:
        R = believed
    else:
        raise ValueError("The observed labels do not name the classes, so give a reconstruction.")
    unit = np.abs(L).max() or 1.0  # Its squares might overflow.
    L = L / unit
    centred, fits = L - L.mean(), []
    for T in family:
        order = outputs_of(first).order_of(
            outputs_of(T), "the first corruption's outputs", "the others'"
        )
        expected = L @ R @ T.matrix[order]
        scale = (expected * centred).sum() / (centred**2).sum() if np.ptp(L) else 1.0
        offset = (expected - scale * L).mean()
        fits.append((scale, unit * offset, unit * np.abs(expected - scale * L - offset).max()))
    scales, offsets, residuals = map(frozen, np.array(fits).T)
    rounding = 64 * len(R) * max(resolution(T) for T in family) * np.abs(R).max()
    holds = (residuals <= rounding * unit).all() and (scales > rounding).all()
    return Immunity(bool(holds), scales, offsets, residuals, names)


def _keyed(corruptions: Any) -> Any:
    """A list of corruptions as a dict; anything else, a nested list included, as it is."""
    is_list = isinstance(corruptions, list | tuple) and all(np.ndim(T) == 2 for T in corruptions)
    return dict(enumerate(corruptions)) if is_list else corruptions
