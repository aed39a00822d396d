"""Expectations under a noise, worked out by sympy from its definition alone."""

import itertools
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import sympy as sp

from transitions.core import Run
from transitions.mcf._distributions import as_noise
from transitions.mcf._noise import Law, Noise, parameters

Expr: TypeAlias = Any

v = sp.Symbol("v", real=True)
_t, _a = sp.Symbol("t", real=True), sp.Dummy("a", real=True)


def tidy(expression: Expr) -> Expr:
    """A short form of the expression, which is 0 if sympy can show that it vanishes."""
    expanded = sp.expand(expression.rewrite(sp.erfc, sp.erf))
    if expanded == 0 or sp.expand(sp.numer(sp.together(expanded.rewrite(sp.exp)))) == 0:
        return sp.S.Zero
    return sp.powsimp(sp.factor(expanded))


def _half_line(f: Expr) -> tuple[Expr, Expr]:
    """The integral of f(t) exp(a t) over t > 0, and the condition on a for it to converge."""
    t, s = sp.Dummy("t", positive=True), sp.Dummy("s")
    f = f.subs(_t, t)
    try:
        decay = sp.limit(-sp.log(abs(f)) / t, t, sp.oo)
    except NotImplementedError:
        return sp.nan, sp.true
    return sp.laplace_transform(f, t, s, noconds=True).subs(s, -_a), _a < decay


@lru_cache(maxsize=256)
def _transform(f: Expr, support: Expr) -> tuple[Expr, Expr]:
    """The sum or integral of f(t) exp(a t) over the support, and where it converges."""
    if isinstance(support, sp.FiniteSet):
        return sum((f * sp.exp(_a * _t)).subs(_t, point) for point in support), sp.true
    if support == sp.S.Naturals0:
        k, z = sp.Dummy("k", integer=True, nonnegative=True), sp.Dummy("z", positive=True)
        total = sp.summation(f.subs(_t, k) * z**k, (k, 0, sp.oo))
        total = sp.piecewise_fold(total).subs(z, sp.exp(_a))
        return total.args[0].args if isinstance(total, sp.Piecewise) else (total, sp.true)
    low, high = support.inf, support.sup
    if low.is_finite and high.is_finite:
        return sp.integrate(f * sp.exp(_a * _t), (_t, low, high), conds="none"), sp.true
    start = low if low.is_finite else high if high.is_finite else 0
    total, domain = sp.S.Zero, sp.true
    for end, sign in ((high, 1), (low, -1)):
        if end.is_infinite:
            part, where = _half_line(f.subs(_t, start + sign * _t))
            total += sp.exp(_a * start) * part.subs(_a, sign * _a)
            domain &= where.subs(_a, sign * _a)
    return total, domain


@lru_cache(maxsize=256)
def _integral(f: Expr, support: Expr) -> Expr:
    """The sum or integral of f(t) over the support."""
    if isinstance(support, sp.Interval) and support.inf.is_finite and support.sup.is_finite:
        return sp.integrate(f, (_t, support.inf, support.sup))  # The transform is 0/0 at a = 0.
    total, domain = (part.subs(_a, 0) for part in _transform(f, support))
    return total if domain != sp.false else sp.nan


@dataclass(frozen=True)
class Variable:
    """A law in sympy's terms. ``symbols`` are x and then the noise's numeric parameters."""

    law: Law
    symbols: tuple[Expr, ...]

    @classmethod
    def of(cls, noise: Noise) -> "Variable":
        law = noise.law()
        if not isinstance(law, Law):
            raise ValueError(f"noise.law() must return a transitions.mcf.Law; got {law!r}.")
        signs = {"x": noise.nonnegative}
        for name, value in parameters(noise).items():
            if name in ("x", "t", "v"):
                raise ValueError(f"noise has a parameter {name}, which a Law reserves. Rename it.")
            if np.asarray(value).dtype.kind in "iuf":
                signs[name] = bool(np.min(value) >= 0)
        symbols = (
            sp.Symbol(name, positive=True) if positive else sp.Symbol(name, real=True)
            for name, positive in signs.items()
        )
        return cls(law, tuple(symbols))

    def read(self, field: str) -> Expr:
        """A field of the law, parsed; None if it was left out."""
        if (text := getattr(self.law, field)) is None:
            return None
        known = {symbol.name: symbol for symbol in (*self.symbols, _t, v)}
        try:
            expression = sp.sympify(text, locals=dict(known), rational=True)
            expression = sp.FiniteSet(*expression) if isinstance(expression, set) else expression
            unknown = expression.free_symbols - set(known.values())
        except (sp.SympifyError, TypeError, AttributeError) as error:
            raise ValueError(f"The law's {field}, {text!r}, is not in sympy's syntax.") from error
        if unknown:
            raise ValueError(
                f"The law's {field} uses {', '.join(sorted(map(str, unknown)))}. "
                f"It may use only {', '.join(known)}."
            )
        return expression

    def expectation(self, expression: Expr, corrupted: Expr) -> tuple[Expr, Expr]:
        """The mean of the expression over the symbol ``corrupted``, and where it is finite."""
        density, support = self.read("density"), self.read("support")
        if not (isinstance(support, sp.FiniteSet | sp.Interval) or support == sp.S.Naturals0):
            raise ValueError(
                f"The law's support is {support}: use Reals, Naturals0, an Interval or a set."
            )
        total, domain = sp.S.Zero, sp.true
        for constant, f, a in _terms(expression.subs(corrupted, self.read("value"))):
            if a == 0:
                mean = _integral(f * density, support)
            else:
                mean, where = (part.subs(_a, a) for part in _transform(f * density, support))
                domain &= where
            total += constant * mean
        if total.has(sp.Integral, sp.Sum, sp.LaplaceTransform, sp.nan, sp.zoo, sp.oo):
            raise ValueError(
                f"sympy found no finite closed form for the mean of {expression} under the law "
                f"with density {density}. Write it with a simpler density and value."
            )
        return total, domain


def _terms(expression: Expr) -> list[tuple[Expr, Expr, Expr]]:
    """The expression as a sum of terms c f(t) exp(a t), each as (c, f, a).

    sympy's expand would multiply exp(−a t) into a denominator that is free of t.
    """
    one, zero = sp.S.One, sp.S.Zero
    if not expression.has(_t):
        return [(expression, one, zero)]
    if expression.is_Add:
        return [term for summand in expression.args for term in _terms(summand)]
    if isinstance(expression, sp.exp):
        rate = expression.exp.diff(_t)
        if not rate.has(_t):
            return [(expression.subs(_t, 0), one, rate)]
    base, power = expression.as_base_exp()
    if not (expression.is_Mul or (power.is_Integer and power > 1)):
        return [(one, expression, zero)]
    factors = expression.args if expression.is_Mul else [base] * power
    products = (zip(*choice, strict=True) for choice in itertools.product(*map(_terms, factors)))
    return [(sp.Mul(*c), sp.Mul(*f), sp.Add(*a)) for c, f, a in products]


@dataclass(frozen=True)
class Derivation:
    """What sympy derives from the definition of a noise. It displays as LaTeX in a notebook.

    Attributes
    ----------
    total : sympy.Expr
        The total probability, which ought to be 1.
    mean, variance : sympy.Expr
        Of the corrupted feature, in terms of ``x`` and the noise's parameters.
    mgf : sympy.Expr
        The moment-generating function, with the argument ``v``.
    domain : sympy.logic.boolalg.Boolean
        The condition under which that is finite.
    """

    total: Expr
    mean: Expr
    variance: Expr
    mgf: Expr
    domain: Expr

    def latex(self) -> str:
        """The mean, variance and moment-generating function, for LaTeX's maths mode.

        Returns
        -------
        str
            An ``aligned`` environment.
        """
        mgf = as_latex(self.mgf)
        if self.domain != sp.true:
            mgf += rf" \quad \text{{if }} {as_latex(self.domain)}"
        return latex_lines(
            rf"\mathbb{{E}}\,\tilde x &= {as_latex(self.mean)}",
            rf"\operatorname{{Var}} \tilde x &= {as_latex(self.variance)}",
            rf"\mathbb{{E}}\,e^{{v \tilde x}} &= {mgf}",
        )

    def _repr_latex_(self) -> str:
        return f"$${self.latex()}$$"


def as_latex(formula: Expr) -> str:
    """With a space between factors, since a name such as "scale" would run into the next."""
    return str(sp.latex(formula, mul_symbol=r"\,"))


def latex_lines(*lines: str) -> str:
    return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"


def _derived(variable: Variable, time_limit: float | None, progress: bool) -> Derivation:
    X = sp.Symbol("x̃", real=True)
    with Run("derive", time_limit, progress) as run:
        functions = run.each([X**0, X, X**2, sp.exp(v * X)], whole=True)
        *moments, (mgf, domain) = (variable.expectation(f, X) for f in functions)
    total, mean, square = (moment for moment, _ in moments)
    return Derivation(tidy(total), tidy(mean), tidy(square - mean**2), tidy(mgf), domain)


@lru_cache(maxsize=64)
def derivation(variable: Variable) -> Derivation:
    return _derived(variable, None, False)


def derive(noise: Noise, *, time_limit: float | None = None, progress: bool = True) -> Derivation:
    """Derive the mean, variance and moment-generating function from a noise's definition.

    The closed forms in its :class:`Law` and its numeric methods are not consulted.

    Parameters
    ----------
    noise : Noise
        One that has a ``law``. Its parameters stay symbolic.
    time_limit : float, optional
        Seconds, after which it raises TimeoutError. They are checked between sympy's calls.
    progress : bool, default True
        Count the integrals on stderr once they have taken two seconds.

    Returns
    -------
    Derivation
        With ``mean``, ``variance``, ``mgf`` and its ``domain``.

    Examples
    --------
    >>> from transitions import mcf
    >>> derived = mcf.derive(mcf.Laplace(1.0))
    >>> derived.variance
    2*scale**2
    >>> derived.domain
    (scale*v < 1) & (-scale*v < 1)
    """
    return _derived(Variable.of(as_noise(noise)), time_limit, progress)
