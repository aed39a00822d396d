"""One object for every long call: its deadline, its progress bar and Ctrl-C."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import takewhile
from typing import Any, Self, TypeVar

from lp.numerics.clock import Clock
from transitions.core._errors import check_flag, check_number

_Item = TypeVar("_Item")
_CURRENT: ContextVar["Run | None"] = ContextVar("run", default=None)
_SHOWN_AFTER = 2.0  # seconds
_INTERRUPTIBLE_AFTER = 0.5  # An earlier Ctrl-C is meant for the caller's own loop.


def _is_watched() -> bool:
    """Whether stderr is a terminal or a notebook, as against a log file or nothing."""
    stream = sys.stderr
    if stream is None or getattr(stream, "closed", False):
        return False
    return type(stream).__module__.startswith("ipykernel") or (
        hasattr(stream, "isatty") and stream.isatty()
    )


class Run(Clock):
    """The clock of one public call, made from that call's ``time_limit`` and ``progress``.

    ::

        with Run("deficiency", time_limit, progress) as run, run.interruptible():
            ...  # Hand ``run`` to the solvers, or loop over ``run.each(items)``.
        if not converged:
            warn(f"{run.cause}: ...", AccuracyWarning)

    A run inside another is quiet if that one is, and leaves Ctrl-C to it. It does not inherit the
    deadline, since a user's function may be in between.
    """

    def __init__(self, description: str, time_limit: Any, progress: Any) -> None:
        if time_limit is not None:
            time_limit = check_number(time_limit, "time_limit", 0, math.inf, "[]")
        super().__init__(time_limit)
        self._outer = _CURRENT.get()
        shown = check_flag(progress, "progress")
        self._shown: bool = shown and (self._outer is None or self._outer._shown)
        self._description = description
        self._bar: Any = None
        self._steps = 0
        self.total: int | None = None  # of the steps, where that is known
        self.interrupted = False

    def __enter__(self) -> Self:
        self._token = _CURRENT.set(self)
        return self

    def __exit__(self, *error: object) -> None:
        _CURRENT.reset(self._token)
        if self._bar is not None:
            self._bar.close()

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Ctrl-C leaves this block and uses up the time, so the call ends with what it has."""
        try:
            yield
        except KeyboardInterrupt:
            if self._outer is not None or self.elapsed < _INTERRUPTIBLE_AFTER:
                raise
            self.interrupted = True
            self.stop()

    @property
    def cause(self) -> str:
        """Why the work ended short of its goal, to begin a warning."""
        if self.interrupted:
            return "Interrupted"
        return "The solver could get no closer" if self.time_left else "Time ran out"

    def require_time(self) -> None:
        """End a call whose time is up and that has no valid answer short of the whole one."""
        if not self.time_left:
            raise TimeoutError(
                f"{self._description} ran out of time, and has no partial answer. "
                "Give a longer time_limit."
            )

    def tick(self, steps: int = 0, gap: float | None = None) -> None:
        self._steps += steps
        if not self._shown or self.elapsed < _SHOWN_AFTER:
            return
        if self._bar is None:
            if not _is_watched():
                return
            from tqdm import tqdm  # It reads TQDM_DISABLE.

            self._bar = tqdm(desc=self._description, initial=self._steps, leave=False, miniters=0)
        self._bar.total = self.total
        self._bar.bar_format = None if self.total or self._steps else "{desc} [{elapsed}{postfix}]"
        if gap is not None:
            self._bar.set_postfix_str(f"gap {gap:.1e}", refresh=False)
        self._bar.update(self._steps - self._bar.n)

    def each(self, items: Iterable[_Item], *, whole: bool = False) -> Iterator[_Item]:
        """The items, a step each, while there is time. With ``whole``, all or a TimeoutError."""
        self._expect(items)
        for item in items:
            if whole:
                self.require_time()
            elif not self.time_left:
                return
            yield item
            self.tick(1)

    def map(
        self,
        function: Callable[..., _Item],
        arguments: Iterable[tuple[Any, ...]],
        n_jobs: int | None,
        **options: Any,
    ) -> Iterator[_Item]:
        """``function(*a)`` for every ``a``, in order and a step each, on joblib's workers.

        Every job runs, so give each ``self.share(1)`` to watch. ``options`` are ``Parallel``'s.
        """
        from joblib import Parallel, delayed

        self._expect(arguments)
        try:
            parallel = Parallel(n_jobs, return_as="generator", **options)
        except ValueError:  # The multiprocessing backend returns lists only.
            parallel = Parallel(n_jobs, **options)
        for result in parallel(delayed(function)(*a) for a in arguments):
            self.tick(1)
            yield result

    def map_in_time(
        self,
        function: Callable[..., _Item],
        arguments: Iterable[tuple[Any, ...]],
        n_jobs: int | None,
    ) -> Iterator[_Item]:
        """As ``map``, but no job starts once the time is up, so the last may have no result."""
        self._expect(arguments)
        return self.map(function, takewhile(lambda _: self.time_left, arguments), n_jobs)

    def _expect(self, items: Iterable[Any]) -> None:
        if isinstance(items, Sized):
            self.total = max(self.total or 0, self._steps + len(items))
