"""The reader of tables, and how it tells which side holds the inputs."""

import re
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from lp.numerics.types import Array
from transitions.core import (
    Axis,
    Transition,
    check_choice,
    from_count_table,
    from_numbers,
    from_saved,
    is_saved,
    listing,
    read_table,
)
from transitions.core.margins import SIDES, along, is_whole, other
from transitions.io._cells import split
from transitions.io._layout import Layout, counts_up, find_layout, refuse_doubtful_edge
from transitions.io._options import FOR_LISTS, LABELS_OF, Options, Source, option, read_file
from transitions.io._sheet import Sheet
from transitions.io._summaries import without_margins
from transitions.io._values import (
    are_shares,
    distribution_sides,
    is_number,
    read_ratios,
    read_values,
    refuse_mixed_percentages,
    sums_to,
)

_FOUR_CELLS = ("tn", "fp", "fn", "tp")
_CELL_NAME = re.compile(r"(t|f)(?:rue|alse)?[ _.-]?(p|n)(?:os|eg|ositives?|egatives?)?")
_CELL = re.compile(r"pred.*(ref|tru|act|obs)|(ref|tru|act|obs).*pred", re.IGNORECASE)


class Reading(NamedTuple):
    """A file's transition, the side that held its inputs, and what was left out of it."""

    transition: Transition
    side: str
    margins: tuple[str, ...] = ()
    empty: tuple[Hashable, ...] = ()


def read_csv(
    path: Source,
    *,
    inputs_on: str | None = None,
    header: bool | None = None,
    index: bool | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
    margins: bool | None = None,
    smoothing: Any = 0,
    drop_empty: bool = False,
) -> Transition:
    """Read a table of counts, probabilities or percentages.

    Titles and margins are left out. A table that can be read in two ways is refused, with the
    option that settles it.

    Parameters
    ----------
    path : path or open text file
        The file to read.
    inputs_on : {"rows", "columns"}, optional
        Where the inputs (parameters, true classes) are. It can be left out if exactly one of
        the two sides sums to 1. A file from ``to_csv``, or of tn, fp, fn and tp, says so itself.
    header, index : bool, optional
        Whether the first row, or the first column, holds labels.
    sep : str, optional
        The character between cells. By default a comma, a semicolon, a tab or spaces.
    decimal : {".", ","}, optional
        The decimal mark; the other one may group thousands.
    encoding : str
        Of the file at ``path``.
    margins : bool, optional
        True leaves out all first or last lines that are the sum of the others or score the
        diagonal, and False none. By default they are left out where that is beyond doubt.
    smoothing : float
        Added to every count.
    drop_empty : bool
        Leave out the inputs that have no counts.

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
    text = {"sep": sep, "decimal": decimal, "encoding": encoding}
    layout = {"header": header, "index": index, "margins": margins}
    empty = {"smoothing": smoothing, "drop_empty": drop_empty}
    return read_oriented(path, inputs_on, **text, **layout, **empty).transition


def read_oriented(path: Source, inputs_on: str | None, **keywords: Any) -> Reading:
    """As ``read_csv``, with an account of how the file was read."""
    check_choice(inputs_on, "inputs_on", (*SIDES, None))
    options = Options(**keywords)

    def read(text: str, _: list[str]) -> Reading:
        if is_saved(text):
            return Reading(from_saved(text, options.sep, options.smoothing), "columns")
        sheet = split(text, options.sep)
        try:
            return _read_sheet(sheet, inputs_on, options)
        except ValueError as error:
            if _may_be_a_list(sheet) and FOR_LISTS not in str(error):
                error.args = (f"{error} {FOR_LISTS}",)
            raise

    return read_file(path, options.encoding, read)


def _read_sheet(sheet: Sheet, inputs_on: str | None, options: Options) -> Reading:
    layout = find_layout(sheet, options)
    if (cells := _four_cells(layout)) is not None:
        values = read_values(cells, options.decimal)
        cells.refuse(np.isnan(values), ". Write 0 if that is meant.")
        return _oriented(Layout(cells, {}, ""), values.reshape(2, 2), "rows", options)
    values = read_values(layout.body, options.decimal)
    if not are_shares(np.nan_to_num(values)) and options.index is None:
        _refuse_list(layout)
    layout, values, margins = without_margins(layout, values, options.margins)
    refuse_mixed_percentages(layout.body, values)
    if not are_shares(values):
        _refuse_unlabelled(layout, values, options)
    reading = _oriented(layout, values, inputs_on or _only(distribution_sides(values)), options)
    return reading._replace(margins=tuple(margins))


def _may_be_a_list(sheet: Sheet) -> bool:
    """Whether words head columns of which one repeats itself, as a column of classes does."""
    head, columns = sheet.cells[0], sheet.cells[1:].T
    is_table = any(map(is_number, head)) or bool(set(head[1:]) & set(columns[:1].flat) - {""})
    return not is_table and any(len(set(x)) < len(x) for x in columns)


def _refuse_list(layout: Layout) -> None:
    """Refuse counts that are a list of samples, or a table strung out along one line."""
    cells, header = layout.body.cells, layout.labels.get("columns", [])
    if len(cells) == 1 < cells.shape[1] or sum(map(bool, map(_CELL.search, header))) > 3:
        raise ValueError(
            f"{layout.body.place('rows', 0)} seems to hold all the cells of a table. Write a line "
            "for each true class and a column for each answer, without scores."
        )
    # Lists of classes repeat 0, 1, ... or 1, 2, ...
    columns = (sorted(set(x), key=lambda cell: (len(cell), cell)) for x in cells.T[:3])
    if sum(counts_up(x) and len(x) < len(cells) for x in columns) > 1:
        if header and not set(header) & set(layout.labels.get("rows", ())):
            if_table = option("index", "rows" in layout.labels)
            raise ValueError(
                f"its columns repeat a few classes. {FOR_LISTS} If it is a table, give {if_table}."
            )
        if not layout.labels and len(cells) > cells.shape[1]:
            raise ValueError(
                "its columns repeat a few classes, and have no names. Add a first line such as "
                f"truth,model. {FOR_LISTS} If it is a table, label its rows and columns."
            )


def _refuse_unlabelled(layout: Layout, values: Array, options: Options) -> None:
    """Refuse an oblong table whose first row or column of numbers could be labels."""
    for side in SIDES if len(set(values.shape)) > 1 else ():
        edge = along(side, values)[:, 0]
        is_open = side not in layout.labels and getattr(options, LABELS_OF[side]) is None
        # Where neither side has labels, only the longer one can have lost them among its data.
        is_longer = along(side, values).shape[1] > len(edge) or layout.labels
        if is_open and is_longer and is_whole(edge) and len(set(edge)) == len(edge):
            refuse_doubtful_edge(layout.body, other(side))


def _four_cells(layout: Layout) -> Sheet | None:
    """The cells that are labelled tn, fp, fn and tp, in that order, if there are such labels."""
    for side, labels in layout.labels.items():
        matches = (_CELL_NAME.fullmatch(label.lower()) for label in labels)
        names = [match[1] + match[2] if match else "" for match in matches]
        if sorted(filter(None, names)) != sorted(_FOUR_CELLS):
            continue
        if (tables := along(side, layout.body.cells).shape[1]) > 1:
            models = layout.labels.get(other(side))
            raise ValueError(
                f"it holds {tables} tables{f' ({listing(models)})' if models else ''}, each a "
                f"{other(side)[:-1]} of tn, fp, fn and tp. Save each in a file of its own, "
                "with those labels."
            )
        order = np.array([names.index(name) for name in _FOUR_CELLS])
        return layout.body[order, :] if side == "rows" else layout.body[:, order]
    return None


def _oriented(layout: Layout, values: Array, side: str, options: Options) -> Reading:
    labelled = layout.axes() if layout.labels else map(Axis, values.shape)
    axes = dict(zip(SIDES, labelled, strict=True))
    live, inputs = options.live(along(side, values), axes[side])
    empty = tuple(axes[side].keys[i] for i in np.flatnonzero(~live).tolist())
    lines, outputs = along(side, values)[live], axes[other(side)]
    if is_whole(values) and (options.smoothing or not sums_to(1, lines, "rows").all()):
        table = read_table(lines, "the table", ("inputs", inputs), ("outputs", outputs))
        return Reading(from_count_table(table, "rows", options.smoothing), side, empty=empty)
    if options.smoothing:
        raise ValueError("smoothing is added to counts, but the table has decimals. Leave it out.")
    _check_sums(layout, lines, side, np.flatnonzero(live))
    if (ratios := read_ratios(layout.body.cells)) is not None:
        lines = along(side, ratios.reshape(values.shape))[live]
    return Reading(from_numbers(lines.T / lines.sum(axis=1), inputs, outputs), side, empty=empty)


def _only(sides: list[str]) -> str:
    if len(sides) != 1:
        which = "both the rows and the columns" if sides else "neither the rows nor the columns"
        raise ValueError(
            f"{which} sum to 1, so say where the inputs (the true classes) are: "
            f"{option('inputs_on', 'rows')} or {option('inputs_on', 'columns')}."
        )
    return sides[0]


def _check_sums(layout: Layout, lines: Array, side: str, positions: Array) -> None:
    """Weights are normalised, but shares that miss their total are a slip or a wrong side."""
    for total in (1, 100):
        good = sums_to(total, lines, "rows")
        if good.all():
            return
        if sums_to(total, lines, "columns").all():
            raise ValueError(
                f"the inputs were said to be on the {side}, but it is the {other(side)} that sum "
                f"to {total}. Give {option('inputs_on', other(side))}."
            )
        joint = sums_to(total, lines.reshape(1, -1), "rows").all()
        if good.mean() >= 0.5 or (total == 1 and lines.max() <= 1 and not joint):
            i = int(np.argmin(good))
            raise ValueError(
                f"{layout.describe(side, positions[i])} sums to {lines[i].sum():.6g}, which is "
                f"further from {total} than rounding explains. Correct it, or normalise such "
                "weights with Transition.from_counts."
            )
