"""Matrices of Fractions or of sympy expressions, as object arrays.

FLINT works on the former. Only a user who passes the latter makes us import sympy.
"""

import itertools
from collections.abc import Iterable
from fractions import Fraction
from functools import cache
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


def without_floats(M: Array) -> Array:
    """With the decimals as fractions. Formulas in floats never cancel, and so grow without end."""
    import sympy

    return np.frompyfunc(lambda entry: sympy.nsimplify(entry, rational=True), 1, 1)(M)


def as_sympy(M: Array) -> Any:
    import sympy

    return sympy.Matrix(M)


def _are_fractions(*matrices: Array) -> bool:
    return all(isinstance(entry, Fraction) for M in matrices for entry in M.flat)


def _as_flint(M: Array) -> Any:
    import flint

    from lp.numerics.rational import to_flint

    return flint.fmpq_mat(*M.shape, list(map(to_flint, M.flat)))


def _in_one_field(*matrices: Array) -> list[Any] | None:
    """Matrices of rational functions with rational coefficients, in sympy's fast form for them."""
    from sympy.polys.matrices import DomainMatrix

    first, *rest = (DomainMatrix.from_Matrix(as_sympy(M)).to_field().to_dense() for M in matrices)
    unified = list(first.unify(*rest))
    field = unified[0].domain
    functions = field.is_FractionField and all(symbol.is_Symbol for symbol in field.symbols)
    return unified if field.is_QQ or (functions and field.domain.is_Exact) else None


def product(A: Array, B: Array) -> Array:
    from lp.numerics import rational

    if _are_fractions(A, B):
        return rational.product(A, B)
    fast = _in_one_field(A, B)
    return tidied(A @ B) if fast is None else _factored((fast[0] * fast[1]).to_Matrix())


def rank(M: Array) -> int:
    if _are_fractions(M):
        return _as_flint(M).rank()
    fast = _in_one_field(M)
    return as_sympy(M).rank(simplify=True) if fast is None else fast[0].rank()


def inverse(M: Array) -> Array:
    from lp.numerics.rational import to_fraction

    if _are_fractions(M):
        return np.frompyfunc(to_fraction, 1, 1)(np.array(_as_flint(M).inv().tolist(), object))
    fast = _in_one_field(M)
    return _factored(as_sympy(M).inv() if fast is None else fast[0].inv().to_Matrix())


def _factored(M: Any) -> Array:
    import sympy

    return np.frompyfunc(cache(sympy.factor), 1, 1)(np.array(M.tolist(), object))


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


def least_second_moment(T: Array, p: Array, gaps: Array) -> Any:
    """The least Σ_o (Tp)[o] g[o]² over g with gT = gaps. Labels that never occur cost nothing."""
    frequencies = product(T, p[:, None])[:, 0]
    if not (occurs := frequencies != 0).all():
        fast = _in_one_field(T[~occurs])
        if fast is None:
            free = np.hstack(as_sympy(T[~occurs]).nullspace(simplify=True))
        else:
            free = np.array(fast[0].nullspace().to_Matrix().T)
        T, gaps = product(T[occurs], free), gaps @ free
    return gaps @ inverse(product(T.T / frequencies[occurs], T)) @ gaps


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

        self._entries, self._symbols = set(T.flat), list(symbols_in(T))
        self._known = {sympy.factor(entry).primitive()[1]: True for entry in self._entries}
        self._absolute: dict[Any, Any] = {}
        self._ends = None  # the points at which an entry may change its sign
        if len(self._symbols) == 1:
            roots = [self._roots(entry) for entry in (*self._entries, *self._symbols)]
            self._ends = None if None in roots else set().union(*filter(None, roots))

    def _roots(self, value: Any) -> set[Any] | None:
        """The real zeros and poles, to 40 digits, of a rational function of the lone symbol."""
        import sympy

        parts = [part.as_poly(*self._symbols) for part in value.as_numer_denom()]
        if any(p is None or p.domain not in (sympy.ZZ, sympy.QQ) for p in parts):
            return None
        return {
            sympy.Rational(root.evalf(40))
            for p in parts
            if not p.is_zero
            for root in p.real_roots()
        }

    def is_nonnegative(self, value: Any) -> bool:
        """Whether that is known to hold, wherever T is a transition."""
        if value not in self._known:
            self._known[value] = bool(value.is_nonnegative) or self._holds_between_roots(value)
        return self._known[value]

    def _holds_between_roots(self, value: Any) -> bool:
        if self._ends is None or (roots := self._roots(value)) is None:
            return False
        [symbol], cuts = self._symbols, sorted(self._ends | roots)
        middles = [(a + b) / 2 for a, b in itertools.pairwise([cuts[0] - 2, *cuts, cuts[-1] + 2])]
        points = [{symbol: x} for x in middles if x > 0 or not symbol.is_nonnegative]
        valid = [at for at in points if all(x.xreplace(at) >= 0 for x in self._entries)]
        return bool(valid) and all(value.xreplace(at) >= 0 for at in valid)

    def _upright(self, value: Any, absolute: bool) -> Any:
        """With each factor written so as to be positive, where its sign is known."""
        import sympy

        factors = []
        for factor in sympy.Mul.make_args(sympy.factor(value)):
            base, power = factor.as_base_exp()
            if power.is_integer and self.is_nonnegative(-base):
                factors += [(-base) ** power, 1 if absolute else (-1) ** power]
            elif absolute and not (power.is_even or self.is_nonnegative(base)):
                factors.append(abs(factor))
            else:
                factors.append(factor)
        return sympy.Mul(*factors)

    def absolute(self, value: Any) -> Any:
        if value not in self._absolute:
            self._absolute[value] = self._upright(value, absolute=True)
        return self._absolute[value]

    def largest(self, values: Iterable[Any]) -> Any:
        import sympy

        kept: list[Any] = []
        for value in sympy.ordered({self._upright(x, absolute=False) for x in set(values)}):
            if not any(self.is_nonnegative(sympy.factor(other - value)) for other in kept):
                kept = [x for x in kept if not self.is_nonnegative(sympy.factor(value - x))]
                kept.append(value)
        return maximum(kept)
