"""The error of a garbling between models, over the parameters."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from lp.numerics.types import Array
from transitions.core import Bounded, describe
from transitions.models import Model
from transitions.plot._canvas import LITERAL, canvas, legend

_POINTS, _SIDE = 601, 101  # along an interval, and along each side of a box


def error_curve(result: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the garbling's error against θ, with the prior's atoms on it.

    An atom's area grows with its mass. Those of a least favourable prior lie where the error is
    largest. For one parameter the error is a curve, and a band marks the bounds on the deficiency.
    For two it is a map of colours, and the bounds are in the title.

    Parameters
    ----------
    result : result of :func:`transitions.deficiency`
        Between two Models of one or two parameters.
    ax : Axes, optional
        By default those of a new figure.

    Returns
    -------
    Axes
        The curve is its first line, or the map its first collection.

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
    if (count := d.prior.index.nlevels) > 2:
        raise ValueError(
            f"result has {count} parameters, and only one or two can be drawn. Use "
            "result.error(theta) on a slice of the box."
        )
    atoms = d.prior.index.to_frame().to_numpy(dtype=float)
    ax, entries = _curve(d, atoms, ax) if count == 1 else _map(d, atoms, ax)
    if len(atoms):
        x, y = (atoms[:, 0], d.error(atoms[:, 0])) if count == 1 else atoms.T
        areas = 4 + 90 * d.prior.to_numpy() / d.prior.max()
        dots = ax.scatter(x, y, areas, color="C3", alpha=0.7, linewidth=0, zorder=3)
        dots.set_clip_on(False)
        entries.append((dots, "prior" if d.weighted else "least favourable prior"))
    legend(ax, entries, "best" if count == 1 else "upper right")
    if count == 2 and len(atoms):  # On the map, the legend's dot would pass for an atom.
        ax.legend_.set_bbox_to_anchor((1, -0.08))  # type: ignore[union-attr]
    return ax


def _knots(side: Any, atoms: Array, count: int, upper: float) -> Array:
    """Where to draw along one parameter. An unbounded side is drawn as far as the atoms."""
    ends = [x for x in (*side, *atoms) if np.isfinite(x)]
    if len(set(ends)) < 2:
        raise ValueError(
            "result has no curve to draw: its interval is unbounded, and its error is at most "
            f"{upper:.6g} at every θ."
        )
    return np.linspace(min(ends), max(ends), count)


def _curve(d: Any, atoms: Array, ax: Axes | None) -> tuple[Axes, list[tuple[Artist, Any]]]:
    if d.points is None:
        thetas = np.union1d(_knots(d.source.parameters, atoms[:, 0], _POINTS, d.upper), atoms)
    else:
        thetas = np.unique(d.points)
    errors, ax = d.error(thetas), canvas(ax)
    (line,) = ax.plot(thetas, errors, "-" if d.points is None else "x", linewidth=1.3)
    band = ax.axhspan(d.lower, d.upper, facecolor="0.85", edgecolor="0.6", linewidth=0.8, zorder=0)
    ax.set(ylabel="total variation", ylim=(0, 1.1 * max(errors.max(), d.upper) or 1))
    ax.set_xlabel(d.prior.index.name, **LITERAL)
    bounds = "bounds" + ", not proved" * (not d.proved)
    return ax, [(line, "error of the garbling"), (band, bounds)]


def _map(d: Any, atoms: Array, ax: Axes | None) -> tuple[Axes, list[tuple[Artist, Any]]]:
    colours: Any
    if d.points is None:
        sides = zip(d.source.parameters, atoms.T, strict=True)
        x, y = np.meshgrid(*(_knots(side, own, _SIDE, d.upper) for side, own in sides))
        errors, ax = d.error(np.stack([x, y], axis=-1)), canvas(ax)
        colours = ax.pcolormesh(x, y, errors, shading="gouraud", cmap="Blues", rasterized=True)
    else:
        (x, y), errors, ax = d.points.T, d.error(d.points), canvas(ax)
        colours = ax.scatter(x, y, 200, errors, marker="s", cmap="Blues", edgecolors="0.6")
    ax.figure.colorbar(colours, ax=ax, label="error of the garbling")
    ax.set_xlabel(d.prior.index.names[0], **LITERAL)
    ax.set_ylabel(d.prior.index.names[1], **LITERAL)
    said = f"Deficiency {describe(d.lower, d.upper)}" + ", not proved" * (not d.proved)
    ax.set_title(said, fontsize="medium")
    return ax, []
