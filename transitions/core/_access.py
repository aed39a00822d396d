"""What the topics may know of a Transition or a Loss, beyond what users do."""

import math
from typing import Any

import numpy as np

from lp.numerics.types import Array, Operator
from transitions.core._axis import Axis
from transitions.core._loss import Loss
from transitions.core._transition import Transition, noted


def inputs_of(transition: Transition) -> Axis:
    return transition._in


def outputs_of(transition: Transition) -> Axis:
    return transition._out


def actions_of(loss: Loss) -> Axis:
    return loss._table.rows


def parameters_of(loss: Loss) -> Axis:
    return loss._table.columns


def operator_of(transition: Transition) -> Array | Operator:
    """The matrix as it is held, which may be in factors."""
    return transition._operator


def resolution(transition: Transition) -> float:
    """The epsilon of the coarsest dtype that went into it."""
    return transition._epsilon


def smallest_normal(transition: Transition) -> float:
    """The least entry that the coarsest dtype that went into it holds with all its digits."""
    coarser: list[Any] = [np.finfo(np.float32), np.finfo(np.float16)]
    formats = [np.finfo(np.float64), *(x for x in coarser if x.eps <= resolution(transition))]
    return float(formats[-1].smallest_normal)


def exact_digits(transition: Transition) -> float:
    """A measure of the work of writing out its Fractions, which is infinite for floats."""
    recipe = transition._exact
    return math.inf if recipe is None else math.prod(transition.shape) * recipe.replications


def is_sampled(transition: Transition) -> bool:
    """Whether whole counts went into it; percentages do not tell the size of the sample."""
    return transition._sampled


def items_of(transition: Transition) -> Any:
    """The record of the items that it counted, or None."""
    return transition._items


def with_items(transition: Transition, items: Any) -> Transition:
    """A copy that remembers its items. ``items.select(rows, columns)`` follows a reordering of
    the outputs and a selection of the inputs, each an array of positions or a slice."""
    return noted(Transition(transition), _items=items)


def with_outputs(transition: Transition, order: Array, outputs: Axis) -> Transition:
    """The transition with its rows in this order, under these labels."""
    return transition._select(order, slice(None), transition._in, outputs)


def sufficient_classes(transition: Transition) -> Array:
    """For each output, the number of its class of proportional rows."""
    return transition._classes()
