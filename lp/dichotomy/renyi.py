"""Rényi divergences of Q from P, in nats, and the least ratio of two laws' divergences.

With L = Q/P and the moment M(α) = Σ P L^α, the divergence of order α is log M(α) / (α − 1). It adds
over factors, and is a sum or a quadrature for a table, a shift, or a subsample of one. A subsample
of a product has a closed form at whole orders only. Elsewhere it is held between two bounds.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import exprel, factorial, gammaln

from lp.dichotomy import enclose
from lp.dichotomy.atoms import EPS, TINY, Atoms, log_difference, log_of, log_total, quiet
from lp.dichotomy.bracket import Bracket
from lp.dichotomy.laws import (
    UNDERFLOW,
    End,
    LaplaceShift,
    Law,
    NormalShift,
    Product,
    Subsample,
    core_of,
    factors_of,
    mixed,
)
from lp.numerics.clock import Clock
from lp.numerics.types import Array

_ROUNDING = 1e-10  # relative, of a sum or a quadrature
_MOST_LISTED = 2**18  # outcomes of a product inside a subsample
_MOST_EXPANDED = 512  # the highest order that is expanded binomially
_POINTS = 2**16  # of a lattice, and of the grid on which its curves are integrated
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)
_ORDERS = np.r_[np.linspace(0.5, 1.5, 11), np.geomspace(1.7, 1e12, 96)]
_SERIES = 1 / factorial(np.arange(19, 1, -1))  # of (eˣ − 1 − x) / x², for |x| ≤ 1

Nodes = tuple[Array, Array, Array]  # log P, log Q, and their difference with all its digits


class Range(NamedTuple):
    """Bounds on a divergence, which are equal if it is known to within rounding."""

    low: float = 0.0
    high: float = math.inf

    def __and__(self, other: "Range") -> "Range":
        high = min(self.high, other.high)
        return Range(min(max(self.low, other.low), high), high)

    @property
    def is_closed(self) -> bool:
        return self.high <= self.low * (1 + _ROUNDING)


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


def _normal_nodes(law: Law, shift: float, order: float) -> Nodes | None:
    """The trapezoid rule, on a grid refined where P, Q or the integrand has its mass.

    None if that mass lies so far out that floats cannot hold the grid.
    """
    if (order + 1) * shift > 1e7:
        return None
    step, finest = ((order + 1) * shift + 40) / 256, max(0.2 / max(shift, 1), 1e-3)
    grid = np.arange(-256.0, 257)
    while True:
        x, weight = grid * step, math.log(step / math.sqrt(2 * math.pi))
        base = weight - x**2 / 2, weight - (x - shift) ** 2 / 2, shift * (x - shift / 2)
        nodes = _through(law, base)
        if step <= finest or len(grid) > 2**16:
            return nodes if step <= finest else None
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


def _summed(law: Law, nodes: Nodes, order: float) -> float:
    finite = np.isfinite(nodes[2])
    p, q, ratios = nodes = nodes[0][finite], nodes[1][finite], nodes[2][finite]
    terms, only_p, only_q = _terms(nodes, order), law.swapped.end.sure, law.end.sure
    a = order - 1
    if a and abs(total := log_total(terms)) > 0.1:
        return total / a
    # Near 0 the log of the sum has few digits. Each term of (M − 1) / b is positive, and of second
    # order. Low orders exchange P and Q, which leaves M as it is.
    b = a if order >= 0.5 else -order
    if order < 0.5:
        p, q, ratios, only_p, only_q = q, p, -ratios, only_q, only_p
    P, Q, powers = np.exp(p), np.exp(q), b * ratios
    rise = np.where(powers > 1, (np.exp(terms) - Q) / b, Q * ratios * exprel(powers))
    gain = np.where(ratios > 0, -Q * np.expm1(-ratios), P * np.expm1(ratios))
    series = powers * np.polyval(_SERIES, powers) + ratios * np.polyval(_SERIES, -ratios)
    small = (np.abs(ratios) <= 1) & (np.abs(powers) <= 1)
    excess = np.where(small, Q * ratios * series, rise - gain).sum() + only_p
    excess -= only_q and only_q * (order if order >= 0.5 else -a) / b
    return max(float(math.log1p(b * excess) / a if a else excess), 0.0)


def _of_moment(log_excess: Array, order: float) -> float:
    """The divergence at which (M − 1) / (α − 1) has this log."""
    if order > 1:
        return float(np.logaddexp(0, math.log(order - 1) + log_excess) / (order - 1))
    excess = float(np.exp(log_excess))
    return float(excess if order == 1 else np.log1p(max((order - 1) * excess, -1)) / (order - 1))


def _log_integrals(t: Array, slope: float) -> Array:
    """Of exp(slope·t), between each point and the next."""
    widths = np.diff(t)
    return np.maximum(slope * t[:-1], slope * t[1:]) + np.log(widths * exprel(-abs(slope) * widths))


class Divergences:
    """Works out divergences, and keeps what those of other orders will need again."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self._known: dict[tuple[Law, float], Range] = {}
        self._listed: dict[Law, Atoms] = {}
        self._curves: dict[Law, tuple[Array, Array, Array]] = {}

    def upper_bound(self, law: Law, order: float) -> float:
        """For an order in [0, ∞], with its rounding added."""
        high = self.of(law, order).high
        if not factors_of(law) or high == math.inf:
            return high
        if order == math.inf:
            return high + law.end.blur
        if isinstance(law, NormalShift):
            is_low = high < Fraction(order) * law.size / 2
            return high * (1 + 4 * EPS) + TINY if is_low else high
        return high * (1 + _ROUNDING) + UNDERFLOW * bool(order or high)

    def of(self, law: Law, order: float) -> Range:
        if (law, order) not in self._known:
            self.clock.check()
            self._known[law, order] = self._worked_out(law, order)
        return self._known[law, order]

    @quiet
    def _worked_out(self, law: Law, order: float) -> Range:
        end = law.end
        if isinstance(law, Product):
            parts = [n * np.array(self.of(x, order)) for x, n in law.factors]
            return Range(*sum(parts, np.zeros(2)).tolist())
        if (order >= 1 and end.sure) or end.shared == -math.inf:
            return Range(math.inf)
        if order in (0, math.inf):
            value = float(end.reach) if order else 0.0 - law.swapped.end.shared
            return Range(value, value)
        if isinstance(law, NormalShift):
            return Range(order * (end.growth / 2), order * (end.growth / 2))
        found = Range(0.0, math.inf if end.sure else end.reach) & self._direct(law, order)
        if isinstance(law, Subsample):
            for bounds in self._by_norms, self._by_whole_orders, self._by_curves:
                found = found if found.is_closed else found & bounds(law, order)
        return found

    def _direct(self, law: Law, order: float) -> Range:
        """From a sum over outcomes, or over the nodes of a quadrature, if there is one."""
        core, doubt = core_of(law), 0.0
        nodes: Nodes | None = None
        if isinstance(core, NormalShift):
            nodes = _normal_nodes(law, core.shift, order)
        elif isinstance(core, LaplaceShift):
            nodes = _through(law, _laplace_nodes(core.shift))
        elif not isinstance(core, Product):
            nodes = _through(law, (core.atoms.p, core.atoms.q, core.ratios))
        elif enclose.outcomes(core) <= _MOST_LISTED:
            if core not in self._listed:
                self._listed[core] = enclose.relative(core, False, _MOST_LISTED, self.clock)
            x = self._listed[core]
            nodes = _through(law, (x.p, x.q, x.ratios))
            spread = math.sqrt(self.of(core, 0.5).low) + TINY  # of ratios, which are differences
            doubt = 8 * x.rounding * (1 + 1 / spread)
        if nodes is None or doubt > 0.1:
            return Range()
        value = _summed(law, nodes, min(order, 1e300))
        if order > 1e300:
            return Range(value * (1 - doubt))
        return Range(value * (1 - doubt), value * (1 + doubt))

    def _by_norms(self, law: Subsample, order: float) -> Range:
        """Minkowski's inequality for the mixture, which closes as the order grows."""
        inner, rate = self.of(law.inner, order), law.rate
        power, a = 1 - order if law.first else order, order - 1  # of the ratio that is mixed
        if not a:
            return Range(0.0, float(rate) * inner.high)
        high = float(mixed(np.array(inner.high * (a / power)), rate)) * (power / a)
        if law.first or order < 1:
            return Range(0.0, high)
        return Range(max(inner.low + log_of(rate) * (order / a), 0.0), high)

    def _by_whole_orders(self, law: Subsample, order: float) -> Range:
        """The binomial theorem at whole orders. Between them, log M is convex."""
        if law.first or law.end.sure or order > _MOST_EXPANDED:
            return Range()
        if order < 2:
            return Range(0.0, self.of(law, 2).high)
        if (n := int(order)) < order:
            below, above = self.of(law, n), self.of(law, n + 1)
            share = (order - n) * n / (order - 1)
            return Range(below.low, (1 - share) * below.high + share * above.high)
        j = np.arange(2, n + 1)
        chances = gammaln(n + 1) - gammaln(j + 1) - gammaln(n - j + 1)
        chances += j * log_of(law.rate) + (n - j) * log_of(1 - law.rate) - math.log(n - 1)
        moments = (j - 1) * np.array([self.of(law.inner, i) for i in j.tolist()]).T
        excesses = chances + log_difference(moments, np.zeros(1))
        return Range(*(_of_moment(np.array(log_total(x)), n) for x in excesses))

    def _curve(self, law: Law) -> tuple[Array, Array, Array]:
        """A grid of t ≥ 0, and bounds on log H(t) there."""
        if law not in self._curves:
            bracket, end = Bracket.of(law, _POINTS, self.clock), law.end
            top = end.reach + end.blur
            if top == math.inf:  # far past the ratios that the lattice holds
                top = 50 + 2 * float(
                    bracket.epsilon(np.array(end.sure * 1.001 + 1e-9).clip(max=1))[0]
                )
            # H falls no faster than t grows, so it is flat up to the second point.
            first = max(1e-5 * float(np.exp(bracket.hockey(np.zeros(1), True))[0]), UNDERFLOW)
            t = np.r_[0.0, np.geomspace(first, max(top, 2 * first), _POINTS)]
            self._curves[law] = t, bracket.hockey(t, False), bracket.hockey(t, True)
        return self._curves[law]

    def _by_curves(self, law: Subsample, order: float) -> Range:
        """(M − 1) / α(α − 1) is ∫ e^(α−1)t H(t) dt + ∫ e^−αt H̃(t) dt, over t ≥ 0.

        H̃ is the curve of the swapped law. Both fall, so their values on a grid bound the integrals.
        """
        lows, highs = [], []
        for x, slope in (law, order - 1), (law.swapped, -order):
            t, low, high = self._curve(x)
            weights = _log_integrals(t, slope)
            lows.append(log_total(weights + low[1:]))
            heads = np.logaddexp.accumulate(weights + high[:-1])
            if slope < 0:
                highs.append(np.logaddexp(heads[-1], high[-1] + slope * t[-1] - math.log(-slope)))
            elif high[-1] == -math.inf:
                highs.append(heads[-1])
            else:  # From any point on, H(t) ≤ M(β) e^(1−β)t for a higher order β.
                beta = math.floor(order) + 2.0 ** np.arange(6)[:, None]
                moments = (beta - 1) * [[self._by_norms(law, b).high] for b in beta.flat]
                tails = moments - (beta - order) * t[1::64] - np.log(beta - order)
                highs.append(np.logaddexp(heads[::64], tails).min())
        totals = (np.logaddexp(*x) + math.log(order) for x in (lows, highs))
        return Range(*(_of_moment(x, order) for x in totals))


def _quotient(mine: Range, theirs: Range) -> Range:
    """How many of theirs mine is worth. One that is infinite is worth any number."""
    if mine.low == math.inf:
        return Range(math.inf)
    # Neither law is blind, so a divergence of 0 is one that underflowed.
    low = mine.low / theirs.high if theirs.high > UNDERFLOW else mine.low / UNDERFLOW
    return Range(
        low, max(mine.high, UNDERFLOW) / theirs.low if theirs.low > UNDERFLOW else math.inf
    )


def _limit(s: End, t: End) -> Range:
    """The ratio where the orders end: at 1 if there are singular outcomes, and otherwise at ∞."""
    for mine, theirs in (-s.shared, -t.shared), (s.growth, t.growth):
        if mine and theirs:
            return _quotient(Range(mine, mine), Range(theirs, theirs))
        if mine or theirs:
            return Range(math.inf) if mine else Range(0.0, 0.0)
    return _quotient(Range(s.reach, s.reach), Range(t.reach, t.reach))


def _orders(s: End, t: End) -> Array:
    """They go far past the one at which even the least ratio, or the thinnest tail, takes over."""
    if s.sure or t.sure:
        return np.linspace(0.5, 1, 21)[:-1]
    scales = {max(x.growth or x.reach, UNDERFLOW) for x in (s, t)}
    further = [np.geomspace(1e-3 / x, 1e6 / x, 72) for x in scales if x < 1e-6]
    return np.unique(np.concatenate([_ORDERS, *further]))


def _least_ratio(source: Law, target: Law, divergences: Divergences) -> Range:
    found = [_limit(source.end, target.end)]
    if not found[0].high:
        return found[0]

    def ratio(order: float) -> float:
        found.append(_quotient(divergences.of(source, order), divergences.of(target, order)))
        return found[-1].low

    orders = _orders(source.end, target.end)
    values = np.array([ratio(order) for order in orders])
    padded = np.r_[np.inf, values, np.inf]
    edges = np.r_[orders[0], orders, 1 if orders[-1] < 1 else orders[-1]]
    dips = np.flatnonzero((values <= padded[:-2]) & (values <= padded[2:]) & (values < math.inf))
    for i in dips[np.argsort(values[dips])[:3]]:
        minimize_scalar(ratio, bounds=edges[[i, i + 2]], options={"xatol": 1e-7 * orders[i]})
    return Range(*np.min(found, axis=0).tolist())


@quiet
def dominance_ratio(source: Law, target: Law, clock: Clock) -> Range:
    """The least ratio that a search finds over the orders from ½ to ∞, in both directions."""
    mine, theirs = dict(factors_of(source)), dict(factors_of(target))
    if not theirs or source.end.shared == -math.inf:
        return Range(math.inf)
    multiples = {mine.get(x, 0) / n for x, n in theirs.items()}
    if len(multiples) == 1 and mine.keys() <= theirs.keys():  # copies of one observation
        return Range(*multiples, *multiples)
    divergences = Divergences(clock)
    pairs = {(source, target), (source.swapped, target.swapped)}
    return Range(*np.min([_least_ratio(*pair, divergences) for pair in pairs], axis=0).tolist())
