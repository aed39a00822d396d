"""What a model's answers stand for: which class each names, however it is spelled."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lp.numerics.types import Array
from transitions.core import clipped, plain

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_DECORATION = " \t\n\u00a0.!*_`'\""  # around an answer that was typed or generated
_JOINTS = " _-.:=[]()"  # between a model's name and a class, in the name of a column


class Column(NamedTuple):
    """Row i holds ``values[codes[i]]``, or nothing where the code is −1."""

    codes: Array
    values: Array

    @classmethod
    def of(cls, cells: Array, *, sort: bool = False) -> "Column":
        codes, values = pd.factorize(cells, sort=sort)
        return cls(codes.astype(np.int32), np.asarray(values))

    def mapped(self, values: Sequence[Any], *, sort: bool = False) -> "Column":
        """With new values in place of the old. Equal ones merge, and None is nothing."""
        codes, merged = Column.of(np.fromiter(values, object, len(values)), sort=sort)
        return Column(np.append(codes, np.int32(-1))[self.codes], merged)

    def rows(self, kept: Array) -> "Column":
        """Only these rows, and only the values that they hold."""
        codes = self.codes[kept]
        used = np.bincount(codes + 1, minlength=len(self.values) + 1)[1:] > 0
        return Column(np.append(np.cumsum(used) - 1, -1).astype(np.int32)[codes], self.values[used])

    @property
    def sizes(self) -> Array:
        """The number of rows that hold each value."""
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    @property
    def numbers(self) -> Array:
        """Each value as a float, or NaN if it is no number."""
        if self.values.dtype.kind in "biuf":
            return self.values.astype(float)
        return np.array([x if isinstance(x, Real) else np.nan for x in self.values], dtype=float)

    def first(self, code: int) -> int:
        """The first row that has this code."""
        return int((self.codes == code).argmax())


def quoted(value: Any) -> str:
    """A cell, short enough for a message."""
    return repr(clipped(value) if isinstance(value, str) else plain(value))


def some(values: Sequence[Any] | Array, most: int = 8) -> str:
    """The first few cells, for a message."""
    return ", ".join([*map(quoted, values[:most]), *["..."] * (len(values) > most)])


def number(text: str) -> int | float | None:
    """The number that the text spells, as an integer if it is whole."""
    if len(text) > 100 or not _NUMBER.fullmatch(text):
        return None
    if text.lstrip("+-").isdigit():
        return int(text)
    return int(value) if (value := float(text)).is_integer() else value


def meaning(label: Any) -> Hashable:
    """A key that the spellings of one label share: "Cat" and " cat.", or 1, "1.0" and "True"."""
    if not isinstance(label, str):
        return plain(label)
    bare = unicodedata.normalize("NFKC", label).strip(_DECORATION).casefold()
    readings = number(label.strip()), number(bare), {"true": 1, "false": 0}.get(bare)
    return next((value for value in readings if value is not None), bare or label)


def named_classes(values: Array | Sequence[Any], classes: Sequence[Hashable]) -> Array:
    """For each value, the position of the class that it is or that it alone spells, or −1."""
    keys = [meaning(label) for label in classes]
    found: dict[Hashable, int] = {}
    for position, key in enumerate(keys):
        found[key] = -1 if key in found else position
    exact = {label: position for position, label in enumerate(classes)}
    rows: Any = range(len(values))
    if isinstance(values, np.ndarray) and values.dtype.kind == "f":  # A score may have millions.
        numbers = np.array([key for key in keys if isinstance(key, Real)], dtype=float)
        rows = np.flatnonzero(np.isin(values, numbers))
    positions = np.full(len(values), -1)
    positions[rows] = [exact.get(values[i], found.get(meaning(values[i]), -1)) for i in rows]
    return positions


def class_blocks(
    names: Sequence[str], classes: Sequence[Hashable], *, by_position: bool = True
) -> dict[str, list[str]]:
    """The sets of names such as "net_cat", "net_dog" that have one for each class, in its order.

    A class may also go by its position. Each set is under the rest of its names, such as "net".
    """
    k, blocks, taken = len(classes), {}, set[str]()
    for tags in (classes, range(k), range(1, k + 1)) if by_position else (classes,):
        position = {str(tag).casefold(): i for i, tag in enumerate(tags)}
        members: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
        for name in (name for name in names if name not in taken):
            for text in {name, name.rstrip(")]")}:
                for cut in range(len(text) + 1):
                    head, tail = text[:cut], text[cut:]
                    for stem, tag in (((head, ""), tail), (("", tail), head)):
                        if tag.casefold() in position:
                            members[stem][position[tag.casefold()]] = name
        for stem, found in members.items():
            if len(found) == k > 1 and taken.isdisjoint(found.values()):
                block = [found[i] for i in range(k)]
                taken.update(block)
                title = "".join(stem).strip(_JOINTS) or "probabilities"
                blocks["*".join(stem) if title in blocks else title] = block
    return blocks
