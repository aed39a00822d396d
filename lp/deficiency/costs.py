"""Expected seconds for each method."""

from lp.deficiency.search import Shape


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
