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
INTERIOR_POINT = 0.003741, 2.904e-06, 4.992e-07
POWERS = {
    "worst": (-8.507, 0.3702, 1.227, 1.23, 1.401, 0.1635, -0.6065, 1.631, 0.8829, -0.5402, -0.4461,
        -0.2125, 0.7174, -0.03189, 0.06402, -0.0447, -0.143, 0.3923, -0.0337, 0.2903, -0.3876,
        -0.02452, -0.1714),
    "weighted": (-10.98, 0.04187, 1.316, 1.306, 1.126, 0.3593, -0.5227, 1.686, 0.9254, -0.7548,
        -0.3223, -0.7028, 0.9043, -0.185, -0.02895, -0.005498, -0.04853, 0.2832, 0.1512, 0.1982,
        -0.3042, -0.01846, -0.1817),
    "dual": (-26.51, -1.223, 1.608, 2.51, 2.638, 1.608, -0.3069, 0.5653, 0.8447, 0.5055, -0.1111,
        -0.2353, 0.1628, -0.08535, -0.1334, -0.05473, -0.4295, 0.1004, -0.005621, -0.152, -0.576,
        -0.02168, 0.01527),
    "exchange": (-6.954, -0.7003, 1.196, 1.171, 0.2032, 0.111, 1.21, -0.922, -0.4356, 0.3653,
        0.08766, 0.3872, 0.1944, -0.2657, -0.09011, 0.03074, -0.116, 0.09249, -0.003213, -1.124,
        -0.4627, 0.04957, 0.3015),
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
