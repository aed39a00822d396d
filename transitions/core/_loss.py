"""Loss matrices."""

from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from lp.numerics.types import Array
from transitions.core._axis import Axis
from transitions.core._display import Corner, Shown, html_view, table_text
from transitions.core._errors import check_integer, check_size
from transitions.core._numbers import Table, fractions, frozen, read_table
from transitions.core._stochastic import not_rational

LossLike: TypeAlias = Any  # a Loss, nested lists, an array, a DataFrame


class Loss(Shown):
    """An immutable table of losses, ``matrix[action, parameter]``.

    Parameters
    ----------
    matrix : nested lists, array or DataFrame, shape (actions, parameters)
        Any finite numbers. Integers, Fractions and sympy rationals are also kept exactly.
    actions, parameters : sequence of labels, optional
        By default a DataFrame's own.

    Examples
    --------
    >>> import transitions as tr
    >>> tr.Loss([[1, 1], [10, 0]], actions=["treat", "wait"], parameters=["ill", "well"])
    Loss (2 actions, 2 parameters on columns)
          ill well
    treat   1    1
    wait   10    0
    """

    _table: Table

    def __init__(self, matrix: LossLike, *, actions: Any = None, parameters: Any = None) -> None:
        if isinstance(matrix, Loss):
            old = matrix._table
            actions, rows = old.rows.relabelled(actions, "actions")
            parameters, columns = old.columns.relabelled(parameters, "parameters")
            matrix = (old.values if old.rationals is None else old.rationals)[rows][:, columns]
        table = read_table(matrix, "matrix", ("actions", actions), ("parameters", parameters))
        self.__dict__["_table"] = table

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A Loss is immutable. Make a new one.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    @classmethod
    def zero_one(cls, k: Any) -> "Loss":
        """The loss of guessing the parameter.

        Parameters
        ----------
        k : int or sequence of labels
            The parameters, or their number.

        Returns
        -------
        Loss
            0 for the right guess and 1 for any other.
        """
        axis = classes(k)
        guesses = Axis(axis.size, axis.labels)
        return cls(1 - np.eye(axis.size, dtype=int), actions=guesses, parameters=axis)

    @property
    def matrix(self) -> Array:
        """The losses as a read-only array."""
        return frozen(self._table.values)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of actions and of parameters."""
        return self._table.rows.size, self._table.columns.size

    @property
    def actions(self) -> Sequence[Hashable] | None:
        """The labels of the rows, or None."""
        return self._table.rows.labels

    @property
    def parameters(self) -> Sequence[Hashable] | None:
        """The labels of the columns, or None."""
        return self._table.columns.labels

    @property
    def is_exact(self) -> bool:
        """Whether the entries are known as rationals."""
        return self._table.rationals is not None

    @property
    def fractions(self) -> Array:
        """The entries as a read-only array of Fractions. Refused unless ``is_exact``."""
        if self._table.rationals is None:
            raise not_rational("The loss")
        return frozen(fractions(self._table.rationals))

    def to_frame(self) -> pd.DataFrame:
        """The matrix as a DataFrame.

        Returns
        -------
        DataFrame
            With actions on the rows.
        """
        table = self._table
        return pd.DataFrame(table.values, table.rows.index(), table.columns.index(), copy=True)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.matrix, dtype=dtype, copy=copy)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Loss):
            return NotImplemented
        same_labels = (self.actions, self.parameters) == (other.actions, other.parameters)
        if self.is_exact and other.is_exact:
            return same_labels and np.array_equal(self.fractions, other.fractions)
        return same_labels and np.array_equal(self.matrix, other.matrix)

    def __hash__(self) -> int:
        return hash((self.shape, self.actions, self.parameters))

    def _corner(self) -> Corner:
        table = self._table
        entries = table.values if table.rationals is None else table.rationals
        return Corner.of(entries, table.rows, table.columns)

    def _text(self) -> str:
        return f"{self._title()}\n{table_text(self._corner())}"

    def _repr_html_(self) -> str:
        return html_view(self._title(), tables={"": self._corner()})

    def _title(self) -> str:
        return "Loss ({} actions, {} parameters on columns)".format(*self.shape)


def classes(k: Any, name: str = "k") -> Axis:
    """The axis for a number of classes or a list of their labels."""
    if isinstance(k, Axis) or hasattr(k, "__iter__"):
        axis = Axis.of(k, None, name)
    else:
        axis = Axis(check_integer(k, name))
    if not axis.size:
        raise ValueError(f"{name} is empty: it needs at least one label.")
    check_size(axis.size**2, f"A table over {axis.size} classes", "Use fewer classes.")
    return axis


def as_loss(value: LossLike, parameters: Axis, name: str = "loss") -> Loss:
    """Check a user's argument ``name``, and put its columns in the order of ``parameters``."""
    table = value._table if isinstance(value, Loss) else read_table(value, name)
    order = parameters.order_of(table.columns, "the parameters", f"the columns of {name}")
    entries = table.values if table.rationals is None else table.rationals
    return Loss(
        entries[:, order],
        actions=table.rows,
        parameters=parameters.merged(table.columns.take(order)),
    )
