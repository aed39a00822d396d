"""The best bounds so far, and the contract of the methods that narrow them.

A method is a function ``solve(bounds, budget) -> Ending``. It reads its problem from the bounds,
offers them whatever it finds, and stops once they are ``done``. Its ``budget`` is a number of
multiplications, and is infinite unless something else could do the job. It knows of no other
method. It may leave a step unfinished by raising ``OutOfTime`` or numpy's ``LinAlgError``.
"""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from typing import Any, Generic, Self, TypeVar

import numpy as np

from lp.numerics.clock import Clock
from lp.numerics.types import OutOfTime

_Above = TypeVar("_Above")
_Below = TypeVar("_Below")
_OVERDUE = 0.5  # seconds


class Ending(Enum):
    """How a method ended. Whether that was enough is for the bounds to say."""

    FINISHED = "it did all that it can"
    OUT_OF_WORK = "it could go further on a larger budget"
    FAILED = "it left a step unfinished"


class Bounds(Generic[_Above, _Below]):
    """The least upper and the greatest lower bound that were offered, each with its proof.

    They are valid whenever the work stops. They have ``converged`` once they are within ``tol``,
    or upper ≤ (1 + ``rtol``) lower, or both lie on one side of ``threshold``. A subclass adds its
    problem, and methods that work out what a candidate proves before they offer it here.
    """

    def __init__(
        self,
        upper: tuple[Any, _Above],
        lower: tuple[Any, _Below],
        *,
        tol: float,
        rtol: float | None = None,
        threshold: Any = None,
        clock: Clock | None = None,
    ) -> None:
        # Each bound shares a tuple with its proof, so that an interrupt cannot part them.
        self._upper, self._lower = upper, lower
        self.tol, self.rtol, self.threshold = tol, rtol, threshold
        self.clock = clock or Clock()
        self._checked = time.monotonic()
        self.method = self._running = "trivial"  # the last to improve a bound; the one at work

    @property
    def upper(self) -> Any:
        return self._upper[0]

    @property
    def lower(self) -> Any:
        return min(self._lower[0], self.upper)  # They cross only by rounding.

    @property
    def above(self) -> _Above:
        """What proves the upper bound."""
        return self._upper[1]

    @property
    def below(self) -> _Below:
        """What proves the lower bound."""
        return self._lower[1]

    @property
    def gap(self) -> Any:
        lower = self.lower
        return 0 if lower == self.upper else self.upper - lower  # Both may be infinite.

    @property
    def converged(self) -> bool:
        lower, upper = self.lower, self.upper
        if self.threshold is not None and not lower <= self.threshold < upper:
            return True
        if self.rtol is not None and upper <= (1 + self.rtol) * lower:
            return True
        return bool(self.gap <= self.tol)

    @property
    def done(self) -> bool:
        return self.converged or not self.clock.time_left

    def is_due(self, estimated_gap: float) -> bool:
        """Whether an iterate is worth checking: it may be the last, or progress is overdue."""
        if self.threshold is not None or self.rtol is not None or estimated_gap <= 10 * self.tol:
            return True
        return time.monotonic() > self._checked + _OVERDUE or not self.clock.time_left

    def offer_upper(self, value: Any, proof: _Above) -> None:
        if value < self.upper:
            self._upper, self.method = (value, proof), self._running
        self._checked = time.monotonic()
        self.clock.tick(gap=float(self.gap))

    def offer_lower(self, value: Any, proof: _Below) -> None:
        if value > self._lower[0]:
            self._lower, self.method = (value, proof), self._running

    def attempt(
        self, name: str, solve: Callable[[Self, float], Ending], budget: float = math.inf
    ) -> Ending:
        """Run one method, unless there is no need. However it ends, what it offered stands."""
        if self.done:
            return Ending.FINISHED
        self._running = name
        with suppress(np.linalg.LinAlgError, OutOfTime):
            return solve(self, budget)
        return Ending.FAILED
