"""Matrices of Fractions or of sympy expressions, as object arrays.

FLINT works on the former. Only a user who passes the latter makes us import sympy.
"""

from collections.abc import Iterable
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
    is_symbolic,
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


def coefficients(M: Array) -> dict[Any, Array]:
    """M as Σ term · matrix, where the terms are linearly independent and the matrices constant."""
    import sympy

    symbols = sorted(symbols_in(M), key=str)
    ratios = [sympy.together(entry.rewrite(sympy.exp)).as_numer_denom() for entry in M.flat]
    below = sympy.lcm_list([denominator for _, denominator in ratios])
    parts: dict[Any, Array] = {}
    for at, (top, bottom) in zip(np.ndindex(M.shape), ratios, strict=True):
        for summand in sympy.Add.make_args(sympy.expand(top * sympy.cancel(below / bottom))):
            number, term = summand.as_independent(*symbols, as_Add=False)
            if number:
                parts.setdefault(term / below, np.zeros(M.shape, object))[at] += number
    return parts


def maximum(values: Iterable[Any]) -> Any:
    """The maximum of expressions, or 0 if there are none."""
    import sympy

    distinct = set(values) or {0}
    # Trying to order expressions takes sympy seconds, and seldom succeeds.
    return sympy.Max(*distinct, evaluate=not any(map(is_symbolic, distinct)))


class Signs:
    """Absolute values and maxima, made simpler by knowing that no entry of T is negative."""

    def __init__(self, T: Array) -> None:
        import sympy

        entries, symbols = set(T.flat), symbols_in(T)
        self._known = {sympy.factor(entry).primitive()[1]: True for entry in entries}
        self._range = None  # of a lone symbol
        if len(symbols) == 1 and all(map(self._is_plain, entries)):
            self._range = sympy.Intersection(*(self._where(entry >= 0) for entry in entries))

    @staticmethod
    def _is_plain(value: Any) -> bool:
        import sympy

        return bool(value.is_rational_function() and not value.has(sympy.Float))

    @staticmethod
    def _where(inequality: Any) -> Any:
        import sympy

        if not is_symbolic(inequality):
            return sympy.Reals if inequality else sympy.EmptySet
        return sympy.solveset(inequality, *inequality.free_symbols, sympy.Reals)

    def is_nonnegative(self, value: Any) -> bool:
        if value not in self._known:
            proved = value.is_nonnegative
            if not proved and self._range is not None and self._is_plain(value):
                proved = (self._where(value < 0) & self._range).is_empty
            self._known[value] = bool(proved)
        return self._known[value]

    def absolute(self, value: Any) -> Any:
        import sympy

        def of_factor(factor: Any) -> Any:
            base, power = factor.as_base_exp()
            if power.is_even:  # Entries are real, though their symbols may not say so.
                return factor
            return next(filter(self.is_nonnegative, (base, -base)), abs(base)) ** power

        return sympy.Mul(*map(of_factor, sympy.Mul.make_args(sympy.factor(value))))

    def largest(self, values: Iterable[Any]) -> Any:
        import sympy

        kept: list[Any] = []
        for value in sympy.ordered({sympy.factor(value) for value in set(values)}):
            if not any(self.is_nonnegative(sympy.factor(other - value)) for other in kept):
                kept = [x for x in kept if not self.is_nonnegative(sympy.factor(value - x))]
                kept.append(value)
        return maximum(kept)
