"""Le Cam's deficiency: several methods, which all work on one ``Search``."""

from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np

from lp.deficiency.search import Search
from lp.types import Array

_MODULES = {
    "aggregated": "aggregated",
    "closed_form": "two_parameters",
    "cvxpy": "reference",
    "exact": "exact",
    "highs": "simplex",
    "interior_point": "interior_point",
    "projection": "projection",
    "smoothed": "smoothed",
}


def demands(method: str, n: int, m: int, k: int) -> tuple[int, int]:
    """The size of a method's largest arrays, and the limit that keeps it within a few GiB."""
    if method == "exact":  # the entries of a basis
        return (n + m * k) ** 2, 3000**2
    return {
        "aggregated": (m * (n + 8 * k * k), 400_000_000),
        "closed_form": (n + m, 50_000_000),
        "cvxpy": (m * n * k, 20_000_000),
        "highs": (m * n * k, 20_000_000),
        "interior_point": (max(m * (n + k * k), min(n, m * k) ** 2 // 4), 30_000_000),
        "projection": (m * n, 30_000_000),
        "smoothed": (m * (n + 8 * k * k), 400_000_000),
    }[method]


def fits(method: str, n: int, m: int, k: int) -> bool:
    size, limit = demands(method, n, m, k)
    return size <= limit


def last_resort(n: int, m: int, k: int, exact: bool) -> str:
    """The method whose size limit is that of "auto"."""
    if k == 2:
        return "closed_form"
    if exact:
        return "exact"
    return next((x for x in ("interior_point", "highs") if fits(x, n, m, k)), "smoothed")


def plan(search: Search) -> list[str]:
    """The methods worth trying, in order. The last resort is listed whatever its size."""
    (n, k), m = search.E.shape, len(search.F)
    if search.exact:
        return ["closed_form" if k == 2 else "exact"]
    small = m * n * k <= 1500
    methods = ["highs", "interior_point"] if small else ["interior_point", "highs"]
    if search.threshold is None and n >= 8 * m * k and m * n >= 50_000:
        methods.insert(0, "aggregated")
    if search.tol >= 1e-4 and search.threshold is None and m * n >= 100_000 and n > 4 * k:
        methods.insert(0, "smoothed")
    # The short cut holds a dense garbling, so it must be cheap or likely to be all that is needed.
    if search.threshold is not None or (not small and (n <= k or m * n <= 250_000)):
        methods.insert(0, "projection")
    if k == 2:
        methods.insert(0, "closed_form")
    fitting = [name for name in methods if fits(name, n, m, k)]
    return fitting if set(fitting) - {"aggregated", "projection"} else [*fitting, "smoothed"]


def run(search: Search, methods: list[str], **options: Any) -> None:
    """Try the methods in turn until the search is done."""
    for method in methods:
        if search.done:
            return
        search.running = method
        with suppress(np.linalg.LinAlgError):  # The bounds found so far stand.
            import_module(f"{__name__}.{_MODULES[method]}").solve(search, **options)


def solve(E: Array, F: Array, prior: Array | None, **goal: Any) -> Search:
    """Bound the deficiency by the planned methods; ``goal`` holds the options of ``Search``."""
    search = Search(E, F, prior, **goal)
    run(search, plan(search))
    return search
