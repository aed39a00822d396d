"""A deficiency against the symbol that it is a formula in."""

from typing import Any

import numpy as np
import sympy
from matplotlib.axes import Axes

from transitions.plot._canvas import LITERAL, canvas, legend, short

_POINTS = 240  # over the whole interval


def formula(f: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a formula's pieces, their breakpoints, and where the source dominates.

    Parameters
    ----------
    f : result of deficiency_formula
        Any stretch that it left unsolved is hatched.
    ax : Axes, optional
        By default those of a new figure.

    Returns
    -------
    Axes
        Its first lines are the pieces.
    """
    if not hasattr(f, "pieces"):
        raise ValueError(f"f must be the result of deficiency_formula; got a {type(f).__name__}.")
    ax = canvas(ax)
    colour, width, corners = None, float(f.high) - float(f.low), {}
    for piece in f.pieces:
        low, high = float(piece.low), float(piece.high)
        xs = np.linspace(low, high, 3 + int(_POINTS * (high - low) / width))
        # In rationals, since the terms of a long polynomial cancel.
        ys = [float(piece.value.xreplace({f.symbol: sympy.Rational(x)})) for x in xs]
        (line,) = ax.plot(xs, ys, color=colour)
        colour, corners[piece.low], corners[piece.high] = line.get_color(), ys[0], ys[-1]
    entries: dict[str, Any] = {}
    if inner := [(float(x), y) for x, y in corners.items() if x not in (f.low, f.high)]:
        entries["breakpoint"] = ax.plot(*np.transpose(inner), "o", color=colour, markersize=4)[0]
    # A prior may leave out parameters on which the source falls short.
    zero = "source dominates" if f.prior is None else "no weighted error"
    for zeros in f.dominance.args if isinstance(f.dominance, sympy.Union) else [f.dominance]:
        if isinstance(zeros, sympy.Interval):
            band = ax.axvspan(float(zeros.start), float(zeros.end), color="C2", alpha=0.15, lw=0)
            entries[zero] = band
        elif zeros:
            (dots,) = ax.plot(list(map(float, zeros)), [0] * len(zeros), "s", color="C2")
            entries.setdefault(zero, dots)
    for low, high in f.remaining:
        gap = ax.axvspan(float(low), float(high), fill=False, hatch="//", color="0.7", lw=0)
        entries["not found"] = gap
    ax.set_xlabel(short(f.symbol), **LITERAL)
    ax.set_ylabel("deficiency" if f.prior is None else "weighted deficiency")
    legend(ax, [(artist, name) for name, artist in entries.items()], "best")
    return ax
