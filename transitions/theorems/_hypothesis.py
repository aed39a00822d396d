"""Where hypothesis meets this package."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from hypothesis import configuration
from hypothesis import strategies as st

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


@st.composite
def built(draw: st.DrawFn, build: Callable[[Draws], T]) -> T:
    """The strategy of whatever ``build`` makes."""
    return build(_ShrinkingDraws(draw))


@contextmanager
def scratch_storage() -> Iterator[None]:
    """Hypothesis writes caches to ./.hypothesis even when it has no database."""
    home: Any = configuration.storage_directory(intent_to_write=False)
    with tempfile.TemporaryDirectory() as folder:
        configuration.set_hypothesis_home_dir(folder)
        try:
            yield
        finally:
            configuration.set_hypothesis_home_dir(getattr(home, "path", home))  # Once a bare Path.
