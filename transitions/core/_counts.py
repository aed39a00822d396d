"""From a table of counts to a transition."""

from typing import Any

import numpy as np

from lp.types import Array
from transitions.core import _exact
from transitions.core._axis import listing
from transitions.core._errors import check_number
from transitions.core._exact import defer
from transitions.core._numbers import EPSILON, Table, rational
from transitions.core._stochastic import renormalised
from transitions.core._transition import Transition, trusted


def refuse_margins(table: Table) -> None:
    """Refuse totals, as of ``pandas.crosstab(margins=True)``, or a file's index, among counts."""
    if table.columns.keys[0] == "Unnamed: 0":
        raise ValueError(
            f"The column 'Unnamed: 0' of {table.name} holds a file's row labels. "
            "Read the file with index_col=0, or with transitions.read_csv."
        )
    for side, part in (("row", table), ("column", table.transposed())):
        label, values = part.rows.keys[-1], part.values
        named = str(label).lower() in ("all", "sum", "total", "totals")
        if named and np.allclose(values[:-1].sum(axis=0), values[-1]):
            raise ValueError(f"The {side} {label!r} of {table.name} holds totals. Drop it.")


def frequencies(table: Table, smoothing: float) -> Array:
    """Counts with inputs on columns, smoothed and normalised."""
    values = table.values + smoothing
    largest = values.max(axis=0)
    if not largest.all():
        empty = listing(table.columns.keys[int(j)] for j in np.flatnonzero(largest == 0))
        raise ValueError(
            f"{table.name} has no counts for input {empty}. "
            "Drop it, or give smoothing above 0 to add that much to every count."
        )
    return renormalised(values / largest if largest.max() > 1e300 else values)


def from_count_table(table: Table, inputs_on: str, smoothing: Any) -> Transition:
    amount = check_number(smoothing, "smoothing", 0)
    table.refuse(table.values < 0, "a count cannot be negative")
    refuse_margins(table)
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
