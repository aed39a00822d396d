"""Text and HTML views, and progress bars. Users' text is escaped here and nowhere else."""

import html
import re
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

_MOST = 12  # rows and columns shown
_WIDEST = 40  # characters of a label shown
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")  # A terminal would obey these.


def clipped(label: Any, widest: int = _WIDEST) -> str:
    """A label as one short line. It keeps both ends, since long names often start alike."""
    text, tail = _CONTROL.sub(" ", " ".join(str(label).splitlines())), widest // 3
    return text if len(text) <= widest else f"{text[: widest - tail - 1]}…{text[-tail:]}"


def _cell(value: Any, widest: int = 120) -> str:
    return f"{value:.6g}" if isinstance(value, float) else clipped(value, widest)


def _corner(frame: pd.DataFrame, most: int) -> pd.DataFrame:
    """The top left of a frame, as strings."""
    corner = frame.iloc[:most, :most].map(_cell)
    corner.index, corner.columns = (
        pd.Index([clipped(label) for label in side], name=side.name and clipped(side.name))
        for side in corner.axes
    )
    return corner


def _cut(frame: pd.DataFrame, most: int) -> str:
    rows, columns = frame.shape
    return f"(top left of {rows} × {columns})" if max(rows, columns) > most else ""


def table_text(frame: pd.DataFrame, most: int = _MOST) -> str:
    """A frame, truncated."""
    return f"{_corner(frame, most).to_string()}\n{_cut(frame, most)}".rstrip()


def html_view(
    title: str,
    facts: Mapping[str, Any] | None = None,
    tables: Mapping[str, pd.DataFrame] | None = None,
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


def progress_bar(
    iterable: Iterable[Any] | None = None, *, description: str, show: bool = True, **options: Any
) -> Any:
    """A tqdm bar on stderr that appears only once the work has taken two seconds."""
    from tqdm import tqdm

    return tqdm(iterable, desc=description, disable=not show, delay=2, leave=False, **options)
