"""Pictures of a comparison: its table, its intervals, and the risk curves behind them."""

import itertools
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from transitions.comparison import Comparison
from transitions.core import Axis, TransitionLike, aligned, describe, inputs_of
from transitions.plot._canvas import (
    LITERAL,
    canvas,
    check_result,
    legend,
    legend_width,
    named,
    short,
)
from transitions.plot._heatmap import figure_size, heatmap, root_scale

_MOST_ROWS = 30  # of intervals


def _bounds(d: Any) -> str:
    """As few digits as a cell needs, and only those that the bounds support."""
    for digits in (2, 3):
        if (text := f"{float(d.lower):.{digits}g}") == f"{float(d.upper):.{digits}g}":
            return text
    return describe(d.lower, d.upper).removeprefix("between ").replace(" and ", "\nto ")


def pairwise(comparison: Comparison, *, ax: Axes | None = None) -> Axes:
    """Draw the table of deficiencies, in which the row simulates the column.

    A cell whose bounds are apart shows both, and has the colour of the lower one.

    Parameters
    ----------
    comparison : Comparison
    ax : Axes, optional
        By default those of a new figure, sized to fit.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import transitions as tr
    >>> c = tr.compare({"a": tr.channels.erasure(2, 0.5), "b": tr.channels.symmetric(2, 0.1)})
    >>> [cell.get_text() for cell in tr.plot.pairwise(c).texts]
    ['0', '0.15', '0.05', '0']
    """
    check_result(comparison, "comparison", Comparison, "compare")
    order = comparison.dominance.to_numpy()
    names = Axis(len(order), tuple(comparison.dominance.index))
    values, texts = np.zeros(order.shape), np.full(order.shape, "0", dtype=object)
    for i, j in np.argwhere(~order):
        d = comparison.results[names.keys[i], names.keys[j]]
        values[i, j], texts[i, j] = d.lower, _bounds(d)
    width, height = figure_size(names, names)
    longest = max(len(line) for text in texts.flat for line in text.split("\n"))
    ax = canvas(ax, (width + 0.8 + 0.08 * max(longest - 5, 0) * min(names.size, 16), height + 0.3))
    heatmap(ax, values, (names, names), ("source", "target"), "Purples", root_scale(values), texts)
    notes = ["weighted" if comparison.weighted else "worst case"]
    if any(d.upper - d.lower > 0.01 * values.max() + 1e-8 for d in comparison.results.values()):
        notes.append("coloured by lower bounds")
    ax.set_title(f"Deficiency ({', '.join(notes)})", size="medium")
    return ax


def intervals(comparison: Comparison, *, ax: Axes | None = None) -> Axes:
    """Draw the confidence interval of each gap: the most that one experiment gains over another.

    A gap that is shown to be above 0 is blue, and a dot marks its value on the sample. Known
    experiments have their bounds in place of intervals. At most fifteen pairs are drawn, in the
    order of the ranking.

    Parameters
    ----------
    comparison : Comparison
    ax : Axes, optional
        By default those of a new figure, sized to fit.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import transitions as tr
    >>> truth = [0, 1] * 100
    >>> c = tr.compare(tr.from_predictions(truth, {"sharp": truth, "blind": [0] * 200}))
    >>> [label.get_text() for label in tr.plot.intervals(c).get_yticklabels()]
    ['sharp over blind', 'blind over sharp']
    """
    check_result(comparison, "comparison", Comparison, "compare")
    c = comparison
    names = list(c.ranking.index if len(c.to_identity) else c.dominance.index)
    pairs = itertools.islice(itertools.combinations(names, 2), _MOST_ROWS // 2)
    found: dict[Hashable, Any] = dict(zip(c.intervals.index, c.intervals.to_numpy(), strict=True))
    rows = [
        (
            f"{short(target)} over {short(source)}",
            c.results[source, target],
            found.get((source, target)),
        )
        for a, b in pairs
        for target, source in ((a, b), (b, a))
    ]
    if not rows and len(c.to_identity):
        ends = next(iter(c.to_identity_intervals.to_numpy()), None)
        rows = [(f"perfect over {short(names[0])}", c.to_identity_results[names[0]], ends)]
    ax = canvas(ax, (7, 1.3 + 0.26 * len(rows)))
    places = [i + 0.5 * (i // 2) for i in range(len(rows))]
    for y, (_, d, ends) in zip(places, rows, strict=True):
        low, high = (float(d.lower), float(d.upper)) if ends is None else ends
        colour = "tab:blue" if low > 0 else "0.6"
        ax.plot([low, high], [y, y], "|-", color=colour, linewidth=2, clip_on=False)
        if d.upper - d.lower <= 1e-6:
            ax.plot(float(d.value), y, "o", color=colour, markersize=4, clip_on=False)
    ax.set_yticks(places, [label for label, _, _ in rows], size=8, **LITERAL)
    ax.set(xlim=(0, None), ylim=(max(places, default=0) + 0.7, -0.7))
    ax.set_xlabel(f"most saved per item ({'under the prior' if c.weighted else 'worst case'})")
    title = "Bounds"
    if len(c.to_identity_intervals) and c.confidence:
        title = f"{100 * c.confidence:g}% intervals, {c.interval}"
    if len(names) > 6:
        title += f": {len(rows) // 2} of {len(names) * (len(names) - 1) // 2} pairs"
    ax.set_title(title, size="medium")
    return ax


def risk_curves(
    experiments: TransitionLike | Mapping[Any, TransitionLike], *, ax: Axes | None = None
) -> Axes:
    """Draw each experiment's Bayes error between two classes, against the ratio of the costs.

    The two error rates are weighted in that ratio, by weights that sum to 1. One experiment
    dominates another exactly when its curve is nowhere higher, and the largest distance between
    two curves is the worst-case deficiency. A counted table's curve is that of its sample.

    Parameters
    ----------
    experiments : Transition, or dict of them by name
        On the same two classes.
    ax : Axes, optional
        By default those of a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import transitions as tr
    >>> tr.plot.risk_curves({"a": tr.channels.symmetric(2, 0.1)}).lines[0].get_xydata()
    array([[0. , 0. ],
           [0.1, 0.1],
           [0.9, 0.1],
           [1. , 0. ]])
    """
    given = named(experiments, "experiments")
    tables = aligned({"experiments" if x is None else repr(x): T for x, T in given.items()})
    if (k := tables[0].shape[1]) != 2:
        raise ValueError(f"Risk curves need 2 classes, not {k}. Pick two with restrict.")
    ax = canvas(ax, (5.5 + legend_width(len(given)), 3.8))
    entries = []
    for i, (name, T) in enumerate(zip(given, tables, strict=True)):
        E = T.matrix[T.matrix.any(axis=1)]
        # As the second class weighs more, the outcomes switch to it one by one.
        switches = E[:, 0] / E.sum(axis=1)
        weights, said = np.sort(switches), np.cumsum(E[np.argsort(switches)], axis=0)
        errors = (1 - weights) * said[:, 0] + weights * (1 - said[:, 1])
        style = ("-", "--", "-.")[i // 10 % 3]
        (line,) = ax.plot(np.r_[0, weights, 1], np.r_[0, errors, 0], style, linewidth=1.3)
        entries.append((line, name))
    top = 1.35 * max(np.max(line.get_ydata()) for line, _ in entries) or 0.5
    ax.plot([0, 0.5, 1], [0, 0.5, 0], ":", color="0.6", linewidth=1)  # no information
    first, second = map(short, inputs_of(tables[0]).keys)
    ratios = [(0, 1), (1, 4), (1, 2), (1, 1), (2, 1), (4, 1), (1, 0)]
    ax.set_xticks([a / (a + b) for a, b in ratios], [f"{a}:{b}" for a, b in ratios])
    ax.set_xlabel(f"class {second} : class {first} (cost of a miss × prior)", **LITERAL)
    ax.set(xlim=(0, 1), ylim=(0, min(top, 0.52)), ylabel="Bayes error")
    legend(ax, entries, "upper right")
    return ax
