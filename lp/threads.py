"""One BLAS thread, for many small products: waking the others costs more than they gain."""

import threading
from contextlib import AbstractContextManager, nullcontext
from functools import cache

from threadpoolctl import ThreadpoolController

_pools = cache(ThreadpoolController)


def one_thread(wanted: bool) -> AbstractContextManager[object]:
    """The limit holds for the process, so only the main thread sets it, and restores it."""
    if wanted and threading.current_thread() is threading.main_thread():
        return _pools().limit(limits=1, user_api="blas")
    return nullcontext()
