"""What the arguments beside a corruption mean, and what its labels say at face value."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from lp.types import Array
from transitions.core import (
    Axis,
    Corruptions,
    Loss,
    LossLike,
    Transition,
    as_loss,
    inputs_of,
    listing,
    outputs_of,
    warn,
)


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


def face_value(corruption: Transition) -> Array | None:
    """The matrix that believes a label which names a class, and ignores any other label.

    None if some class has no label of its own.
    """
    c, k = corruption.shape
    if c == k and None in (corruption.inputs, corruption.outputs):
        return np.eye(k)
    names = [
        np.array([str(key) for key in side.keys])
        for side in (inputs_of(corruption), outputs_of(corruption))
    ]
    same = names[0][:, None] == names[1]  # As text, since the partial label "1" names class 1.
    return same.astype(float) if corruption.outputs and same.any(axis=1).all() else None


def warn_if_accuracy_misleads(corruptions: Iterable[Transition], y: Array) -> None:
    """It does if ``y`` has a missing or partial label, or a class mostly gets another's name."""
    labels = set(y.tolist())
    for T in corruptions:
        believed = face_value(T)
        confusion = np.eye(1) if believed is None else believed @ T.matrix
        swapped = (confusion.diagonal() < confusion.max(axis=0)).any()
        if swapped or labels & (set(outputs_of(T).keys) - set(inputs_of(T).keys)):
            warn(
                "score is plain accuracy, which misleads on this corruption's observed labels. "
                "Unless y is clean, use transitions.labels.clean_accuracy_scorer(corruption).",
                UserWarning,
            )
            return
