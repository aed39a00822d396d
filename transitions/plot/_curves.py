"""ROC regions, feature curves and bounds against the number of labels."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from transitions import features, labels
from transitions.core import (
    LossLike,
    TransitionLike,
    aligned,
    as_transition,
    check_number,
    inputs_of,
)
from transitions.plot._canvas import (
    LITERAL,
    canvas,
    check_result,
    legend,
    legend_width,
    named,
    short,
)

if TYPE_CHECKING:
    from transitions.features import FeatureCurve


def roc(
    experiments: TransitionLike | Mapping[Any, TransitionLike], *, ax: Axes | None = None
) -> Axes:
    """Draw the error rates that tests between two parameters can reach.

    The second parameter is the positive one. One experiment dominates another exactly when its
    region contains the other's.

    Parameters
    ----------
    experiments : Transition, or dict of them by name
        On the same two parameters.
    ax : Axes, optional
        By default those of a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import transitions as tr
    >>> ax = tr.plot.roc({"a": tr.channels.binary_flips(0.1, 0.3), "b": tr.channels.identity(2)})
    >>> ax.lines[0].get_xydata()[:3]
    array([[0. , 0. ],
           [0.1, 0.7],
           [1. , 1. ]])
    """
    given = named(experiments, "experiments")
    tables = aligned({"experiments" if x is None else repr(x): T for x, T in given.items()})
    if (k := tables[0].shape[1]) != 2:
        raise ValueError(f"An ROC region needs 2 parameters, not {k}. Pick two with restrict.")
    ax = canvas(ax, (4.4 + legend_width(len(given)), 4.2))
    entries = []
    for i, (name, T) in enumerate(zip(given, tables, strict=True)):
        E = T.matrix
        # Neyman and Pearson: the best tests take outcomes in order of their likelihood ratio.
        best = np.cumsum(np.vstack([[0, 0], E[np.argsort(np.arctan2(*E.T))]]), axis=0)
        outline = np.vstack([best, 1 - best[1:]]).T
        (line,) = ax.plot(*outline, linewidth=1.3, linestyle=("-", "--", ":")[i // 10 % 3])
        ax.fill(*outline, color=line.get_color(), alpha=0.25 / len(given), linewidth=0)
        entries.append((line, name))
    negative, positive = map(short, inputs_of(tables[0]).keys)
    ax.set_xlabel(f"P(say {positive} | {negative})", **LITERAL)
    ax.set_ylabel(f"P(say {positive} | {positive})", **LITERAL)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    legend(ax, entries, "lower right")
    return ax


def feature_curve(
    curve: "FeatureCurve | Mapping[Any, FeatureCurve]", *, ax: Axes | None = None
) -> Axes:
    """Draw the deficiency against the number of features, and as a dashed line its floor.

    The best possible encoders lie in the band between the two.

    Parameters
    ----------
    curve : FeatureCurve, or dict of them by name
    ax : Axes, optional
        By default those of a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import transitions as tr
    >>> curve = tr.features.feature_curve([[0.3, 0], [0.5, 0.4], [0.2, 0.6]], deterministic=True)
    >>> tr.plot.feature_curve(curve).lines[0].get_ydata().round(6)
    array([0.2  , 0.075, 0.   ])
    """
    curves = named(curve, "curve")
    for each in curves.values():
        check_result(each, "curve", features.FeatureCurve, "features.feature_curve")
    ax = canvas(ax, (5.5 + legend_width(len(curves) + 2), 3.8))
    entries = [
        (ax.plot(each.n_features, each.values, marker="o", markersize=4)[0], name)
        for name, each in curves.items()
    ]
    for (line, _), each in zip(entries, curves.values(), strict=True):
        ink = line.get_color()
        ax.plot(each.n_features, each.floors, color=ink, linestyle="--", linewidth=1)
        ax.fill_between(each.n_features, each.floors, each.values, color=ink, alpha=0.12, lw=0)
    ink = ink if len(curves) == 1 else "0.4"
    entries.append((Line2D([], [], color=ink, marker="o", markersize=4), "best encoder found"))
    entries.append(
        (Line2D([], [], color=ink, linestyle="--", linewidth=1), "floor for any encoder")
    )
    ax.update_datalim([(1, 0)])
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="number of features", ylabel="deficiency")
    legend(ax, entries, "upper right")
    return ax


def _sample_sizes(n: Any) -> list[int]:
    if n is None:
        n = np.geomspace(10, 1e6, 21)
    if isinstance(n, str | Mapping) or not isinstance(n, Iterable):
        raise ValueError(f"n must list the numbers of labels, such as [10, 100, 1000]; got {n!r}.")
    sizes = sorted({round(check_number(size, "Each of n", 1)) for size in n})
    if len(sizes) < 2:
        raise ValueError("n must list at least two different numbers of labels.")
    return sizes


def bounds(
    corruption: TransitionLike | Mapping[Any, TransitionLike],
    n: Iterable[float] | None = None,
    *,
    loss: LossLike = None,
    n_hypotheses: int | None = None,
    method: str = "least_bound",
    confidence: float | None = 0.95,
    experiment: TransitionLike = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the upper and lower bounds on regret against the number of corrupted labels.

    Both axes are logarithmic, so a bound of 0 is not drawn.

    Parameters
    ----------
    corruption : Transition, or dict of them by name
        Each is drawn as the only source of labels.
    n : sequence of numbers, optional
        The numbers of labels, rounded to whole ones. By default from 10 to a million.
    loss, n_hypotheses, method, confidence
        As in :func:`transitions.labels.regret_upper_bound`.
    experiment : Transition, optional
        As in :func:`transitions.labels.regret_lower_bound`.
    ax : Axes, optional
        By default those of a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import transitions as tr
    >>> ax = tr.plot.bounds(tr.channels.symmetric(2, 0.25), [100, 10_000], n_hypotheses=1000)
    >>> ax.lines[0].get_ydata().round(4)
    array([0.5575, 0.0558])
    """
    given, sizes = named(corruption, "corruption"), _sample_sizes(n)
    curves = {}
    for name, each in given.items():
        T = as_transition(each, "corruption" if name is None else f"corruption[{name!r}]")
        shared = {"loss": loss, "confidence": confidence}
        # The upper bound is a/√n + b, where b pays for a counted corruption, so two values fix it.
        one, four = (
            labels.regret_upper_bound(T, m, n_hypotheses=n_hypotheses, method=method, **shared)
            for m in (1, 4)
        )
        upper = 2 * (one - four) / np.sqrt(np.array(sizes, dtype=float)) + (2 * four - one)
        lower = [labels.regret_lower_bound(T, m, experiment=experiment, **shared) for m in sizes]
        curves[name] = upper, np.array(lower)
    ax = canvas(ax, (5.5 + legend_width(len(given) + 2), 3.8))
    entries: list[tuple[Line2D, Any]] = []
    for name, (upper, low) in curves.items():
        (line,) = ax.plot(sizes, upper)
        ax.plot(sizes, low, color=line.get_color(), linestyle="--")
        entries.append((line, name))
    ax.set(xscale="log", xlabel="number of labels", ylabel="expected regret")
    if np.any(list(curves.values())):
        ax.set_yscale("log", nonpositive="mask")
    ink = line.get_color() if len(curves) == 1 else "0.4"
    entries.append((Line2D([], [], color=ink), "upper bound"))
    entries.append((Line2D([], [], color=ink, linestyle="--"), "lower bound"))
    legend(ax, entries, "lower left")
    return ax
