"""Expected seconds for each method. benchmarks/deficiency_costs.py fits the lists.

The interior-point method's time follows from the size. The others' depend on the tables as well,
so they are fitted as multiples of it: products of powers of ``features``.
"""

import math
import operator
from collections.abc import Sequence

from lp.deficiency.shape import Shape

TINY = 800  # nmk, below which no short cut pays
PIVOTED = 30_000  # non-zeros, below which HiGHS starts with its simplex method
EXCHANGED = 40  # parameters, from which an exchange may pay
_QUICKEST_EXCHANGE = 1.5e-3  # seconds, for two or three rounds
_LARGEST_DUAL = 2_000_000  # nmk, up to which the fit is trusted

# fmt: off
INTERIOR_POINT = 0.00353, 2.938e-06, 5.483e-07
POWERS = {
    "worst": (-9.698, 0.25, 1.342, 1.332, 1.507, 0.2279, -0.6932, 1.693, 0.8411, -0.4768, -0.4289,
        -0.03956, 0.5916, -0.05021, 0.05819, -0.03637, -0.1764, 0.3673, -0.02888, 0.3183, -0.3775,
        -0.006494, -0.1468),
    "weighted": (-15.86, -0.6501, 1.518, 1.629, 1.161, 0.1323, -0.8852, 1.788, 0.803, -0.7003,
        -0.3165, -0.4728, 0.7101, -0.09337, -0.01123, -0.004325, 0.01415, 0.3401, 0.07242, 0.4048,
        -0.2297, -0.01643, -0.05285),
    "dual": (-17.68, -0.602, 1.131, 1.856, 1.843, 1.131, -0.1894, 0.4788, 0.5065, 0.7318, 0.09386,
        -0.4074, 0.01771, 0.06816, -0.1076, -0.1028, -0.2835, 0.04882, 0.1116, -0.04672, -0.5751,
        0.0007076, 0.101),
    "exchange": (-2.387, -0.2379, 1.611, 1.048, -0.1281, -0.2042, 1.261, -1.187, -0.3393, 0.5544,
        0.09039, 0.08324, 0.4122, -0.301, -0.1514, 0.04024, -0.1538, 0.1001, 0.06536, -1.052,
        -0.2147, 0.02119, 0.3436),
}
# fmt: on


def is_small(s: Shape) -> bool:
    """Whether HiGHS is the choice whatever the tables: few rows make few pivots, each cheap."""
    return s.size < TINY or (s.m * s.k + s.n) * s.size < 400_000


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
    if s.exact or s.k <= 2 or is_small(s):
        return False
    return pivoted_program(s) is not None or (s.worst and s.k >= EXCHANGED)


def highs(s: Shape) -> float:
    if is_small(s):
        return 4e-4 + 5e-7 * s.size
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
