"""From the text of a file with a row for each item to its named columns, through pandas."""

import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from lp.numerics.types import Array
from transitions.io._answers import Column, some
from transitions.io._options import option

_SEPARATORS = "\t;, "
_OPENING = 120_000  # characters in which the header must be; csv takes no longer cell
_CHUNK = 500_000  # cells that are held as text at one time
_DECIMAL = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?")
_REMEDY = "Delete notes, and put quotes around any cell that holds the separator."


class Records(NamedTuple):
    """Each column's text, or its floats if it has very many, and the line of each row."""

    named: dict[str, Column]
    lines: Array

    def rows(self, kept: Array) -> "Records":
        if kept.all():
            return self
        return Records({name: x.rows(kept) for name, x in self.named.items()}, self.lines[kept])

    def place(self, row: int) -> str:
        return f"line {self.lines[row]}"


def split_columns(text: str, sep: str | None, truth: str, as_text: Collection[str]) -> Records:
    """The header is the first row that names the ``truth``. Empty rows and columns are left out."""
    for old, new in (("\ufeff", ""), ("\u200b", ""), ("\r\n", "\n"), ("\r", "\n")):
        text = text.replace(old, new)
    text = unicodedata.normalize("NFC", text).removeprefix("# ")  # as numpy.savetxt begins
    if declared := re.match(r'"?sep=(.)"?\n', text):  # Excel's convention
        sep = sep or declared[1]
    sep, names, above, width = _header(text[:_OPENING], sep, truth)
    body = "".join(text.split("\n", above)[above:]).encode()
    plain = [j for j, name in enumerate(names) if name in as_text]
    cells, spans = _cells(body, sep, width + 1, above, plain)
    lines = (above + 1 + np.cumsum(spans) - spans).astype(np.int32)
    filled = np.array([column.codes >= 0 for column in cells])
    kept = np.logical_or.reduce(filled)
    if not kept.any():
        raise ValueError(f"there are no rows below the header, which is line {above}.")
    if filled[len(names), kept].all() and len(cells[0].values) == kept.sum():
        names = ["", *names]  # R's write.table gives the index no cell in the header.
    last = max(j for j, name in enumerate(names) if name)
    if (long := filled[len(names) :].any(axis=0)).any():
        raise _ragged(lines[long.argmax()], "more", len(names))
    # pandas fills a short row with blanks, which would pass for answers that were not given.
    if len(doubtful := np.flatnonzero(kept & ~filled[last] & (spans == 1))):
        texts, mark = body.split(b"\n"), sep.encode()
        for line in lines[doubtful]:
            if sep == " " or texts[line - above - 1].count(mark) < last:
                raise _ragged(line, "fewer", last + 1)
    used = [(name or f"Unnamed: {j}", j) for j, name in enumerate(names) if name or filled[j].any()]
    if repeated := sorted({name for name in names if name and names.count(name) > 1}):
        raise ValueError(f"the header repeats {some(repeated)}. Rename the columns.")
    return Records({name: cells[j] for name, j in used}, lines).rows(kept)


def _ragged(line: int, how: str, width: int) -> ValueError:
    return ValueError(f"line {line} has {how} cells than the header's {width}. {_REMEDY}")


def _header(opening: str, sep: str | None, truth: str) -> tuple[str, list[str], int, int]:
    """The separator, the names, the header's last line, and the most cells in an early row."""
    firsts: list[list[str]] = []
    for separator in sep or _SEPARATORS:
        lines = (line.strip(" ") + "\n" for line in opening.split("\n")[:2000])
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = ([cell.strip() for cell in row] for row in reader if any(map(str.strip, row)))
        early = [(row, reader.line_num) for row in itertools.islice(rows, 30)]
        # Split at spaces, a line such as "true label,model" has a cell "true" too.
        if separator == " " and any(row[1:] for row in firsts):
            break
        firsts += [row for row, _ in early[:1]]
        for row, line in early:
            if truth in row and sum(map(bool, row)) > 1:
                return separator, row, line, max(len(row) for row, _ in early)
    raise ValueError(
        f"there is no column {truth!r} beside others; the first row has "
        f"{some(max(firsts, key=len, default=[]), 30) or 'nothing'}. Name one of the header's "
        f"columns as the truth, or give {option('sep', '|')} or the like."
    )


def _cells(
    body: bytes, sep: str, width: int, above: int, plain: Collection[int]
) -> tuple[list[Column], Array]:
    """The columns, and the number of lines that each row takes."""
    numbered = sep.join(map(str, range(width))).encode() + b"\n" + body

    def parsed(floats: Collection[int] = (), rows: int | None = None) -> list[Column]:
        with pd.read_csv(
            io.BytesIO(numbered),
            sep=r"\s+" if sep == " " else sep,
            dtype={str(j): float if j in floats else object for j in range(width)},
            na_values=[""],
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            nrows=rows,
            chunksize=_CHUNK // width + 1,
        ) as chunks:
            parts = [[Column.of(x.to_numpy()) for _, x in chunk.items()] for chunk in chunks]
        return [_joined([part.pop(0) for part in parts]) for _ in range(width)]

    try:
        # As text, a million different scores would take ten times the memory.
        floats = {
            j
            for j, (_, values) in enumerate(parsed(rows=2000))
            if len(values) > 500 and j not in plain and all(map(_DECIMAL.fullmatch, values))
        }
        try:
            columns = parsed(floats)
        except ValueError:  # One of them has text further down.
            columns = parsed()
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+), saw", str(error)):
            raise _ragged(int(found[1]) + above - 1, "more", width - 1) from None
        found = re.search(r"at row (\d+)", str(error))
        where = f"line {int(found[1]) + above}" if found else "a row"
        raise ValueError(
            f"{where} cannot be split into cells. Check its quotation marks."
        ) from None
    spans = np.ones(len(columns[0].codes), dtype=np.int32)
    for j, column in enumerate(columns):
        if column.values.dtype == object:
            if any(breaks := [text.count("\n") for text in column.values]):
                spans += np.append(breaks, 0)[column.codes]
            columns[j] = column.mapped([text.strip() or None for text in column.values])
    return columns, spans


def _joined(parts: list[Column]) -> Column:
    codes, values = Column.of(np.concatenate([part.values for part in parts]))
    own = np.split(codes, np.cumsum([len(part.values) for part in parts])[:-1])
    rows = [np.append(x, np.int32(-1))[part.codes] for x, part in zip(own, parts, strict=True)]
    return Column(np.concatenate(rows), values)
