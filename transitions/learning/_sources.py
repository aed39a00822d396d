"""Labels from one source or several, each with its own corruption."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from lp.numerics.types import Array
from transitions.core import (
    Axis,
    Transition,
    aligned,
    as_samples,
    inputs_of,
    outputs_of,
    read_table,
    resolution,
    warn,
)

Corruptions: TypeAlias = dict[Hashable, Transition]  # A lone corruption has the key None.


def source_title(source: Hashable) -> str:
    """What to call a source's corruption in a message."""
    return "corruption" if source is None else f"corruption[{source!r}]"


def as_corruptions(corruption: Any) -> Corruptions:
    """A corruption or a dict of them, with the same classes in the same order."""
    by_source = corruption if isinstance(corruption, Mapping) else {None: corruption}
    if not by_source:
        raise ValueError("corruption is an empty dict: it needs a Transition for each source.")
    parts = aligned({source_title(source): T for source, T in by_source.items()}, "classes")
    return dict(zip(by_source, parts, strict=True))


def classes_of(corruptions: Corruptions) -> Axis:
    return inputs_of(next(iter(corruptions.values())))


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


def split_by_source(corruptions: Corruptions, sources: Any, n: int) -> dict[Hashable, Array]:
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


def label_columns(
    corruptions: Corruptions, y: Any, sources: Any, table: Callable[[Hashable], Array]
) -> Array:
    """For each sample, its observed label's column of ``table(source)``: classes × samples."""
    y = as_samples(y, "y")
    result = np.empty((classes_of(corruptions).size, len(y)))
    for source, where in split_by_source(corruptions, sources, len(y)).items():
        outputs = outputs_of(corruptions[source])
        observed = outputs.locate(y[where], "y", f"the outputs of {source_title(source)}")
        result[:, where] = table(source)[:, observed]
    return result


def as_reconstruction(value: Any, corruption: Transition, *, inverse: bool) -> Array:
    """A user's own R, in the corruption's order; if ``inverse``, it must undo the corruption."""
    table = read_table(value, "reconstruction")
    rows = inputs_of(corruption).order_of(table.rows, "the classes", "the rows of reconstruction")
    columns = outputs_of(corruption).order_of(
        table.columns, "the observed labels", "the columns of reconstruction"
    )
    R = table.values[np.ix_(rows, columns)]
    residual = np.abs(R @ corruption.matrix - np.eye(len(R))).max()
    if inverse and residual > max(table.epsilon, resolution(corruption)) ** 0.5:
        raise ValueError(
            f"reconstruction @ corruption must be the identity, but is off by {residual:.2g}. "
            "Use reconstruction(corruption)."
        )
    return R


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
