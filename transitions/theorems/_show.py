"""The objects of a case as text and tables, with rationals as rationals."""

import numbers
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from transitions.core import Loss, Transition, clipped, html_view, table_text

_MOST_FRACTIONS = 10_000


def number(value: Any) -> str:
    if isinstance(value, Fraction) and value.denominator < 10**9:
        return str(value)
    return f"{float(value) + 0:.6g}"


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def _table(value: Any) -> pd.DataFrame | None:
    if isinstance(value, Transition | Loss):
        frame = value.to_frame()
        if value.is_exact and frame.size <= _MOST_FRACTIONS:
            return pd.DataFrame(value.fractions, frame.index, frame.columns).map(number)
        return frame
    if isinstance(value, pd.DataFrame) or (isinstance(value, np.ndarray) and value.ndim == 2):
        return pd.DataFrame(value)
    return None


def _line(value: Any) -> str:
    if isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim):
        return clipped(f"[{', '.join(map(_line, value[:40]))}]", 100)
    is_measure = isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral)
    return number(value) if is_measure else clipped(value, 100)


def _parts(case: Mapping[str, Any]) -> Iterator[tuple[str, pd.DataFrame | str]]:
    for name, value in case.items():
        if isinstance(value, tuple):
            yield from _parts({f"{name}[{i}]": part for i, part in enumerate(value)})
        else:
            table = _table(value)
            yield name, _line(value) if table is None else table


def text(title: str, facts: Mapping[str, str], case: Mapping[str, Any]) -> str:
    lines = [title, *(f"{key}: {fact}" for key, fact in facts.items())]
    for name, part in _parts(case):
        lines.append(
            f"{name} = {part}" if isinstance(part, str) else f"{name} =\n{table_text(part)}"
        )
    return "\n".join(lines)


def html(title: str, facts: Mapping[str, str], case: Mapping[str, Any]) -> str:
    parts = dict(_parts(case))
    lines = {name: part for name, part in parts.items() if isinstance(part, str)}
    tables = {name: part for name, part in parts.items() if name not in lines}
    return html_view(title, {**facts, **lines}, tables)
