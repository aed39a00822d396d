"""Real algebraic numbers, and the signs of rational functions between them. Nothing is rounded."""

from collections.abc import Iterable, Iterator
from functools import total_ordering
from itertools import pairwise
from typing import Any, NamedTuple

from flint import fmpq, fmpq_poly

from lp.parametric.functions import Function


@total_ordering
class Real:
    """A rational, or the one root in (``below``, ``above``) of an irreducible polynomial.

    The polynomial is primitive, with a positive leading coefficient. Comparing narrows the bracket.
    """

    def __init__(self, below: Any, above: Any = None, polynomial: Any = None) -> None:
        self.below, self.above = below, below if above is None else above
        self.polynomial = polynomial

    def _halve(self) -> None:
        if self.polynomial is not None:
            middle = (self.below + self.above) / 2
            if self._has_root(self.below, middle):
                self.above = middle
            else:
                self.below = middle

    def _has_root(self, a: Any, b: Any) -> bool:
        return (self.polynomial(a) > 0) != (self.polynomial(b) > 0)

    def __eq__(self, other: Any) -> bool:
        a, b = max(self.below, other.below), min(self.above, other.above)
        if a > b or (self.polynomial is None) != (other.polynomial is None):
            return False
        return self.polynomial is None or (
            self.polynomial == other.polynomial and self._has_root(a, b)
        )

    def __lt__(self, other: "Real") -> bool:
        if self is other or self == other:
            return False
        while self.below <= other.above and other.below <= self.above:
            self._halve()
            other._halve()
        return self.above < other.below

    def approximately(self) -> Any:
        """A rational that agrees with it to 18 digits."""
        while (self.above - self.below) * 10**18 > abs(self.above):
            self._halve()
        return self.above


class Span(NamedTuple):
    low: Real
    high: Real

    def __and__(self, other: "Span") -> "Span | None":
        """What they share, if that is more than a point."""
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Span(low, high) if low < high else None

    def without(self, other: "Span") -> list["Span"]:
        if not self & other:
            return [self]
        return [Span(a, b) for a, b in ((self.low, other.low), (other.high, self.high)) if a < b]

    def inner(self) -> Any:
        """A short rational inside, but not so short that it is likely to be a breakpoint."""
        low, high = self
        while 4 * (high.below - low.above) < 3 * (high.above - low.below):
            low._halve()
            high._halve()
        width, scale = high.below - low.above, 1009
        while width * scale < 16:
            scale *= 2
        return fmpq(((low.above + width * 3 / 7) * scale).floor(), scale)

    def cells(self, cuts: Iterable[Real]) -> list["Span"]:
        """The parts into which points inside it cut it."""
        return [Span(a, b) for a, b in pairwise([self.low, *sorted(cuts), self.high]) if a < b]


def _variations(p: Any, a: Any, b: Any) -> int:
    """Descartes' bound on the roots in (a, b). If it is 0 or 1, it is their number."""
    on_unit_interval = p(fmpq_poly([a, b - a])).numer()
    on_half_line = fmpq_poly(on_unit_interval.coeffs()[::-1])(fmpq_poly([1, 1])).numer()
    return sum(x != y for x, y in pairwise(c > 0 for c in on_half_line.coeffs() if c))


def _isolated(p: Any, a: Any, b: Any) -> Iterator[Real]:
    """The roots in (a, b) of an irreducible polynomial, in order."""
    if p.degree() == 1:
        yield from [Real(root)] if a < (root := -p[0] / p[1]) < b else []
        return
    brackets = [(a, b)]
    while brackets:
        a, b = brackets.pop()
        if (count := _variations(p, a, b)) == 1:
            yield Real(a, b, p)
        elif count:
            brackets += [((a + b) / 2, b), (a, (a + b) / 2)]


def factors(p: Any) -> list[tuple[Any, int]]:
    """The irreducible factors, as ``Real`` wants them, with their multiplicities."""
    return [(fmpq_poly(factor), int(power)) for factor, power in p.numer().factor()[1]]


def _root_bound(p: Any) -> Any:
    """A power of 2 above every root's size, by Fujiwara's bound: 2 max |c[d−i] / c[d]|^(1/i)."""
    lead, *rest = (int(c).bit_length() for c in reversed(p.numer().coeffs()))
    return fmpq(4 * 2 ** max(0, *((bits - lead + 1) // i for i, bits in enumerate(rest, 1))))


def real_roots(p: Any) -> list[Real]:
    """All the distinct real roots, in order."""
    found: list[Real] = []
    for factor, _ in factors(p):
        found += _isolated(factor, -(bound := _root_bound(factor)), bound)
    return sorted(found)


def sign_changes(f: Function, span: Span) -> list[Real]:
    """Where it changes sign strictly inside the span, at a zero or at a pole."""
    a, b = span.low.below, span.high.above
    return [
        root
        for p in (f.top, f.bottom)
        if p.degree() > 0 and _variations(p, a, b)
        for factor, power in factors(p)
        if power % 2
        for root in _isolated(factor, a, b)
        if span.low < root < span.high
    ]


def is_negative_after(f: Function, point: Any) -> bool:
    """Whether it is negative just to the right of a rational."""
    negative = False
    for p in (f.top, f.bottom):
        while p.degree() > 0 and not p(point):
            p = p.derivative()
        negative ^= p(point) < 0
    return negative


def negative_cell(f: Function, span: Span) -> Span | None:
    """The first part of the span on which it is negative, if there is one."""
    cells = span.cells(sign_changes(f, span))
    return next((cell for cell in cells if is_negative_after(f, cell.inner())), None)
