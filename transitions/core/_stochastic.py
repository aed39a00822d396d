"""What it takes for numbers to be probabilities or counts."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lp.numerics.types import Array
from transitions.core import _symbols
from transitions.core._axis import Axis, refuse_masked
from transitions.core._distribution import axis_of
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


def renormalised(values: Array) -> Array:
    clipped = np.maximum(values, 0.0)
    clipped /= clipped.sum(axis=0)
    return clipped


def distributions(table: Table, side: str) -> Array:
    """The table with inputs on columns, if its ``"rows"`` or ``"columns"`` are distributions."""
    table.refuse(_negative(table), "a probability cannot be negative")
    table = table.transposed() if side == "rows" else table
    off = _off_one(table, 0)
    if not off.any():
        return renormalised(table.values)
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


def _read_prior(
    prior: Any, axis: Axis, name: str, over: str, symbols: bool = False
) -> tuple[Table, Array]:
    """A vector as a table of one column, and the order that lines it up with ``axis``."""
    read = partial(read_table, symbols=symbols)
    if (carried := axis_of(prior)) is not None:
        table = read(prior[:, None], name, (name, carried))
    elif isinstance(prior, Mapping) and prior:
        # Not through a Series: pandas turns the keys 0, 1, ... into an index without labels.
        table = read([[value] for value in prior.values()], name, (name, list(prior)))
    elif isinstance(prior, pd.Series):
        table = read(prior.to_frame(0), name)
    elif dimensions(prior) == 1:
        refuse_masked(prior, name)
        column = prior[:, None] if isinstance(prior, np.ndarray) else [[value] for value in prior]
        table = read(column, name)
    else:
        raise ValueError(
            f'{name} must be "uniform" or one probability for each of the {axis.size} {over}; '
            f"got {prior!r:.60}."
        )
    keys = table.rows.labels
    if carried is None and axis.labels is None and keys and set(keys) == set(axis.keys):
        axis = Axis(axis.size, tuple(axis.keys))  # {1: ..., 0: ...} names the positions.
    order = axis.order_of(table.rows, f"the {over}", f"the entries of {name}")
    return table, order


def as_prior(
    prior: Any, axis: Axis, name: str = "prior", *, exact: bool = False, over: str = "parameters"
) -> Array:
    """``"uniform"``, a vector, a Series or a dict, as a distribution in the order of ``axis``."""
    if isinstance(prior, str) and prior == "uniform":
        weights = fractions(np.ones(axis.size, dtype=int)) if exact else np.ones(axis.size)
        return weights / axis.size
    table, order = _read_prior(prior, axis, name, over)
    table.refuse(_negative(table), "a probability cannot be negative")
    if _off_one(table, 0).any():
        total = sum((table.values if table.rationals is None else table.rationals)[:, 0].tolist())
        raise ValueError(f"{name} must sum to 1, but sums to {total}. Divide it by its sum.")
    if not exact:
        return renormalised(table.values)[order, 0]
    if table.rationals is None:
        raise not_rational(name)
    return fractions(table.rationals[order, 0])


def not_rational(name: str) -> ValueError:
    return ValueError(
        f"{name} holds floats, and an exact answer needs rationals. Give Fractions, such as "
        'Fraction("0.1"), sympy rationals, or integer counts through Transition.from_counts.'
    )


def symbolic_prior(prior: Any, axis: Axis, name: str, over: str = "parameters") -> Array:
    """A prior, which may hold symbols, as sympy expressions."""
    if not _symbols.holds_symbols(prior):
        weights, exact = prior_both_ways(prior, axis, name, over=over)
        return _symbols.expressions(weights if exact is None else exact)
    table, order = _read_prior(prior, axis, name, over, symbols=True)
    assert table.symbolic is not None
    _symbols.check_distributions(table.symbolic, table.columns, name)
    return table.symbolic[order, 0]


def prior_both_ways(
    prior: Any, axis: Axis, name: str = "prior", **options: Any
) -> tuple[Array, Array | None]:
    """A prior as floats, and as Fractions if it is rational."""
    weights = as_prior(prior, axis, name, **options)
    try:
        return weights, as_prior(prior, axis, name, exact=True, **options)
    except ValueError:
        return weights, None
