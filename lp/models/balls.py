"""Formulas in ball arithmetic: their values at points, and bounds on them over cells.

A ball is a midpoint and a radius, and every operation returns a ball that holds all of its
possible results. Where an operation may be undefined, as near a pole, the ball is not finite.
"""

import operator
from collections.abc import Callable, Sequence
from functools import cached_property, partial, reduce
from typing import Any

import flint
import numpy as np
import sympy
from flint import arb
from sympy.logic.boolalg import BooleanAtom

from lp.models.cells import Bends
from lp.numerics.types import Array

ACCURACY = 2.0**-47  # of a value at a point
_PRECISIONS = 128, 1024  # bits, for the points where the usual ones cancel
_SAME_NAME = (
    "exp log erf erfc gamma sin cos tan cot sec csc sinh cosh tanh coth sech csch "
    "asin acos atan asinh acosh atanh"
)
_FUNCTIONS: dict[str, Any] = {name: getattr(arb, name) for name in _SAME_NAME.split()} | {
    "loggamma": arb.lgamma,
    "polygamma": lambda order, x: flint.acb(x).polygamma(flint.acb(order)).real,
}
_ARCS = sympy.asin, sympy.acos
_CONSTANTS = {sympy.pi: arb.pi, sympy.E: arb.const_e}
_ORDERS = {
    "<": (operator.lt, operator.ge),
    "<=": (operator.le, operator.gt),
    ">": (operator.gt, operator.le),
    ">=": (operator.ge, operator.lt),
    "==": (operator.eq, operator.ne),
    "!=": (operator.ne, operator.eq),
}
_UNSURE = 0.5  # the truth of a condition that holds on part of a ball


def unsupported(formula: Any) -> Any:
    """A part of the formula that cannot be evaluated here, or None."""
    known = sympy.Add, sympy.Mul, sympy.Pow, sympy.Symbol, sympy.Rational, sympy.Piecewise
    logical = sympy.And, sympy.Or, sympy.Not, sympy.ITE, sympy.Rel, sympy.Tuple, BooleanAtom
    for part in sympy.preorder_traversal(formula):
        named = type(part).__name__ in _FUNCTIONS or part in _CONSTANTS
        if not (named or isinstance(part, known + logical)):
            return part
    return None


def _each(function: Callable[..., Any], *arrays: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays))


def _whole_power(x: Any, n: int) -> Any:
    """From the ends of the ball, since a product of wide balls forgets that they are one."""
    if n < 0 and not (x > 0 or x < 0):
        return arb.nan()
    low, high = (x.lower(), x.upper()) if n % 2 else (x.abs_lower(), x.abs_upper())
    return (low**n).union(high**n)


def _root(x: Any, exponent: Any) -> Any:
    """A power. Rounding puts the ball of a number that is 0 on both sides of 0."""
    if not exponent > 0:
        return x**exponent
    if x < 0 or not x.is_finite():
        return arb.nan()
    low, high = (end**exponent if end > 0 else arb(0) for end in (x.lower(), x.upper()))
    return low.union(high)


def _arc(function: Callable[[Any], Any], x: Any) -> Any:
    """asin or acos, from the ends of the ball, which rounding may put just outside [−1, 1]."""
    if x > 1 or x < -1 or not x.is_finite():
        return arb.nan()
    low, high = (function(min(max(end, arb(-1)), arb(1))) for end in (x.lower(), x.upper()))
    return low.union(high)


def _chosen(truth: float, then: Any, otherwise: Any) -> Any:
    return then if truth == 1 else otherwise if truth == 0 else then.union(otherwise)


class _Evaluation:
    """Formulas on arrays of balls, with each common part worked out once."""

    def __init__(self, symbols: Sequence[Any], low: Array, high: Array) -> None:
        balls = _each(lambda a, b: arb(a).union(arb(b)), low, high)
        self._known: dict[Any, Array] = dict(zip(symbols, balls.T, strict=True))
        self._count = len(low)
        self.smooth = np.ones(len(low), dtype=bool)  # where every condition so far was settled

    def table(self, formulas: Sequence[Any]) -> Array:
        return np.array([np.broadcast_to(self._of(x), self._count) for x in formulas])

    def _of(self, formula: Any) -> Array:
        if formula not in self._known:
            self._known[formula] = self._worked_out(formula)
        return self._known[formula]

    def _worked_out(self, formula: Any) -> Array:
        if formula.is_Rational:
            return np.array([arb(flint.fmpq(formula.p, formula.q))])
        if formula in _CONSTANTS:
            return np.array([_CONSTANTS[formula]()])
        if isinstance(formula, BooleanAtom):
            return np.full(1, float(bool(formula)))
        if isinstance(formula, sympy.Piecewise):
            value = np.array([arb.nan()])
            for piece, condition in reversed(formula.args):
                value = _each(_chosen, self._of(condition), self._of(piece), value)
            return value
        parts = [self._of(part) for part in formula.args]
        if formula.is_Add or formula.is_Mul:
            with np.errstate(all="ignore"):
                return reduce(np.add if formula.is_Add else np.multiply, parts)
        if formula.is_Pow:
            if formula.exp.is_Integer:
                n = int(formula.exp)
                return _each(lambda x: _whole_power(x, n), parts[0])
            return _each(_root if _is_root(formula) else operator.pow, *parts)
        if isinstance(formula, sympy.And | sympy.Or):
            return reduce(np.minimum if isinstance(formula, sympy.And) else np.maximum, parts)
        if isinstance(formula, sympy.Not):
            return 1 - parts[0]
        if isinstance(formula, sympy.ITE):  # which sympy makes of a kink inside a condition
            truth, then, otherwise = parts
            either = np.where(then == otherwise, then, _UNSURE)
            return np.where(truth == 1, then, np.where(truth == 0, otherwise, either))
        if formula.is_Relational:
            holds, fails = (_each(test, *parts).astype(bool) for test in _ORDERS[formula.rel_op])
            self.smooth &= holds | fails
            return np.where(holds | fails, holds, _UNSURE)
        function = _FUNCTIONS[type(formula).__name__]
        return _each(partial(_arc, function) if isinstance(formula, _ARCS) else function, *parts)


def _is_root(formula: Any) -> bool:
    """Whether it is a power whose base must not be negative, and may be 0."""
    exponent = formula.exp if formula.is_Pow else sympy.S.One
    return not exponent.is_number or bool(exponent.is_positive and not exponent.is_Integer)


def radicands(formula: Any) -> set[Any]:
    """What must not be negative for the formula to be defined. Its ball takes that for granted."""
    bases = {x.base for x in formula.atoms(sympy.Pow) if _is_root(x)}
    return bases | {1 + sign * x.args[0] for x in formula.atoms(*_ARCS) for sign in (1, -1)}


def _divided_through(product: Any) -> Any:
    """eˣ/(eˣ + y) as 1/(1 + y/eˣ), whose derivatives have no large terms that must cancel."""
    for factor in product.args:
        total, power = factor.as_base_exp()
        for term in total.args if total.is_Add and power == -1 else ():
            if isinstance(term, sympy.exp) and term in product.args:
                rest = sympy.Mul(*(x for x in product.args if x not in (factor, term)))
                return rest / sympy.Add(*(sympy.powsimp(x / term) for x in total.args))
    return product


def _floats(method: Callable[[Any], Any], balls: Array, unknown: float) -> Array:
    found = _each(lambda x: float(method(x)) if x.is_finite() else unknown, balls)
    return found.astype(float)


class Enclosure:
    """Real sympy formulas in some symbols. Their only kinks are those of a Piecewise.

    If they are known to be ``continuous``, the slopes of the pieces also hold across a kink.
    """

    def __init__(self, formulas: Sequence[Any], symbols: Sequence[Any], continuous: bool) -> None:
        self.formulas = [x.replace(lambda part: part.is_Mul, _divided_through) for x in formulas]
        self.symbols, self.continuous = list(symbols), continuous

    @cached_property
    def _derivatives(self) -> list[tuple[list[Any], list[Any]]]:
        firsts = [[formula.diff(x) for formula in self.formulas] for x in self.symbols]
        return [
            (first, [formula.diff(x) for formula in first])
            for x, first in zip(self.symbols, firsts, strict=True)
        ]

    def at(self, points: Array) -> Array:
        """By formula and point, each within ``ACCURACY`` if it is at most 1, or else NaN."""
        values, usual = self._at(points), flint.ctx.prec
        for bits in _PRECISIONS:
            if (again := np.isnan(values).any(axis=0)).any():
                flint.ctx.prec = bits
                try:
                    values[:, again] = self._at(points[again])
                finally:
                    flint.ctx.prec = usual
        return values

    def _at(self, points: Array) -> Array:
        balls = _Evaluation(self.symbols, points, points).table(self.formulas)
        values, radii = _floats(arb.mid, balls, np.nan), _floats(arb.rad, balls, np.inf)
        return np.where(radii <= ACCURACY / 2 * np.maximum(np.abs(values), 1), values, np.nan)

    def ranges(self, low: Array, high: Array) -> tuple[Array, Array, Array, Array]:
        """Each formula's least and most on each cell, and its steps and sags along each axis.

        The first two are by formula and cell, and the others have a further axis.
        """
        evaluation = _Evaluation(self.symbols, low, high)
        balls = evaluation.table(self.formulas)
        least, most = _floats(arb.lower, balls, -np.inf), _floats(arb.upper, balls, np.inf)
        sizes = np.array(
            [
                [_floats(arb.abs_upper, evaluation.table(x), np.inf) for x in pair]
                for pair in self._derivatives
            ]
        )
        sizes[:, int(self.continuous) :, :, ~evaluation.smooth] = np.inf
        slopes, curvatures = np.moveaxis(sizes, 0, -1)
        with np.errstate(over="ignore", invalid="ignore"):
            steps = np.fmin(slopes * (high - low), (most - least)[..., None])
            sags = np.fmin(curvatures * (high - low) * (high - low) / 8, steps)
        return least, most, steps, sags

    def bends(self, low: Array, high: Array) -> Bends:
        """For formulas that are the probabilities of a model."""
        least, _, steps, sags = self.ranges(low, high)
        steps, sags = np.minimum(steps, 1), np.minimum(sags, 1)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            chi_squared = np.where(steps > 0, steps**2 / least.clip(0)[..., None], 0).sum(axis=0)
        step, sag = (np.minimum(x.sum(axis=0) / 2, 1) for x in (steps, sags))
        return Bends(step, sag, np.log1p(chi_squared))
