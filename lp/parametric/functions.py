"""The field ℚ(t), on FLINT's polynomials."""

from typing import Any

import numpy as np
from flint import fmpq_poly

from lp.numerics.types import Array

_ONE = fmpq_poly([1])


class Function:
    """``top / bottom`` in lowest terms, with ``bottom`` monic. It mixes with integers."""

    __slots__ = ("bottom", "top")

    def __init__(self, top: Any, bottom: Any = _ONE) -> None:
        self.top, self.bottom = top, bottom

    @classmethod
    def of(cls, value: Any) -> "Function":
        return value if isinstance(value, cls) else cls(fmpq_poly([value]))

    def __call__(self, point: Any) -> Any:
        return self.top(point) / self.bottom(point)

    def __bool__(self) -> bool:
        return self.top.degree() >= 0

    def __eq__(self, other: Any) -> bool:
        other = Function.of(other)
        return self.top == other.top and self.bottom == other.bottom

    def __hash__(self) -> int:
        return hash((*self.top.numer().coeffs()[-3:], self.top.denom(), self.degree))

    @property
    def degree(self) -> int:
        return max(self.top.degree(), self.bottom.degree())

    def __neg__(self) -> "Function":
        return Function(-self.top, self.bottom)

    def __add__(self, other: Any) -> "Function":
        other = Function.of(other)
        if not (self and other):
            return self or other
        shared = self.bottom.gcd(other.bottom)
        mine, theirs = self.bottom // shared, other.bottom // shared
        top = self.top * theirs + other.top * mine
        common = top.gcd(shared)
        return Function(top // common, mine * (other.bottom // common))

    def __mul__(self, other: Any) -> "Function":
        other = Function.of(other)
        if not (self and other):
            return self and other
        a, b = self.top.gcd(other.bottom), other.top.gcd(self.bottom)
        return Function(
            (self.top // a) * (other.top // b), (self.bottom // b) * (other.bottom // a)
        )

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: Any) -> "Function":
        return self + -other

    def __rsub__(self, other: Any) -> "Function":
        return -self + other

    def __pow__(self, power: int) -> "Function":
        if power >= 0:
            return Function(self.top**power, self.bottom**power)
        if not self:
            raise ZeroDivisionError
        lead = self.top[self.top.degree()]
        return Function(self.bottom / lead, self.top / lead) ** -power

    def __truediv__(self, other: Any) -> "Function":
        return self * Function.of(other) ** -1


ZERO = Function.of(0)
VARIABLE = Function(fmpq_poly([0, 1]))


def functions(values: Array) -> Array:
    """An array of integers, FLINT rationals and Functions, as one of Functions."""
    return np.frompyfunc(Function.of, 1, 1)(values.astype(object))
