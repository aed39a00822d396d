"""Labels as JSON values. Text, integers and flags are themselves, and a tuple is a list."""

import datetime
import json
import math
import numbers
import re
from collections.abc import Callable, Hashable
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from transitions.core import Axis


def _fraction(text: str) -> Fraction:
    if not re.fullmatch(r"-?[0-9]+(/[1-9][0-9]*)?", text):  # 1e999999999 would take hours.
        raise ValueError(text)
    return Fraction(text)


def _float(text: str) -> float:
    if math.isnan(value := float(text)):
        raise ValueError(text)
    return value


_READERS: dict[str, Callable[[str], Hashable]] = {
    "float": _float,
    "fraction": _fraction,
    "timestamp": lambda text: pd.to_datetime(text, format="ISO8601"),
    "date": datetime.date.fromisoformat,
    "other": str,
}


def encoded(label: Any) -> Any:
    if label is None or isinstance(label, str):
        return label
    if isinstance(label, tuple):
        return [encoded(part) for part in label]
    if isinstance(label, bool | np.bool_):
        return bool(label)
    if isinstance(label, numbers.Integral):
        return int(label)
    if isinstance(label, numbers.Rational):
        return {"fraction": f"{label.numerator}/{label.denominator}"}
    if isinstance(label, float | np.floating):
        return {"float": repr(float(label))}
    if isinstance(label, datetime.datetime | np.datetime64):
        return {"timestamp": pd.Timestamp(label).isoformat()}
    if isinstance(label, datetime.date):
        return {"date": label.isoformat()}
    return {"other": str(label)}


def _decoded(value: Any) -> Hashable:
    if isinstance(value, list):
        return tuple(map(_decoded, value))
    if not isinstance(value, dict):
        return value
    with suppress(KeyError, ValueError, OverflowError):  # A kind of label unknown here is text.
        [(kind, text)] = value.items()
        if isinstance(text, str):
            return _READERS[kind](text)
    return spelling(value)


def spelling(value: Any) -> str:
    """Two labels are the same if this is: Python would take true for 1."""
    return json.dumps(value, sort_keys=True)


def described(axis: Axis) -> dict[str, Any]:
    """What an axis has besides its labels."""
    match = "label" if axis.binds else "position"
    return {"name": axis.name, "match": match}


def axis_from(values: list[Any], description: Any = None) -> Axis:
    """The axis of these labels. The description is a note, so nonsense in it is passed over."""
    note = description if isinstance(description, dict) else {}
    name = note["name"] if isinstance(note.get("name"), str) else None
    if note.get("match") == "position" and values == list(range(len(values))):
        return Axis(len(values), None, name)
    try:
        labels = Axis.of([_decoded(value) for value in values], None, "labels").labels
    except (ValueError, RecursionError):  # Labels that differ in JSON may not in Python: 1, true.
        labels = tuple(map(spelling, values))
    return Axis(len(values), labels, name)
