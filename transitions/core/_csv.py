"""The file that ``to_csv`` writes, which is read back without a guess.

Inputs are on the columns. The top left cell holds the format's name and version, the kind of
number, and a dict of whatever else there is to know. A label is a word or a Python literal, so
none starts as a formula does; a side without labels has empty cells. From version 2 a last line
marks the end, so that a file that was cut short is noticed.
"""

import ast
import csv
import io
import re
from collections.abc import Hashable
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from lp.numerics.types import Array
from transitions.core._axis import Axis, plain
from transitions.core._errors import check_flag, check_number
from transitions.core._numbers import EPSILON

_NAME, _VERSION, _END = "transitions-csv", 2, "# end"
_NUMBERS: dict[str, tuple[str, Any]] = {
    "counts": (r"\d+", int),
    "fractions": (r"\d+(/[1-9]\d*)?", Fraction),
    "floats": (r"\d+(\.\d+)?([eE][-+]?\d+)?", float),
}
_CORNER = re.compile(rf"{_NAME} ([12]) ({'|'.join(_NUMBERS)})(?: (\{{.*\}}))?")


class Saved(NamedTuple):
    """What a file holds."""

    kind: str  # of the entries: "counts", "fractions" or "floats"
    entries: Array
    inputs: Axis
    outputs: Axis
    epsilon: float
    sampled: bool  # whether counts went into it
    smoothing: Any  # what is to be added to each count


def text_of(saved: Saved) -> str:
    """The file, in the newest version."""
    axes = {"inputs": saved.inputs, "outputs": saved.outputs}
    inputs, outputs = (_label_cells(axis, side) for side, axis in axes.items())
    facts: dict[str, Any] = {side: x.name for side, x in axes.items() if x.name is not None}
    if saved.epsilon > EPSILON:
        facts["epsilon"] = saved.epsilon
    if saved.sampled and saved.kind != "counts":
        facts["sampled"] = True
    if saved.smoothing:
        facts["smoothing"] = int(saved.smoothing) if saved.smoothing % 1 == 0 else saved.smoothing
    corner = f"{_NAME} {_VERSION} {saved.kind}" + (f" {_inert(repr(facts))}" if facts else "")
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow([corner, *inputs])
    try:
        writer.writerows(
            [label, *row.tolist()] for label, row in zip(outputs, saved.entries, strict=True)
        )
    except ValueError:  # Python's limit on the digits of an integer
        raise ValueError(
            "The fractions have too many digits to write. Save Transition(T.to_frame()), which "
            "holds floats."
        ) from None
    writer.writerow([_END])
    return text.getvalue()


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
    """Whether the text starts as these files do."""
    return bool(re.match(rf'\ufeff?"?{_NAME} \d', text))


def parsed(text: str, sep: str) -> Saved:
    """The contents of a file of any version."""
    rows = _rows(text, sep)
    corner, *header = rows.pop(1)
    if not (marker := _CORNER.fullmatch(corner)):
        raise ValueError(
            f"it starts with {corner!r:.60}, but this release reads {_NAME} 1 to {_VERSION}. "
            "Upgrade markov-transitions, or write it again with to_csv."
        )
    kind, facts = marker[2], _evaluated(marker[3] or "{}")
    if marker[1] != "1" and not (rows and "".join(rows.pop(max(rows))) == _END):
        raise ValueError(f"its last line is not {_END!r}, so it was cut short. Copy it again.")
    if not (header and rows):
        raise ValueError("it has no numbers.")
    pattern, number = re.compile(_NUMBERS[kind][0], re.ASCII), _NUMBERS[kind][1]
    for line, (_, *cells) in rows.items():
        if len(cells) != len(header):
            raise ValueError(
                f"line {line} has {len(cells) + 1} cell(s), but line 1 has {len(header) + 1}."
            )
        for column, cell in enumerate(cells, 2):
            if not pattern.fullmatch(cell):
                raise ValueError(
                    f"line {line}, column {column} has {cell!r:.60}, but the file says that it "
                    f"holds {kind}."
                )
    entries = [list(map(number, cells[1:])) for cells in rows.values()]
    check_number(facts.get("smoothing", 0), "smoothing", 0)
    return Saved(
        kind,
        np.array(entries, dtype=float if kind == "floats" else object),
        _axis(header, "inputs", facts),
        _axis([cells[0] for cells in rows.values()], "outputs", facts),
        check_number(facts.get("epsilon", EPSILON), "epsilon", EPSILON, 1e-3),
        check_flag(facts.get("sampled"), "sampled"),
        facts.get("smoothing", 0),
    )


def _rows(text: str, sep: str) -> dict[int, list[str]]:
    """The rows that are not empty, by their numbers."""
    lines = io.StringIO(text.removeprefix("\ufeff"), newline=None)
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True, strict=True)
    try:
        rows = {line: [cell.strip() for cell in cells] for line, cells in enumerate(reader, 1)}
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num} cannot be split into cells ({error}).") from None
    return {line: cells for line, cells in rows.items() if any(cells)}


def _axis(cells: list[str], side: str, facts: dict[str, Any]) -> Axis:
    labels: list[Hashable] | None = None
    if any(cells):
        labels = [cell if _is_word(cell) else _evaluated(cell) for cell in cells]
    name = str(facts[side]) if side in facts else None
    return replace(Axis.of(labels, len(cells), side), name=name)


def _evaluated(text: str) -> Any:
    """A literal, in which Fraction(1, 3) counts as one. Nothing is run."""

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Tuple(parts):
                return tuple(map(value, parts))
            case ast.Call(ast.Name("Fraction"), [numerator, denominator]):
                return Fraction(value(numerator), value(denominator))
            case ast.Dict(keys, values) if None not in keys:
                return dict(zip(map(value, filter(None, keys)), map(value, values), strict=True))
            case ast.Set():
                raise ValueError(text)
        return ast.literal_eval(node)

    try:
        return value(ast.parse(text, mode="eval").body)
    except (ValueError, SyntaxError, TypeError, ZeroDivisionError, RecursionError):
        raise ValueError(
            f"{text!r:.60} is not as to_csv writes it. Put a label that is text in single quotes."
        ) from None
