"""Labels from one source or several, each with its own corruption."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from lp.types import Array
from transitions.core import (
    Axis,
    Loss,
    LossLike,
    Transition,
    aligned,
    as_loss,
    as_samples,
    inputs_of,
    listing,
    outputs_of,
    warn,
)

Corruptions: TypeAlias = dict[Hashable, Transition]  # A lone corruption has the key None.


def title(source: Hashable) -> str:
    """What to call a source's corruption in a message."""
    return "corruption" if source is None else f"corruption[{source!r}]"


def as_corruptions(corruption: Any) -> Corruptions:
    """A corruption or a dict of them, with the same classes in the same order."""
    by_source = corruption if isinstance(corruption, Mapping) else {None: corruption}
    if not by_source:
        raise ValueError("corruption is an empty dict: it needs a Transition for each source.")
    parts = aligned({title(source): T for source, T in by_source.items()}, "classes")
    return dict(zip(by_source, parts, strict=True))


def classes_of(corruptions: Corruptions) -> Axis:
    return inputs_of(next(iter(corruptions.values())))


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


def as_per_label(values: Any, n: int, name: str) -> Array:
    """One entry for each of ``n`` labels."""
    samples = as_samples(values, name)
    if len(samples) != n:
        raise ValueError(f"{name} has {len(samples)} entries, but {n} are needed: one a sample.")
    return samples


def factorized(values: Any, n: int, name: str) -> tuple[Array, list[Any]]:
    """The position of each entry among the distinct ones, and those."""
    codes, distinct = pd.factorize(as_per_label(values, n, name), sort=True)
    if codes.min() < 0:
        raise ValueError(f"{name}[{codes.argmin()}] is missing. Give every sample one.")
    return codes, distinct.tolist()


def split(corruptions: Corruptions, sources: Any, n: int) -> dict[Hashable, Array]:
    """The positions of the samples of each source that has some."""
    if list(corruptions) == [None]:
        if sources is not None:
            raise ValueError("sources needs corruption to be a dict, with a Transition for each.")
        return {None: np.arange(n)}
    if sources is None:
        raise ValueError("corruption is a dict, so sources must give each label's key in it.")
    names = tuple(corruptions)
    codes = Axis(len(names), names).locate(
        as_per_label(sources, n, "sources"), "sources", "the keys of corruption"
    )
    return {names[i]: where for i, where in pd.Series(codes).groupby(codes).indices.items()}


def columns(
    corruptions: Corruptions, y: Any, sources: Any, table: Callable[[Hashable], Array]
) -> Array:
    """For each sample, its observed label's column of ``table(source)``: classes × samples."""
    y = as_samples(y, "y")
    result = np.empty((classes_of(corruptions).size, len(y)))
    for source, where in split(corruptions, sources, len(y)).items():
        outputs = outputs_of(corruptions[source])
        observed = outputs.locate(y[where], "y", f"the outputs of {title(source)}")
        result[:, where] = table(source)[:, observed]
    return result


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
