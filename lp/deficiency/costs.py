"""Expected seconds for each method. benchmarks/deficiency_costs.py fits the lists.

The interior-point method's time follows from the size. The others' depend on the tables as well,
so they are fitted as multiples of it: products of powers of ``features``. Those multiples depend on
the processor, so each list is the mean of two fits: one on an AMD EPYC, and one on an Intel Xeon.
"""

import math
import operator
from collections.abc import Sequence

from lp.deficiency.shape import Shape

TINY = 800  # nmk, below which no short cut pays
PIVOTED = 30_000  # non-zeros, below which HiGHS starts with its simplex method
EXCHANGED = 40  # parameters, from which an exchange may pay
PATIENCE = 1.5  # the multiple of the next method's time after which HiGHS gives way
RESTART = 50  # pivots that cost as much as going on from a basis, after rows were added
_QUICKEST_EXCHANGE = 1.5e-3  # seconds, for two or three rounds
_LARGEST_DUAL = 2_000_000  # nmk, up to which the fit is trusted

# fmt: off
INTERIOR_POINT = 0.003752, 2.964e-06, 4.778e-07
POWERS = {
    "worst": (-7.996, 0.4444, 1.216, 1.182, 1.365, 0.1285, -0.7177, 1.73, 0.8805, -0.5417, -0.4309,
        -0.1367, 0.6962, -0.04973, 0.06925, -0.0398, -0.1453, 0.3838, -0.04781, 0.3121, -0.3726,
        -0.01964, -0.1547),
    "weighted": (-10.92, -0.02052, 1.294, 1.244, 0.9434, 0.3404, -0.5289, 1.671, 0.8752, -0.7606,
        -0.3181, -0.6373, 0.8413, -0.1679, -0.01248, -0.007759, -0.02468, 0.2969, 0.1331, 0.2515,
        -0.327, -0.01459, -0.1408),
    "dual": (-25.2, -1.188, 1.504, 2.341, 2.424, 1.504, -0.2237, 0.5149, 0.8962, 0.4365, -0.1096,
        -0.2869, 0.1227, -0.06556, -0.1175, -0.0637, -0.3826, 0.1231, 0.01692, -0.1345, -0.6616,
        -0.01706, 0.04358),
    "exchange": (-4.785, -0.5391, 1.059, 0.9014, -0.0174, 0.1787, 1.19, -0.8661, -0.3798, 0.2497,
        0.1011, 0.3298, 0.1399, -0.2689, -0.06206, 0.03459, -0.11, 0.08961, 0.01791, -1.121, -0.44,
        0.0522, 0.3559),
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


def has_coarse_start(n: int, m: int, k: int) -> bool:
    """Whether the dual program is quicker from its solution on some of the parameters."""
    return k >= max(10 * m * n, 600)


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


def growing_pivot(s: Shape) -> float:
    """In the rounds of an exchange, where the rows are many."""
    return 1e-5 + 8e-9 * s.m * s.k + 1.3e-9 * s.size


def reflection(s: Shape) -> float:
    return 2.5e-5 + 8e-8 * s.m + 2e-10 * s.m * s.n * (s.k + 15)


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
    # The dual's pivots slow down with k by more than a power, unless a coarse start does the most.
    is_slow = program == "dual" and 900 <= s.k < 40 * s.m * s.n
    return interior_point(s) * _multiple(s, program) * (1.2 if is_slow else 1)


def exchange_share(s: Shape) -> float:
    """Of the time that the whole problem takes."""
    if s.traits is None:
        return 1.0
    return max(_multiple(s, "exchange"), _QUICKEST_EXCHANGE / min(interior_point(s), highs(s)))


def smoothed(s: Shape) -> float:
    return 0.05 + 6e-7 * s.m * (s.n + 4 * s.k**2)


def aggregated(s: Shape) -> float:
    return 0.0 if s.tol < 1e-4 else 2 * smoothed(s)
