"""What a corruption costs: bounds on the regret of learning from its labels."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lp.deficiency.certificate import total_variation
from lp.numerics.types import Array
from transitions.core import (
    AccuracyWarning,
    Axis,
    Loss,
    LossLike,
    Run,
    Transition,
    TransitionLike,
    aligned,
    as_loss,
    as_transition,
    check_choice,
    check_integer,
    check_number,
    inputs_of,
    is_sampled,
    items_of,
    listing,
    outputs_of,
    parameters_of,
    warn,
)
from transitions.labels._contraction import contraction
from transitions.labels._reconstruction import METHODS, undo
from transitions.labels._ties import Ties, loss_or_zero_one, regrets
from transitions.learning import (
    Corruptions,
    as_corruptions,
    as_reconstruction,
    classes_of,
    source_title,
)


def by_source(values: Any, corruptions: Corruptions, name: str) -> list[Any]:
    """The user's number for each source, in the order of the corruptions."""
    if list(corruptions) == [None]:
        return [values]
    if not isinstance(values, Mapping | pd.Series):
        raise ValueError(f"{name} must be a dict with a number for each of {listing(corruptions)}.")
    given = list(values.keys())
    sources = Axis(len(corruptions), tuple(corruptions))
    order = sources.order_of(Axis(len(given), tuple(given)), "the sources", f"the keys of {name}")
    return [values[given[i]] for i in order]


def _counts(n: Any, corruptions: Corruptions) -> list[int]:
    counts = by_source(n, corruptions, "n")
    return [check_integer(count, "n", 0) for count in counts]


def is_counted(corruption: Transition) -> bool:
    """Whether it was estimated from independent labels, whose counts it still has."""
    grouped = getattr(items_of(corruption), "grouped", False)
    return is_sampled(corruption) and corruption.counts is not None and not grouped


def sampling_errors(corruptions: Corruptions, confidence: float | None) -> list[float]:
    """For each source, how far in total variation a column may be from the true one.

    All hold together with the given confidence, by Hoeffding's inequality for each set of labels.
    """
    if confidence is None:
        return [0.0] * len(corruptions)
    risk = 1 - check_number(confidence, "confidence", 0, 1, "()")
    columns = sum(T.shape[1] for T in corruptions.values() if is_sampled(T))

    def error(name: str, T: Transition) -> float:
        if T.counts is None or not is_counted(T):
            raise ValueError(
                f"{name} was made from a sample, but has no counts of independent labels, so its "
                "sampling error is unknown. Use confidence=None to take it as known."
            )
        sizes, sets = T.counts.sum(axis=0), max(2 ** T.shape[0] - 2, 1)
        if not sizes.all():
            return 1.0
        radii = np.sqrt((math.log(sets) + math.log(columns / risk)) / (2 * sizes))
        smoothing = total_variation(T.matrix, T.counts / sizes)
        return min(float((radii + smoothing).max()), 1.0)

    return [error(source_title(s), T) if is_sampled(T) else 0.0 for s, T in corruptions.items()]


def sampling_bias(corrected: Array, error: float) -> float:
    """The most that an error in the corruption moves the difference of two corrected risks."""
    return 2 * error * float(np.ptp(corrected, axis=0).max())


def erm_bound(counts: Any, loss_bounds: Any, n_hypotheses: int) -> float:
    """√(Σ r_i ‖L̃_i‖²) √(2 ln|A| / n), for counts n_i = r_i n."""
    if n_hypotheses == 1:
        return 0.0
    terms = zip(counts, loss_bounds, strict=True)
    norm = math.hypot(*(math.sqrt(count) * bound for count, bound in terms if count))
    total = sum(counts)
    return math.sqrt(2 * math.log(n_hypotheses)) * norm / total if total else math.inf


def regret_upper_bound(
    corruption: Any,
    n: Any,
    *,
    loss: LossLike = None,
    n_hypotheses: int | None = None,
    method: str | None = None,
    confidence: float | None = 0.95,
    time_limit: float | None = None,
    progress: bool = True,
) -> float:
    """The most expected regret of minimising the corrected loss over a finite class.

    It is ‖L̃‖ √(2 ln(n_hypotheses) / n), where ‖L̃‖ is the largest absolute entry of
    :func:`corrected_loss`. For sources in shares r, the constant is √(Σ r ‖L̃‖²).

    A counted corruption adds the bias that its sampling error may cause. To choose between
    sources use :func:`buy_labels`, since this bound is looser for some than for others.

    Parameters
    ----------
    corruption : Transition, or dict of them by source
        From true to observed labels.
    n : int, or dict of them by source
        The number of labels.
    loss : Loss, optional
        By default the 0-1 loss.
    n_hypotheses : int, optional
        By default the number of actions, as when there are no features.
    method : str, optional
        As for :func:`reconstruction`.
    confidence : float or None
        With this probability over the counts, the bound holds for the true corruption behind one
        that was counted. None takes it as known.
    time_limit : float, optional
        Seconds, past which the bound is valid but weaker, with a warning.
    progress : bool
        Whether a long run shows a bar.

    Returns
    -------
    float
        The bound.

    Examples
    --------
    >>> import transitions as tr
    >>> noise = tr.channels.symmetric(2, 0.25)
    >>> round(tr.labels.regret_upper_bound(noise, 10_000, n_hypotheses=1000), 4)
    0.0558
    """
    check_choice(method, "method", METHODS)
    corruptions = as_corruptions(corruption)
    counts = _counts(n, corruptions)
    loss = loss_or_zero_one(loss, classes_of(corruptions))
    size = loss.shape[0] if n_hypotheses is None else check_integer(n_hypotheses, "n_hypotheses")
    errors, bounds, bias = sampling_errors(corruptions, confidence), [], 0.0
    with Run("regret_upper_bound", time_limit, progress) as run:
        for (source, T), count, error in zip(corruptions.items(), counts, errors, strict=True):
            if count:
                corrected = loss.matrix @ undo(
                    T, source_title(source), method, loss=loss, clock=run
                )
                bounds.append(float(np.abs(corrected).max()))
                bias += count / sum(counts) * sampling_bias(corrected, error)
    return erm_bound([count for count in counts if count], bounds, size) + bias * (size > 1)


def _le_cam(first: Array, second: Array, distance: Any, information: float) -> float:
    """The best two-point bound, for pairs whose risks are the columns of the two arrays."""
    separation = (first + second).min(axis=0) - first.min(axis=0) - second.min(axis=0)
    return float((separation / 2 * (1 - distance * information)).max(initial=0))


def regret_lower_bound(
    corruption: Any,
    n: Any,
    *,
    loss: LossLike = None,
    experiment: TransitionLike = None,
    confidence: float | None = 0.95,
    time_limit: float | None = None,
    progress: bool = True,
) -> float:
    """The expected regret that no method avoids, in the worst case, with ``n`` corrupted labels.

    For two distributions P and Q of the true label it is ½ ρ (1 − TV(P, Q) Σ α n), and at least
    0. Here ρ is the least sum of an action's regrets under the two, α is the :func:`contraction`
    and the sum is over the sources.

    Parameters
    ----------
    corruption : Transition, or dict of them by source
        From true to observed labels.
    n : int, or dict of them by source
        The number of labels.
    loss : Loss, optional
        ``loss[action, class]``; by default the 0-1 loss.
    experiment : Transition, optional
        Its columns are the distributions that the true label may have, and the best pair is
        used. By default any distribution is possible, and a hard pair is chosen for this ``n``.
    confidence : float or None
        With this probability over the counts, the bound holds for the true corruption behind one
        that was counted. None takes it as known.
    time_limit : float, optional
        Seconds, past which the bound is valid but weaker, with a warning.
    progress : bool
        Whether a long run shows a bar.

    Returns
    -------
    float
        The bound.

    Examples
    --------
    >>> import transitions as tr
    >>> noise = tr.channels.symmetric(2, 0.25)
    >>> round(tr.labels.regret_lower_bound(noise, 10, experiment=[[0.55, 0.45], [0.45, 0.55]]), 6)
    0.025
    """
    corruptions = as_corruptions(corruption)
    counts = _counts(n, corruptions)
    parts = zip(corruptions.values(), sampling_errors(corruptions, confidence), counts, strict=True)
    information = sum(min(contraction(T) + 2 * error, 1) * count for T, error, count in parts)
    loss = loss_or_zero_one(loss, classes_of(corruptions))
    with Run("regret_lower_bound", time_limit, progress) as run:
        if experiment is None:
            ties = Ties.of(loss.matrix, run)
            bound = float(ties.le_cam_bounds(loss.matrix, information).max(initial=0))
        else:
            bound = _best_pair_bound(
                loss, as_transition(experiment, "experiment"), information, run
            )
    if not run.time_left:
        warn("Time ran out, so the bound is valid but may not be the best pair's.", AccuracyWarning)
    return bound


def _best_pair_bound(loss: Loss, experiment: Transition, information: float, run: Run) -> float:
    order = parameters_of(loss).order_of(
        outputs_of(experiment), "the classes", "experiment's outputs"
    )
    E = experiment.matrix[order]
    risks = loss.matrix @ E
    bounds = (
        _le_cam(risks[:, [i]], risks, total_variation(E[:, [i]], E), information)
        for i in run.each(range(E.shape[1]))
    )
    return max(bounds, default=0.0)


def misspecification_bound(
    corruption: TransitionLike,
    estimate: TransitionLike,
    *,
    loss: LossLike = None,
    method: str = "least_variance",
) -> float:
    """How far the corrected loss can move when an estimate stands in for the corruption.

    It is the largest absolute loss (by default 1, for the 0-1 loss) times the largest absolute
    column sum of the difference between the two reconstructions by ``method``. It bounds the bias
    of every corrected risk, so the regret of minimising that risk grows by at most twice as much.
    Both matrices are taken as known.

    Parameters
    ----------
    corruption, estimate : Transition
        With the same classes and observed labels.
    loss : Loss, optional
        ``loss[action, class]``; by default the 0-1 loss.
    method : str
        As for :func:`reconstruction`.

    Returns
    -------
    float
        The bound.

    Examples
    --------
    >>> import transitions as tr
    >>> truth, guess = tr.channels.symmetric(2, 0.25), tr.channels.symmetric(2, 0.2)
    >>> round(tr.labels.misspecification_bound(truth, guess), 4)
    0.3333
    """
    check_choice(method, "method", METHODS)
    truth, guess = aligned({"corruption": corruption, "estimate": estimate}, "classes")
    order = outputs_of(truth).order_of(
        outputs_of(guess), "the outputs of corruption", "those of estimate"
    )
    size = 1.0 if loss is None else np.abs(as_loss(loss, inputs_of(truth)).matrix).max()
    difference = undo(truth, "corruption", method) - undo(guess, "estimate", method)[:, order]
    return float(size * np.abs(difference).sum(axis=0).max())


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
        The R in L̃ = LR; by default that of ``corrected_loss(loss, corruption)``, once the least
        loss at each class is made 0. A counted corruption is taken as known.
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
    L = regrets(loss_or_zero_one(loss, inputs_of(corruption)).matrix)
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
