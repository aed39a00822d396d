"""Where hypothesis meets this package."""

import random
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import hypothesis
import numpy as np
from hypothesis import configuration
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample

from transitions.theorems._draws import DEFAULT_SIZE, Draws

T = TypeVar("T")


@dataclass
class NamedSizes:
    """What the strategies of one case agree on."""

    sizes: dict[str, int]
    max_size: int


named_sizes = st.shared(st.builds(NamedSizes, st.builds(dict), st.just(DEFAULT_SIZE)))


class _ShrinkingDraws(Draws):
    def __init__(self, draw: st.DrawFn) -> None:
        named = draw(named_sizes)
        super().__init__(named.sizes, named.max_size)
        self._draw = draw

    def integer(self, low: int, high: int) -> int:
        return self._draw(st.integers(low, high))


_BUILDERS: WeakKeyDictionary[Any, Callable[[Draws], Any]] = WeakKeyDictionary()


def built(build: Callable[[Draws], T]) -> st.SearchStrategy[T]:
    """The strategy of whatever ``build`` makes."""
    strategy = st.composite(lambda draw: build(_ShrinkingDraws(draw)))()
    _BUILDERS[strategy] = build
    return strategy


def builder_of(value: Any) -> Callable[[Draws], Any] | None:
    return _BUILDERS.get(value) if isinstance(value, st.SearchStrategy) else None


@contextmanager
def _scratch_storage() -> Iterator[None]:
    """Hypothesis writes caches to ./.hypothesis even when it has no database."""
    home: Any = configuration.storage_directory(intent_to_write=False)
    with tempfile.TemporaryDirectory() as folder:
        configuration.set_hypothesis_home_dir(folder)
        try:
            yield
        finally:
            configuration.set_hypothesis_home_dir(getattr(home, "path", home))  # Once a bare Path.


class Stop(BaseException):
    """Ends a search. Hypothesis would take an Exception for a failure, and shrink it."""


def find(
    strategy: Any, wanted: Callable[[Any], bool], cases: int, rng: np.random.Generator
) -> None:
    """Call ``wanted`` on generated cases, and on smaller ones once it has said yes."""
    settings = hypothesis.settings(
        max_examples=cases,
        phases=(hypothesis.Phase.generate, hypothesis.Phase.shrink),
        verbosity=hypothesis.Verbosity.quiet,
        derandomize=False,
        database=None,
        deadline=None,
    )
    seeded = random.Random(int(rng.integers(2**63)))
    with _scratch_storage(), suppress(NoSuchExample):
        hypothesis.find(strategy, wanted, settings=settings, random=seeded)


def explore(
    strategy: Any, visit: Callable[[Any], Any], cases: int, rng: np.random.Generator
) -> None:
    """Call ``visit`` on generated cases. An error is passed on as it is."""
    errors: list[Exception] = []

    def visited(case: Any) -> bool:
        try:
            visit(case)
        except Exception as error:
            errors.append(error)
            raise Stop from None
        return False

    try:
        find(strategy, visited, cases, rng)
    except Stop:
        if not errors:
            raise
    if errors:
        raise errors[0]


def in_context(work: Callable[[], None]) -> None:
    """Do the work once, inside a test: outside one, hypothesis objects to ``assume``."""
    explore(st.none(), lambda _: work(), 1, np.random.default_rng(0))
