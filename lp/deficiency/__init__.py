"""Le Cam's deficiency: several methods, which all work on one ``Search``."""

from contextlib import suppress
from importlib import import_module
from itertools import zip_longest
from typing import Any

import numpy as np

from lp.deficiency.methods import METHODS, ranked
from lp.deficiency.search import Search
from lp.numerics.types import Array, OutOfTime


def plan(search: Search) -> list[str]:
    """The methods worth trying, in order."""
    return [] if search.done else list(ranked(search.shape))


def run(search: Search, methods: list[str], **options: Any) -> None:
    """Try the methods in turn until the search is done."""
    for method, following in zip_longest(methods, methods[1:]):
        if search.done:
            return
        search._running = method
        search.fallback = METHODS[following].cost(search.shape) if following else np.inf
        with suppress(np.linalg.LinAlgError, OutOfTime):  # The bounds found so far stand.
            import_module(f"{__name__}.{METHODS[method].module}").solve(search, **options)


def solve(E: Array, F: Array, prior: Array | None, **goal: Any) -> Search:
    """Bound the deficiency by the planned methods; ``goal`` holds the options of ``Search``."""
    search = Search(E, F, prior, **goal)
    run(search, plan(search))
    return search
