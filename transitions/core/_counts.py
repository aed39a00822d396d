"""Tables of counts: counting samples, leaving out margins, and normalising."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lp.numerics.types import Array
from transitions.core._axis import Axis, listing, tabulate
from transitions.core._errors import check_flag, check_size
from transitions.core._numbers import Table, read_table
from transitions.core._stochastic import renormalised
from transitions.core.margins import TOTAL, find_margins, kept


def without_margins(table: Table, margins: Any) -> Table:
    """The table without its margins. A doubtful one is refused, unless ``margins`` says."""
    if table.columns.keys[0] == "Unnamed: 0":
        raise ValueError(
            f"The column 'Unnamed: 0' of {table.name} holds a file's row labels. "
            "Read the file with index_col=0, or with transitions.read_csv."
        )
    if margins is not None and not check_flag(margins, "margins"):
        return table
    table.refuse(table.values < 0, "a count cannot be negative")
    axes = {"rows": table.rows, "columns": table.columns}
    found = find_margins(table.values, {side: axis.labels for side, axis in axes.items()})
    if not margins and (doubt := next((x for x in found if not x.is_sure), None)):
        raise ValueError(
            f"The {doubt.side[:-1]} {axes[doubt.side].keys[doubt.position]!r} of {table.name} "
            f"{doubt.cause}. Give margins=True to leave it out, or margins=False if it is data."
        )
    if found:
        rows, columns = (kept(found, side, axis.size) for side, axis in axes.items())
        block = np.ix_(rows, columns)
        rationals = None if table.rationals is None else table.rationals[block]
        sides = table.rows.take(rows), table.columns.take(columns)
        table = Table(table.name, table.values[block], rationals, *sides, table.epsilon)
    for label in (table.rows.keys[-1], table.columns.keys[-1]):
        if TOTAL.fullmatch(str(label)):
            raise ValueError(
                f"{label!r} in {table.name} is named like a total, but does not add up. "
                "Drop it, or give margins=False if it is data."
            )
    return table


def count_pairs(x: Any, y: Any, inputs: Any, outputs: Any) -> Table:
    """How often each output ``y[i]`` came with each input ``x[i]``, with inputs on columns."""
    x, y = (list(v) if isinstance(v, Iterator) else v for v in (x, y))
    (in_axis, columns), (out_axis, rows) = (
        tabulate(x, inputs, "x", "inputs"),
        tabulate(y, outputs, "y", "outputs"),
    )
    if len(rows) != len(columns):
        raise ValueError(f"x and y must pair up, but have {len(columns)} and {len(rows)} entries.")
    if outputs is None and _are_measurements(out_axis, in_axis, len(rows)):
        raise ValueError(
            f"y has {out_axis.size:,} different values among {len(rows):,}, as scores do, and "
            "counting each as an outcome would make noise look informative. For scores use "
            "transitions.from_predictions. If each value is an outcome, list them in outputs."
        )
    if inputs is None and _are_measurements(in_axis, out_axis, len(rows)):
        raise ValueError(
            f"x has {in_axis.size:,} different values among {len(rows):,}, too few samples of each "
            "to count. Bin them, or list them in inputs. Scores go second, in from_predictions."
        )
    check_size(out_axis.size * in_axis.size, "The table of x against y", "Bin the values.")
    counts = np.zeros((out_axis.size, in_axis.size), dtype=np.int64)
    np.add.at(counts, (rows, columns), 1)
    return read_table(counts, "The sample", ("outputs", out_axis), ("inputs", in_axis))


def _are_measurements(seen: Axis, other: Axis, samples: int) -> bool:
    """Whether the values have decimals, and repeat too seldom to be a few classes."""
    has_decimals = any(isinstance(value, float) and value % 1 for value in seen.keys)
    seldom = seen.size > max(10, samples**0.5) or seen.size == samples > other.size
    return has_decimals and seldom and not set(seen.keys) <= set(other.keys)


def frequencies(table: Table, smoothing: float) -> Array:
    """Counts with inputs on columns, smoothed and normalised."""
    values = table.values + smoothing
    largest = values.max(axis=0)
    if not largest.all():
        empty = listing((table.columns.keys[int(j)] for j in np.flatnonzero(largest == 0)), 1000)
        raise ValueError(
            f"{table.name} has no counts for input {empty}. "
            "Drop it, or give smoothing above 0 to add that much to every count."
        )
    return renormalised(values / largest if largest.max() > 1e300 else values)
