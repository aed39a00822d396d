"""Le Cam's deficiency: several methods, which all work on one ``Search``, as ``plan`` orders."""

import math
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any

from lp.deficiency.plan import METHODS, Attempt, Shape, planned, planned_part, shape_of, work
from lp.deficiency.search import Search
from lp.numerics.bounds import Ending
from lp.numerics.types import Array


def solve(E: Array, F: Array, prior: Array | None, **goal: Any) -> Search:
    """Bound the deficiency by the planned methods; ``goal`` holds the options of ``Search``."""
    search = Search(E, F, prior, **goal)
    run(search)
    return search


def run(search: Search, method: str = "auto", **options: Any) -> None:
    """Narrow the bounds by the plan, or by one method with its options."""
    if search.done:
        return
    with search.without_empty_outcomes() as part:
        attempts = planned(_shape(part)) if method == "auto" else [Attempt(method)]
        _follow(part, attempts, **options)


def _shape(search: Search) -> Shape:
    return shape_of(search.problem, search.tol, deciding=search.threshold is not None)


def _follow(search: Search, attempts: Sequence[Attempt], **options: Any) -> None:
    """Make each attempt in turn. If none succeeds, those that ran out of work go on freely."""
    endings = [(x.method, _attempt(search, *x, **options)) for x in attempts]
    for name, ending in endings:
        if ending is Ending.OUT_OF_WORK:
            _attempt(search, name, math.inf, **options)


def _attempt(search: Search, name: str, budget: float, **options: Any) -> Ending:
    if search.done:  # A module is not loaded before it is needed.
        return Ending.FINISHED
    method = METHODS[name]
    if method.reduces:
        options["solver"] = _solve_part
    module = import_module(f"{__name__}.{method.module}")
    return search.attempt(name, partial(module.solve, **options), budget)


def _solve_part(search: Search) -> float:
    """The ``Solver`` of the methods that reduce a problem."""
    shape = _shape(search)
    if work(shape) < math.inf:
        _follow(search, planned_part(shape))
    return work(shape)
