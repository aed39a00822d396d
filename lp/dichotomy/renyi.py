"""Rényi divergences of Q from P, in nats, and the least ratio of two laws' divergences.

They add over factors. A subsample of a shift is integrated numerically, and a subsample of a
product is read off a finite experiment below it, so these are values and not bounds.
"""

import math
from functools import lru_cache

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import exprel

from lp.dichotomy import enclose
from lp.dichotomy.atoms import Atoms, log_total, quiet
from lp.dichotomy.laws import Laplace, Law, Normal, Product, Subsample, core_of, factors_of
from lp.dichotomy.products import check_time
from lp.numerics.clock import Clock
from lp.numerics.types import Array

SIZE = 2**18  # of the experiment that stands for a product inside a subsample
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)
_ORDERS = np.r_[np.linspace(0.5, 1.5, 11), np.geomspace(1.7, 1e12, 96)]

Nodes = tuple[Array, Array, Array]  # log P, log Q, and their difference with all its digits


def _through(law: Law, nodes: Nodes) -> Nodes:
    """The nodes of a law, from those of its core."""
    if not isinstance(law, Subsample):
        return nodes
    p, q, ratios = _through(law.inner, nodes)
    sampled = Atoms(p, q, 0.0).subsampled(law.rate, law.first, False)
    return sampled.p, sampled.q, law.ratios(ratios)


def _terms(nodes: Nodes, order: float) -> Array:
    """log Q^order P^(1 − order), from whichever mass is the larger."""
    p, q, ratios = nodes
    return np.where(ratios > 0, q + (order - 1) * ratios, p + order * ratios)


def _normal_nodes(law: Law, shift: float, order: float) -> Nodes:
    """The trapezoid rule, on a grid refined where P, Q or the integrand has its mass."""
    step, finest = ((order + 1) * shift + 40) / 256, max(0.2 / max(shift, 1), 1e-3)
    grid = np.arange(-256.0, 257)
    while True:
        x, weight = grid * step, math.log(step / math.sqrt(2 * math.pi))
        base = weight - x**2 / 2, weight - (x - shift) ** 2 / 2, shift * (x - shift / 2)
        nodes = _through(law, base)
        if step <= finest or grid[-1] - grid[0] > 2**48 or len(grid) > 2**16:
            return nodes
        heavy = np.zeros(len(grid), bool)
        for f in (*base[:2], _terms(nodes, order)):
            heavy |= f >= f.max() - 60 - step**2
        grid, step = np.unique(4 * grid[heavy, None] + np.arange(-4, 5)), step / 4


def _laplace_nodes(shift: float) -> Nodes:
    """The two atoms, and Gauss's rule on panels that shrink towards them."""
    near = shift * (1 - 0.5 ** np.arange(1, 48))
    edges = np.unique(np.r_[-near, near, np.linspace(-shift, shift, min(int(shift), 4096) + 9)])
    half = np.diff(edges)[:, None] / 2
    ratios = np.r_[-shift, (edges[:-1, None] + half * (1 + _NODES)).ravel(), shift]
    weights = np.log(np.r_[0.5, (half * _WEIGHTS).ravel() / 4, 0.5])
    return weights - (shift + ratios) / 2, weights - (shift - ratios) / 2, ratios


def has_stand_in(law: Law) -> bool:
    """Whether it holds a subsample of a product that is too large to list."""
    cores = (core_of(x) for x, _ in factors_of(law))
    return any(isinstance(x, Product) and enclose.outcomes(x) > SIZE for x in cores)


@lru_cache(maxsize=8)
def _stand_in(law: Law, size: int, span: float) -> Atoms:
    return enclose.relative(law, False, size, Clock(), span)


def _nodes(law: Law, order: float, size: int) -> Nodes:
    core = core_of(law)
    if isinstance(core, Normal):
        return _normal_nodes(law, core.shift, order)
    if isinstance(core, Laplace):
        return _through(law, _laplace_nodes(core.shift))
    # An order weighs a normal tail at about order × variance.
    span = max(core.end.growth, core.swapped.end.growth) * 4.0 ** math.ceil(math.log(order + 1, 4))
    x = _stand_in(core, size, span) if isinstance(core, Product) else core.atoms
    occurs = ~np.isnan(x.ratios)
    return _through(law, (x.p[occurs], x.q[occurs], x.ratios[occurs]))


@quiet
def divergence(law: Law, order: float, size: int = SIZE) -> float:
    """For an order in [0, ∞]."""
    if isinstance(law, Product):
        return math.fsum(n * divergence(x, order, size) for x, n in law.factors)
    end, only_p = law.end, law.swapped.end.sure
    if (order >= 1 and end.sure) or end.shared == -math.inf:
        return math.inf
    if order in (0, math.inf):
        return float(end.reach) if order else 0.0 - law.swapped.end.shared
    if isinstance(law, Normal):
        return order * law.shift**2 / 2
    nodes = _nodes(law, order, size)
    finite = np.isfinite(nodes[2])
    p, q, ratios = nodes = nodes[0][finite], nodes[1][finite], nodes[2][finite]
    terms, a = _terms(nodes, order), order - 1
    if a and abs(total := log_total(terms)) > 0.1:
        return total / a
    # Near 0 the log of the sum has few digits. Each term here is positive, and of second order.
    rise = np.where(
        a * ratios > 1, (np.exp(terms) - np.exp(q)) / a, np.exp(q) * ratios * exprel(a * ratios)
    )
    gain = np.where(ratios > 0, -np.exp(q) * np.expm1(-ratios), np.exp(p) * np.expm1(ratios))
    excess = (rise - gain).sum() + only_p - (end.sure and end.sure * order / a)
    return max(float(math.log1p(a * excess) / a if a else excess), 0.0)


def _quotient(mine: float, theirs: float) -> float:
    """How many of theirs mine is worth. One that is infinite is worth any number."""
    return math.inf if mine == math.inf or theirs <= 0 else mine / theirs


def _least_ratio(source: Law, target: Law, clock: Clock) -> float:
    def ratio(order: float) -> float:
        check_time(clock)
        return _quotient(divergence(source, order), divergence(target, order))

    s, t = source.end, target.end
    if s.sure or t.sure:  # the limit at order 1
        limit, orders = _quotient(-s.shared, -t.shared), np.linspace(0.5, 1, 21)[:-1]
    else:
        limit = _quotient(s.growth, t.growth) if t.growth else _quotient(s.reach, t.reach)
        orders = _ORDERS
    values = np.array([ratio(order) for order in orders])
    least, padded = min(limit, values.min()), np.r_[np.inf, values, np.inf]
    if not 0 < least < math.inf:
        return least
    edges = np.r_[orders[0], orders, 1 if orders[-1] < 1 else orders[-1]]
    dips = np.flatnonzero((values <= padded[:-2]) & (values <= padded[2:]))
    for i in dips[np.argsort(values[dips])[:3]]:
        found = minimize_scalar(
            ratio, bounds=edges[[i, i + 2]], options={"xatol": 1e-7 * orders[i]}
        )
        least = min(least, found.fun)
    return least


def dominance_ratio(source: Law, target: Law, clock: Clock) -> float:
    """The least ratio over the orders from ½ to ∞, in both directions."""
    pairs = {(source, target), (source.swapped, target.swapped)}
    return float(min(_least_ratio(*pair, clock) for pair in pairs))
