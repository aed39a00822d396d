"""The table of methods: where each lives, what it can take, and what it costs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from lp.deficiency import costs
from lp.deficiency.shape import Shape


@dataclass(frozen=True)
class Method:
    """A module with ``solve(search)``."""

    module: str
    size: Callable[[int, int, int], int]  # the entries of its largest arrays, from n, m and k
    limit: int  # on the size, which keeps it within a few GiB
    suits: Callable[[Shape], bool] = lambda _: True  # whether "auto" should consider it
    cost: Callable[[Shape], float] = lambda _: 0.0  # expected seconds; 0 puts it first
    public: bool = False  # whether users may ask for it by name
    floats: bool = True
    exact: bool = False  # whether it takes Fractions
    short_cut: bool = False  # whether it gives up on the problems that it cannot do quickly

    def takes(self, shape: Shape) -> bool:
        return self.exact if shape.exact else self.floats

    def fits(self, n: int, m: int, k: int) -> bool:
        return self.size(n, m, k) <= self.limit


def _normal_equations(n: int, m: int, k: int) -> int:
    block = n if costs.has_many_parameters(n, k) else k
    return max(m * (max(n, k) + block**2), min(max(n, k), m * k) ** 2 // 4)


def _worth_projecting(s: Shape) -> bool:
    """It holds a dense garbling, so it must be cheap or likely to be all that is needed."""
    return s.deciding or (s.size >= costs.TINY and (s.n <= s.k or s.m * s.n <= 250_000))


def _worth_exchanging(s: Shape) -> bool:
    """An exchange that fails is wasted, so it must promise much, or be the only way."""
    if not s.worst or s.k < costs.EXCHANGED:
        return False
    return not METHODS["interior_point"].fits(*s[:3]) or costs.exchange_share(s) < 0.6


METHODS = {
    "closed_form": Method(
        "two_parameters",
        lambda n, m, k: n + m,
        50_000_000,
        suits=lambda s: s.k == 2,
        public=True,
        exact=True,
    ),
    "exact": Method(
        "exact",
        lambda n, m, k: (n + m * k) ** 2,
        3000**2,
        suits=lambda s: s.k != 2,
        floats=False,
        exact=True,
    ),
    "relabelling": Method(
        "relabelling",
        lambda n, m, k: m * n * k,
        10**9,
        suits=lambda s: not s.deciding and s.k > 2 and s.size >= costs.TINY,
        short_cut=True,
    ),
    "projection": Method(
        "projection",
        lambda n, m, k: max(m * n, min(n, k) ** 2),
        30_000_000,
        suits=_worth_projecting,
        short_cut=True,
    ),
    "exchange": Method(
        "exchange",
        lambda n, m, k: (n + m) * k,
        100_000_000,
        suits=_worth_exchanging,
        short_cut=True,
    ),
    "aggregated": Method(
        "aggregated",
        lambda n, m, k: m * (n + 8 * k * k),
        400_000_000,
        suits=lambda s: not s.deciding and s.n >= 8 * s.m * s.k and s.m * s.n >= 50_000,
        cost=costs.aggregated,
        short_cut=True,
    ),
    "interior_point": Method(
        "interior_point", _normal_equations, 30_000_000, cost=costs.interior_point, public=True
    ),
    "highs": Method(
        "simplex", lambda n, m, k: m * n * k, 20_000_000, cost=costs.highs, public=True
    ),
    "smoothed": Method(
        "smoothed",
        lambda n, m, k: m * (n + 8 * k * k),
        400_000_000,
        suits=lambda s: s.tol >= 1e-4 and not s.deciding,
        cost=costs.smoothed,
        public=True,
    ),
    "cvxpy": Method(
        "reference", lambda n, m, k: m * n * k, 20_000_000, suits=lambda _: False, public=True
    ),
}


@lru_cache(maxsize=1024)
def ranked(shape: Shape) -> tuple[str, ...]:
    """The methods that suit a problem and fit, cheapest first.

    If all are short cuts, the roomiest follows, unless it is too small and an exchange can do.
    """
    names = [
        name
        for name, method in METHODS.items()
        if method.takes(shape) and method.suits(shape) and method.fits(*shape[:3])
    ]
    names.sort(key=lambda name: METHODS[name].cost(shape))
    if "highs" in names[:-1]:  # It gives way once it has cost what the next would, and comes back.
        names.append("highs")
    if all(METHODS[name].short_cut for name in names):
        roomiest = "smoothed" if not shape.exact else "closed_form" if shape.k == 2 else "exact"
        few_fit = METHODS["interior_point"].fits(shape.n, shape.m, costs.EXCHANGED)
        if METHODS[roomiest].fits(*shape[:3]) or not ("exchange" in names and few_fit):
            names.append(roomiest)
    return tuple(names)


def mainstay(shape: Shape) -> str:
    """The first method that is no short cut, or else the last. Its size limit is that of "auto"."""
    names = ranked(shape)
    return next((name for name in names if not METHODS[name].short_cut), names[-1])


def expected_seconds(shape: Shape) -> float:
    """Without short cuts. Infinite if the problem is too large to solve well."""
    method = METHODS[mainstay(shape)]
    is_able = not method.short_cut and method.suits(shape) and method.fits(*shape[:3])
    return method.cost(shape) if is_able else math.inf
