"""The labels along one side of a matrix, and how two sides are matched."""

import itertools
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from lp.types import Array
from transitions.core._errors import OrientationWarning, warn


def listing(labels: Iterable[Any], most: int = 8) -> str:
    """A few labels, for a message."""
    shown = [repr(label) for label in itertools.islice(labels, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def plain(label: Any) -> Any:
    """A numpy number or string as the Python one that it equals."""
    return label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label


def as_samples(values: Any, name: str) -> Array:
    """Observed labels as a 1-D array; a list that mixes types keeps each entry's own."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise ValueError(f"{name} must be a sequence of labels; got {values!r}.")
    if (ndim := getattr(values, "ndim", 1)) != 1:
        raise ValueError(f"{name} must be one-dimensional; got {ndim} dimensions.")
    if isinstance(values, np.ndarray):
        return values
    return pd.Series(values if hasattr(values, "dtype") else list(values)).to_numpy()


def refuse_missing(samples: Array, name: str) -> None:
    if (gaps := pd.isna(samples)).any():
        raise ValueError(f"{name}[{gaps.argmax()}] is missing (NaN). Drop it, or give it a label.")


def _distinct(samples: Array, name: str) -> tuple[Array, Array]:
    """Each sample's number among the distinct values, and those values."""
    try:
        return pd.factorize(samples, use_na_sentinel=False)
    except TypeError:
        raise ValueError(f"{name} must hold labels such as numbers, strings or tuples.") from None


def is_default_index(labels: Any) -> bool:
    """pandas also makes a RangeIndex of a user's evenly spaced numbers, and those are labels."""
    return isinstance(labels, pd.RangeIndex) and (labels.start, labels.step) == (0, 1)


def _is_shuffled(labels: tuple[Hashable, ...]) -> bool:
    positions = tuple(range(len(labels)))
    return labels != positions and set(labels) == set(positions)


@dataclass(frozen=True)
class Axis:
    """``size`` positions, with a label for each or for none."""

    size: int
    labels: tuple[Hashable, ...] | None = None
    name: str | None = None
    numbered: bool = field(default=False, compare=False)  # by pandas, which shows 0, 1, ...

    @classmethod
    def of(cls, labels: Any, size: int | None, argument: str) -> "Axis":
        """The axis for a user's labels. A default RangeIndex counts as no labels."""
        if isinstance(labels, Axis):
            return labels
        if labels is None and size is not None:
            return cls(size)
        if isinstance(labels, str | set | frozenset) or not isinstance(labels, Iterable):
            raise ValueError(f"{argument} must be a list of labels in order; got {labels!r}.")
        name = getattr(labels, "name", None)
        name = None if name is None else str(name)
        values = tuple(map(plain, labels))
        if size is not None and len(values) != size:
            raise ValueError(f"{argument} has {len(values)} labels, but {size} are needed.")
        if is_default_index(labels):
            return cls(len(values), None, name, numbered=True)
        try:
            counts = Counter(values)
        except TypeError:
            raise ValueError(
                f"{argument} must hold labels such as numbers, strings or tuples."
            ) from None
        if any(label is None or label is pd.NA or label != label for label in values):
            raise ValueError(f"{argument} has a missing label (NaN or None). Give it a name.")
        if repeated := [label for label, count in counts.items() if count > 1]:
            raise ValueError(f"{argument} repeats {listing(repeated)}. Labels must differ.")
        return cls(len(values), values, name)

    @property
    def keys(self) -> Sequence[Hashable]:
        """The labels, or the positions where there are none."""
        return range(self.size) if self.labels is None else self.labels

    def index(self) -> pd.Index:
        if self.labels is None:
            return pd.RangeIndex(self.size, name=self.name)
        return pd.Index(self.labels, name=self.name, tupleize_cols=False)

    def take(self, positions: Iterable[int]) -> "Axis":
        keys = tuple(self.keys[i] for i in positions)
        return Axis(len(keys), None if self.labels is None else keys, self.name)

    def times(self, other: "Axis") -> "Axis":
        """The axis of pairs, in Kronecker order."""
        name = f"{self.name}, {other.name}" if self.name and other.name else None
        unlabelled = self.labels is None and other.labels is None
        pairs = None if unlabelled else tuple(itertools.product(self.keys, other.keys))
        return Axis(self.size * other.size, pairs, name)

    def locate(self, values: Any, name: str, where: str) -> Array:
        """The position of each of ``values``; ``where`` names this axis in the error."""
        codes, distinct = _distinct(as_samples(values, name), name)
        position = {key: i for i, key in enumerate(self.keys)}
        if unknown := [plain(value) for value in distinct if value not in position]:
            known = listing(self.labels) if self.labels else f"no labels, so 0..{self.size - 1}"
            raise ValueError(f"{name} has {listing(unknown)}, not among {where} ({known}).")
        return np.array([position[value] for value in distinct], dtype=np.intp)[codes]

    def order_of(self, other: "Axis", mine: str, theirs: str) -> Array:
        """Positions in ``other`` that line it up with this axis: by label if both have labels."""
        if self.labels is None or other.labels is None or self.labels == other.labels:
            if self.size != other.size:
                raise ValueError(
                    f"{mine} and {theirs} must match, but there are {self.size} and {other.size}."
                )
            labels = self.labels or other.labels
            if labels and (self.numbered or other.numbered) and _is_shuffled(labels):
                warn(
                    f"{mine} and {theirs} were matched by position: one has the labels "
                    f"{listing(labels)}, and the other a RangeIndex, which counts as no labels. "
                    "To match by label, set that index to pd.Index(np.arange(n)).",
                    OrientationWarning,
                )
            return np.arange(self.size)
        position, own = {label: i for i, label in enumerate(other.labels)}, set(self.labels)
        if own != position.keys() and self.size == other.size:
            # The 0 of one file is the "0" of another that also has a label such as "missing".
            printed = {str(label): i for label, i in position.items()}
            if len(printed) == self.size and printed.keys() == set(map(str, own)):
                return np.array([printed[str(label)] for label in self.labels])
        extras = {
            mine: [label for label in self.labels if label not in position],
            theirs: [label for label in other.labels if label not in own],
        }
        if found := [f"only {side} have {listing(x)}" for side, x in extras.items() if x]:
            raise ValueError(
                f"{mine} and {theirs} must match, but {' and '.join(found)}. "
                "Relabel them, or restrict both to those they share."
            )
        return np.array([position[label] for label in self.labels])

    def relabelled(self, labels: Any, argument: str) -> tuple["Axis", Array]:
        """This axis under a user's labels, and its order: its own labels move it, others rename."""
        axis = self if labels is None else Axis.of(labels, self.size, argument).merged(self)
        same = set(axis.keys) == set(self.keys)
        return axis, axis.order_of(self, argument, argument) if same else np.arange(self.size)

    def merged(self, other: "Axis") -> "Axis":
        """This axis, with the other's labels and name where it has none."""
        labels = self.labels or other.labels
        numbered = not labels and (self.numbered or other.numbered)
        return Axis(self.size, labels, self.name or other.name, numbered)


def shared_axis(axes: dict[str, Axis], what: str) -> tuple[Axis, list[Array]]:
    """One axis for several, and the order that lines each up with it: the first labelled one's."""
    lead = next((name for name, axis in axes.items() if axis.labels), next(iter(axes)))
    shared, orders = axes[lead], []
    for name, axis in axes.items():
        orders.append(shared.order_of(axis, f"the {what} of {lead}", f"the {what} of {name}"))
        shared = shared.merged(axis)
    return shared, orders


def tabulate(values: Any, labels: Any, name: str, side: str) -> tuple[Axis, Array]:
    """The axis of ``labels``, or of the values seen, and each value's position on it."""
    samples = as_samples(values, name)
    if not len(samples):
        raise ValueError(f"{name} is empty.")
    refuse_missing(samples, name)
    if labels is None:
        seen = pd.Index(
            _distinct(samples, name)[1], name=getattr(values, "name", None), tupleize_cols=False
        )
        labels = pd.factorize(seen, sort=True)[1].rename(seen.name)
    axis = Axis.of(labels, None, side)
    return axis, axis.locate(samples, name, side)
