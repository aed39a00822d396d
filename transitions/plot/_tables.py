"""Transitions, losses and certificates, drawn as tables."""

import math
from collections.abc import Iterable

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from transitions.comparison import Deficiency
from transitions.core import (
    Loss,
    LossLike,
    Transition,
    TransitionLike,
    actions_of,
    as_transition,
    check_size,
    describe,
    inputs_of,
    outputs_of,
    parameters_of,
)
from transitions.plot._canvas import canvas, check_result
from transitions.plot._heatmap import (
    figure_size,
    heatmap,
    label_columns,
    root_scale,
)

_LARGEST_GARBLING = 25_000_000  # entries; a large one is held in factors until it is drawn


def _probability(value: float) -> str:
    return f"{value:.2f}" if value >= 0.005 else ""


def _draw_transition(ax: Axes, T: Transition, titles: tuple[str, str]) -> None:
    M = T.matrix
    heatmap(ax, M, (outputs_of(T), inputs_of(T)), titles, "Blues", root_scale(M), _probability)


def transition(T: TransitionLike, *, ax: Axes | None = None) -> Axes:
    """Draw a transition, with its inputs on the columns.

    A small one shows its probabilities, those below 0.005 left blank. A large one has a colour
    bar. Colour follows the square root of the probability. A side longer than 300 is pooled into
    300 blocks, each shown by its largest entry.

    Parameters
    ----------
    T : Transition
    ax : Axes, optional
        By default those of a new figure, sized to fit.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import transitions as tr
    >>> ax = tr.plot.transition(tr.channels.erasure(["cat", "dog"], 0.3))
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['cat', 'dog', 'missing']
    """
    T = as_transition(T, "T")
    check_size(math.prod(T.shape), "A picture of T", "Draw a part of it, with restrict.")
    ax = canvas(ax, figure_size(outputs_of(T), inputs_of(T)))
    _draw_transition(ax, T, ("output", "input"))
    return ax


def loss(L: LossLike, *, ax: Axes | None = None) -> Axes:
    """Draw a loss, such as a result's witness, with its parameters on the columns.

    A small one shows its entries, rounded to about a hundredth of their range.

    Parameters
    ----------
    L : Loss
    ax : Axes, optional
        By default those of a new figure, sized to fit.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import transitions as tr
    >>> [cell.get_text() for cell in tr.plot.loss([[1, 1], [10, 0]]).texts]
    ['1', '1', '10', '0']
    """
    L = Loss(L)
    M, sides = L.matrix, (actions_of(L), parameters_of(L))
    ax = canvas(ax, figure_size(*sides))
    low, high = min(M.min(), 0.0), max(M.max(), 0.0)
    span = high - low or 1.0
    places = 2 - round(math.log10(span))

    def number(value: float) -> str:
        return f"{round(float(value), places) + 0.0:g}"  # Adding 0 drops the sign of -0.

    scale = Normalize(low, low + span)
    heatmap(ax, M, sides, ("action", "parameter"), "Oranges", scale, number)
    return ax


def _three_panels(d: Deficiency, axes: Iterable[Axes] | None) -> list[Axes]:
    if axes is not None:
        given = list(axes) if isinstance(axes, Iterable) else []
        if len(given) != 3 or not all(isinstance(ax, Axes) for ax in given):
            raise ValueError("axes must be three matplotlib Axes: garbling, witness and prior.")
        return given
    left = figure_size(outputs_of(d.garbling), inputs_of(d.garbling))
    right = figure_size(actions_of(d.witness), inputs_of(d.source))
    widths, height = np.clip([left[0], right[0]], 3.6, 8.0), min(max(left[1], right[1]), 8.0)
    panels = plt.subplot_mosaic(
        [["garbling", "witness"], ["garbling", "prior"]],
        figsize=(widths.sum(), height + 1.3),
        width_ratios=widths,
        height_ratios=[max(height - 1.5, 1.5), 0.8],
        layout="constrained",
    )[1]
    panels["witness"].tick_params(labelbottom=False)  # The prior below has the same columns.
    panels["witness"].xaxis.label.set_visible(False)
    return list(panels.values())


def deficiency(d: Deficiency, *, axes: Iterable[Axes] | None = None) -> tuple[Axes, Axes, Axes]:
    """Draw a deficiency's certificate: the garbling, and the witness loss with its prior.

    Parameters
    ----------
    d : Deficiency
        A garbling of over 25 million entries is replaced by a note.
    axes : three Axes, optional
        For the garbling, the witness and the prior. By default those of a new figure.

    Returns
    -------
    tuple of three Axes

    Examples
    --------
    >>> import transitions as tr
    >>> d = tr.deficiency(tr.channels.erasure(2, 0.5), tr.channels.symmetric(2, 0.1))
    >>> garbling, witness, prior = tr.plot.deficiency(d)
    >>> garbling.get_title(), witness.get_title()
    ('Garbling: error 0.15', 'Witness loss: risk gap 0.15')
    """
    check_result(d, "d", Deficiency, "deficiency (for a restricted one, use plot.loss(d.witness))")
    garbling, witness, prior = _three_panels(d, axes)
    if math.prod(d.garbling.shape) <= _LARGEST_GARBLING:
        _draw_transition(garbling, d.garbling, ("target outcome", "source outcome"))
    else:
        note = "{:,} × {:,}\nis too large to draw".format(*d.garbling.shape)
        garbling.text(0.5, 0.5, note, ha="center", va="center", transform=garbling.transAxes)
        garbling.set(xticks=[], yticks=[])
    loss(d.witness, ax=witness)
    error = describe(d.lower, d.upper) if d.value == 0 else f"{float(d.upper):.4g}"
    garbling.set_title(f"Garbling: error {error}", size="medium")
    witness.set_title(f"Witness loss: risk gap {float(d.lower):.4g}", size="medium")

    k = len(d.prior)
    prior.bar(np.arange(k), d.prior.astype(float), color="tab:gray")
    prior.set(xlim=(-0.5, k - 0.5), ylabel="prior" if d.weighted else "worst\nprior")
    prior.tick_params("y", labelsize=8)
    label_columns(prior, inputs_of(d.source), "parameter")
    return garbling, witness, prior
