"""One BLAS thread, for many small products: waking the others costs more than they gain."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache

from threadpoolctl import ThreadpoolController

_pools = cache(ThreadpoolController)
_HELD = ContextVar("one_thread", default=False)


@contextmanager
def _held() -> Iterator[None]:
    with _pools().limit(limits=1, user_api="blas"):
        token = _HELD.set(True)
        try:
            yield
        finally:
            _HELD.reset(token)


def one_thread(wanted: bool) -> AbstractContextManager[None]:
    """The limit holds for the process, so only the main thread sets it, and restores it."""
    if wanted and not is_one_thread() and threading.current_thread() is threading.main_thread():
        return _held()
    return nullcontext()


def is_one_thread() -> bool:
    """Whether that limit is in force. Otherwise numpy's and scipy's pools fight for the cores."""
    return _HELD.get()
