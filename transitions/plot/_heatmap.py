"""A labelled table as an image."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.ticker import Formatter, Locator

from lp.numerics.types import Array
from transitions.core import Axis, clipped
from transitions.plot._canvas import LETTER, LITERAL, room, short

_MOST_CELLS = 300  # along a side of the image
_MOST_NUMBERS = 16  # rows or columns of a table whose entries are written out
_FONT = 8


class _Ticks(Locator):
    """As many of the positions in view as there is room for, so zooming in reveals the rest."""

    def __init__(self, size: int, pitch: float) -> None:
        self.size, self.pitch = size, pitch

    def __call__(self) -> Sequence[float]:
        axis: Any = self.axis
        low, high = sorted(axis.get_view_interval())
        points = room(axis.axes)[axis.axis_name == "y"]
        step = max(math.ceil((high - low) * self.pitch / max(points, 1)), 1)
        return list(range(max(math.ceil(low), 0), min(math.floor(high) + 1, self.size), step))


class _Names(Formatter):
    def __init__(self, keys: Sequence[Hashable]) -> None:
        self.keys = keys

    def __call__(self, x: float, pos: int | None = None) -> str:
        return short(self.keys[round(x)]) if 0 <= round(x) < len(self.keys) else ""

    def format_ticks(self, values: list[float]) -> list[str]:
        axis: Any = self.axis
        for tick in axis.get_major_ticks(len(values)):  # They are made anew as the view changes.
            tick.label1.set(**LITERAL)
            tick.label2.set(**LITERAL)
        return super().format_ticks(values)


def _text_width(side: Axis) -> float:
    """The points that the longest label takes."""
    keys = [side.size - 1] if side.labels is None else side.labels[:: side.size // 200 + 1]
    return max(len(short(key)) for key in keys) * LETTER * _FONT


def figure_size(rows: Axis, columns: Axis) -> tuple[float, float]:
    """Inches enough for the entries of a small table, or for 100 labels on a side."""

    def length(side: Axis) -> float:
        if max(rows.size, columns.size) <= _MOST_NUMBERS:
            return max(0.45 * side.size, 1.6)
        return min(max(0.13 * side.size, 3.0), 13.0 if side.labels and side.size <= 100 else 5.0)

    across = length(columns)
    upright = _text_width(columns) > 72 * across / columns.size
    return (
        across + _text_width(rows) / 72 + 1.3,
        length(rows) + upright * _text_width(columns) / 72 + 1.0,
    )


def label_columns(ax: Axes, columns: Axis, title: str) -> None:
    width = _text_width(columns) + 8
    upright = columns.labels is not None and width > 0.75 * room(ax)[0] / columns.size
    ax.xaxis.set_major_locator(_Ticks(columns.size, _FONT if upright else width))
    ax.xaxis.set_major_formatter(_Names(columns.keys))
    ax.tick_params("x", labelsize=_FONT, labelrotation=90 if upright else 0, length=2)
    ax.set_xlabel(clipped(columns.name or title), **LITERAL)


def _pooled(values: Array) -> Array:
    """The largest entry of each block, where single cells would fall between the pixels."""
    for axis, size in enumerate(values.shape):
        if size > _MOST_CELLS:
            values = np.maximum.reduceat(values, np.arange(_MOST_CELLS) * size // _MOST_CELLS, axis)
    return values


def heatmap(
    ax: Axes,
    values: Array,
    sides: tuple[Axis, Axis],
    titles: tuple[str, str],
    colours: str,
    norm: Normalize,
    number: Callable[[float], str] | Array,
) -> None:
    """Draw ``values[row, column]``, with the numbers where they fit and a colour bar otherwise.

    ``titles`` stand in for the names of the rows and the columns. ``number`` writes a value, or
    holds each cell's text.
    """
    rows, columns = sides
    image = ax.imshow(
        _pooled(values),
        cmap=colours,
        norm=norm,
        aspect="auto",
        interpolation="nearest",
        origin="upper",
        extent=(-0.5, columns.size - 0.5, rows.size - 0.5, -0.5),
    )
    ax.grid(False)
    label_columns(ax, columns, titles[1])
    ax.yaxis.set_major_locator(_Ticks(rows.size, _FONT if rows.labels else 1.5 * _FONT))
    ax.yaxis.set_major_formatter(_Names(rows.keys))
    ax.tick_params("y", labelsize=_FONT, length=2)
    ax.set_ylabel(clipped(rows.name or titles[0]), **LITERAL)

    size = 0.0
    if max(values.shape) <= _MOST_NUMBERS:
        texts = np.frompyfunc(number, 1, 1)(values) if callable(number) else number
        cells = {where: text for where, text in np.ndenumerate(texts) if text}
        width, height = np.array(room(ax)) * 0.7 / values.shape[::-1]  # Labels take the rest.
        lines = [line for text in cells.values() for line in text.split("\n")]
        size = min(9, width / LETTER / max(map(len, lines), default=1), height)
    if size < 5:
        ax.figure.colorbar(image, ax=ax, fraction=0.05, pad=0.02, aspect=30)
        return
    for (i, j), text in cells.items():
        ink = "white" if norm(values[i, j]) > 0.6 else "black"
        ax.text(j, i, text, ha="center", va="center", size=size, color=ink, in_layout=False)


def root_scale(values: Array) -> Normalize:
    """From 0 to the largest value, by the square root so that small ones stay visible."""
    return PowerNorm(0.5, 0, float(values.max()) or 1.0)
