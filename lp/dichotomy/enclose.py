"""From a law to finite experiments above and below it."""

import math
from dataclasses import replace

import numpy as np

from lp.dichotomy import lattice, products
from lp.dichotomy.atoms import Atoms, log_of, rounding_of
from lp.dichotomy.laws import FiniteLaw, LaplaceShift, Law, NormalShift, Product, Subsample, core_of
from lp.numerics.clock import Clock

_MOST_LISTED = 2**20
_DEVIATIONS = 12  # of a normal shift, past which its tails are cut


def outcomes(law: Law) -> float:
    """At most how many finite ratios it has, or ∞ if very many."""
    match law:
        case FiniteLaw():
            return len(law.atoms.finite)
        case Subsample():
            singular = (law.inner if law.first else law.inner.swapped).end.sure > 0
            return outcomes(law.inner) + singular
        case Product():
            count = math.prod(float(products.tallies(outcomes(x), n)) for x, n in law.factors)
            return count if count < 2**53 else math.inf
    return math.inf


def _cells(law: NormalShift | LaplaceShift, upper: bool, size: int, span: float) -> Atoms:
    """A shift, with its ratios in this many cells. Those of a normal reach ``span`` at least."""
    top = law.shift
    if isinstance(law, NormalShift):
        top = max(top * (top / 2 + _DEVIATIONS), span)
    edges = np.linspace(-top, top, size + 1)
    if isinstance(law, LaplaceShift):
        # The last cell is open, and the atom at the top gets its own.
        edges[-1] = np.nextafter(top, 0)
    p, q = law.between(np.r_[-np.inf, edges], np.r_[edges, np.inf])
    cells = Atoms(p, q, 4 * rounding_of(p, q))
    if not upper:
        return cells
    inner = replace(cells, p=p[1:-1], q=q[1:-1]).split(edges)
    if isinstance(law, LaplaceShift):
        return replace(inner, p=np.r_[p[0], inner.p, p[-1]], q=np.r_[q[0], inner.q, q[-1]])
    return inner.with_singular(np.logaddexp(p[0], p[-1]), np.logaddexp(q[0], q[-1]))


def relative(law: Law, upper: bool, most: int, clock: Clock, span: float = 0.0) -> Atoms:
    """A whole experiment of about ``most`` outcomes: the law itself, if it has no more."""
    match law:
        case FiniteLaw():
            return law.atoms
        case Subsample():
            inner = relative(law.inner, upper, most, clock, span - log_of(law.rate) * bool(span))
            return inner.subsampled(law.rate, law.first, upper)
        case Product():
            factors = [(relative(x, upper, most, clock, span), n) for x, n in law.factors]
            return products.multiply(factors, upper, most, clock)
    return _cells(law, upper, min(most, 16 * math.isqrt(most)), span)


def is_listed(law: Law, points: int) -> bool:
    """Whether it has so few outcomes that it needs no lattice."""
    return isinstance(core_of(law), FiniteLaw) or outcomes(law) <= min(4 * points, _MOST_LISTED)


def absolute_factors(law: Product, upper: bool, points: int, clock: Clock) -> products.Factors:
    """Bounds on the factors, on fewer points each where there are many."""
    each = max(min(points, 8 * points // len(law.factors)), min(points, 4096))
    return [(absolute(x, upper, each, clock), n) for x, n in law.factors]


def absolute(law: Law, upper: bool, points: int, clock: Clock) -> Atoms:
    """A bound on the curve H of the law, on about this many points."""
    clock.check()
    if is_listed(law, points):
        return relative(law, upper, 4 * points, clock)
    if isinstance(law, Subsample):
        return absolute(law.inner, upper, points, clock).subsampled(law.rate, law.first, upper)
    if isinstance(law, Product):
        return lattice.multiply(absolute_factors(law, upper, points, clock), upper, points, clock)
    assert not isinstance(law, FiniteLaw)
    return _cells(law, upper, max(points // 4, 1024), 0.0)
