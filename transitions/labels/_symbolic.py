"""Matrices of sympy expressions. Only a user who passes one makes us import sympy."""

from typing import Any

import numpy as np

from lp.types import Array
from transitions.core import Loss, Transition, as_transition


def is_symbolic(value: Any) -> bool:
    """Whether this is a sympy matrix, or nested lists or an array with a sympy entry."""
    if isinstance(value, list | tuple):
        return any(map(is_symbolic, value))
    if isinstance(value, np.ndarray):
        return value.dtype == object and any(map(is_symbolic, value.flat))
    return hasattr(type(value), "free_symbols")


def as_matrix(value: Any, name: str) -> Any:
    """A sympy matrix, of rationals where the numbers are known exactly."""
    import sympy

    if isinstance(value, Transition | Loss):
        value = value.fractions if value.is_exact else value.matrix
    entries = np.array(value.tolist() if hasattr(value, "tolist") else value, dtype=object)
    if entries.ndim != 2 or not entries.size:
        raise ValueError(f"{name} must be a two-dimensional matrix; got shape {entries.shape}.")
    try:
        matrix = sympy.Matrix(*entries.shape, [sympy.sympify(x, strict=True) for x in entries.flat])
    except sympy.SympifyError as error:
        raise ValueError(f"{name} has {error.expr!r}: give numbers or sympy expressions.") from None
    if matrix.has(sympy.nan, sympy.oo, -sympy.oo, sympy.zoo):
        raise ValueError(f"{name} has an entry that is infinite or NaN: every one must be finite.")
    return matrix


def as_stochastic(value: Any, name: str) -> Any:
    """A sympy matrix whose columns sum to 1 identically, with no entry known to be negative."""
    import sympy

    T = as_matrix(value, name)
    if not T.free_symbols:
        as_transition(T, name)
        return T
    for j in range(T.cols):
        total = sympy.simplify(sum(T[:, j]))
        if not (total.is_number and abs(total - 1) < 1e-12):
            raise ValueError(
                f"The columns of {name} must each sum to 1, but column {j} sums to {total}. "
                "If its rows do, transpose it."
            )
        if negative := [entry for entry in T[:, j] if entry.is_negative]:
            raise ValueError(f"{name} has {negative[0]} in column {j}: it cannot be negative.")
    return T


def as_distribution(prior: Any, size: int) -> Any:
    """A prior as a sympy column."""
    uniform = isinstance(prior, str) and prior == "uniform"
    if not uniform and np.size(prior) != size:
        raise ValueError(f'prior must be "uniform" or {size} probabilities; got {prior!r:.60}.')
    if uniform:
        return as_matrix(np.ones((size, 1), dtype=int), "prior") / size
    return as_stochastic(np.array(prior, dtype=object).reshape(size, 1), "prior")


def tidy(matrix: Any) -> Any:
    """Every entry as a factored ratio."""
    import sympy

    return matrix.applyfunc(sympy.factor)


def rounded(values: Array) -> Any:
    """Floats as the nearest rationals of small denominator."""
    import sympy

    return sympy.Matrix(values).applyfunc(lambda x: sympy.Rational(x).limit_denominator(10**4))


def largest(expressions: Any) -> Any:
    """The maximum, with equal expressions listed once."""
    import sympy

    return sympy.Max(*{sympy.simplify(expression) for expression in set(expressions)})
