"""Expected seconds for each method."""

from lp.deficiency.search import Shape


def has_many_parameters(n: int, k: int) -> bool:
    """Whether the interior-point method is quicker with blocks of order n than of order k."""
    return k > max(2 * n, 16)


def candidates(n: int, m: int, k: int) -> float:
    """The source outcomes that a typical target outcome starts with, on a sparse support."""
    return 4 * (k + 5) / 3 + 2 * (n / m - 1)


def has_room_for_candidates(n: int, m: int, k: int) -> bool:
    """Whether the interior-point method is quicker on a sparse support."""
    return 8 * candidates(n, m, k) <= n < m * k and m * n >= 25_000


def interior_point(s: Shape) -> float:
    order = min(s.n + s.k * s.worst, s.m * s.k)
    products = (s.m * min(s.k, 2 * s.n) + s.n) * order**2 + order**3
    return 3e-3 + 1e-6 * s.m * (s.n + s.k + min(s.n, s.k) ** 2) + 4e-10 * products


def highs(s: Shape) -> float:
    return 4e-4 + 1.7e-6 * s.m * s.n * s.k * max(s.m * s.n * s.k / 1500, 1) ** 0.4


def smoothed(s: Shape) -> float:
    return 0.05 + 6e-7 * s.m * (s.n + 4 * s.k**2)


def aggregated(s: Shape) -> float:
    return 0.0 if s.tol < 1e-4 else 2 * smoothed(s)
