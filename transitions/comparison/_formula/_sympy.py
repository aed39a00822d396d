"""Between sympy's expressions and the functions and numbers of ``lp.parametric``."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import sympy
from flint import fmpq, fmpq_poly

from lp.numerics.types import Array
from lp.parametric.functions import VARIABLE, ZERO, Function
from lp.parametric.roots import Real, factors, real_roots
from transitions.core import TooLargeError, clipped, expressions

MAX_DEGREE = 500
_UNKNOWN = sympy.Dummy("x")  # of a CRootOf, out of reach of a value for the user's own x


def _rational(value: Any) -> Any:
    return sympy.Rational(int(value.p), int(value.q))


def _float_remedy(value: Any) -> str:
    return f'Write it exactly, as in sympy.Rational("{float(value):.12g}")'


def reader(t: Any, name: str) -> Callable[[Any], Function]:
    """Reads rational functions of t. Anything else is refused as part of the argument ``name``."""

    @cache
    def read(x: Any) -> Function:
        if x == t:
            return VARIABLE
        if x.is_Rational:
            return Function.of(fmpq(int(x.p), int(x.q)))
        if x.is_Add:
            return sum(map(read, x.args), ZERO)
        if x.is_Mul:
            return math.prod(map(read, x.args), start=Function.of(1))
        if x.is_Pow and x.exp.is_Integer:
            if (degree := abs(int(x.exp)) * read(x.base).degree) > MAX_DEGREE:
                raise TooLargeError(
                    f"{name} has an entry of degree {degree:,}, and the limit is {MAX_DEGREE}. "
                    "Use deficiency at values of the symbol."
                )
            if read(x.base) or x.exp > 0:
                return read(x.base) ** int(x.exp)
        if x.is_Float:
            raise ValueError(
                f"{name} holds the float {float(x):.12g}, and a formula needs exact entries. "
                f"{_float_remedy(x)}, from the start."
            )
        raise ValueError(
            f"{name} holds {clipped(x, 60)}, which is not a ratio of polynomials in {t} with "
            f"rational coefficients. A change of variable may make it one: for exp({t}), use "
            f"subs({{{t}: sympy.log(r)}})."
        )

    return read


def read_table(values: Any, t: Any, name: str) -> Array:
    return np.frompyfunc(reader(t, name), 1, 1)(expressions(np.array(values, dtype=object)))


def _polynomial(p: Any, t: Any) -> Any:
    # A product c tⁱ is in sympy's normal form already, and evaluating it is most of the cost.
    terms = [(_rational(c), t**i) for i, c in enumerate(p.coeffs()) if c]
    return sympy.Add(*(sympy.Mul(*term, evaluate=1 in term) for term in terms))


def expression(f: Function, t: Any, point: Any) -> Any:
    """It in factors, which are positive at the point: t(1 − t), and not −t(t − 1)."""
    if not f:
        return sympy.S.Zero
    constant, powers = f.top[f.top.degree()], []
    for p, side in ((f.top, 1), (f.bottom, -1)):
        for factor, power in factors(p):
            signed = -factor if factor(point) < 0 else factor
            constant /= signed[signed.degree()] ** (side * power)
            powers.append(_polynomial(signed, t) ** (side * power))
    return sympy.Mul(_rational(constant), *powers)


def _minimal(polynomial: Any) -> Any:
    return fmpq_poly([fmpq(int(c.p), int(c.q)) for c in reversed(polynomial.all_coeffs())])


def read_number(value: Any, name: str) -> Real:
    """A rational, a radical or a CRootOf."""
    try:
        x = sympy.sympify(value, strict=True)
    except sympy.SympifyError:
        x = None
    if isinstance(x, sympy.Rational):
        return Real(fmpq(int(x.p), int(x.q)))
    if isinstance(x, sympy.Float):
        raise ValueError(f"{name} is the float {value!r}. {_float_remedy(x)}.")
    if isinstance(x, sympy.Expr):
        scale, root = x.as_coeff_Mul()  # sympy takes a factor out of some roots.
        if isinstance(root, sympy.CRootOf) and scale.is_Rational and scale > 0:
            roots = real_roots(
                _minimal(root.poly)(fmpq_poly([0, fmpq(int(scale.q), int(scale.p))]))
            )
            if root.index < len(roots):
                return roots[root.index]
        elif x.is_number and x.is_real and x.is_algebraic:
            for root in real_roots(_minimal(sympy.minimal_polynomial(x, polys=True))):
                if _rational(root.below) <= x <= _rational(root.above):
                    return root
    raise ValueError(
        f"{name} must be a finite rational or real algebraic number; got {value!r:.60}. To reach "
        "infinity, change the variable to its reciprocal with subs."
    )


def number(x: Real) -> Any:
    """A rational, a quadratic surd or a CRootOf."""
    if (p := x.polynomial) is None:
        return _rational(x.below)
    index = real_roots(p).index(x)
    if p.degree() == 2:
        c, b, a = map(_rational, p.coeffs())
        return (-b + (2 * index - 1) * sympy.sqrt(b * b - 4 * a * c)) / (2 * a)
    return sympy.CRootOf(sympy.Poly([int(c.p) for c in reversed(p.coeffs())], _UNKNOWN), index)
