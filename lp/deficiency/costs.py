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
INTERIOR_POINT = 0.003524, 4.028e-06, 7.455e-07
POWERS = {
    "worst": (-11.8, -0.1428, 1.289, 1.316, 1.518, 0.3983, -0.6659, 1.349, 0.5651, -0.3712, -0.4237,
        -0.507, 0.4343, 0.1107, 0.06929, -0.04863, -0.2105, 0.4376, -0.0621, 0.3885, -0.3545,
        -0.06376, -0.07066),
    "weighted": (-11.9, -0.3383, 1.328, 1.381, 0.991, 0.06979, -0.751, 1.62, 0.6538, -0.5413,
        -0.1113, -0.792, 0.4313, -0.1024, -0.04107, 0.009992, 0.0138, 0.2456, 0.1606, 0.3549,
        -0.239, -0.03014, 0.02862),
    "dual": (-19.86, -0.8858, 1.274, 2.041, 2.073, 1.274, -0.2253, 0.5684, 0.8536, 0.4927, 0.0732,
        -0.3954, -0.08089, 0.08998, -0.1293, -0.09576, -0.3288, 0.07529, 0.1067, -0.02662, -0.4579,
        -0.004438, 0.1247),
    "exchange": (-6.127, -0.7631, 0.8117, 1.163, 0.1361, 0.4244, 1.045, -0.7722, -0.1765, 0.2273,
        0.02092, 0.6943, 0.5165, -0.4061, -0.1032, 0.06309, -0.1195, 0.08839, -0.04313, -1.014,
        -0.4835, 0.06343, 0.1908),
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
