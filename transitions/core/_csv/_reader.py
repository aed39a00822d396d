"""The reader, and how it tells which side of a table holds the inputs."""

import os
from pathlib import Path
from typing import TextIO, TypeAlias

import numpy as np

from lp.types import Array
from transitions.core._csv._cells import split
from transitions.core._csv._layout import Layout, find_layout
from transitions.core._csv._margins import without_totals
from transitions.core._csv._sheet import along, other
from transitions.core._csv._values import (
    distribution_sides,
    is_whole,
    read_ratios,
    read_values,
    sums_to,
)
from transitions.core._errors import check_choice
from transitions.core._transition import Transition, from_numbers

Source: TypeAlias = str | os.PathLike[str] | TextIO

_NOT_UTF8 = 'is not UTF-8 text. Save the file as "CSV UTF-8".'


def read_csv(path: Source, *, inputs_on: str | None = None) -> Transition:
    """Read a table of counts, probabilities or percentages from a UTF-8 file.

    The header row and the label column are optional, and cells are separated by commas,
    semicolons, tabs or spaces. A title and totals named as such are left out. A file that can
    be read in two ways is refused, with the line and an edit that settles it.

    Parameters
    ----------
    path : path or open text file
        The file to read.
    inputs_on : {"rows", "columns"}, optional
        Where the inputs (parameters, true classes) are. It can be left out if exactly one of
        the two sides sums to 1.

    Returns
    -------
    Transition
        Exact if the cells are counts or ratios such as 1/3. Counts are kept in ``counts``.

    Examples
    --------
    >>> import io
    >>> import transitions as tr
    >>> file = io.StringIO("truth,yes,no,Total\\nill,9,1,10\\nwell,4,16,20")
    >>> tr.read_csv(file, inputs_on="rows").matrix
    array([[0.9, 0.2],
           [0.1, 0.8]])
    """
    return read_oriented(path, inputs_on)[0]


def read_oriented(path: Source, inputs_on: str | None) -> tuple[Transition, str]:
    """The transition in a file, and whether its inputs were on the "rows" or the "columns"."""
    if not (isinstance(path, str | os.PathLike) or hasattr(path, "read")):
        raise ValueError(f"path must be a path or an open text file; got a {type(path).__name__}.")
    name = os.fspath(path) if isinstance(path, str | os.PathLike) else getattr(path, "name", "CSV")
    try:
        check_choice(inputs_on, "inputs_on", ("rows", "columns", None))
        layout = find_layout(split(_text(path)))
        layout, values = without_totals(layout, read_values(layout.body))
        return _transition(layout, values, inputs_on)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from error.__cause__


def _text(path: Source) -> str:
    try:
        text = Path(path).read_text("utf-8") if isinstance(path, str | os.PathLike) else path.read()
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        raise ValueError(f"line {line} {_NOT_UTF8}") from None
    except OSError as error:
        raise ValueError(f"the file cannot be read ({error.strerror or error}).") from error
    if not isinstance(text, str):
        raise ValueError("the file is open in binary mode. Open it as text, or give its path.")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"line {line} has a NUL character, so it {_NOT_UTF8}")
    return text


def _transition(layout: Layout, values: Array, inputs_on: str | None) -> tuple[Transition, str]:
    axes = dict(zip(("rows", "columns"), layout.axes(), strict=True))
    sides = distribution_sides(values)
    side = inputs_on or _only(sides)
    lines, inputs, outputs = along(side, values), axes[side], axes[other(side)]
    if not (live := lines.any(axis=1)).all():
        raise ValueError(
            f"{layout.describe(side, int(np.argmin(live)))} is all zero, so that input has no "
            "distribution. Delete it, or use Transition.from_counts with smoothing."
        )
    if is_whole(values) and side not in sides:
        counts = Transition.from_counts(lines, inputs_on="rows", inputs=inputs, outputs=outputs)
        return counts, side
    _check_sums(layout, values, side)
    ratios = read_ratios(layout.body.cells)
    weights = (lines if ratios is None else along(side, ratios)).T
    return from_numbers(weights / weights.sum(axis=0), inputs, outputs), side


def _option(side: str) -> str:
    return f'inputs_on="{side}" (--inputs-on {side})'


def _only(sides: list[str]) -> str:
    if len(sides) != 1:
        which = "both the rows and the columns" if sides else "neither the rows nor the columns"
        raise ValueError(
            f"{which} sum to 1, so say where the inputs (the true classes) are: "
            f"{_option('rows')} or {_option('columns')}."
        )
    return sides[0]


def _check_sums(layout: Layout, values: Array, side: str) -> None:
    """Weights are normalised, but shares that miss their total are a slip or a wrong side."""
    for total in (1, 100):
        good = sums_to(total, values, side)
        if good.all():
            return
        if sums_to(total, values, other(side)).all():
            raise ValueError(
                f"the inputs were said to be on the {side}, but it is the {other(side)} that sum "
                f"to {total}. Give {_option(other(side))}."
            )
        joint = sums_to(total, values.reshape(1, -1), "rows").all()
        if good.mean() >= 0.5 or (total == 1 and values.max() <= 1 and not joint):
            i = int(np.argmin(good))
            raise ValueError(
                f"{layout.describe(side, i)} sums to {along(side, values)[i].sum():.6g}, which is "
                f"further from {total} than rounding explains. Correct it, or normalise such "
                "weights with Transition.from_counts."
            )
