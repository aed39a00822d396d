"""Whether a table has a header row and a column of labels, and what the labels are.

Words are labels. Numbers along the top or the left are labels if the corner cell or the sums
say so; if they merely look like labels, the file is refused.
"""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from lp.types import Array
from transitions.core._axis import Axis
from transitions.core._csv._sheet import Sheet, along, other
from transitions.core._csv._values import distribution_sides, is_number, is_whole, read_values
from transitions.core._display import clipped

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_AXIS_NAME = re.compile(
    r"((y|ground)[ _])?(true|truth|actual|predicted|pred|observed)([ _](class|label))?"
    r"|labels?|class(es)?|category|inputs?|outputs?|parameter|outcome|reference|stimulus"
    r"|theta|θ|hypothesis"
    r"|index|id|row_0|unnamed: 0|.+\\.+",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Layout:
    """The data of a table, and the labels of its ``"rows"`` and ``"columns"`` where it has any."""

    body: Sheet
    labels: dict[str, list[str]]
    corner: str

    def describe(self, side: str, i: int) -> str:
        label = f" ({self.labels[side][i]!r:.60})" if side in self.labels else ""
        return self.body.place(side, i) + label

    def without(self, side: str, i: int) -> "Layout":
        keep = np.delete(np.arange(len(along(side, self.body.cells))), i)
        labels = {**self.labels, side: [self.labels[side][j] for j in keep]}
        return Layout(
            self.body[keep, :] if side == "rows" else self.body[:, keep], labels, self.corner
        )

    def axes(self) -> tuple[Axis, Axis]:
        """The rows and the columns. Labels are numbers if all of them, on both sides, are."""
        numeric = all(_numeric(x) is not None for side in self.labels.values() for x in side)
        row_name, _, column_name = (part.strip() for part in self.corner.partition("\\"))
        return self._axis("rows", row_name, numeric), self._axis("columns", column_name, numeric)

    def _axis(self, side: str, name: str, numeric: bool) -> Axis:
        if side not in self.labels:
            return Axis(len(along(side, self.body.cells)))
        seen: dict[Hashable, int] = {}
        for i, text in enumerate(self.labels[side]):
            if not text:
                raise ValueError(f"{self.body.place(side, i)} has no label. Give it one.")
            if (first := seen.setdefault(_numeric(text) if numeric else text, i)) != i:
                raise ValueError(
                    f"{self.describe(side, i)} repeats the label of "
                    f"{self.body.place(side, first)}. Merge the two, or rename one."
                )
        return Axis(len(seen), tuple(seen), name or None)


def _numeric(label: str) -> int | float | None:
    """The number that prints as this label, so that 01 and 1.10 stay text."""
    if _INTEGER.fullmatch(label):
        return int(label)
    plain = re.fullmatch(r"-?[0-9]+\.[0-9]+", label) and repr(float(label)) == label
    return float(label) if plain else None


def find_layout(sheet: Sheet) -> Layout:
    if _labels_come_last(sheet):
        sheet = sheet[:, np.roll(np.arange(len(sheet.columns)), 1)]
    top, left = (int(has) for has in _header_and_labels(sheet))
    body = sheet[top:, left:]
    if not body.cells.size:
        raise ValueError("there are labels but no numbers beside them.")
    labels = {}
    if left:
        labels["rows"] = sheet.cells[top:, 0].tolist()
    if top:
        labels["columns"] = sheet.cells[0, left:].tolist()
    if not top:
        _refuse_split_decimals(body)
    return Layout(body, labels, sheet.cells[0, 0] if top and left else "")


def _labels_come_last(sheet: Sheet) -> bool:
    """Whether the last column, and not the first, names classes that the header also has."""
    header, first, last = sheet.cells[0, :-1], sheet.cells[1:, 0], sheet.cells[1:, -1]
    classes = set(last) <= set(header) and not any(map(is_number, last))
    return len(last) > 1 and classes and all(map(is_number, first)) and header[0] in last


def _refuse_split_decimals(body: Sheet) -> None:
    """Without a header to count the columns, 0,9,0,1 could pass for four counts."""
    units, decimals = body.cells[:, ::2], body.cells[:, 1::2]
    if units.shape != decimals.shape or units.shape[1] < 2 or not set(units.flat) <= {"0", "1"}:
        return
    joined = Sheet(units + "," + decimals, body.lines, body.columns[::2])
    if distribution_sides(_values(joined)) and not distribution_sides(_values(body)):
        raise ValueError(
            f"{joined.first(joined.cells != '')}, which looks like a decimal comma in a file "
            "that commas separate. Use decimal points; if these are counts, add a header row."
        )


def _header_and_labels(sheet: Sheet) -> tuple[bool, bool]:
    corner, top, left = sheet.cells[0, 0], sheet.cells[0, 1:].tolist(), sheet.cells[1:, 0].tolist()
    words_on_top, words_on_left = (not any(map(is_number, edge)) for edge in (top, left))
    if top and left and words_on_top and words_on_left:
        return True, True
    if is_number(corner):
        if corner == "0" and top == left and _ascending(top) and len(top) > 1:
            _ambiguous(sheet, "rows")
        return _numeric_edge(sheet, "rows"), _numeric_edge(sheet, "columns")
    # "true" names an axis, unless "false" is beside it.
    named = names_axis(corner) and "false" not in {x.lower() for x in top + left}
    if top and left and (named or (not corner and (words_on_top or words_on_left))):
        return True, True
    if words_on_top:
        return True, _edge_beside_words(sheet, "columns")
    if words_on_left:
        return _edge_beside_words(sheet, "rows"), True
    if not (set(top) <= set(left) or set(left) <= set(top) or counts_up(top) or counts_up(left)):
        raise ValueError(
            f"{sheet.first(np.ones((1, 1), dtype=bool))}, among numbers. If the first row and "
            'column are labels, write "label" there. If they are data, write its number.'
        )
    return True, True


def names_axis(cell: str) -> bool:
    """Whether the cell is a usual name for the row labels, and so belongs in the corner."""
    return bool(_AXIS_NAME.fullmatch(cell))


def _integers(cells: Sequence[str]) -> list[int]:
    """The cells as integers if all are written as such, else none."""
    return [int(cell) for cell in cells] if all(map(_INTEGER.fullmatch, cells)) else []


def counts_up(cells: Sequence[str]) -> bool:
    """Whether the cells are 0, 1, ... or 1, 2, ..., as default labels are."""
    numbers = _integers(cells)
    return len(numbers) > 1 and numbers in (
        list(range(len(numbers))),
        list(range(1, len(numbers) + 1)),
    )


def _ascending(cells: Sequence[str]) -> bool:
    numbers = _integers(cells)
    return bool(numbers) and numbers == sorted(set(numbers))


def _values(sheet: Sheet) -> Array:
    """The numbers, or a zero, which sums to nothing, if they cannot be read yet."""
    try:
        return read_values(sheet)
    except ValueError:
        return np.zeros((1, 1))


def _beyond(sheet: Sheet, side: str) -> Sheet:
    """Without the first of the ``"rows"`` or ``"columns"``."""
    return sheet[1:, :] if side == "rows" else sheet[:, 1:]


def _edge_beside_words(sheet: Sheet, side: str) -> bool:
    """Whether the first row or column holds labels, when the other edge is known to."""
    numbers = _beyond(sheet, other(side))
    if not numbers.cells.size:
        return False
    edge = along(side, numbers.cells)[0].tolist()
    numeric = [cell for cell in edge if is_number(cell)]
    if len(numeric) < len(edge):  # 0, 1, missing; or data with a slip in it
        return counts_up(numeric) or bool(set(edge) & set(along(side, sheet.cells)[1:, 0]))
    if _numeric_edge(numbers, side):
        return True
    if _fits_better_as_labels(along(side, _values(numbers)), _integers(edge)):
        _ambiguous(numbers, side)
    return False


def _fits_better_as_labels(lines: Array, edge: list[int]) -> bool:
    """Whether the first of these lines of counts is less like the others than like their labels."""
    rest = lines[1:]
    if len(rest) < 2 or len(edge) < 2 or len(set(edge)) < len(edge) or not is_whole(lines):
        return False
    if lines.sum(axis=0).min() == lines.sum(axis=0).max():  # The samples have one size with it.
        return False
    same_size = np.ptp(rest.sum(axis=0)) == 0
    # The first class of a confusion matrix has its own count first, and the largest.
    leads = lines[0, 0] == lines[:, 0].max() and edge[0] == max(edge)
    consecutive = max(edge) - min(edge) == len(edge) - 1
    falling = len(edge) > 2 and edge == sorted(edge, reverse=True) and not leads
    on_diagonal = len(rest) == len(edge) and np.trace(rest) > 2 * np.trace(lines)
    return bool(same_size or consecutive or falling or on_diagonal)


def _numeric_edge(numbers: Sheet, side: str) -> bool:
    """Whether the first row or column of a table of numbers holds labels."""
    lines = along(side, numbers.cells)
    edge = lines[0].tolist()
    if len(lines) < 3 or len(edge) < 2 or len(set(edge)) < len(edge):
        return False
    rest = _beyond(numbers, side)
    with_it = distribution_sides(_values(numbers))
    if with_it and not counts_up(edge):
        return False
    without_it = distribution_sides(_values(rest)) if all(map(is_number, edge)) else []
    shuffled = counts_up([str(number) for number in sorted(_integers(edge))])
    suspect = counts_up(edge) or (len(edge) > 2 and (shuffled or _ascending(edge)))
    if not with_it and without_it and (other(side) in without_it or suspect or _ascending(edge)):
        return True  # The probabilities are complete without it.
    # A program that wrote 0, 1 as labels would write 0.0 and 1.0 as data.
    by_hand = with_it and (not without_it or any(map(_INTEGER.fullmatch, rest.cells.flat)))
    if suspect and not by_hand:
        _ambiguous(numbers, side)
    return False


def _ambiguous(sheet: Sheet, side: str) -> NoReturn:
    edge = along(side, sheet.cells)[0]
    raise ValueError(
        f"{sheet.place(side, 0)} ({clipped(', '.join(edge))}) may be labels or data. If labels, "
        'give the table both a header row and a label column, with "label" in the top left '
        f"cell. If data, write its {edge[0]} as {edge[0]}.0."
    )
