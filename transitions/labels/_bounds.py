"""What a corruption costs: bounds on the regret of learning from its labels."""

import itertools
import math
from fractions import Fraction
from typing import Any

import numpy as np

from lp.deficiency.certificate import total_variation
from lp.numerics.clock import Clock
from lp.numerics.types import Array
from transitions.core import (
    AccuracyWarning,
    Loss,
    LossLike,
    Run,
    Transition,
    TransitionLike,
    aligned,
    as_loss,
    as_transition,
    check_choice,
    check_flag,
    check_integer,
    check_size,
    exact_matrix,
    inputs_of,
    outputs_of,
    parameters_of,
    warn,
)
from transitions.labels import _sources, _symbolic
from transitions.labels._reconstruction import METHODS, undo
from transitions.learning import Corruptions, as_corruptions, classes_of, source_title


def contraction(corruption: TransitionLike, *, exact: bool = False) -> Any:
    """The contraction coefficient α: the largest total variation between two columns.

    The corruption shrinks every f-divergence by at least this factor.

    Parameters
    ----------
    corruption : Transition or sympy matrix
        From true to observed labels.
    exact : bool
        Work in rationals, which the corruption must be.

    Returns
    -------
    float, Fraction or sympy expression
        An expression if the corruption is a sympy matrix, or holds symbols.

    Examples
    --------
    >>> import transitions as tr
    >>> round(tr.contraction(tr.channels.binary_flips(0.1, 0.3)), 6)
    0.6
    >>> from fractions import Fraction
    >>> tr.contraction(tr.channels.symmetric(3, Fraction(1, 5)), exact=True)
    Fraction(7, 10)
    """
    T, exact = as_transition(corruption, "corruption"), check_flag(exact, "exact")
    if _symbolic.wants_sympy(corruption):
        import sympy

        pairs = itertools.combinations(_symbolic.corruption_entries(corruption, T).T, 2)
        gaps = {sum(abs(sympy.factor(gap)) for gap in p - q) / 2 for p, q in pairs}
        return sympy.Max(*map(sympy.simplify, gaps or [0]))
    from scipy.spatial.distance import pdist

    check_size(T.shape[1] ** 2, "The table of distances between classes", "Use fewer classes.")
    distances = pdist(np.ascontiguousarray(T.matrix.T), "cityblock") / 2
    if not exact:
        return min(float(distances.max(initial=0)), 1.0)
    columns = exact_matrix(T, "corruption").T
    near = distances >= distances.max(initial=0) - 1e-9  # Only these pairs can be the farthest.
    check_size(near.sum() * T.shape[0], "The exact contraction", "Use floats.", 2_000_000)
    farthest = itertools.compress(itertools.combinations(columns, 2), near)
    return max((np.abs(p - q).sum() / 2 for p, q in farthest), default=Fraction(0))


def loss_bound(
    corruption: Transition, name: str, loss: Loss, method: str | None, clock: Clock
) -> float:
    """The largest absolute entry of the corrected loss."""
    R = undo(corruption, name, method, loss=loss, clock=clock)
    return float(np.abs(loss.matrix @ R).max())


def _counts(n: Any, corruptions: Corruptions) -> list[int]:
    counts = _sources.by_source(n, corruptions, "n")
    return [check_integer(count, "n", 0) for count in counts]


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
    time_limit: float | None = None,
    progress: bool = True,
) -> float:
    """The most expected regret of minimising the corrected loss over a finite class.

    It is ‖L̃‖ √(2 ln(n_hypotheses) / n), where ‖L̃‖ is the largest absolute entry of
    :func:`corrected_loss`. For sources in shares r, the constant is √(Σ r ‖L̃‖²).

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
    loss = _sources.loss_or_zero_one(loss, classes_of(corruptions))
    size = loss.shape[0] if n_hypotheses is None else check_integer(n_hypotheses, "n_hypotheses")
    with Run("regret_upper_bound", time_limit, progress) as run:
        bounds = [
            loss_bound(T, source_title(source), loss, method, run) if count else 0.0
            for (source, T), count in zip(corruptions.items(), counts, strict=True)
        ]
    return erm_bound(counts, bounds, size)


def _le_cam(first: Array, second: Array, distance: Any, information: float) -> float:
    """The best two-point bound, for pairs whose risks are the columns of the two arrays."""
    separation = (first + second).min(axis=0) - first.min(axis=0) - second.min(axis=0)
    return float((separation / 2 * (1 - distance * information)).max(initial=0))


def hardest_pair_bound(L: Array, information: float, run: Run) -> float:
    """Le Cam's bound at mixtures of two classes, either side of a change in the best action."""
    best = 0.0
    for start in run.each(L.T):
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
    corruption: Any,
    n: Any,
    *,
    loss: LossLike = None,
    experiment: TransitionLike = None,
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
    information = sum(contraction(T) * m for T, m in zip(corruptions.values(), counts, strict=True))
    loss = _sources.loss_or_zero_one(loss, classes_of(corruptions))
    with Run("regret_lower_bound", time_limit, progress) as run:
        if experiment is None:
            bound = hardest_pair_bound(loss.matrix, information, run)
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
