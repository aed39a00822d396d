"""Trade-off curves, with the bands that are known to hold them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from transitions.comparison import kind_for
from transitions.core import TransitionLike, check_flag
from transitions.dichotomy import Dichotomy
from transitions.plot._canvas import LITERAL, canvas, legend, legend_width, named, short


def tradeoff(
    dichotomies: Dichotomy | TransitionLike | Mapping[Any, Dichotomy | TransitionLike],
    *,
    log: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw the least type II error against the type I error. A lower curve reveals more.

    The line is the lower bound, and a band reaches to the upper one. It is seldom wide enough
    to see. Where the test of Q against P has another curve, that is drawn too, as a thin dashed
    line of the same colour: a privacy guarantee is the lower of the two.

    Parameters
    ----------
    dichotomies : Dichotomy or Transition, or dict of them by name
        On the same two parameters. For the solid line, the first is the null hypothesis.
    log : bool
        Put the type I error on a log scale from 1e-8, where rare false alarms can be seen.
    ax : Axes, optional
        By default those of a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import transitions as tr
    >>> normal, laplace = tr.Dichotomy.normal(1), tr.Dichotomy.laplace(1)
    >>> ax = tr.plot.tradeoff({"normal": normal, "Laplace": laplace})
    >>> ax.get_xlabel()
    'type I error'
    """
    given, log = named(dichotomies, "dichotomies"), check_flag(log, "log")
    kind: Any = kind_for.dispatch(Dichotomy)(None)
    names = ["dichotomies" if name is None else repr(name) for name in given]
    parts, _ = kind().checked(dict(zip(names, given.values(), strict=True)), None)
    alpha = np.union1d(np.linspace(0, 1, 501)[int(log) :], np.geomspace(1e-8, 1, 161))
    bands = [(D.tradeoff(alpha), D.swap().tradeoff(alpha)) for D in parts]
    ax = canvas(ax, (4.4 + legend_width(len(given)), 4.2))
    entries = []
    for i, (name, (band, _)) in enumerate(zip(given, bands, strict=True)):
        (line,) = ax.plot(alpha, band.lower, linewidth=1.3, linestyle=("-", "-.", ":")[i // 10 % 3])
        ax.fill_between(alpha, *band, color=line.get_color(), alpha=0.3, linewidth=0)
        entries.append((line, name))
    dashed: dict[str, Any] = {"linewidth": 0.9, "linestyle": "--"}
    reverses = [
        (line.get_color(), reverse)
        for (line, _), (band, reverse) in zip(entries, bands, strict=True)
        if (band.lower > reverse.upper).any() or (reverse.lower > band.upper).any()
    ]
    for colour, band in reverses:
        ax.plot(alpha, band.lower, color=colour, **dashed)
        ax.fill_between(alpha, *band, color=colour, alpha=0.3, linewidth=0)
    if reverses:
        entries.append((Line2D([], [], color="0.3", **dashed), "hypotheses exchanged"))
    ax.plot(alpha, 1 - alpha, color="0.7", linewidth=0.8, linestyle=":", zorder=1)
    errors = ["type I error", "type II error"]
    if parts[0].inputs is not None:
        a, b = map(short, parts[0].inputs)
        errors = [f"type I error, P(say {b} | {a})", f"type II error, P(say {a} | {b})"]
    ax.set_xlabel(errors[0], **LITERAL)
    ax.set_ylabel(errors[1], **LITERAL)
    ax.set(xscale="log" if log else "linear", xlim=(1e-8, 1) if log else (-0.02, 1.02))
    ax.set_ylim(-0.02, 1.02)
    legend(ax, entries, "lower left" if log else "upper right")
    return ax
