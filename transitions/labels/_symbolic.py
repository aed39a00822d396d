"""Matrices of Fractions or of sympy expressions, as object arrays.

FLINT works on the former. Only a user who passes the latter makes us import sympy.
"""

from fractions import Fraction
from typing import Any

import numpy as np

from lp.numerics.types import Array
from transitions.core import (
    Axis,
    Loss,
    Transition,
    as_loss,
    entries_of,
    expressions,
    read_table,
    symbols_in,
    tidied,
)


def _from_sympy(value: Any) -> bool:
    """Whether this is a sympy matrix, or nested lists or an array with a sympy entry."""
    if isinstance(value, list | tuple):
        return any(map(_from_sympy, value))
    if isinstance(value, np.ndarray):
        return value.dtype == object and any(map(_from_sympy, value.flat))
    return not isinstance(value, Transition) and hasattr(type(value), "free_symbols")


def wants_sympy(value: Any) -> bool:
    """Whether a user's matrix calls for an answer in sympy."""
    if isinstance(value, Transition):
        return bool(value.free_symbols)
    return bool(symbols_in(value.to_numpy())) if hasattr(value, "to_numpy") else _from_sympy(value)


def _as_written(value: Any) -> Array:
    """A checked matrix as expressions. Reading it as a table would round √2."""
    return expressions(np.array(value.tolist() if hasattr(value, "tolist") else value, object))


def corruption_entries(value: Any, corruption: Transition) -> Array:
    """The expressions of a user's ``value``, which was read as ``corruption``."""
    return _as_written(value) if _from_sympy(value) else expressions(entries_of(corruption))


def loss_entries(value: Any, classes: Axis) -> Array:
    """The expressions of a user's loss, with its columns in the order of the classes."""
    if wants_sympy(value):
        columns = read_table(value, "loss", symbols=True).columns
        return _as_written(value)[:, classes.order_of(columns, "the classes", "the loss's columns")]
    loss: Loss = as_loss(value, classes)
    return expressions(loss.fractions if loss.is_exact else loss.matrix)


def as_sympy(M: Array) -> Any:
    import sympy

    return sympy.Matrix(M)


def _are_fractions(*matrices: Array) -> bool:
    return all(isinstance(entry, Fraction) for M in matrices for entry in M.flat)


def _as_flint(M: Array) -> Any:
    import flint

    from lp.numerics.rational import to_flint

    return flint.fmpq_mat(*M.shape, list(map(to_flint, M.flat)))


def product(A: Array, B: Array) -> Array:
    from lp.numerics import rational

    return rational.product(A, B) if _are_fractions(A, B) else tidied(A @ B)


def rank(M: Array) -> int:
    return _as_flint(M).rank() if _are_fractions(M) else as_sympy(M).rank(simplify=True)


def inverse(M: Array) -> Array:
    from lp.numerics.rational import to_fraction

    if _are_fractions(M):
        return np.frompyfunc(to_fraction, 1, 1)(np.array(_as_flint(M).inv().tolist(), object))
    import sympy

    return np.array(as_sympy(M).inv().applyfunc(sympy.factor).tolist(), object)


def weighted_inverse(T: Array, frequencies: Array) -> Array:
    """(TᵀD⁻¹T)⁻¹TᵀD⁻¹ for D = diag(frequencies), without the rows of frequency 0."""
    weighted = T.T * np.array([1 / d if d else d for d in frequencies])
    return product(inverse(product(weighted, T)), weighted)


def least_variance(T: Array, prior: Array) -> Array:
    """The left inverse of least variance, or its limit as a class's probability goes to 0."""
    if all(prior):
        return weighted_inverse(T, product(T, prior[:, None])[:, 0])
    import sympy

    tiny = sympy.Dummy()
    R = least_variance(expressions(T), expressions(np.array([p or tiny for p in prior])))
    return np.frompyfunc(lambda entry: sympy.factor(entry).subs(tiny, 0), 1, 1)(R)


def nearest_inverse(R: Array, T: Array, exact: Array) -> Array:
    """A left inverse next to the floats R, given any ``exact`` one: a simple one if there is."""
    from lp.numerics import rational

    simple = np.frompyfunc(lambda x: Fraction(x).limit_denominator(10**4), 1, 1)(R)
    if np.abs(simple - R).max() < 1e-5 and (product(simple, T) == np.eye(len(R), dtype=int)).all():
        return simple
    R = rational.rounded(R.ravel()).reshape(R.shape)
    return R + exact - product(product(R, T), exact)
