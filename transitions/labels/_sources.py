"""The arguments that go with a corruption: a loss, and a number for each source."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from transitions.core import Axis, Loss, LossLike, as_loss, listing
from transitions.learning import Corruptions


def loss_or_zero_one(loss: LossLike, classes: Axis) -> Loss:
    return Loss.zero_one(classes) if loss is None else as_loss(loss, classes)


def by_source(values: Any, corruptions: Corruptions, name: str) -> list[Any]:
    """The user's number for each source, in the order of the corruptions."""
    if list(corruptions) == [None]:
        return [values]
    if not isinstance(values, Mapping | pd.Series):
        raise ValueError(f"{name} must be a dict with a number for each of {listing(corruptions)}.")
    given = list(values.keys())
    sources = Axis(len(corruptions), tuple(corruptions))
    order = sources.order_of(Axis(len(given), tuple(given)), "the sources", f"the keys of {name}")
    return [values[given[i]] for i in order]
