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
_QUICKEST_EXCHANGE = 1.5e-3  # seconds, for two or three rounds
_LARGEST_DUAL = 2_000_000  # nmk, up to which the fit is trusted

# fmt: off
INTERIOR_POINT = 0.003548, 3.646e-06, 7.55e-07
POWERS = {
    "worst": (-11.83, -0.1478, 1.29, 1.317, 1.518, 0.401, -0.6646, 1.348, 0.5651, -0.3712, -0.424,
        -0.5067, 0.4338, 0.1107, 0.06909, -0.04865, -0.2105, 0.4377, -0.06211, 0.3879, -0.3544,
        -0.06375, -0.07063),
    "weighted": (-11.89, -0.3392, 1.328, 1.378, 0.9814, 0.07459, -0.7507, 1.621, 0.6541, -0.5417,
        -0.1108, -0.7918, 0.4309, -0.1031, -0.04071, 0.01019, 0.01466, 0.2451, 0.1609, 0.3544,
        -0.2388, -0.03004, 0.02861),
    "dual": (-24.36, -1.091, 1.582, 2.396, 2.562, 1.582, -0.0421, 0.2184, 0.4942, 0.7719, -0.09173,
        -0.1948, 0.009173, -0.01602, -0.1462, -0.07451, -0.4072, 0.1216, 0.07733, 0.09538, -0.3529,
        0.005051, 0.08642),
    "exchange": (-5.977, -0.7537, 0.7997, 1.139, 0.111, 0.4369, 1.045, -0.7716, -0.1743, 0.2245,
        0.02205, 0.6923, 0.5151, -0.4059, -0.1012, 0.06302, -0.1177, 0.0879, -0.04133, -1.013,
        -0.4833, 0.06378, 0.1915),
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


def features(s: Shape, weights: Sequence[float] = INTERIOR_POINT) -> list[float]:
    """The logs of the sizes and of the traits, and the products that improved held-out choices."""
    assert s.traits is not None
    sizes = interior_point(s, weights), s.n, s.m, s.k, min(s.n, s.k)
    logs = list(map(math.log, (*sizes, *s.traits)))
    _, n, m, k, rank, spread, _, _, support, source, target, dimension, lead = logs
    products = m * k, n * lead, rank * k, rank * source, rank * target, spread * dimension
    return [1, *logs, *products, support * lead, target**2, dimension**2]


def _multiple(s: Shape, name: str) -> float:
    return math.exp(min(max(sum(map(operator.mul, POWERS[name], features(s))), -3), 3))


def pivoted_program(s: Shape) -> str | None:
    """Which program HiGHS's simplex method gets, or None where HiGHS is never the quicker."""
    if has_smaller_dual(s.n, s.k, s.worst):
        return "dual" if s.size < _LARGEST_DUAL else None
    entries = s.size + s.m * (s.n + 2 * s.k) + s.k  # at most
    return None if entries >= PIVOTED else "worst" if s.worst else "weighted"


def depends_on_tables(s: Shape) -> bool:
    """Whether there is a choice to make, for which ``traits`` are worth their cost."""
    if s.exact or s.k <= 2 or s.size < TINY:
        return False
    return pivoted_program(s) is not None or (s.worst and s.k >= EXCHANGED)


def highs(s: Shape) -> float:
    if s.size < TINY:
        return 4e-4 + 1e-6 * s.size
    if s.traits is None or (program := pivoted_program(s)) is None:
        return 3 * interior_point(s) + 1e-5 * s.size
    return interior_point(s) * _multiple(s, program)


def exchange_share(s: Shape) -> float:
    """Of the time that the whole problem takes."""
    if s.traits is None:
        return 1.0
    return max(_multiple(s, "exchange"), _QUICKEST_EXCHANGE / min(interior_point(s), highs(s)))


def smoothed(s: Shape) -> float:
    return 0.05 + 6e-7 * s.m * (s.n + 4 * s.k**2)


def aggregated(s: Shape) -> float:
    return 0.0 if s.tol < 1e-4 else 2 * smoothed(s)
