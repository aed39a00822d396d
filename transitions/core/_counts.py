"""From a table of counts to a transition."""

from typing import Any

import numpy as np

from lp.numerics.types import Array
from transitions.core import _exact
from transitions.core._axis import listing
from transitions.core._errors import OrientationWarning, check_flag, check_number, warn
from transitions.core._exact import defer
from transitions.core._numbers import EPSILON, Table, rational
from transitions.core._stochastic import renormalised
from transitions.core._transition import Transition, trusted
from transitions.core.margins import TOTAL, find_margins, kept


def without_margins(table: Table, margins: Any) -> Table:
    """The table without the margins that are beyond doubt; with ``margins``, without any."""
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
    dropped = [margin for margin in found if margin.is_sure or margins]
    if dropped:
        rows, columns = (kept(dropped, side, axis.size) for side, axis in axes.items())
        block = np.ix_(rows, columns)
        rationals = None if table.rationals is None else table.rationals[block]
        sides = table.rows.take(rows), table.columns.take(columns)
        table = Table(table.name, table.values[block], rationals, *sides, table.epsilon)
    if doubt := next((margin for margin in found if margin not in dropped), None):
        warn(
            f"The {doubt.side[:-1]} {axes[doubt.side].keys[doubt.position]!r} of {table.name} "
            f"{doubt.cause}. It was taken as data, in a table of {table.rows.size} rows and "
            f"{table.columns.size} columns. Give margins=True to leave it out, or margins=False "
            "if it is data.",
            OrientationWarning,
        )
    elif named := [
        x for x in (table.rows.keys[-1], table.columns.keys[-1]) if TOTAL.fullmatch(str(x))
    ]:
        warn(
            f"{named[0]!r} in {table.name} is named like a total, but does not add up, "
            "so it was taken as data. Drop it, or give margins=False if it is data.",
            OrientationWarning,
        )
    return table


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


def from_count_table(table: Table, inputs_on: str, smoothing: Any) -> Transition:
    amount = check_number(smoothing, "smoothing", 0)
    table.refuse(table.values < 0, "a count cannot be negative")
    table = table.transposed() if inputs_on == "rows" else table
    whole = bool((table.values % 1 == 0).all() and table.values.max() < 2**53)
    counts = table.values.astype(np.int64) if whole else table.values
    exact = defer(
        _exact.frequencies,
        counts if whole and table.rationals is None else table.rationals,
        rational(int(amount) if amount.is_integer() else smoothing),
    )
    matrix = frequencies(table, amount)
    return trusted(
        matrix, table.columns, table.rows, exact, EPSILON if whole else table.epsilon, counts
    )
