"""Axes to draw on, and users' text on them."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib import pyplot as plt
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from transitions.core import clipped

# Without these, matplotlib reads a label with dollar signs as a formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
LETTER = 0.62  # the width of an average character, as a share of the font's size


def short(label: Any) -> str:
    """A label that fits at a tick or in a legend."""
    return clipped(label, 24)


def check_result(value: Any, name: str, kind: type, maker: str) -> None:
    if not isinstance(value, kind):
        raise ValueError(f"{name} must be the result of {maker}; got a {type(value).__name__}.")


def named(value: Any, name: str) -> dict[Any, Any]:
    """A dict of things to draw; a lone one has the key None."""
    if isinstance(value, Mapping) and not value:
        raise ValueError(f"{name} is an empty dict: it needs at least one entry.")
    return dict(value) if isinstance(value, Mapping) else {None: value}


def canvas(ax: Axes | None, size: tuple[float, float] = (5.5, 3.8)) -> Axes:
    """The user's axes, or those of a new figure of this size in inches."""
    if ax is None:
        return plt.subplots(figsize=size, layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise ValueError(f"ax must be one matplotlib Axes, or None; got a {type(ax).__name__}.")
    return ax


def room(ax: Axes) -> tuple[float, float]:
    """The width and height of the axes, in points."""
    points = 72 / ax.figure.dpi
    return ax.bbox.width * points, ax.bbox.height * points


def legend(ax: Axes, entries: Sequence[tuple[Artist, Any]], loc: str) -> None:
    """A legend of users' names, beside the axes if it is long. A name of None is left out."""
    shown = [(artist, short(name)) for artist, name in entries if name is not None]
    if not shown:
        return
    place: dict[str, Any] = {"loc": loc}
    if len(shown) > 6:
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": -(-len(shown) // 16)}
    # The names go in afterwards, or one that starts with an underscore would be dropped.
    box = ax.legend([artist for artist, _ in shown], ["-"] * len(shown), fontsize="small", **place)
    for text, (_, name) in zip(box.get_texts(), shown, strict=True):
        text.set(text=name, **LITERAL)


def legend_width(entries: int) -> float:
    """The inches that a legend needs beside the axes."""
    return 2.1 * -(-entries // 16) if entries > 6 else 0.0
