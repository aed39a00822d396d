"""Text and HTML views. Users' text is escaped here and nowhere else."""

import html
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import pandas as pd

from lp.numerics.types import Array
from transitions.core._axis import Axis

_MOST = 12  # rows and columns shown
_WIDEST = 40  # characters of a label shown
# A terminal would obey these, and the last would reverse the text that follows.
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


_PLAIN = str.maketrans({"→": "->", "≤": "<=", "≥": ">=", "×": "x", "…": "...", "−": "-"})


def printable(text: str) -> str:
    """The text, with stand-ins for whatever standard output's encoding lacks."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    try:
        text.encode(encoding)
    except UnicodeEncodeError:
        return text.translate(_PLAIN).encode(encoding, "backslashreplace").decode(encoding)
    return text


class Shown:
    """The base of whatever users print. A subclass writes ``_text``, and may add to the HTML."""

    def _text(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return printable(self._text())

    def _repr_html_(self) -> str:
        return html_view(self._text())


def number_text(value: float | Fraction) -> str:
    """A Fraction as it is, if it is short enough to read, and anything else to six digits."""
    if isinstance(value, Fraction) and max(abs(value.numerator), value.denominator) < 10**12:
        return str(value)
    return f"{float(value):.6g}"


def clipped(label: Any, widest: int = _WIDEST) -> str:
    """A label as one short line. It keeps both ends, since long names often start alike."""
    text, tail = CONTROL.sub(" ", " ".join(str(label).splitlines())), widest // 3
    return text if len(text) <= widest else f"{text[: widest - tail - 1]}…{text[-tail:]}"


def _cell(value: Any, widest: int = 120) -> str:
    return number_text(value) if isinstance(value, float | Fraction) else clipped(value, widest)


@dataclass(frozen=True)
class Corner:
    """The top left of a table of this ``shape``, which is all of it that is ever shown."""

    frame: pd.DataFrame
    shape: tuple[int, int]

    @classmethod
    def of(cls, entries: Array, rows: Axis, columns: Axis) -> "Corner":
        sides = (axis.take(range(min(axis.size, _MOST))).index() for axis in (rows, columns))
        return cls(pd.DataFrame(entries[:_MOST, :_MOST], *sides), (rows.size, columns.size))


def _corner(table: pd.DataFrame | Corner, most: int) -> pd.DataFrame:
    """The top left of a table, as strings."""
    frame = table.frame if isinstance(table, Corner) else table
    corner = frame.iloc[:most, :most].map(_cell)
    corner.index, corner.columns = (
        pd.Index([clipped(label) for label in side], name=side.name and clipped(side.name))
        for side in corner.axes
    )
    return corner


def _cut(table: pd.DataFrame | Corner, most: int) -> str:
    rows, columns = table.shape
    return f"(top left of {rows} × {columns})" if max(rows, columns) > most else ""


def table_text(table: pd.DataFrame | Corner, most: int = _MOST) -> str:
    """A table, truncated."""
    return f"{_corner(table, most).to_string()}\n{_cut(table, most)}".rstrip()


def latex_view(table: Corner) -> str:
    """A table of sympy expressions as a LaTeX array, in which labels stay text."""
    import sympy

    def text(label: Any) -> str:
        # Math mode and text mode escape these differently, and so do MathJax and LaTeX.
        return r"\text{" + re.sub(r"[\\{}$&#%_^~<>]", " ", clipped(label)) + "}"

    frame = table.frame
    lines = [" & ".join(["", *map(text, frame.columns)])]
    for label, row in zip(frame.index, frame.to_numpy(), strict=True):
        lines.append(" & ".join([text(label), *map(sympy.latex, row)]))
    if cut := _cut(table, _MOST):
        lines.append(text(cut))
    body = lines[0] + r" \\ \hline " + r" \\ ".join(lines[1:])
    return rf"$\displaystyle \begin{{array}}{{r|{'c' * frame.shape[1]}}} {body} \end{{array}}$"


def html_view(
    title: str,
    facts: Mapping[str, Any] | None = None,
    tables: Mapping[str, pd.DataFrame | Corner] | None = None,
) -> str:
    """A title, a list of facts and some captioned tables, escaped and truncated."""
    parts = [f"<p><strong>{html.escape(title)}</strong></p>"]
    if facts:
        items = (html.escape(f"{key}: {_cell(value, 600)}") for key, value in facts.items())
        parts.append("<ul>" + "".join(f"<li>{item}</li>" for item in items) + "</ul>")
    for caption, frame in (tables or {}).items():
        if line := f"{caption} {_cut(frame, _MOST)}".strip():
            parts.append(f"<p>{html.escape(line)}</p>")
        parts.append(_corner(frame, _MOST).to_html(escape=True, border=0))
    # The classes stop MathJax 2 and 3 from typesetting a label with dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
