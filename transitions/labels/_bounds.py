"""What a corruption costs: bounds on the regret of learning from its labels."""

import itertools
import math
from typing import Any

import numpy as np

from lp.certificate import total_variation
from lp.types import Array
from transitions.core import (
    Loss,
    LossLike,
    Transition,
    TransitionLike,
    aligned,
    as_loss,
    as_transition,
    check_choice,
    check_integer,
    check_size,
    inputs_of,
    outputs_of,
    parameters_of,
    progress_bar,
)
from transitions.labels import _sources, _symbolic
from transitions.labels._reconstruction import METHODS, undo


def contraction(corruption: TransitionLike) -> Any:
    """The contraction coefficient α: the largest total variation between two columns.

    The corruption shrinks every f-divergence by at least this factor. The result is a float, or
    an expression if the corruption has sympy entries.

    >>> import transitions as tr
    >>> round(tr.contraction(tr.channels.binary_flips(0.1, 0.3)), 6)
    0.6
    """
    if _symbolic.is_symbolic(corruption):
        T = _symbolic.as_stochastic(corruption, "corruption")
        pairs = itertools.combinations(range(T.cols), 2)
        gaps = [sum(map(abs, _symbolic.tidy(T[:, i] - T[:, j]))) / 2 for i, j in pairs]
        return _symbolic.largest(gaps or [0])
    from scipy.spatial.distance import pdist

    T = as_transition(corruption, "corruption").matrix
    check_size(T.shape[1] ** 2, "The table of distances between classes", "Use fewer classes.")
    return min(float(pdist(np.ascontiguousarray(T.T), "cityblock").max(initial=0)) / 2, 1.0)


def loss_bound(corruption: Transition, name: str, loss: Loss, method: str) -> float:
    """The largest absolute entry of the corrected loss."""
    return float(np.abs(loss.matrix @ undo(corruption, name, method, loss=loss)).max())


def _counts(n: Any, corruptions: _sources.Corruptions) -> list[int]:
    counts = _sources.by_source(n, corruptions, "n")
    return [check_integer(count, "n", 0) for count in counts]


def erm_bound(counts: Any, loss_bounds: Any, n_hypotheses: int) -> float:
    """√(Σ r_i ‖L̃_i‖²) √(2 ln|A| / n), for counts n_i = r_i n."""
    if n_hypotheses == 1:
        return 0.0
    squares = sum(
        count * bound**2 for count, bound in zip(counts, loss_bounds, strict=True) if count
    )
    total = sum(counts)
    return math.sqrt(2 * math.log(n_hypotheses) * squares) / total if total else math.inf


def regret_upper_bound(
    corruption: Any,
    n: Any,
    *,
    loss: LossLike = None,
    n_hypotheses: int | None = None,
    method: str = "least_bound",
) -> float:
    """The most expected regret of minimising the corrected loss over a finite class.

    It is ‖L̃‖ √(2 ln(n_hypotheses) / n), where ‖L̃‖ is the largest absolute entry of
    :func:`corrected_loss`. For sources in shares r, the constant is √(Σ r ‖L̃‖²).

    Parameters
    ----------
    corruption : Transition, or dict of them by source
    n : int, or dict of them by source
        The number of labels.
    loss : Loss, optional
        By default the 0-1 loss.
    n_hypotheses : int, optional
        By default the number of actions, as when there are no features.
    method : str
        As for :func:`reconstruction`.

    Examples
    --------
    >>> import transitions as tr
    >>> noise = tr.channels.symmetric(2, 0.25)
    >>> round(tr.labels.regret_upper_bound(noise, 10_000, n_hypotheses=1000), 4)
    0.0558
    """
    check_choice(method, "method", METHODS)
    corruptions = _sources.as_corruptions(corruption)
    counts = _counts(n, corruptions)
    loss = _sources.loss_or_zero_one(loss, _sources.classes_of(corruptions))
    size = loss.shape[0] if n_hypotheses is None else check_integer(n_hypotheses, "n_hypotheses")
    bounds = [
        loss_bound(T, _sources.title(source), loss, method) if count else 0.0
        for (source, T), count in zip(corruptions.items(), counts, strict=True)
    ]
    return erm_bound(counts, bounds, size)


def _le_cam(first: Array, second: Array, distance: Any, information: float) -> float:
    """The best two-point bound, for pairs whose risks are the columns of the two arrays."""
    separation = (first + second).min(axis=0) - first.min(axis=0) - second.min(axis=0)
    return float((separation / 2 * (1 - distance * information)).max(initial=0))


def hardest_pair_bound(L: Array, information: float) -> float:
    """Le Cam's bound at mixtures of two classes, either side of a change in the best action."""
    best = 0.0
    for start in progress_bar(L.T, description="Classes"):
        # The mixture moves from this class to each of the others.
        slopes, lead = L - start[:, None], start - start.min()
        gain = slopes[lead == 0].min(axis=0) - slopes
        crossings = np.divide(lead[:, None], gain, out=np.ones_like(L), where=gain > 0)
        centre = crossings.min(axis=0, initial=1)
        # The separation grows with the distance d, and d (1 − d · information) peaks here.
        distance = np.minimum(2 * np.minimum(centre, 1 - centre), 0.5 / max(information, 0.5))
        first, second = (start[:, None] + slopes * (centre + s * distance) for s in (-0.5, 0.5))
        best = max(best, _le_cam(first, second, distance, information))
    return best


def regret_lower_bound(
    corruption: Any, n: Any, *, loss: LossLike = None, experiment: TransitionLike = None
) -> float:
    """The expected regret that no method avoids, in the worst case, with ``n`` corrupted labels.

    For two distributions P and Q of the true label it is ½ ρ (1 − TV(P, Q) Σ α n), and at least
    0. Here ρ is the least sum of an action's regrets under the two, α is the :func:`contraction`
    and the sum is over the sources.

    Parameters
    ----------
    corruption : Transition, or dict of them by source
    n : int, or dict of them by source
        The number of labels.
    loss : Loss, optional
        ``loss[action, class]``; by default the 0-1 loss.
    experiment : Transition, optional
        Its columns are the distributions that the true label may have, and the best pair is
        used. By default any distribution is possible, and a hard pair is chosen for this ``n``.

    Examples
    --------
    >>> import transitions as tr
    >>> noise = tr.channels.symmetric(2, 0.25)
    >>> round(tr.labels.regret_lower_bound(noise, 10, experiment=[[0.55, 0.45], [0.45, 0.55]]), 6)
    0.025
    """
    corruptions = _sources.as_corruptions(corruption)
    counts = _counts(n, corruptions)
    information = sum(contraction(T) * m for T, m in zip(corruptions.values(), counts, strict=True))
    loss = _sources.loss_or_zero_one(loss, _sources.classes_of(corruptions))
    if experiment is None:
        return hardest_pair_bound(loss.matrix, information)
    experiment = as_transition(experiment, "experiment")
    classes = parameters_of(loss)
    E = experiment.matrix[
        classes.order_of(outputs_of(experiment), "the classes", "experiment's outputs")
    ]
    risks = loss.matrix @ E
    return max(
        _le_cam(risks[:, [i]], risks, total_variation(E[:, [i]], E), information)
        for i in range(E.shape[1])
    )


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
