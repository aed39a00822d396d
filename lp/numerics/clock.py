"""The deadline of a long computation, as the solvers see it."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from lp.numerics.types import OutOfTime


class Clock:
    """When work must stop. Solvers read ``time_left`` between steps, and ``tick`` after them.

    A clock can be sent to a worker, which then knows the deadline but reports to nobody.
    """

    def __init__(self, seconds: float | None = None, parent: "Clock | None" = None) -> None:
        self._started = time.monotonic()
        self._deadline = self._started + (math.inf if seconds is None else seconds)
        self._parent = parent

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    @property
    def time_left(self) -> float:
        """Seconds: 0 once the time is up or the work was stopped, and infinite without a limit."""
        own = max(self._deadline - time.monotonic(), 0.0)
        return own if self._parent is None else min(own, self._parent.time_left)

    def check(self) -> None:
        """Leave a step that is too long to finish once the time is up."""
        if not self.time_left:
            raise OutOfTime

    def share(self, fraction: float) -> "Clock":
        """A clock for one stage, which may take this fraction of the time that is left."""
        return Clock(fraction * self.time_left, self)

    def stop(self) -> None:
        self._deadline = -math.inf

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """A block that Ctrl-C may leave, stopping the clock, if the first clock allows it."""
        with nullcontext() if self._parent is None else self._parent.interruptible():
            yield

    def tick(self, steps: int = 0, gap: float | None = None) -> None:
        """Report the steps just finished and the gap between bounds, or just that work goes on."""
        if self._parent is not None:
            self._parent.tick(0, gap)

    def __reduce__(self) -> tuple[Any, ...]:
        # Machines share the time of day, and not their monotonic clocks.
        return _until, (time.time() + self.time_left,)


def _until(moment: float) -> Clock:
    return Clock(moment - time.time())
