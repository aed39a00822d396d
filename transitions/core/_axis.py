"""The labels along one side of a matrix, and how two sides are matched."""

import bisect
import itertools
import math
import numbers
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from lp.numerics.types import Array


def listing(labels: Iterable[Any], most: int = 8) -> str:
    """A few labels, for a message."""
    shown = [repr(label) for label in itertools.islice(labels, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def plain(label: Any) -> Any:
    """A numpy number or string as the Python one that it equals."""
    return label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label


def refuse_masked(values: Any, name: str) -> None:
    """Most of numpy reads the numbers behind a mask as data, in an array or in a list of them."""
    rows = values if isinstance(values, list | tuple) else [values]
    if any(np.ma.is_masked(row) for row in rows if isinstance(row, np.ndarray)):
        raise ValueError(f"{name} has masked entries. Drop them, or fill them in.")


def as_samples(values: Any, name: str) -> Array:
    """Observed labels as a 1-D array; a list that mixes types keeps each entry's own."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise ValueError(f"{name} must be a sequence of labels; got {values!r}.")
    if (ndim := getattr(values, "ndim", 1)) != 1:
        raise ValueError(f"{name} must be one-dimensional; got {ndim} dimensions.")
    refuse_masked(values, name)
    if isinstance(getattr(values, "dtype", None), np.dtype):  # pandas hashes native bytes only.
        array = np.asarray(values)
        return array.astype(array.dtype.newbyteorder("="), copy=False)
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


def _is_real(label: Any) -> bool:
    return isinstance(label, numbers.Real) and abs(label) < 1e300  # type: ignore[operator]


def _find(values: Sequence[Any], keys: Sequence[Any]) -> list[int | None]:
    """Where each value is among the keys: itself, or the number that it is but for rounding."""
    position = {key: i for i, key in enumerate(keys)}
    found = [position.get(value) for value in values]
    if None not in found or not (real := sorted(filter(_is_real, keys))):
        return found
    near_zero = 1e-14 * max(-real[0], real[-1])  # np.arange(-0.3, 1, 0.1) has 5.6e-17 for 0.
    for i, value in enumerate(values):
        if found[i] is None and _is_real(value):
            at = bisect.bisect(real, value)
            near = [
                key
                for key in real[max(at - 1, 0) : at + 1]
                if (key % 1 or value % 1)
                and math.isclose(key, value, rel_tol=1e-12, abs_tol=near_zero * (not key * value))
            ]
            found[i] = position[near[0]] if len(near) == 1 else None
    return found


def _order(labels: Sequence[Any], keys: Sequence[Any]) -> Array | None:
    """Where each label is among the keys, if the two are the same but for their order."""
    if len(labels) != len(keys):
        return None
    found = _find(labels, keys)
    if None in found:
        # The 0 of one file is the "0" of another that also has a label such as "missing".
        found = _find(list(map(str, labels)), list(map(str, keys)))
    return np.array(found) if None not in found and len(set(found)) == len(keys) else None


def _is_shuffled(a: Sequence[Any], b: Sequence[Any]) -> bool:
    """Whether two lists, which may repeat, hold the same values in different orders."""
    keys = list(dict.fromkeys(b))
    first, second = _find(a, keys), _find(b, keys)
    return first != second and Counter(first) == Counter(second)


def _is_displaced(numbers: Sequence[Any], labels: Sequence[Any]) -> bool:
    """Whether one of the numbers is also among the labels, in another place."""
    places = _find(numbers, labels), _find(list(map(str, numbers)), labels)
    return any(j not in (i, None) for found in places for i, j in enumerate(found))


@dataclass(frozen=True)
class Axis:
    """``size`` positions, with a label for each or for none.

    An axis without labels matches by position. Its positions may still ``stand_for`` values that
    its user could take for labels, such as pandas' 0, 1, ... or a binomial's probabilities. A match
    that those values contradict is refused.
    """

    size: int
    labels: Sequence[Hashable] | None = None
    name: str | None = None
    stand_for: Sequence[Hashable] | None = field(default=None, compare=False)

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
        refuse_masked(labels, argument)
        values = tuple(map(plain, labels))
        if size is not None and len(values) != size:
            raise ValueError(f"{argument} has {len(values)} labels, but {size} are needed.")
        if is_default_index(labels):
            return cls(len(values), None, name, stand_for=range(len(values)))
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

    @property
    def binds(self) -> bool:
        """Whether it has labels that another axis's must match."""
        return self.labels is not None

    def index(self) -> pd.Index:
        if self.labels is None:
            return pd.RangeIndex(self.size, name=self.name)
        return pd.Index(tuple(self.labels), name=self.name, tupleize_cols=False)

    def take(self, positions: Iterable[int]) -> "Axis":
        positions = list(positions)
        labels, values = (
            x and tuple(x[i] for i in positions) for x in (self.labels, self.stand_for)
        )
        return replace(self, size=len(positions), labels=labels, stand_for=values)

    def times(self, other: "Axis") -> "Axis":
        """The axis of pairs, in Kronecker order."""
        name = f"{self.name}, {other.name}" if self.name and other.name else None
        unlabelled = self.labels is None and other.labels is None
        pairs = None if unlabelled else tuple(itertools.product(self.keys, other.keys))
        return Axis(self.size * other.size, pairs, name)

    def locate(self, values: Any, name: str, where: str) -> Array:
        """The position of each of ``values``; ``where`` names this axis in the error."""
        codes, distinct = _distinct(as_samples(values, name), name)
        found = _find(list(distinct), self.keys)
        if unknown := [plain(value) for value, i in zip(distinct, found, strict=True) if i is None]:
            known = listing(self.labels) if self.labels else f"no labels, so 0..{self.size - 1}"
            raise ValueError(f"{name} has {listing(unknown)}, not among {where} ({known}).")
        return np.array(found, dtype=np.intp)[codes]

    def order_of(self, other: "Axis", mine: str, theirs: str) -> Array:
        """Positions in ``other`` that line it up with this axis: by label if both have labels."""
        if self.labels is None or other.labels is None:
            return self._by_position(other, mine, theirs)
        if self.labels == other.labels:
            return np.arange(self.size)
        if (order := _order(self.labels, other.labels)) is not None:
            return order
        extras = {
            side: [label for label, i in zip(a, _find(a, b), strict=True) if i is None]
            for side, a, b in (
                (mine, self.labels, other.labels),
                (theirs, other.labels, self.labels),
            )
        }
        found = [f"only {side} have {listing(x)}" for side, x in extras.items() if x]
        raise ValueError(
            f"{mine} and {theirs} must match, but "
            f"{' and '.join(found) or 'some labels differ by rounding alone'}. "
            "Relabel them, or restrict both to those they share."
        )

    def _by_position(self, other: "Axis", mine: str, theirs: str) -> Array:
        if self.size != other.size:
            raise ValueError(
                f"{mine} and {theirs} must match, but there are {self.size} and {other.size}."
            )
        a, b = self.labels or self.stand_for, other.labels or other.stand_for
        if not (a and b) or a == b:
            return np.arange(self.size)
        if (isinstance(a, range) and other.labels) or (isinstance(b, range) and self.labels):
            clash = _is_displaced(a, b) if isinstance(a, range) else _is_displaced(b, a)
            remedy = (
                "pandas' default index may mean either. To match by position, give .to_numpy(); "
                "to match by label, set the index to pd.Index(np.arange(n))."
            )
        else:
            clash = _is_shuffled(a, b)
            remedy = "List them in one order, or label both with Transition(T, inputs=...)."
        if clash:
            raise ValueError(
                f"{mine} and {theirs} stand for {listing(a)} and for {listing(b)}, so matching by "
                f"position and by label would differ. {remedy}"
            )
        return np.arange(self.size)

    def relabelled(self, labels: Any, argument: str) -> tuple["Axis", Array]:
        """This axis under a user's labels, and its order: its own labels move it, others rename."""
        axis = self if labels is None else Axis.of(labels, self.size, argument).merged(self)
        same = set(axis.keys) == set(self.keys)
        return axis, axis.order_of(self, argument, argument) if same else np.arange(self.size)

    def merged(self, other: "Axis") -> "Axis":
        """This axis, with the other's labels and name where it has none."""
        labels = self.labels or other.labels
        values = None if labels else self.stand_for or other.stand_for
        return Axis(self.size, labels, self.name or other.name, values)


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
