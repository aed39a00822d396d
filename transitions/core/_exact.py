"""Rational entries, worked out only when someone asks for them."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from lp.types import Array
from transitions.core._errors import check_size
from transitions.core._numbers import fractions, frozen

MAX_FRACTIONS = 5_000_000
_DEEPEST = 30  # A longer chain of deferred work would overflow the stack when pickled.


class Deferred:
    """``function(*arguments)``, an array of Fractions. Arguments may be deferred themselves.

    Rational arithmetic is hundreds of times slower than floating point, and most users of a
    table of counts never need it.
    """

    def __init__(self, function: Callable[..., Array], *arguments: Any) -> None:
        self._work: tuple[Callable[..., Array], tuple[Any, ...]] | None = (function, arguments)
        self._value: Array = np.empty(0)
        self._depth: int = 1 + max(
            (a._depth for a in arguments if isinstance(a, Deferred)), default=0
        )
        if self._depth > _DEEPEST:
            self.get()

    def get(self) -> Array:
        if (work := self._work) is not None:
            values = [a.get() if isinstance(a, Deferred) else a for a in work[1]]
            self._value, self._work, self._depth = work[0](*values), None, 0
        return frozen(self._value)


def defer(function: Callable[..., Array], *arguments: Any) -> Deferred | None:
    """Deferred work, or None if some argument is None, which stands for floats."""
    return None if any(a is None for a in arguments) else Deferred(function, *arguments)


def check_exact_size(entries: int, name: str) -> None:
    check_size(entries, f"An exact copy of {name}", "Work in floating point.", MAX_FRACTIONS)


def frequencies(counts: Array, smoothing: Fraction) -> Array:
    smoothed = fractions(counts) + smoothing
    return smoothed / smoothed.sum(axis=0)


def product(A: Array, B: Array) -> Array:
    from lp import rational

    return rational.product(A, B)
