"""The prior "observed": the classes' shares of the items that were counted."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from lp.numerics.types import Array
from transitions.core._transition import Transition


def class_sizes(table: Transition) -> Array | None:
    """The number of items counted in each class, if the table knows it."""
    if items := table._items:
        sizes = np.bincount(items.classes + 1, items.weights, table.shape[1] + 1)[1:]
        return sizes.astype(np.int64)
    return table.counts.sum(axis=0) if table._sampled and table.counts is not None else None


def observed_prior(experiments: Sequence[Any]) -> list[Fraction]:
    """The classes' shares of all the items that were counted."""
    found = [class_sizes(x) for x in experiments if isinstance(x, Transition)]
    sizes = [int(sum(x)) for x in zip(*(x for x in found if x is not None), strict=True)]
    if not (total := sum(sizes)):
        raise ValueError(
            'prior="observed" takes the shares of the classes from counts, and no experiment has '
            'any. Give "uniform", or the shares themselves.'
        )
    return [Fraction(size, total) for size in sizes]


def or_observed(prior: Any, experiment: Transition) -> Any:
    """A user's prior, with the shares in place of "observed"."""
    return observed_prior([experiment]) if isinstance(prior, str) and prior == "observed" else prior
