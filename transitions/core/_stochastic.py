"""What it takes for numbers to be probabilities or counts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lp.types import Array
from transitions.core._axis import Axis, listing
from transitions.core._numbers import Table, dimensions, fractions, read_table


def _slack(table: Table) -> float:
    """Half the digits of the dtype: rounding stays within this, and a mistake does not."""
    return table.epsilon**0.5


def _off_one(table: Table, axis: int) -> Array:
    if table.rationals is not None:
        return table.rationals.astype(object).sum(axis=axis) != 1
    with np.errstate(over="ignore"):
        return np.abs(table.values.sum(axis=axis) - 1) > _slack(table)


def _negative(table: Table) -> Array:
    return table.values < -_slack(table) if table.rationals is None else table.rationals < 0


def _renormalised(values: Array) -> Array:
    clipped = np.maximum(values, 0.0)
    clipped /= clipped.sum(axis=0)
    return clipped


def distributions(table: Table, side: str) -> Array:
    """The table with inputs on columns, if its ``"rows"`` or ``"columns"`` are distributions."""
    table.refuse(_negative(table), "a probability cannot be negative")
    table = table.transposed() if side == "rows" else table
    off = _off_one(table, 0)
    if not off.any():
        return _renormalised(table.values)
    if not _off_one(table, 1).any():
        remedy = (
            "Its rows do: use Transition.from_rows."
            if side == "columns"
            else "Its columns do: use Transition(matrix)."
        )
    else:
        remedy = (
            "For counts, percentages or rounded values use "
            "Transition.from_counts(table, inputs_on=...), which normalises."
        )
    j = int(np.argmax(off))
    column = (table.values if table.rationals is None else table.rationals)[:, j]
    raise ValueError(
        f"The {side} of {table.name} must each sum to 1, but {side[:-1]} "
        f"{table.columns.keys[j]!r} sums to {sum(column.tolist())}. {remedy}"
    )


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
    return _renormalised(values / largest if largest.max() > 1e300 else values)


def as_prior(
    prior: Any, axis: Axis, name: str = "prior", *, exact: bool = False, over: str = "parameters"
) -> Array:
    """``"uniform"``, a vector, a Series or a dict, as a distribution in the order of ``axis``."""
    if isinstance(prior, str) and prior == "uniform":
        weights = fractions(np.ones(axis.size, dtype=int)) if exact else np.ones(axis.size)
        return weights / axis.size
    if isinstance(prior, Mapping) and prior:
        # Not through a Series: pandas turns the keys 0, 1, ... into an index without labels.
        table = read_table([[value] for value in prior.values()], name, (name, list(prior)))
    elif isinstance(prior, pd.Series):
        table = read_table(prior.to_frame(0), name)
    elif dimensions(prior) == 1:
        column = prior[:, None] if isinstance(prior, np.ndarray) else [[value] for value in prior]
        table = read_table(column, name)
    else:
        raise ValueError(
            f'{name} must be "uniform" or one probability for each of the {axis.size} {over}; '
            f"got {prior!r:.60}."
        )
    if axis.labels is None and table.rows.labels and set(table.rows.labels) == set(axis.keys):
        axis = Axis(axis.size, tuple(axis.keys))  # {1: ..., 0: ...} names the positions.
    order = axis.order_of(table.rows, f"the {over}", f"the entries of {name}")
    table.refuse(_negative(table), "a probability cannot be negative")
    if _off_one(table, 0).any():
        total = sum((table.values if table.rationals is None else table.rationals)[:, 0].tolist())
        raise ValueError(f"{name} must sum to 1, but sums to {total}. Divide it by its sum.")
    if not exact:
        return _renormalised(table.values)[order, 0]
    if table.rationals is None:
        raise not_rational(name)
    return fractions(table.rationals[order, 0])


def not_rational(name: str) -> ValueError:
    return ValueError(
        f"{name} holds floats, and an exact answer needs rationals. Give Fractions, such as "
        'Fraction("0.1"), sympy rationals, or integer counts through Transition.from_counts.'
    )


def prior_both_ways(
    prior: Any, axis: Axis, name: str = "prior", **options: Any
) -> tuple[Array, Array | None]:
    """A prior as floats, and as Fractions if it is rational."""
    weights = as_prior(prior, axis, name, **options)
    try:
        return weights, as_prior(prior, axis, name, exact=True, **options)
    except ValueError:
        return weights, None
