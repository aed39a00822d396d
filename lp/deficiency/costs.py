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
INTERIOR_POINT = 0.003804, 3.871e-06, 8.278e-07
POWERS = {
    "worst": (-10.96, 0.07914, 1.251, 1.166, 1.373, 0.4899, -0.714, 1.258, -0.4119, -1.276, 0.5809,
        0.09289, 0.1301, -0.01845, -0.2244, 0.5144, -0.07805, 0.3305, -0.1563, -0.147),
    "weighted": (-11.06, -0.1315, 1.292, 1.357, 1.103, 0.2074, -0.66, 1.484, -0.1086, -1.125,
        0.4351, -0.07364, -0.0619, 0.01519, -0.03282, 0.2933, 0.1528, 0.3892, -0.07359, 0.04543),
    "dual": (-26.01, -1.175, 1.707, 2.515, 2.749, 1.707, -0.09041, 0.4443, -0.1096, -0.4419,
        0.07608, -0.05262, -0.1508, -0.05558, -0.4548, 0.1852, 0.04197, 0.1091, -0.04361, 0.08153),
    "exchange": (-6.4, -0.812, 1.424, 1.116, 0.1919, 0.00461, 1.039, -0.5262, -0.004962, 0.9392,
        0.209, -0.4689, -0.08951, 0.1017, -0.1499, 0.1239, -0.1067, -1.102, 0.05738, 0.4057),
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
    _, n, m, k, rank, spread, _, source, target, dimension, lead = logs
    products = m * k, n * lead, rank * k, rank * source, rank * target, spread * dimension
    return [1, *logs, *products, target**2, dimension**2]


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
    return 1.0 if s.traits is None else _multiple(s, "exchange")


def smoothed(s: Shape) -> float:
    return 0.05 + 6e-7 * s.m * (s.n + 4 * s.k**2)


def aggregated(s: Shape) -> float:
    return 0.0 if s.tol < 1e-4 else 2 * smoothed(s)
