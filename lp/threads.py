"""One BLAS thread, for many small products: waking the others costs more than they gain."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from threadpoolctl import ThreadpoolController

_pools = cache(ThreadpoolController)
_HELD = ContextVar("one_thread", default=False)


@contextmanager
def one_thread(wanted: bool) -> Iterator[None]:
    """The limit holds for the process, so only the main thread sets it, and restores it."""
    if not wanted or threading.current_thread() is not threading.main_thread():
        yield
        return
    with _pools().limit(limits=1, user_api="blas"):
        token = _HELD.set(True)
        try:
            yield
        finally:
            _HELD.reset(token)


def is_one_thread() -> bool:
    """Whether that limit is in force. Otherwise numpy's and scipy's pools fight for the cores."""
    return _HELD.get()
