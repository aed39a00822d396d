"""Expected seconds for each method. benchmarks/deficiency_costs.py fits the two lists."""

import math
import operator
from collections.abc import Sequence

from lp.deficiency.search import Shape

INTERIOR_POINT = 0.00493, 5.67e-05, 7.34e-06, 1.82e-06, 2.78e-16
HIGHS = -25.1, 1.04, 2.64, 2.8, 1.75, 3.07, -0.0251, -18.4


def has_many_parameters(n: int, k: int) -> bool:
    """Whether the interior-point method is quicker with blocks of order n than of order k."""
    return k > max(2 * n, 16)


def candidates(n: int, m: int, k: int) -> float:
    """The source outcomes that a typical target outcome starts with, on a sparse support."""
    return 4 * (k + 5) / 3 + 2 * (n / m - 1)


def has_room_for_candidates(n: int, m: int, k: int) -> bool:
    """Whether the interior-point method is quicker on a sparse support."""
    return 8 * candidates(n, m, k) <= n < m * k and m * n >= 25_000


def interior_point(s: Shape, weights: Sequence[float] = INTERIOR_POINT) -> float:
    order = min(s.n + s.k * s.worst, s.m * s.k)
    products = (s.m * min(s.k, 2 * s.n) + s.n) * order**2
    terms = 1, s.m, s.m * s.k, s.m * min(s.n, s.k) ** 2, order**2
    large = 1e-6 * s.m * s.n + 4e-10 * (products + order**3)  # measured on larger problems
    return large + sum(map(operator.mul, weights, terms))


def blocks_of_parameters(s: Shape) -> float:
    """The interior-point method's plain way, where there are many parameters."""
    return 1e-8 * s.m * s.k**3


def reflection(s: Shape) -> float:
    return 2.5e-5 + 2e-10 * s.m * s.n * (s.k + 5)


def highs(s: Shape, powers: Sequence[float] = HIGHS) -> float:
    """It makes few pivots where most entries are near 0."""
    logs = 1, s.worst, *map(math.log, (s.n, s.m, s.k, s.spread, min(s.n, s.m, s.k)))
    pivots = math.exp(sum(map(operator.mul, powers, logs)))
    rows = math.exp(powers[-1]) * (s.m * s.k) ** 2 * s.spread
    return 4e-4 + 3e-7 * s.m * s.n * s.k + pivots + rows


def smoothed(s: Shape) -> float:
    return 0.05 + 6e-7 * s.m * (s.n + 4 * s.k**2)


def aggregated(s: Shape) -> float:
    return 0.0 if s.tol < 1e-4 else 2 * smoothed(s)
