"""The Hasse diagram of Blackwell's order, drawn in layers."""

import graphlib
import itertools
import textwrap
from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
from matplotlib.axes import Axes

from transitions.comparison import Comparison
from transitions.core import clipped
from transitions.plot._canvas import LETTER, LITERAL, canvas, check_result, room

_FONT = 9
_BEND = 0.25  # the room for a line that crosses a layer, as a share of that for a box
_MOST_NAMES = 4  # in one box


def _layers(n: int, edges: list[tuple[int, int]]) -> tuple[list[list[int]], list[list[int]]]:
    """The nodes by depth, and each edge as a path with a node in every layer that it crosses.

    The added nodes, numbered from n, keep a long edge from running behind a box.
    """
    above = {node: [a for a, b in edges if b == node] for node in range(n)}
    depth: dict[int, int] = {}
    for node in graphlib.TopologicalSorter(above).static_order():
        depth[node] = max((depth[a] + 1 for a in above[node]), default=0)
    paths = []
    for a, b in edges:
        bends = dict(enumerate(range(depth[a] + 1, depth[b]), len(depth)))
        depth |= bends
        paths.append([a, *bends, b])
    levels = range(max(depth.values()) + 1)
    return [sorted(node for node in depth if depth[node] == level) for level in levels], paths


def _across(layers: list[list[int]], paths: list[list[int]], n: int) -> dict[int, float]:
    """Each node's place in [0, 1]. Sorting by the neighbours' mean place removes most crossings."""
    above, below = defaultdict(list), defaultdict(list)
    for a, b in itertools.chain.from_iterable(map(itertools.pairwise, paths)):
        above[b].append(a)
        below[a].append(b)
    x: dict[int, float] = {}

    def spread(layer: list[int]) -> None:
        widths = np.where(np.array(layer) < n, 1.0, _BEND)
        x.update(zip(layer, (np.cumsum(widths) - widths / 2) / widths.sum(), strict=True))

    for layer in layers:
        spread(layer)
    for order, neighbours in [(layers[::-1], below), (layers, above)] * 4:
        for layer in order:
            pull = {node: np.mean([x[v] for v in neighbours[node] or [node]]) for node in layer}
            spread(sorted(layer, key=lambda node: (pull[node], x[node])))
    return x


def _caption(names: Sequence[Hashable]) -> str:
    texts = [textwrap.fill(clipped(name, 36), 20) for name in names[:_MOST_NAMES]]
    if len(names) > _MOST_NAMES:
        texts[-1] = f"{len(names) - _MOST_NAMES + 1} more"
    return "\n= ".join(texts)


def hasse(comparison: Comparison, *, ax: Axes | None = None) -> Axes:
    """Draw Blackwell's order: an experiment dominates those that lines lead down to.

    Equivalent experiments share a box. Between counted tables a line means "is ahead of".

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
    >>> c = tr.compare({f"{p:.0%} wrong": tr.channels.symmetric(2, p) for p in (0.1, 0.3, 0.7)})
    >>> [box.get_text().splitlines() for box in tr.plot.hasse(c).texts]
    [['10% wrong'], ['30% wrong', '= 70% wrong']]
    """
    check_result(comparison, "comparison", Comparison, "compare")
    classes = comparison.classes
    number, n = {names[0]: i for i, names in enumerate(classes)}, len(classes)
    layers, paths = _layers(n, [(number[a], number[b]) for a, b in comparison.hasse])
    x = _across(layers, paths, n)
    y = {node: -level for level, layer in enumerate(layers) for node in layer}

    captions = [_caption(names) for names in classes]
    # Lengths are in units of the font's size.
    sizes = [(max(map(len, c.split("\n"))) * LETTER + 2, c.count("\n") + 1) for c in captions]
    slots = [sum(1.0 if node < n else _BEND for node in layer) for layer in layers]
    width = max(size[0] * slots[-y[node]] for node, size in enumerate(sizes))
    tallest = 1.2 * max(size[1] for size in sizes) + 0.8
    pitch = tallest + max(2.5, width / 20)
    height = len(layers) * pitch
    inches = np.clip(np.array([width, height]) * _FONT / 72 / 0.77, (3.0, 1.5), 30.0)
    ax = canvas(ax, tuple(inches))
    font = min(_FONT, *(np.array(room(ax)) / (width, height)))

    # A line is upright within a layer, so that it passes behind no box but its own two.
    half = tallest * font * len(layers) / room(ax)[1] / 2
    for path in paths:
        corners = [(x[node], y[node] + dy) for node in path for dy in (half, 0, -half)]
        ax.plot(*np.transpose(corners[1:-1]), color="0.45", linewidth=1)
    box = {"boxstyle": "round,pad=0.4", "facecolor": "#e3eef9", "edgecolor": "tab:blue"}
    for node, caption in enumerate(captions):
        style = {"ha": "center", "va": "center", "size": font, "color": "black", **LITERAL}
        ax.text(x[node], y[node], caption, bbox=box, **style)
    ax.set(xlim=(0, 1), ylim=(0.5 - len(layers), 0.5))
    ax.set_axis_off()
    return ax
