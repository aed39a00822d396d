"""The file that ``to_csv`` writes, which is read back without a guess.

Inputs are on the columns. The top left cell holds the format's name and version, the kind of
number, and a dict of whatever else there is to know. A label is a word or a Python literal, so
none starts as a formula does; a side without labels has empty cells.
"""

import ast
import csv
import io
import os
import re
from collections.abc import Hashable
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from lp.numerics.types import Array
from transitions.core import (
    EPSILON,
    Axis,
    Transition,
    check_number,
    defer,
    distributions,
    fractions,
    from_count_table,
    inputs_of,
    outputs_of,
    plain,
    read_table,
    resolution,
    trusted,
    write_whole,
)
from transitions.io._cells import read_rows
from transitions.io._options import Options
from transitions.io._sheet import Sheet

_NAME, _VERSION = "transitions-csv", 1
_NUMBERS: dict[str, tuple[str, Any]] = {
    "counts": (r"\d+", int),
    "fractions": (r"\d+(/[1-9]\d*)?", Fraction),
    "floats": (r"\d+(\.\d+)?([eE][-+]?\d+)?", float),
}
_CORNER = re.compile(rf"{_NAME} {_VERSION} ({'|'.join(_NUMBERS)})(?: (\{{.*\}}))?")


def write_csv(transition: Transition, path: str | os.PathLike[str]) -> None:
    """Write the file; nothing is touched if the transition cannot be held in one."""
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"path must be the path of a file; got a {type(path).__name__}.")
    if transition.free_symbols:
        raise ValueError("A CSV file cannot hold symbols. Give them values with subs first.")
    axes = {"inputs": inputs_of(transition), "outputs": outputs_of(transition)}
    inputs, outputs = (_label_cells(axis, side) for side, axis in axes.items())
    facts: dict[str, Any] = {side: x.name for side, x in axes.items() if x.name is not None}
    if loose := [side for side, axis in axes.items() if axis.loose]:
        facts["loose"] = loose
    if resolution(transition) > EPSILON:
        facts["epsilon"] = resolution(transition)
    kind, entries = _entries(transition)
    corner = f"{_NAME} {_VERSION} {kind}" + (f" {_inert(repr(facts))}" if facts else "")
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow([corner, *inputs])
    try:
        writer.writerows(
            [label, *row.tolist()] for label, row in zip(outputs, entries, strict=True)
        )
    except ValueError:  # Python's limit on the digits of an integer
        raise ValueError(
            "The fractions have too many digits to write. Save Transition(T.to_frame()), which "
            "holds floats."
        ) from None
    write_whole(path, text.getvalue())


def _entries(transition: Transition) -> tuple[str, Array]:
    """Counts, unless smoothing has made the transition differ from them."""
    counts = transition.counts
    if counts is not None and counts.dtype.kind == "i":
        shares = counts / np.maximum(counts.sum(axis=0), 1)
        if np.array_equal(shares, transition.matrix) and transition.is_exact:
            return "counts", counts
    if transition.is_exact:
        return "fractions", transition.fractions
    return "floats", np.abs(transition.matrix)  # There is no -0.0.


def _inert(literal: str) -> str:
    """Where spreadsheets split at semicolons, what follows one would start a cell."""
    return literal.replace(";", r"\x3b")


def _is_word(text: str) -> bool:
    bare = text[:1].isalpha() and text.isprintable() and text == text.strip() and ";" not in text
    return bare and text not in ("True", "False") and not text.startswith("Fraction(")


def _literal(label: Any) -> str:
    label = plain(label)
    if isinstance(label, tuple):
        return f"({', '.join(map(_literal, label))}{',' * (len(label) == 1)})"
    for kind in (bool, int, float, str, Fraction, type(None)):
        if isinstance(label, kind) and label not in (np.inf, -np.inf) and label == label:
            return _inert(kind.__repr__(label))  # type: ignore[call-arg]
    raise TypeError(label)


def _label_cells(axis: Axis, side: str) -> list[str]:
    if axis.labels is None:
        return [""] * axis.size
    try:
        return [x if type(x) is str and _is_word(x) else _literal(x) for x in axis.labels]
    except TypeError as error:
        raise ValueError(
            f"A CSV file cannot hold the label {error.args[0]!r} of the {side}. Use text, finite "
            f"numbers or tuples of them, as in Transition(T, {side}=[str(x) for x in T.{side}])."
        ) from None


def is_saved(text: str) -> bool:
    return bool(re.match(rf'\ufeff?"?{_NAME} \d', text))


def read_saved(text: str, options: Options) -> Transition:
    rows = list(read_rows(text.removeprefix("\ufeff"), options.sep or ",", strict=True))
    corner, *header = rows[0].cells
    if not (marker := _CORNER.fullmatch(corner)) or not header or len(rows) < 2:
        raise ValueError(
            f"it starts with {corner!r:.60}, but is no table in {_NAME} {_VERSION}, the format "
            "that this release reads. Upgrade markov-transitions, or write it again with to_csv."
        )
    for row in rows:
        if len(row.cells) != len(header) + 1:
            raise ValueError(
                f"line {row.line} has {len(row.cells)} cell(s), but line 1 has {len(header) + 1}."
            )
    kind, facts = marker[1], _evaluated(marker[2] or "{}")
    inputs = _axis(header, "inputs", facts)
    outputs = _axis([row.cells[0] for row in rows[1:]], "outputs", facts)
    cells = np.array([row.cells[1:] for row in rows[1:]], dtype=object)
    sheet = Sheet(cells, np.array([row.line for row in rows[1:]]), np.arange(len(header)) + 2)
    pattern, number = _NUMBERS[kind]
    fits = np.frompyfunc(re.compile(pattern, re.ASCII).fullmatch, 1, 1)(cells).astype(bool)
    sheet.refuse(~fits, f", but the file says that it holds {kind}.")
    entries = np.frompyfunc(number, 1, 1)(cells)
    entries = entries.astype(float) if kind == "floats" else entries
    table = read_table(entries, "the table", ("outputs", outputs), ("inputs", inputs))
    if kind == "counts":
        return from_count_table(table, "columns", options.smoothing)
    if options.smoothing:
        raise ValueError(f"smoothing is added to counts, but the table has {kind}. Leave it out.")
    matrix = distributions(table, "columns")
    if np.allclose(matrix, table.values, rtol=1e-12, atol=0):
        matrix = table.values  # Normalising again would move the last bits.
    epsilon = check_number(facts.get("epsilon", EPSILON), "epsilon", EPSILON, 1e-3)
    return trusted(matrix, inputs, outputs, defer(fractions, table.rationals), epsilon)


def _axis(cells: list[str], side: str, facts: dict[str, Any]) -> Axis:
    labels: list[Hashable] | None = None
    if any(cells):
        labels = [cell if _is_word(cell) else _evaluated(cell) for cell in cells]
    name = str(facts[side]) if side in facts else None
    loose = side in str(facts.get("loose"))
    return replace(Axis.of(labels, len(cells), side), name=name, loose=loose)


def _evaluated(text: str) -> Any:
    """A literal, in which Fraction(1, 3) counts as one. Nothing is run."""

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Tuple(parts):
                return tuple(map(value, parts))
            case ast.Call(ast.Name("Fraction"), [numerator, denominator]):
                return Fraction(value(numerator), value(denominator))
            case ast.Set():
                raise ValueError(text)
        return ast.literal_eval(node)

    try:
        return value(ast.parse(text, mode="eval").body)
    except (ValueError, SyntaxError, TypeError, ZeroDivisionError, RecursionError):
        raise ValueError(
            f"{text!r:.60} is not as to_csv writes it. Put a label that is text in single quotes."
        ) from None
