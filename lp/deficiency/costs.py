"""Expected seconds for each method. benchmarks/deficiency_costs.py fits the lists.

The interior-point method's time follows from the size. The others' depend on the tables as well,
so they are fitted as multiples of it: products of powers of ``features``.
"""

import math
import operator
from collections.abc import Sequence

from lp.deficiency.shape import Shape

TINY = 800  # nmk, below which HiGHS has finished before the interior-point method has begun
PIVOTED = 30_000  # non-zeros, below which HiGHS starts with its simplex method
EXCHANGED = 40  # parameters, from which an exchange may pay
_LARGEST_DUAL = 2_000_000  # nmk, up to which the fit is trusted

# fmt: off
INTERIOR_POINT = 0.00454, 6.56e-06, 1.13e-06
POWERS = {
    "worst": (-11, 0.558, 1.96, 1.7, -0.753, -0.913, 2.48, -0.161, -0.123, -0.145, 0.214, 0.262,
        -0.321),
    "weighted": (-10.7, 1.46, 1.66, 1.42, -0.953, 0.341, 2.32, -0.0592, -0.134, 0.375, 0.105, 0.205,
        -0.09),
    "dual": (-8.03, 1.43, 1.09, 0.278, 1.43, 1.18, 1.1, -0.332, -0.307, 0.31, -0.237, 0.651,
        0.0258),
    "exchange": (3.06, 1.53, 0.0666, -1.19, 0.584, 0.965, -0.988, -0.0659, 0.131, 2.52, -0.291,
        0.189, 0.354),
}
# fmt: on


def has_many_parameters(n: int, k: int) -> bool:
    """Whether the interior-point method is quicker with blocks of order n than of order k."""
    return k > max(2 * n, 16)


def has_smaller_dual(n: int, k: int, worst: bool) -> bool:
    """Whether HiGHS is quicker on the dual program, with mn rows in place of mk."""
    return not worst and k > max(3 * n, 16)


def has_small_garbling(n: int, m: int, k: int) -> bool:
    """Whether the worst case is quicker with a Newton system of order mn than of order k."""
    return m * n + 100 < k


def candidates(n: int, m: int, k: int) -> float:
    """The source outcomes that a typical target outcome starts with, on a sparse support."""
    return 4 * (k + 5) / 3 + 2 * (n / m - 1)


def has_room_for_candidates(n: int, m: int, k: int) -> bool:
    """Whether the interior-point method is quicker on a sparse support."""
    return 8 * candidates(n, m, k) <= n < m * k and m * n >= 25_000


def interior_point(s: Shape, weights: Sequence[float] = INTERIOR_POINT) -> float:
    order, height = min(s.n + s.k * s.worst, s.m * s.k), s.m * min(s.k, 2 * s.n) + s.n
    if s.worst and has_small_garbling(s.n, s.m, s.k):
        order, height = s.m * s.n, 2 * s.k
    terms = 1, s.m * s.k, s.m * min(s.n, s.k) ** 2
    large = 1e-6 * s.m * s.n + 4e-10 * (height + order) * order**2  # measured on larger problems
    return large + sum(map(operator.mul, weights, terms))


def blocks_of_parameters(s: Shape) -> float:
    """The interior-point method's plain way, where there are many parameters."""
    return 1e-8 * s.m * s.k**3


def pivot(s: Shape) -> float:
    return 1.1e-5 + 9e-10 * s.m * s.k + 2.7e-10 * s.size


def reflection(s: Shape) -> float:
    return 2.5e-5 + 2e-10 * s.m * s.n * (s.k + 5)


def features(s: Shape) -> list[float]:
    """The logs of the sizes and of the traits, and the products that improved held-out choices."""
    assert s.traits is not None
    logs = list(map(math.log, (s.n, s.m, s.k, min(s.n, s.k), *s.traits)))
    n, *_, source_reach, target_reach, dimension, _ = logs
    return [1, *logs, n * n, n * source_reach, dimension * target_reach]


def _multiple(s: Shape, name: str) -> float:
    return math.exp(min(max(sum(map(operator.mul, POWERS[name], features(s))), -3), 3))


def pivoted_program(s: Shape) -> str | None:
    """Which program HiGHS's simplex method gets, or None where HiGHS is never the quicker."""
    if has_smaller_dual(s.n, s.k, s.worst):
        return "dual" if s.size < _LARGEST_DUAL else None
    entries = s.size + s.m * (s.n + 2 * s.k) + s.k  # at most
    return None if entries >= PIVOTED else "worst" if s.worst else "weighted"


def highs(s: Shape) -> float:
    if s.size < TINY:
        return 4e-4 + 1e-6 * s.size
    if s.traits is None or (program := pivoted_program(s)) is None:
        return 3 * interior_point(s) + 1e-5 * s.size
    return interior_point(s) * _multiple(s, program)


def exchange_share(s: Shape) -> float:
    """Of the time that the whole problem takes."""
    return 1.0 if s.traits is None else _multiple(s, "exchange")


def smoothed(s: Shape) -> float:
    return 0.05 + 6e-7 * s.m * (s.n + 4 * s.k**2)


def aggregated(s: Shape) -> float:
    return 0.0 if s.tol < 1e-4 else 2 * smoothed(s)
