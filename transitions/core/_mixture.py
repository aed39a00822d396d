"""Mixtures of transitions."""

from collections.abc import Iterable, Mapping
from typing import Any

from transitions.core import _algebra
from transitions.core._axis import Axis, shared_axis
from transitions.core._errors import check_size
from transitions.core._exact import defer
from transitions.core._stochastic import prior_both_ways
from transitions.core._transition import Transition, TransitionLike, aligned, trusted


def mixture(
    transitions: Iterable[TransitionLike], weights: Any = "uniform", *, revealed: bool = False
) -> Transition:
    """Pick one of the transitions at random, and apply it.

    By default only the output is seen, so the transitions must share their outputs. With
    ``revealed=True`` the choice is seen too, and outputs are pairs (which one, its output).

    >>> import transitions as tr
    >>> tr.mixture([tr.channels.identity(2), [[1, 1], [0, 0]]], [0.8, 0.2]).matrix
    array([[1. , 0.2],
           [0. , 0.8]])
    """
    if isinstance(transitions, Mapping) or not isinstance(transitions, Iterable):
        raise ValueError(f"transitions must be a list; got a {type(transitions).__name__}.")
    named = {f"transitions[{i}]": part for i, part in enumerate(transitions)}
    if not named:
        raise ValueError("transitions is empty: a mixture needs at least one.")
    parts = aligned(named, "inputs")
    shares, exact = prior_both_ways(weights, Axis(len(parts)), "weights", over="transitions")
    inputs = parts[0]._in
    if revealed:
        check_size(sum(part._out.size for part in parts) * inputs.size, "The mixture", "Mix fewer.")
        pairs = tuple((i, key) for i, part in enumerate(parts) for key in part._out.keys)
        outputs, mix = Axis(len(pairs), pairs), _algebra.weighted_stack
    else:
        axes = {name: part._out for name, part in zip(named, parts, strict=True)}
        (outputs, orders), mix = shared_axis(axes, "outputs"), _algebra.weighted_sum
        parts = [
            part._select(order, slice(None), inputs, outputs)
            for part, order in zip(parts, orders, strict=True)
        ]
    return trusted(
        mix(shares, *(part.matrix for part in parts)),
        inputs,
        outputs,
        defer(mix, exact, *(part._exact for part in parts)),
        max(part._epsilon for part in parts),
        parts=parts,
    )
