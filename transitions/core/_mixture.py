"""Mixtures of transitions."""

from collections.abc import Iterable, Mapping
from typing import Any

from transitions.core import _algebra, _symbols
from transitions.core._axis import Axis, shared_axis
from transitions.core._errors import check_flag, check_size
from transitions.core._exact import defer
from transitions.core._stochastic import prior_both_ways, symbolic_prior
from transitions.core._transition import (
    Transition,
    TransitionLike,
    aligned,
    entries_of,
    from_numbers,
    trusted,
)


def mixture(
    transitions: Iterable[TransitionLike], weights: Any = "uniform", *, revealed: bool = False
) -> Transition:
    """Pick one of the transitions at random, and apply it.

    Parameters
    ----------
    transitions : list of Transition
        With the same inputs and, unless ``revealed``, the same outputs.
    weights : "uniform" or vector
        The probability of picking each.
    revealed : bool
        Whether the choice is seen too, so that outputs are pairs (which one, its output).

    Returns
    -------
    Transition
        The mixture.

    Examples
    --------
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
    inputs = parts[0]._in
    if check_flag(revealed, "revealed"):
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
    read = weights, Axis(len(parts)), "weights"
    if _symbols.holds_symbols(weights) or any(part.free_symbols for part in parts):
        _symbols.check_symbolic_size(inputs.size * outputs.size)
        matrices = (_symbols.expressions(entries_of(part)) for part in parts)
        entries = mix(symbolic_prior(*read, over="transitions"), *matrices)
        return from_numbers(_symbols.tidied(entries), inputs, outputs, parts=parts)
    shares, exact = prior_both_ways(*read, over="transitions")
    return trusted(
        mix(shares, *(part.matrix for part in parts)),
        inputs,
        outputs,
        defer(mix, exact, *(part._exact for part in parts)),
        max(part._epsilon for part in parts),
        parts=parts,
    )
