"""Formulas as text and as LaTeX. A case is (value, low, high)."""

from collections.abc import Sequence
from typing import Any

import sympy

from lp.numerics.rational import to_fraction
from transitions.comparison._formula._sympy import read_number

_Case = tuple[Any, Any, Any]


def approximate(x: Any) -> float:
    """sympy's own way takes seconds for a root of high degree."""
    return float(to_fraction(read_number(x, "An end").approximately()))


def brief(x: Any) -> str:
    exact = not x.has(sympy.CRootOf) and len(str(x)) <= 40
    return str(x) if exact else f"{approximate(x):.6g}..."


def _named(
    t: Any, cases: Sequence[_Case], gaps: Sequence[tuple[Any, Any]]
) -> tuple[list[_Case], list[tuple[Any, float, Any]]]:
    """The cases and gaps in order, with names for roots; each name, its size and its polynomial."""
    rows = sorted([*cases, *((None, *gap) for gap in gaps)], key=lambda c: read_number(c[1], ""))
    roots = dict.fromkeys(x for row in rows for x in row[1:] if x.has(sympy.CRootOf))
    names = {x: sympy.Symbol(f"{t.name}_{i}") for i, x in enumerate(roots, 1)}
    notes = []
    for x, name in names.items():
        coefficients = [int(c.p) for c in read_number(x, "An end").polynomial.coeffs()]
        notes.append((name, approximate(x), sympy.Poly(coefficients[::-1], t).as_expr()))
    return [(value, names.get(a, a), names.get(b, b)) for value, a, b in rows], notes


def text(title: str, t: Any, cases: Sequence[_Case], gaps: Sequence[tuple[Any, Any]]) -> str:
    rows, notes = _named(t, cases, gaps)
    lines = [f"  {'not found' if x is None else x}  for {a} ≤ {t} ≤ {b}" for x, a, b in rows]
    lines += [f"  {name} = {size:.6g}... is a root of {p}" for name, size, p in notes]
    return "\n".join([title, *lines])


def latex(t: Any, cases: Sequence[_Case], gaps: Sequence[tuple[Any, Any]]) -> str:
    rows, notes = _named(t, cases, gaps)
    tex, unknown = sympy.latex, r"\text{not found}"
    lines = [
        rf"{unknown if x is None else tex(x)} & {tex(a)} \le {tex(t)} \le {tex(b)}"
        for x, a, b in rows
    ]
    formula = rf"\delta({tex(t)}) = \begin{{cases}} " + r" \\ ".join(lines) + r" \end{cases}"
    if not notes:
        return formula
    roots = [
        rf"{tex(name)} \approx {tex(sympy.Float(size, 6))} \text{{ is a root of }} {tex(p)}"
        for name, size, p in notes
    ]
    return r"\begin{gathered} " + r" \\ ".join([formula, *roots]) + r" \end{gathered}"


def where(t: Any, points: Any) -> str:
    """A union of intervals and finite sets, in words."""
    said = []
    for part in points.args if isinstance(points, sympy.Union) else [points]:
        if isinstance(part, sympy.Interval):
            said.append(f"for {brief(part.start)} ≤ {t} ≤ {brief(part.end)}")
        elif part:
            said.append(f"at {t} = " + ", ".join(map(brief, sorted(part, key=approximate))))
    return " and ".join(said) or "nowhere"
