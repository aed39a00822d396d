"""One report on a corruption."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from lp.numerics.clock import Clock
from lp.numerics.types import Array
from transitions.core import (
    AccuracyWarning,
    Loss,
    LossLike,
    Run,
    Shown,
    Transition,
    TransitionLike,
    as_transition,
    check_choice,
    check_integer,
    check_size,
    describe,
    expressions,
    html_view,
    inputs_of,
    is_sampled,
    is_symbolic,
    tidied,
    vanishes,
    warn,
)
from transitions.labels import _symbolic
from transitions.labels._bounds import (
    erm_bound,
    is_counted,
    largest_ratio,
    sampling_bias,
    sampling_errors,
)
from transitions.labels._contraction import contraction
from transitions.labels._immunity import immunity
from transitions.labels._reconstruction import METHODS, rank, reconstruction, undo
from transitions.labels._ties import Ties, contested, loss_or_zero_one, regrets
from transitions.learning import face_value

_MOST_WORK = 1_000_000_000  # operations, to find a reconstruction for each tie


def _shown(value: Any, digits: int) -> str:
    return str(value) if hasattr(value, "free_symbols") else f"{value:.{digits}g}"


@dataclass(frozen=True, repr=False)
class Difficulty(Shown):
    """The result of :func:`difficulty`. What needs a reconstruction is infinite if there is none.

    The loss is first shifted so that its least value at each class is 0. For a corruption with
    symbols the figures are sympy expressions, which hold wherever it can be undone.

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
        How many corrupted labels do the work of a clean one. The lower bound gives 1/α. The second
        figure is what minimising the corrected loss needs: the factor by which the variance of
        that loss grows, where two actions tie. :func:`buy_labels` goes by it.
    bernstein_factor : float
        See :func:`bernstein_factor`.
    immune : bool
        Whether the labels can be believed as they are; see :func:`immunity`. With symbols it may
        be the inequality under which they can.
    n, n_hypotheses : int
        What the two bounds are for.
    lower, upper : float
        :func:`regret_lower_bound` and :func:`regret_upper_bound`.
    sampled : bool
        Whether the corruption came from a sample.
    confidence : float or None
        That with which ``lower`` and ``upper`` allow for the sampling error, if they do. All other
        figures take the corruption as known.
    """

    n_classes: int
    rank: int
    contraction: Any
    reconstruction_norm: Any
    loss_bound: Any
    label_factors: tuple[Any, Any]
    bernstein_factor: Any
    immune: Any
    n: int
    n_hypotheses: int
    lower: Any
    upper: Any
    sampled: bool = False
    confidence: float | None = None

    def _facts(self) -> dict[str, str]:
        undone = "yes" if self.rank == self.n_classes else f"no, its rank is {self.rank}"
        least, usual = (_shown(factor, 3) for factor in self.label_factors)
        endless = not is_symbolic(self.bernstein_factor) and math.isinf(self.bernstein_factor)
        correction = {True: "no", False: "yes"}.get(self.immune, f"not if {self.immune}")
        ends = self.lower, self.upper
        regret = (
            "between {} and {}".format(*ends)
            if any(map(is_symbolic, ends))
            else describe(*map(float, ends))
        )
        facts = {
            "can be undone": undone,
            "contraction": _shown(self.contraction, 4),
            "reconstruction norm": _shown(self.reconstruction_norm, 4),
            "largest corrected loss": _shown(self.loss_bound, 4),
            "labels per clean label": f"{usual} (by the lower bound, {least})",
            "Bernstein factor": "none is finite" if endless else _shown(self.bernstein_factor, 4),
            "needs correction": correction,
            "worst-case regret": f"{regret} ({self.n:,} labels, {self.n_hypotheses:,} hypotheses)",
        }
        if self.sampled:
            facts["counted corruption"] = "taken as known"
        if self.confidence:
            facts["counted corruption"] += f", but for the regret (confidence {self.confidence:g})"
        return facts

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
    confidence: float | None = 0.95,
    time_limit: float | None = None,
    progress: bool = True,
) -> Difficulty:
    """Report how much harder a corruption makes learning.

    Parameters
    ----------
    corruption : Transition or sympy matrix
        From true to observed labels. It may hold symbols.
    loss : Loss, optional
        ``loss[action, class]``; by default the 0-1 loss.
    n : int
        The number of labels.
    n_hypotheses : int, optional
        By default the number of actions, as when there are no features.
    method : str, optional
        As for :func:`reconstruction`. By default each figure has the reconstruction that suits it.
    confidence : float or None
        As for :func:`regret_upper_bound`. The report says where it takes the corruption as known.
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
      labels per clean label  2.67 (by the lower bound, 1.67)
      Bernstein factor        3.333
      needs correction        yes
      worst-case regret       between 0.000208333 and 0.0558495 (1,000 labels, 2 hypotheses)
    """
    check_choice(method, "method", METHODS)
    T, n = as_transition(corruption, "corruption"), check_integer(n, "n")
    loss = loss_or_zero_one(loss, inputs_of(T))
    size = loss.shape[0] if n_hypotheses is None else check_integer(n_hypotheses, "n_hypotheses")
    with Run("difficulty", time_limit, progress) as run:
        if _symbolic.wants_sympy(corruption):
            report = _in_symbols(corruption, T, loss, n, size, method, run)
        else:
            confidence = confidence if is_counted(T) else None
            report = _in_floats(T, regrets(loss.matrix), n, size, method, confidence, run)
    if not run.time_left:
        warn("Time ran out, so the bounds hold but may be wider than need be.", AccuracyWarning)
    return report


def relative_variances(
    corruption: Transition, name: str, L: Array, ties: Ties, method: str | None, clock: Clock
) -> Array:
    """The variance of one corrupted label at each tie, over the largest of a clean label."""
    if not ties:
        return np.empty(0)
    L = L / L.max()  # Its squares might overflow.
    T, (c, k) = corruption.matrix, corruption.shape
    if method is None and c > k and len(ties) * c * k * k <= _MOST_WORK:
        variances = ties.least_variances(L, T)
    else:
        R = undo(corruption, name, method or "least_variance", loss=L, clock=clock)
        variances = ties.variances(L, T, R)
    return variances / ties.clean_variance(L)


def _in_floats(
    T: Transition,
    L: Array,
    n: int,
    size: int,
    method: str | None,
    confidence: float | None,
    run: Run,
) -> Difficulty:
    alpha, found, [error] = contraction(T), rank(T)[0], sampling_errors({None: T}, confidence)
    ties = Ties.of(L, run)
    norm = bound = bernstein = factor = upper = math.inf
    if found == T.shape[1]:
        hard = ties if ties else Ties.of(contested(L), run)
        if run.time_left:
            variances = relative_variances(T, "corruption", contested(L), hard, method, run)
            factor = float(variances.max(initial=1))
        R = undo(T, "corruption", method, clock=run.share(0.5))
        norm = float(np.abs(R).sum(axis=0).max())
        R = undo(T, "corruption", method, loss=L, clock=run)
        bound, bernstein = float(np.abs(L @ R).max()), largest_ratio(T.matrix, L, R, run)
        upper = erm_bound([n], [bound], size) + sampling_bias(L @ R, error)
    lower = ties.le_cam_bounds(L, min(alpha + 2 * error, 1) * n).max(initial=0)
    return Difficulty(
        n_classes=T.shape[1],
        rank=found,
        contraction=alpha,
        reconstruction_norm=norm,
        loss_bound=bound,
        label_factors=(1 / alpha if alpha else math.inf, factor),
        bernstein_factor=bernstein,
        # Only the differences between actions need to be immune.
        immune=face_value(T) is not None and immunity(L - L[0], T).holds,
        n=n,
        n_hypotheses=size,
        lower=float(lower) if size >= len(L) else 0.0,
        upper=upper if size > 1 else 0.0,
        sampled=is_sampled(T),
        confidence=confidence,
    )


def _in_symbols(
    given: TransitionLike,
    corruption: Transition,
    loss: Loss,
    n: int,
    size: int,
    method: str | None,
    run: Run,
) -> Difficulty:
    import sympy

    check_size(math.prod(corruption.shape), "A report in symbols", "Use subs first.", 200)
    T = _symbolic.without_floats(_symbolic.corruption_entries(given, corruption))
    T = tidied(T / tidied(T.sum(axis=0)))  # Decimals may have summed to 1 only nearly.
    L = regrets(_symbolic.without_floats(_symbolic.loss_entries(loss, inputs_of(corruption))))
    ties = Ties.of(loss.matrix, run)
    signs, found = _symbolic.Signs(T), _symbolic.rank(T)
    absolute, largest = np.frompyfunc(signs.absolute, 1, 1), signs.largest
    alpha = largest(absolute(p - q).sum() / 2 for p, q in itertools.combinations(T.T, 2))
    norm = bound = bernstein = factor = sympy.oo

    def inverse(loss: Array | None = None) -> Array:
        return np.array(reconstruction(T, method=method, loss=loss, time_limit=run.time_left))

    if found == T.shape[1]:
        norm = largest(absolute(inverse()).sum(axis=0))
        R = inverse(L)
        bound = largest(absolute(corrected := _symbolic.product(L, R)).flat)
        bernstein = largest(_bernstein_ratios(T, L, corrected))
        variances = _variances_in_symbols(T, expressions(contested(L)), method, run)
        factor = largest(variances or [1]) if run.time_left else sympy.oo
    bounds = ties.le_cam_bounds(L, alpha * n, np.frompyfunc(sympy.Max, 2, 1))
    lower = _symbolic.maximum(bounds)
    return Difficulty(
        n_classes=T.shape[1],
        rank=found,
        contraction=alpha,
        reconstruction_norm=norm,
        loss_bound=bound,
        label_factors=(1 / alpha if alpha else sympy.oo, factor),
        bernstein_factor=bernstein,
        immune=_immune_if(corruption, T, L - L[0]),
        n=n,
        n_hypotheses=size,
        lower=lower if size >= len(L) else sympy.S.Zero,
        upper=bound * sympy.sqrt(2 * sympy.log(size) / n) if size > 1 else sympy.S.Zero,
        sampled=is_sampled(corruption),
    )


def _variances_in_symbols(T: Array, L: Array, method: str | None, run: Run) -> list[Any]:
    """As ``relative_variances``."""
    ties, variances = Ties.of(L.astype(float), run), []
    if not ties:
        return []
    if method is not None or T.shape[0] == T.shape[1]:
        R = np.array(reconstruction(T, method=method, loss=L))
        return list(ties.variances(L, T, R) / ties.clean_variance(L))
    for tie in run.each(range(len(ties))):
        gaps = L[ties.before[tie]] - L[ties.after[tie]]
        variances.append(_symbolic.least_second_moment(T, ties.mixture(L, tie), gaps))
    return list(np.array(variances) / ties.clean_variance(L))


def _bernstein_ratios(T: Array, L: Array, corrected: Array) -> list[Any]:
    """Those whose largest is the Bernstein factor, except at special values of the symbols."""
    import sympy

    ratios = []
    for a, b in itertools.combinations(range(len(L)), 2):
        for gap, moment in zip(L[a] - L[b], (corrected[a] - corrected[b]) ** 2 @ T, strict=True):
            if gap:
                ratios.append(moment / gap**2)
            elif not vanishes(moment):
                return [sympy.oo]
    return ratios or [1]


def _immune_if(corruption: Transition, T: Array, gaps: Array) -> Any:
    """Whether believing the labels keeps the gaps between actions for all values of the symbols,
    or the condition for that on their common factor."""
    if (believed := face_value(corruption)) is None:
        return False
    if not gaps.any():
        return True
    expected = gaps @ expressions(believed.astype(int).astype(object)) @ T
    scale = ((expected * gaps).sum() / (gaps**2).sum()).factor()
    if not all(vanishes(entry) for entry in (expected - scale * gaps).flat):
        return False
    return scale > 0 if is_symbolic(scale > 0) else bool(scale > 0)
