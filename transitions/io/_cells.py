"""From the text of a file to a rectangle of cells."""

import csv
import io
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from transitions.core import clipped
from transitions.io._layout import counts_up, names_axis
from transitions.io._options import FOR_LISTS, option
from transitions.io._sheet import Sheet
from transitions.io._values import is_number

SEPARATORS = "\t;, "  # On a tie the earlier wins, since "0,5" and "1 250" are numbers.
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b"))
_REMARKS = re.compile(r'("?#[^,;\t\n]*:.*\n)+(?=\s*[^#\s])')  # "# key: value", above the table


class Row(NamedTuple):
    line: int
    cells: list[str]


def tidy(text: str, sep: str | None) -> tuple[str, str | None]:
    """The text without its invisible marks and opening remarks, and the separator if known."""
    text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    if declared := re.match(r'"?sep=(.)"?(?=[\r\n])', text):  # Excel's convention
        sep, text = sep or declared[1], text[declared.end() :]
    if remarks := _REMARKS.match(text):
        text = "\n" * remarks[0].count("\n") + text[remarks.end() :]
    return text.removeprefix("# "), sep  # numpy.savetxt's header


def split(text: str, sep: str | None) -> Sheet:
    """The table in the text, without its titles and its empty rows and columns."""
    text, sep = tidy(text, sep)
    separator = sep or max(SEPARATORS, key=lambda candidate: _fit(text, candidate))
    rows = list(read_rows(text, separator, strict=True))
    while len(rows) > 1 and _is_title(*rows[:2]):
        del rows[0]
    if not any(is_number(cell) for row in rows for cell in row.cells):
        raise ValueError(
            "no table of numbers was found. If its cells are not separated by commas, semicolons "
            f"or tabs, give {option('sep', '|')} or the like. {FOR_LISTS}"
        )
    return _rectangle(rows, separator)


def read_rows(text: str, separator: str, *, strict: bool) -> Iterator[Row]:
    """The rows that are not empty."""
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(
        (line.strip(" \n") + "\n" for line in lines),
        delimiter=separator,
        skipinitialspace=True,
        strict=strict,
    )
    line = 1
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield Row(line, stripped)
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise ValueError(
                f"line {line} cannot be split into cells ({error}). Check its quotation marks."
            ) from None


def _fit(text: str, separator: str) -> tuple[int, int]:
    """How many of the first rows split into a cell and then numbers, and how many have some."""
    rows = itertools.islice(read_rows(text, separator, strict=False), 50)
    numeric = [[is_number(cell) for cell in row.cells[1:] if cell] for row in rows]
    return sum(any(row) and all(row) for row in numeric), sum(map(any, numeric))


def _is_title(row: Row, below: Row) -> bool:
    """Whether a row is one piece of text that is no part of the table."""
    filled = [cell for cell in row.cells if cell]
    if len(filled) > 1 or is_number(filled[0]):
        return False
    if not row.cells[0]:
        return len(below.cells) > 2  # Otherwise it is the header of a single column.
    # A label with empty cells, right above another label with numbers, is a row of the table.
    label, *numbers = below.cells
    labelled = label and not is_number(label) and not names_axis(label)
    adjacent = below.line == row.line + 1 and len(row.cells) == len(below.cells) > 1
    return not (adjacent and labelled and all(map(is_number, numbers)))


def _rectangle(rows: list[Row], separator: str) -> Sheet:
    used = sorted({j for row in rows for j, cell in enumerate(row.cells) if cell})
    width = used[-1] + 1
    lengths = [min(len(row.cells), width) for row in rows]
    if set(lengths[1:]) == {lengths[0] + 1} and _lacks_corner(rows, separator):
        return _rectangle([Row(rows[0].line, ["", *rows[0].cells]), *rows[1:]], separator)
    if min(lengths) < width:
        usual = Counter(reversed(lengths)).most_common(1)[0][0]
        odd = next(row for row, n in zip(rows, lengths, strict=True) if n != usual)
        text = clipped(separator.join(odd.cells))
        raise ValueError(
            f"line {odd.line} ({text!r}) has {min(len(odd.cells), width)} cell(s), but line "
            f"{rows[lengths.index(usual)].line} has {usual}. Delete titles and notes, give the "
            "header a cell above the row labels, and put quotes around any cell that holds the "
            "separator, such as a number with a decimal comma."
        )
    cells = np.array([row.cells[:width] for row in rows], dtype=object)
    return Sheet(cells, np.array([row.line for row in rows]), np.arange(width) + 1)[
        :, np.array(used)
    ]


def _lacks_corner(rows: list[Row], separator: str) -> bool:
    """Whether a header that is one cell short lacks its first, as R's write.table has it."""
    labels = [row.cells[0] for row in rows[1:]]
    first, *others = rows[0].cells
    is_corner = not first or names_axis(first) or bool(set(others) & set(labels))
    named = separator == " " and not any(map(is_number, labels))
    return first in labels or ((named or counts_up(labels)) and not is_corner)
