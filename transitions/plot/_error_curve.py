"""The error of a garbling between models, along the parameter."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from transitions.core import Bounded
from transitions.models import Model
from transitions.plot._canvas import canvas, legend

_POINTS = 601


def error_curve(result: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the garbling's error against θ, with the prior's atoms on it.

    An atom's area grows with its mass. Those of a least favourable prior lie where the error is
    largest. A band marks the bounds on the deficiency.

    Parameters
    ----------
    result : result of :func:`transitions.deficiency`
        Between two Models of one parameter.
    ax : Axes, optional
        By default those of a new figure.

    Returns
    -------
    Axes
        The curve is its first line.

    Examples
    --------
    >>> import transitions as tr
    >>> d = tr.deficiency(tr.models.binomial(1), tr.models.binomial(2))
    >>> round(float(tr.plot.error_curve(d).lines[0].get_ydata().max()), 3)
    0.25
    """
    if not (isinstance(result, Bounded) and isinstance(getattr(result, "source", None), Model)):
        raise ValueError(
            "result must be the result of deficiency between two Models, or the forward or "
            f"backward of their Le Cam distance; got a {type(result).__name__}."
        )
    return _drawn(result, ax)


def _drawn(d: Any, ax: Axes | None) -> Axes:
    atoms, masses = d.prior.index.to_numpy(), d.prior.to_numpy()
    ends = [x for x in (*d.source.parameters, *atoms) if np.isfinite(x)]
    if len(set(ends)) < 2:
        raise ValueError(
            "result has no curve to draw: its interval is unbounded, and its error is at most "
            f"{d.upper:.6g} at every θ."
        )
    thetas = np.union1d(np.linspace(min(ends), max(ends), _POINTS), atoms)
    errors = d.error(thetas)
    ax = canvas(ax)
    (line,) = ax.plot(thetas, errors, linewidth=1.3)
    band = ax.axhspan(d.lower, d.upper, facecolor="0.85", edgecolor="0.6", linewidth=0.8, zorder=0)
    entries = [(line, "error of the garbling"), (band, "bounds" + ", not proved" * (not d.proved))]
    if len(atoms):
        heights, areas = errors[np.searchsorted(thetas, atoms)], 4 + 90 * masses / masses.max()
        dots = ax.scatter(atoms, heights, areas, color="C3", alpha=0.7, linewidth=0, zorder=3)
        entries.append((dots, "prior" if d.weighted else "least favourable prior"))
    ax.set(xlabel="θ", ylabel="total variation", ylim=(0, 1.1 * max(errors.max(), d.upper) or 1))
    legend(ax, entries, "best")
    return ax
