"""Probabilities given as sympy formulas, and the check that they are a distribution."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import flint
import numpy as np
import pandas as pd
import sympy

from lp.models import balls, bernstein
from lp.models.cells import Bends, corners, mesh, scan
from lp.numerics.clock import Clock
from lp.numerics.types import Array
from transitions.core import Axis, TooLargeError, check_size, clipped, listing, vanishes
from transitions.models._family import Family, box_of, first_knots, is_listed
from transitions.models._grid import ULPS, Grid, Listed
from transitions.models._polynomial import Polynomials

_MOST_OUTCOMES = 2000
_MOST_DEGREE = 256  # in one symbol
_MOST_COEFFICIENTS = 2**20  # of all the polynomials
_MOST_CHECKED = 2**15  # points × formulas, in the search for a place where they fail
_SLACK = 1e-12  # by which a probability, or their sum, may be off where floats went in
_UNBOUNDED = 1e200  # stands for infinity, so that a share of it is a number
_JUMPS = sympy.Piecewise, sympy.sign, sympy.Heaviside
_KINKED = sympy.Abs, sympy.Min, sympy.Max, sympy.sign, sympy.Heaviside


class FromFormulas(Family):
    """Finitely many outcomes, with a formula for each."""

    def __init__(
        self, formulas: Sequence[Any], outcomes: Axis, names: Sequence[str], box: Array, jumps: bool
    ) -> None:
        """The formulas are in the real symbols of these names, and hold no floats."""
        self.formulas, self._outcomes, self._jumps = tuple(formulas), outcomes, jumps
        self.symbols, self.box = tuple(names), box
        self._variables = [sympy.Symbol(name, real=True) for name in names]
        self._enclosure = balls.Enclosure(formulas, self._variables, not jumps)
        if all(map(_is_polynomial, formulas)):
            self.degrees = tuple(max(_degree(f, x) for f in formulas) for x in self._variables)

    def name(self) -> str:
        shown = [clipped(formula, 30) for formula in self.formulas[:4]]
        return f"[{', '.join(shown)}{', ...' * (len(self.formulas) > 4)}]"

    @cached_property
    def whole(self) -> Grid:
        rounding = ULPS * len(self.formulas) + _SLACK * (not self.rational)
        return Listed(self._outcomes, self._masses, rounding, slow=True)

    def _masses(self, thetas: Array) -> Array:
        masses = self._enclosure.at(thetas)
        self._refuse(masses, thetas)
        return masses.clip(0)

    def _refuse(self, masses: Array, thetas: Array) -> None:
        """Raise at a place where the formulas are no distribution."""
        sums = masses.sum(axis=0)
        if (undefined := np.isnan(masses)).any():
            outcome, point = np.argwhere(undefined)[0]
            fault = f"{self._said(outcome)} is not defined"
        elif masses.min() < -_SLACK:
            outcome, point = np.unravel_index(masses.argmin(), masses.shape)
            fault = f"{self._said(outcome)} is {masses.min():.3g}"
        elif np.abs(sums - 1).max() > _SLACK + ULPS * len(masses):
            point = np.abs(sums - 1).argmax()
            fault = f"they sum to {sums[point]:.14g}"
        else:
            return
        raise self._no_distribution(f"at {self.place(thetas[point])}, {fault}")

    def _said(self, outcome: Any) -> str:
        label, formula = self._outcomes.keys[outcome], self.formulas[outcome]
        return f"the probability of {label!r}, {clipped(formula, 60)},"

    def _no_distribution(self, fault: str) -> ValueError:
        return ValueError(
            f"The formulas are no distribution: {fault}. Mend them, or narrow the parameters."
        )

    def bends(self, low: Array, high: Array) -> Bends:
        return self._enclosure.bends(low, high)

    def polynomials(self, variables: Sequence[Any]) -> list[Any]:
        """What floats leave of a sum of 1 goes to the first outcome."""
        known = dict(zip(self._variables, variables, strict=True))
        found = [_polynomial(formula, known) + 0 * variables[0] for formula in self.formulas]
        return [1 - sum(found[1:], 0 * variables[0]), *found[1:]]

    def sums_to_one(self) -> bool:
        """Whether algebra shows that they do, to within rounding if they are polynomials."""
        rest, variables = sympy.Add(*self.formulas) - 1, bernstein.variables(len(self.box))
        if self.degrees is None:
            return vanishes(rest)
        exact = _polynomial(rest, dict(zip(self._variables, variables, strict=True)))
        left = bernstein.coefficients([exact + 0 * variables[0]], self.box, self.degrees)
        return bool(np.abs(left).max() <= _SLACK)

    def validate(self) -> None:
        """Refuse formulas that are no distribution somewhere on the box."""
        self._masses(mesh(first_knots(self.box)))
        sums_to_one, rest = self.sums_to_one(), sympy.Add(*self.formulas) - 1
        radicands = sorted(set().union(*map(balls.radicands, self.formulas)), key=str)
        # A root in one piece of a Piecewise need not be defined in the others.
        unguarded = [] if any(f.has(sympy.Piecewise) for f in self.formulas) else radicands
        # A product is not negative if none of its factors is, and those are few and simple.
        factors = {x for formula in self.formulas for x in _factors(formula)}
        if not (sums_to_one and self._lowest([*sorted(factors, key=str), *unguarded])[0] >= -1e-9):
            sums = [] if sums_to_one else [rest, -rest]
            least, place = self._lowest([*self.formulas, *unguarded, *sums])
            self._masses(place[None])
            if least <= -_UNBOUNDED / 2:
                raise self._no_distribution(
                    f"near {self.place(place)} they have a pole, or a form such as 0/0"
                )

    def _lowest(self, formulas: list[Any]) -> tuple[float, Array]:
        """A lower bound on some formulas, and a place where one is negative or may be so."""
        enclosure = balls.Enclosure(formulas or [sympy.S.One], self._variables, not self._jumps)

        def shortfall(points: Array) -> Array:
            return np.nan_to_num(-enclosure.at(points), nan=1).clip(0).max(axis=0)

        def excess(low: Array, high: Array) -> Array:
            least, most, _, sags = enclosure.ranges(low, high)
            at_corners = enclosure.at(corners(low, high).reshape(-1, len(self.box)))
            room = np.nan_to_num(at_corners).reshape(*least.shape, -1).min(axis=2).clip(0)
            short = np.minimum(-least, sags.sum(axis=2) - room).clip(0)
            short[np.isinf(least) | np.isinf(most)] = _UNBOUNDED
            # The axes share it as they bend the worst formula.
            worst = sags[short.argmax(axis=0), np.arange(len(low))].clip(1e-300, 1)
            return np.asarray(short.max(axis=0)[:, None] * worst / worst.sum(axis=1)[:, None])

        def allowed(seen: float) -> float:
            return math.inf if seen > _SLACK else 1e-9

        most = max(_MOST_CHECKED // len(enclosure.formulas), 512)
        found = scan(shortfall, excess, list(self.box), allowed, most, Clock())
        if found.values.max() > _SLACK:
            return -found.bound, found.points[found.values.argmax()]
        return -found.bound, found.loosest


def from_formulas(given: Any, parameters: Any) -> Family:
    """Check a user's dict or list of formulas, and its box."""
    if isinstance(given, Mapping | pd.Series):
        labels, given = list(given.keys()), [formula for _, formula in given.items()]
    else:
        labels = list(range(len(given)))
    check_size(len(given), "The list of formulas", "Merge some outcomes.", _MOST_OUTCOMES)
    if not labels:
        raise ValueError("family must have a formula for at least one outcome.")
    outcomes = Axis.of(labels, None, "The outcomes")
    formulas = [_expression(x, label) for label, x in zip(labels, given, strict=True)]
    used = sorted({str(symbol) for formula in formulas for symbol in formula.free_symbols})
    names, box = _named_box(parameters, used)

    real = {name: sympy.Symbol(name, real=True) for name in names}
    exact = []
    for formula in formulas:
        changes = {x: real[str(x)] for x in formula.free_symbols}
        formula = formula.xreplace(changes | {x: _simplest(x) for x in formula.atoms(sympy.Float)})
        formula = formula.replace(lambda x: isinstance(x, _KINKED), _as_piecewise)
        if (part := balls.unsupported(formula)) is not None:
            raise ValueError(
                f"No bound can be proved for {clipped(part, 60)}. Write the formulas with "
                "arithmetic, powers, exp, log, trigonometric and hyperbolic functions, erf, gamma, "
                "Abs, Min, Max and Piecewise."
            )
        if (degree := max(_degree(formula, x) for x in real.values())) > _MOST_DEGREE:
            raise TooLargeError(
                f"The formula {clipped(formula, 60)} has degree {degree:,}, and the limit is "
                f"{_MOST_DEGREE}. For many draws, use replicate or models.binomial."
            )
        exact.append(formula)
    family = FromFormulas(exact, outcomes, names, box, any(x.has(*_JUMPS) for x in formulas))
    family.rational = not any(formula.has(sympy.Float) for formula in formulas)
    if family.degrees is None:
        family.validate()
        return family
    size = len(exact) * math.prod(degree + 1 for degree in family.degrees)
    check_size(size, "The table of coefficients", "Lower the degrees.", _MOST_COEFFICIENTS)
    terms = map(bernstein.monomials, family.polynomials(bernstein.variables(len(box))))
    quick = Polynomials(list(terms), outcomes, names, box, family.name())
    quick.rational = family.rational
    if quick.coefficients.min() < -_SLACK or not family.sums_to_one():
        family.validate()
    return quick if bernstein.largest_norm(quick.coefficients) <= bernstein.LARGEST_NORM else family


def _expression(value: Any, label: Any) -> Any:
    try:
        formula = sympy.sympify(value, strict=True)
    except sympy.SympifyError:
        formula = None
    if not isinstance(formula, sympy.Expr) or formula.is_Matrix:
        raise ValueError(
            f"The probability of {label!r} must be a number or a sympy expression; "
            f"got {value!r:.60}."
        )
    return formula


def _named_box(parameters: Any, used: list[str]) -> tuple[list[str], Array]:
    if not isinstance(parameters, Mapping):
        if len(used) != 1 or not is_listed(parameters) or any(map(is_listed, parameters)):
            raise ValueError(
                "For formulas, parameters must be a dict from each symbol to its interval, such "
                f"as {{p: (0, 1)}}; got {parameters!r:.60}."
            )
        parameters = {used[0]: parameters}
    names = [str(key) for key in parameters]
    if len(set(names)) < len(names) or not all(
        isinstance(x, str | sympy.Symbol) for x in parameters
    ):
        raise ValueError(f"The keys of parameters must be different symbols; got {listing(names)}.")
    box = box_of(list(parameters.values()))
    if free := [name for name in used if name not in names]:
        raise ValueError(
            f"The formulas hold the free symbol {listing(free)}, and parameters has only "
            f"{listing(names)}. Give it an interval, or a value with subs."
        )
    if not np.isfinite(box).all():
        raise ValueError("The parameters of formulas need finite ends.")
    return names, box


def _simplest(number: Any) -> Any:
    """A float as the simple fraction that it stands for, or else as its shortest decimal."""
    value = float(number)
    simple = Fraction(value).limit_denominator(10**6)
    return sympy.Rational(simple if float(simple) == value else Fraction(repr(value)))


def _as_piecewise(formula: Any) -> Any:
    if isinstance(formula, sympy.Abs):  # sympy rewrites it only if it knows that x is real.
        [x] = formula.args
        return sympy.Piecewise((x, x >= 0), (-x, True))
    return formula.rewrite(sympy.Piecewise, deep=False)


def _degree(formula: Any, symbol: Any) -> int:
    """At least that of a polynomial. Any other function of the symbol counts as the symbol."""
    if formula.is_Add or formula.is_Mul:
        parts = [_degree(part, symbol) for part in formula.args]
        return max(parts) if formula.is_Add else sum(parts)
    if formula.is_Pow and formula.exp.is_Integer:
        return abs(int(formula.exp)) * _degree(formula.base, symbol)
    return int(formula.has(symbol))


def _is_polynomial(formula: Any) -> bool:
    """With rational coefficients, as it is written."""
    if formula.is_Pow:
        return bool(formula.exp.is_Integer and formula.exp > 0) and _is_polynomial(formula.base)
    if formula.is_Add or formula.is_Mul:
        return all(map(_is_polynomial, formula.args))
    return bool(formula.is_Symbol or formula.is_Rational)


def _polynomial(formula: Any, known: dict[Any, Any]) -> Any:
    if formula.is_Rational:
        return flint.fmpq(formula.p, formula.q)
    if formula not in known:
        if formula.is_Pow:
            known[formula] = _polynomial(formula.base, known) ** int(formula.exp)
        else:
            parts = [_polynomial(part, known) for part in formula.args]
            known[formula] = sum(parts) if formula.is_Add else math.prod(parts)
    return known[formula]


def _factors(formula: Any) -> list[Any]:
    """Formulas that make this one finite and not negative, if they are so themselves."""
    if formula.is_Mul:
        return [x for part in formula.args for x in _factors(part)]
    if formula.is_Pow and formula.exp.is_Integer and formula.exp > 0:
        return _factors(formula.base)
    return [] if formula.is_Rational and formula >= 0 else [formula]
