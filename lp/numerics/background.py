"""Waiting for a compiled solver, which hears neither Ctrl-C nor, in some stages, its own limit."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from lp.numerics.clock import Clock
from lp.numerics.types import OutOfTime

_Result = TypeVar("_Result")
_POLL = 0.05  # seconds


def awaited(work: Callable[[], _Result], clock: Clock) -> _Result:
    """``work()`` on a thread of its own, which is left behind on Ctrl-C or if it is far too late.

    The work must release the GIL, and end by itself soon after either.
    """
    patience = Clock(1.3 * clock.time_left + 0.2)  # A solver that stops in time has bounds to give.
    pool = ThreadPoolExecutor(1)
    future = pool.submit(work)
    pool.shutdown(wait=False)
    while not wait([future], _POLL).done:
        clock.tick()
        if not patience.time_left:
            raise OutOfTime
    return future.result()
