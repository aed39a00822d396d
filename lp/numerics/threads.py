"""Threads: fewer of them for small products, and one more for a solver that cannot be stopped."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from functools import cache
from threading import Lock, Thread
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from lp.numerics.clock import Clock

_Result = TypeVar("_Result")
_POLL = 0.05  # seconds
_pools = cache(ThreadpoolController)
_LIMITING = Lock()


@contextmanager
def one_thread(wanted: bool) -> Iterator[None]:
    """One BLAS thread, for many small products: waking the others costs more than they gain.

    The limit may hold for the whole process, so one caller at a time sets it, and restores it.
    """
    if not (wanted and _LIMITING.acquire(blocking=False)):
        yield
        return
    try:
        with _pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        _LIMITING.release()


def awaited(work: Callable[[], _Result], clock: Clock) -> _Result:
    """``work()`` on a thread of its own, which is left behind on Ctrl-C or if it is far too late.

    It is for compiled solvers, which hear neither Ctrl-C nor, in some stages, their own limit.
    The work must release the GIL, and end by itself soon after either.
    """
    patience = Clock(1.3 * clock.time_left + 0.2)  # A solver that stops in time has bounds to give.
    future: Future[_Result] = Future()

    def report() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=report, daemon=False).start()  # An executor refuses once the main thread ends.
    while not wait([future], _POLL).done:
        clock.tick()
        patience.check()
    return future.result()
