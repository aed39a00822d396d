"""Rational entries, worked out only when someone asks for them."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from lp.numerics.types import Array
from transitions.core._algebra import multinomial
from transitions.core._numbers import fractions, frozen

_MAX_FRACTIONS = 5_000_000
_MAX_FACTORS = 20_000_000  # entries × replications, since the digits of each grow with those


class Deferred:
    """``function(*arguments)``, an array of Fractions. Arguments may be deferred themselves.

    Rational arithmetic is hundreds of times slower than floating point, and most users of a
    table of counts never need it.
    """

    def __init__(self, function: Callable[..., Array], *arguments: Any) -> None:
        self._work: tuple[Callable[..., Array], tuple[Any, ...]] | None = (function, arguments)
        self._value: Array = np.empty(0)
        earlier = max((a.replications for a in arguments if isinstance(a, Deferred)), default=1)
        own = int(arguments[1][[0]].sum()) if function is multinomial else 1
        self.replications: int = earlier * max(own, 1)

    def get(self) -> Array:
        for step in self._steps():
            if (work := step._work) is not None:
                values = [a._value if isinstance(a, Deferred) else a for a in work[1]]
                step._value, step._work = frozen(work[0](*values)), None
        return frozen(self._value)

    def _steps(self) -> list["Deferred"]:
        """What this waits for, then itself. No recursion: chains can be thousands long."""
        done: dict[Deferred, None] = {}
        stack = [self]
        while stack:
            work = stack[-1]._work
            needed = [a for a in work[1] if isinstance(a, Deferred)] if work else []
            if waiting := [a for a in needed if a not in done]:
                stack += waiting
            else:
                done[stack.pop()] = None
        return list(done)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the steps as a flat list, in which each refers to earlier ones by position."""
        steps = self._steps()
        position = {step: _Earlier(i) for i, step in enumerate(steps)}
        works = [step._work or (np.asarray, (step._value,)) for step in steps]
        flat = [(f, [position[a] if isinstance(a, Deferred) else a for a in x]) for f, x in works]
        return _rebuild, (flat,)


class _Earlier(int):
    """The position of a step in a pickled list of them."""


def _rebuild(flat: list[tuple[Callable[..., Array], list[Any]]]) -> Deferred:
    steps: list[Deferred] = []
    for function, arguments in flat:
        linked = (steps[a] if isinstance(a, _Earlier) else a for a in arguments)
        steps.append(Deferred(function, *linked))
    return steps[-1]


def defer(function: Callable[..., Array], *arguments: Any) -> Deferred | None:
    """Deferred work, or None if some argument is None, which stands for floats."""
    return None if any(a is None for a in arguments) else Deferred(function, *arguments)


def most_entries(work: Deferred) -> int:
    """The size of the largest matrix that this work may be asked for."""
    return min(_MAX_FRACTIONS, _MAX_FACTORS // work.replications)


def frequencies(counts: Array, smoothing: Fraction) -> Array:
    smoothed = fractions(counts) + smoothing
    return smoothed / smoothed.sum(axis=0)


def product(A: Array, B: Array) -> Array:
    from lp.numerics import rational

    return rational.product(A, B)
