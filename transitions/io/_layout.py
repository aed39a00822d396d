"""Whether a table has a header row and a column of labels, and what the labels are.

Words are labels. Numbers along the top or the left are labels if the corner cell or the sums
say so; if they merely look like labels, the file is refused until ``header`` or ``index`` says.
"""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from lp.numerics.types import Array
from transitions.core import Axis, clipped
from transitions.core.margins import along, is_whole, other
from transitions.io._options import LABELS_OF, Options, option
from transitions.io._sheet import Sheet
from transitions.io._values import distribution_sides, is_number, read_values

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

    def take(self, rows: Array, columns: Array) -> "Layout":
        keep = {"rows": rows, "columns": columns}
        labels = {side: [texts[i] for i in keep[side]] for side, texts in self.labels.items()}
        return Layout(self.body[rows, columns], labels, self.corner)

    def axes(self) -> tuple[Axis, Axis]:
        """The rows and the columns. Labels are numbers if all of them, on both sides, are."""
        numeric = all(label_number(x) is not None for side in self.labels.values() for x in side)
        row_name, _, column_name = (part.strip() for part in self.corner.partition("\\"))
        return self._axis("rows", row_name, numeric), self._axis("columns", column_name, numeric)

    def _axis(self, side: str, name: str, numeric: bool) -> Axis:
        if side not in self.labels:
            return Axis(len(along(side, self.body.cells)))
        seen: dict[Hashable, int] = {}
        for i, text in enumerate(self.labels[side]):
            if not text:
                raise ValueError(f"{self.body.place(side, i)} has no label. Give it one.")
            if (first := seen.setdefault(label_number(text) if numeric else text, i)) != i:
                raise ValueError(
                    f"{self.describe(side, i)} repeats the label of "
                    f"{self.body.place(side, first)}. Merge the two, or rename one."
                )
        return Axis(len(seen), tuple(seen), name or None)


def label_number(label: str) -> int | float | None:
    """The number that prints as this label, so that 01 and 1.10 stay text."""
    if _INTEGER.fullmatch(label):
        return int(label)
    plain = re.fullmatch(r"-?[0-9]+\.[0-9]+", label) and repr(float(label)) == label
    return float(label) if plain else None


def find_layout(sheet: Sheet, options: Options) -> Layout:
    if False not in (options.header, options.index) and _labels_come_last(sheet):
        sheet = sheet[:, np.roll(np.arange(len(sheet.columns)), 1)]
    top, left = (int(has) for has in _header_and_index(sheet, options.header, options.index))
    body = sheet[top:, left:]
    if not body.cells.size:
        raise ValueError("there are labels but no numbers beside them.")
    labels = {}
    if left:
        labels["rows"] = sheet.cells[top:, 0].tolist()
    if top:
        labels["columns"] = sheet.cells[0, left:].tolist()
    if not top and options.decimal != ".":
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
            "that commas separate. Use decimal points; if these are counts, give "
            f"{option('decimal', '.')}."
        )


def _header_and_index(sheet: Sheet, header: bool | None, index: bool | None) -> tuple[bool, bool]:
    """Once one of the two is known, the other is a question about a single edge."""
    if header is None and index is None:
        header, index = _from_the_corner(sheet)
    if header is None:
        header = _holds_labels(sheet, "rows", beside_labels=bool(index))
    if index is None:
        index = _holds_labels(sheet, "columns", beside_labels=header)
    return header, index


def _from_the_corner(sheet: Sheet) -> tuple[bool | None, bool | None]:
    """At least one of header and index, from the words along the edges and the cell between."""
    corner, top, left = sheet.cells[0, 0], sheet.cells[0, 1:].tolist(), sheet.cells[1:, 0].tolist()
    words_on_top, words_on_left = (not any(map(is_number, edge)) for edge in (top, left))
    if top and left and words_on_top and words_on_left:
        return True, True
    if is_number(corner):
        if corner == "0" and top == left and _ascending(top) and len(top) > 1:
            refuse_doubtful_edge(sheet, "rows", "columns")
        numbered = corner == "0" and counts_up([corner, *top]) and len(left) == len(top) + 1
        if numbered and not distribution_sides(_values(sheet)):
            return True, False  # A square table under pandas' default header.
        return _numeric_edge(sheet, "rows"), _numeric_edge(sheet, "columns")
    if top and left and (_is_corner(sheet) and (corner or words_on_top or words_on_left)):
        return True, True
    if words_on_top or words_on_left:
        return (True, None) if words_on_top else (None, True)
    if not (set(top) <= set(left) or set(left) <= set(top) or counts_up(top) or counts_up(left)):
        raise ValueError(
            f"{sheet.first(np.ones((1, 1), dtype=bool))}, among numbers. If the first row and "
            f"column are labels, give {option('header', True)} and {option('index', True)}. "
            "If they are data, write its number."
        )
    return True, True


def _is_corner(sheet: Sheet) -> bool:
    """Whether the first cell is empty or names an axis, as "true" does unless "false" is near."""
    corner, *edges = (x.lower() for x in (*sheet.cells[0], *sheet.cells[1:, 0]))
    return not corner or (names_axis(corner) and "false" not in edges)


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
        return np.nan_to_num(read_values(sheet))
    except ValueError:
        return np.zeros((1, 1))


def _beyond(sheet: Sheet, side: str) -> Sheet:
    """Without the first of the ``"rows"`` or ``"columns"``."""
    return sheet[1:, :] if side == "rows" else sheet[:, 1:]


def _holds_labels(sheet: Sheet, side: str, *, beside_labels: bool) -> bool:
    """Whether the first row or column holds labels, given whether the other edge does."""
    numbers = _beyond(sheet, other(side)) if beside_labels else sheet
    if not numbers.cells.size or len(along(side, numbers.cells)) < 2:
        return False
    edge = along(side, numbers.cells)[0].tolist()
    numeric = [cell for cell in edge if is_number(cell)]
    if (any(edge) and not numeric) or (beside_labels and _is_corner(sheet)):
        return True
    if len(numeric) < len(edge):  # 0, 1, missing; or data with a slip in it
        return counts_up(numeric) or bool(set(edge) & set(along(side, sheet.cells)[1:, 0]))
    if _numeric_edge(numbers, side):
        return True
    if beside_labels and _fits_better_as_labels(along(side, _values(numbers)), _integers(edge)):
        refuse_doubtful_edge(numbers, side)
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
        refuse_doubtful_edge(numbers, side)
    return False


def refuse_doubtful_edge(sheet: Sheet, *sides: str) -> NoReturn:
    edge = clipped(", ".join(along(sides[0], sheet.cells)[0]))
    yes, no = (" and ".join(option(LABELS_OF[other(s)], x) for s in sides) for x in (True, False))
    raise ValueError(
        f"{sheet.place(sides[0], 0)} ({edge}) may be labels or data. Give {yes} if labels, or "
        f"{no} if data."
    )
