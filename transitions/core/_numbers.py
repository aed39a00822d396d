"""Reading a user's numbers: as floats, and as Fractions too when they are rational."""

import numbers
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from scipy import sparse

from lp.numerics.types import Array
from transitions.core._axis import Axis, plain, refuse_masked
from transitions.core._errors import check_size
from transitions.core._symbols import check_symbolic_size, expressions, is_symbolic, symbols_in

EPSILON = float(np.finfo(float).eps)


def rational(value: Any) -> Fraction | None:
    """An integer, Fraction, Decimal or sympy rational as a Fraction; None for anything else."""
    if isinstance(value, numbers.Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if isinstance(value, Decimal) and value.is_finite():
        return Fraction(value)
    return Fraction(int(value)) if isinstance(value, np.bool_) else None


def fractions(values: Array) -> Array:
    """An array of rationals as an object array of Fractions."""
    if values.dtype.kind in "iu":  # Counts repeat, and a Fraction is slow to make.
        distinct, where = np.unique(values, return_inverse=True)
        return fractions(distinct.astype(object))[where.reshape(values.shape)]
    return np.frompyfunc(rational, 1, 1)(values)


def _is_sympy_matrix(value: Any) -> bool:
    return type(value).__module__.startswith("sympy.") and hasattr(value, "tolist")


def dimensions(value: Any) -> int:
    """As ``np.ndim``, but a sympy vector has 1 and ragged lists have 2."""
    if _is_sympy_matrix(value):
        return 1 if 1 in value.shape else len(value.shape)
    try:
        return int(np.ndim(value))
    except ValueError:
        return 2


def frozen(array: Array) -> Array:
    """A view that cannot be written to, nor made writeable."""
    array.flags.writeable = False
    if array.flags.owndata:
        return array.view()
    # numpy lets a view be made writeable if the array behind it is; this hides that array.
    return np.lib.stride_tricks.as_strided(array, writeable=False)


@dataclass(frozen=True)
class Table:
    """A finite real matrix, copied from the user's argument ``name``."""

    name: str
    values: Array
    rationals: Array | None  # integers or Fractions, if every entry was rational
    rows: Axis
    columns: Axis
    epsilon: float  # of the dtype that it came in
    symbolic: Array | None = None  # sympy expressions, if any entry has a symbol

    def transposed(self) -> "Table":
        rationals, symbolic = (x if x is None else x.T for x in (self.rationals, self.symbolic))
        sides = self.columns, self.rows
        return Table(self.name, self.values.T, rationals, *sides, self.epsilon, symbolic)

    def refuse(self, bad: Array, problem: str) -> None:
        """Raise at the first entry that ``bad`` marks, if there is one."""
        if bad.any():
            i, j = np.argwhere(bad)[0]
            entry = (self.values if self.rationals is None else self.rationals)[i, j]
            _refuse(self.name, str(entry), self.rows.keys[i], self.columns.keys[j], problem)


def _refuse(name: str, entry: str, row: Any, column: Any, problem: str) -> NoReturn:
    raise ValueError(f"{name} has {entry} in row {row!r}, column {column!r}: {problem}.")


def _array(matrix: Any, name: str) -> Array:
    if sparse.issparse(matrix):
        check_size(int(np.prod(matrix.shape, dtype=object)), name, "Merge or drop outcomes.")
        matrix = matrix.toarray()
    refuse_masked(matrix, name)
    first = matrix[0] if isinstance(matrix, list | tuple) and matrix else matrix
    if type(first).__module__.startswith("dit."):  # It has a length, and is no sequence.
        raise ValueError(
            f"{name} must be a matrix, not a dit Distribution. Condition a joint one on the input, "
            "and give Transition.from_rows the pmf of each result, over the same outcomes."
        )
    try:
        array = np.asarray(matrix.tolist() if _is_sympy_matrix(matrix) else matrix)
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths.") from None
    if array.ndim != 2:
        got = f"shape {array.shape}" if array.ndim else f"a {type(matrix).__name__}"
        raise ValueError(f"{name} must be a two-dimensional matrix; got {got}.")
    return np.asarray(matrix, dtype=object) if array.dtype.kind in "US" else array


def _real(entry: Any) -> float:
    """The entry as a float, or NaN if it is no real number."""
    try:
        if isinstance(entry, complex | np.complexfloating):
            return float(entry.real) if entry.imag == 0 else np.nan
        return np.nan if isinstance(entry, str | bytes) else float(entry)
    except (TypeError, ValueError, OverflowError):
        return np.nan


def read_table(
    matrix: Any,
    name: str,
    rows: tuple[str, Any] = ("rows", None),
    columns: tuple[str, Any] = ("columns", None),
    *,
    symbols: bool = False,
) -> Table:
    """Read nested lists, an array, a sparse array, a sympy matrix or a DataFrame.

    ``rows`` and ``columns`` pair an argument's name with the labels that it gave, if any. A
    DataFrame that has labels of its own is put in that order. With ``symbols``, entries may be
    sympy expressions, which count as 0 in ``values``.
    """
    array = _array(matrix, name)
    if array.size == 0:
        raise ValueError(f"{name} is empty (shape {array.shape}): it needs a row and a column.")
    axes = []
    for side, (argument, labels) in enumerate((rows, columns)):
        axis = Axis.of(labels, array.shape[side], argument)
        if isinstance(matrix, pd.DataFrame):
            where = f"{name}'s {('row', 'column')[side]} labels"
            own = Axis.of(matrix.axes[side], array.shape[side], where)
            if own.labels is not None or set(axis.keys) == set(own.keys):  # Or they rename it.
                array = array.take(axis.order_of(own, argument, where), axis=side)
            axis = axis.merged(own)
        axes.append(axis)

    symbolic = None
    if symbols_in(array):
        marked = np.frompyfunc(is_symbolic, 1, 1)(array).astype(bool)
        if not symbols:
            i, j = np.argwhere(marked)[0]
            problem = "this needs a number, so give the symbol a value with subs"
            _refuse(name, str(array[i, j]), axes[0].keys[i], axes[1].keys[j], problem)
        check_symbolic_size(array.size)
        symbolic, array = array, np.where(marked, 0, array)
    numeric = array.dtype.kind in "biuf"
    values = (array if numeric else np.frompyfunc(_real, 1, 1)(array)).astype(float, order="C")
    if not np.isfinite(values).all():
        i, j = np.argwhere(~np.isfinite(values))[0]
        problem = "every entry must be a finite real number"
        _refuse(name, repr(plain(array[i, j])), axes[0].keys[i], axes[1].keys[j], problem)
    rationals = None
    if array.dtype.kind in "biu":
        rationals = array.astype(int) if array.dtype.kind == "b" else array.copy()
    elif array.dtype.kind == "O":
        rationals = fractions(array)
        rationals = None if any(entry is None for entry in rationals.flat) else rationals
    dtypes = set(matrix.dtypes) if isinstance(matrix, pd.DataFrame) else {array.dtype}
    floats = [getattr(dtype, "numpy_dtype", dtype.type) for dtype in dtypes if dtype.kind == "f"]
    epsilon = max([EPSILON, *(float(np.finfo(dtype).eps) for dtype in floats)])
    symbolic = None if symbolic is None else expressions(symbolic)
    return Table(name, values, rationals, axes[0], axes[1], epsilon, symbolic)
