"""Entries that hold sympy symbols. sympy is imported only once there is one."""

import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import Any, NoReturn

import numpy as np

from lp.numerics.types import Array
from transitions.core._axis import Axis, listing, plain
from transitions.core._errors import check_size

_MOST = 50_000  # entries, each of which takes sympy about a millisecond


def is_symbolic(value: Any) -> bool:
    """Whether it is a sympy expression in at least one symbol."""
    return bool(getattr(value, "free_symbols", None))


def symbols_in(entries: Array) -> frozenset[Any]:
    if entries.dtype != object:
        return frozenset()
    return frozenset().union(*(getattr(entry, "free_symbols", ()) for entry in entries.flat))


def holds_symbols(vector: Any) -> bool:
    """Whether a user's list, array, Series, dict or sympy vector has an entry with a symbol."""
    if isinstance(vector, Mapping):
        vector = list(vector.values())
    boxed = isinstance(vector, list | tuple) or getattr(vector, "dtype", None) == np.dtype(object)
    return any(map(is_symbolic, vector)) if boxed else is_symbolic(vector)


def are_rational(entries: Array) -> bool:
    return all(isinstance(entry, numbers.Rational) for entry in entries.flat)


def check_symbolic_size(entries: int) -> None:
    check_size(entries, "A matrix with symbols", "Give them values with subs first.", _MOST)


def refuse_symbols(symbols: frozenset[Any]) -> NoReturn:
    names = sorted(map(str, symbols))
    raise ValueError(
        f"This needs numbers, but the transition holds the symbol{'s' * (len(names) > 1)} "
        f"{', '.join(names)}. Give values first, as in T.subs({{{names[0]}: 0.25}})."
    )


@dataclass(frozen=True, eq=False)
class Symbolic:
    """Stands where a transition's floats would, and asks for ``subs`` when they are needed."""

    entries: Array
    symbols: frozenset[Any]

    @property
    def shape(self) -> tuple[int, int]:
        return self.entries.shape

    def __matmul__(self, other: Array) -> Array:
        refuse_symbols(self.symbols)

    def toarray(self) -> Array:
        refuse_symbols(self.symbols)


def expressions(values: Array) -> Array:
    """An array of numbers or expressions as one of sympy objects."""
    import sympy

    return np.frompyfunc(lambda value: sympy.sympify(value, strict=True), 1, 1)(values)


def tidied(values: Array) -> Array:
    """Each entry as it is, or factored if that is shorter."""
    import sympy

    @cache
    def tidy(entry: Any) -> Any:
        forms = entry, sympy.expand(entry) if entry.has(sympy.Float) else sympy.factor(entry)
        return min(forms, key=sympy.count_ops)

    return np.frompyfunc(tidy, 1, 1)(expressions(values))


def vanishes(expression: Any, slack: float = 0.0) -> bool:
    """Whether it is identically 0, or its floating-point coefficients are within ``slack`` of 0."""
    import sympy

    top = sympy.expand(sympy.together(expression).as_numer_denom()[0])
    if top.has(sympy.Float):
        return all(abs(c) <= slack for c in top.as_coefficients_dict().values())
    return bool(top == 0 or (not top.is_polynomial() and sympy.simplify(expression) == 0))


def check_distributions(entries: Array, columns: Axis, name: str, side: str = "column") -> None:
    """Refuse columns that sum to 1 for some values only, and entries that are negative for all."""
    for key, column in zip(columns.keys, entries.T, strict=True):
        if not vanishes(column.sum() - 1, 1e-8):
            raise ValueError(
                f"The {side}s of {name} must each sum to 1, but {side} {key!r} sums to "
                f"{column.sum()}. If the other side sums to 1, see Transition.from_rows."
            )
        if negative := [entry for entry in column if entry.is_negative]:
            raise ValueError(
                f"{name} has {negative[0]} in {side} {key!r}: a probability cannot be negative."
            )


def substituted(entries: Array, symbols: frozenset[Any], values: Any) -> Array:
    """The entries with ``values``, a dict by symbol or by name, all put in at once."""
    import sympy

    if not isinstance(values, Mapping):
        raise ValueError(f"subs takes a dict from symbols to values; got {values!r:.60}.")
    named = {str(symbol): symbol for symbol in symbols}
    rule = {}
    for key, value in values.items():
        symbol = named.get(key, key) if isinstance(key, str) else key
        if symbol not in symbols and str(symbol) in named:
            raise ValueError(
                f"The symbol {key} has other assumptions than the transition's own {key}. "
                f"Use that one, or its name {str(key)!r}."
            )
        try:
            number = Fraction(value) if isinstance(value, Decimal) and value.is_finite() else value
            rule[symbol] = sympy.sympify(plain(number), strict=True)
        except sympy.SympifyError:
            raise ValueError(f"{key} needs a number or an expression; got {value!r}.") from None
    if symbols and rule and not symbols & rule.keys():
        raise ValueError(
            f"subs was given {listing(map(str, rule))}, but it holds {listing(sorted(named))}."
        )
    return np.frompyfunc(cache(lambda entry: entry.xreplace(rule)), 1, 1)(entries)


def cancelled(values: Array) -> Array:
    """The entries in a form that is the same for equal rational functions."""
    if not symbols_in(values):
        return values
    import sympy

    return np.frompyfunc(sympy.cancel, 1, 1)(values)
