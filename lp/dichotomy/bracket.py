"""The curves of a dichotomy, from an experiment above it and one below.

H(t) = Σ max(0, Q − eᵗP) is the hockey-stick curve, and B(t) = Σ min(Q, eᵗP) = 1 − H(t) is the Bayes
error, rescaled. Both come from the test ℓ > t, and both are kept as logs, since either may be tiny.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lp.dichotomy import enclose, lattice
from lp.dichotomy.atoms import (
    EPS,
    TINY,
    Atoms,
    log_difference,
    log_total,
    magnitude,
    quiet,
    rounding_of,
)
from lp.dichotomy.laws import (
    End,
    FiniteLaw,
    LaplaceShift,
    Law,
    NormalShift,
    Product,
    Subsample,
    core_of,
)
from lp.dichotomy.products import Factors, log_any
from lp.numerics.clock import Clock
from lp.numerics.types import Array

_RARE = 1e-27  # the mass of the outcomes that are left out of moments, which they would swamp
_FAR = 1e60  # beyond every ratio of any mass


@dataclass(frozen=True)
class Closed:
    """A shift or a subsample of one, which answers as Atoms do, from its closed form."""

    law: NormalShift | LaplaceShift | Subsample
    rounding = slack = 0.0
    whole, operations = True, 8

    def over(self, t: Array) -> tuple[Array, Array]:
        return self.law.between(t, np.full_like(t, np.inf))

    def under(self, t: Array) -> Array:
        return self.law.between(np.full_like(t, -np.inf), t)[1]


Side = Atoms | Closed


def closed(law: Law) -> Closed | None:
    if isinstance(law, FiniteLaw | Product) or isinstance(core_of(law), FiniteLaw | Product):
        return None
    return Closed(law)


def _error(side: Side, *logs: Array) -> Array:
    """The rounding in these logs of the side's sums."""
    return np.asarray(side.rounding + EPS * side.operations * (4 + sum(map(magnitude, logs))))


def _complement(logs: Array) -> Array:
    return log_difference(np.zeros(1), logs)


def outward(logs: Array, upper: bool) -> Array:
    """A bound on a probability from a bound on its log, which may underflow."""
    values = np.exp(np.minimum(logs, 0))
    if upper:
        return np.where(logs > -np.inf, np.minimum(values * (1 + 2 * EPS) + TINY, 1), 0.0)
    return np.where(logs < 0, np.maximum(values * (1 - 2 * EPS) - TINY, 0), 1.0)


def _shared(end: End) -> tuple[Array, Array]:
    """Bounds on the Q of the outcomes that P can give too."""
    low, high = end.shared * (1 + (16 * EPS + end.doubt) * np.array([1, -1]))
    return outward(low, False), outward(high, True)


def crossing(passed: Callable[[Array], Array], low: float, shape: tuple[int, ...]) -> Array:
    """Adjacent floats from ``low`` up, between which a condition comes to hold, for each entry."""
    ends = np.array([abs(low), _FAR]).view(np.int64) * np.array([np.sign(low), 1], np.int64)
    a, b = np.full(shape, ends[0]), np.full(shape, ends[1])

    def floats(bits: Array) -> Array:
        return np.sign(bits) * np.abs(bits).view(float)

    for _ in range(64):
        middle = (a >> 1) + (b >> 1) + (a & b & 1)
        holds = passed(floats(middle))
        a, b = np.where(holds, a, middle), np.where(holds, middle, b)
    return np.array([floats(a), floats(b)])


@dataclass(frozen=True, eq=False)
class Bracket:
    """Bounds on the curves of ``law``. ``factors``, if any, are above those of its product."""

    law: Law
    below: Side
    above: Side
    factors: Factors = ()

    @classmethod
    def of(cls, law: Law, points: int, clock: Clock) -> "Bracket":
        """As close as can be had, in absolute terms, on this many points."""
        if side := closed(law):
            return cls(law, side, side)
        below = enclose.absolute(law, False, points, clock)
        if enclose.is_listed(law, points):
            return cls(law, below, below)
        if not isinstance(law, Product):
            return cls(law, below, enclose.absolute(law, True, points, clock))
        factors = enclose.absolute_factors(law, True, points, clock)
        return cls(law, below, lattice.multiply(factors, True, points, clock), factors)

    @quiet
    def hockey(self, t: Array, upper: bool) -> Array:
        """A bound on log H(t), for finite t."""
        end = self.law.end
        sure = np.log(end.sure_bounds[upper])
        sure += (1 if upper else -1) * rounding_of(np.array(sure))
        if upper:
            p, q = self.above.over(t - 2 * _error(self.above, t))
            error = 2 * _error(self.above, t, p, q)
            bound = np.minimum(log_difference(q + error, t + p - error), self._chernoff(t))
            return np.where(t >= end.reach + end.blur, sure, np.minimum(bound, 0))
        p, q = self.below.over(t)
        error = _error(self.below, t, p, q)
        cost = np.logaddexp(t + p + error, np.log(self.below.slack))
        return np.maximum(log_difference(q - error, cost), sure)

    @cached_property
    @quiet
    def _moments(self) -> tuple[Array, Array, float]:
        """Orders θ, logs of c(θ) Σ Q exp(θℓ) over common outcomes, and the log Q of the others."""
        parts = [(*x.without_rare(_RARE), n) for x, n in self.factors]
        variance = sum(
            n * np.cov(x.ratios, aweights=np.exp(x.q - x.q.max()), ddof=0) for x, _, n in parts
        )
        orders = np.geomspace(1e-3, 1e2, 40) / max(math.sqrt(variance), 1e-15)
        logs = -np.log1p(orders) - orders * np.log1p(1 / orders)
        for x, _, n in parts:
            logs += n * np.array([log_total(x.q + order * x.ratios) for order in orders])
        rounding = sum(n * (x.rounding + rounding_of(x.p, x.q)) for x, n in self.factors)
        sure = log_any((log_total(x.q), rest, n) for x, rest, n in parts)
        return orders, logs + rounding * (1 + 2 * orders), sure + rounding

    def _chernoff(self, t: Array) -> Array | float:
        """A bound on log H(t) that goes on falling where the FFT is lost in rounding."""
        if not self.factors:
            return 0.0
        orders, logs, sure = self._moments
        return np.logaddexp(sure, (logs - t[..., None] * orders * (1 - 4 * EPS)).min(axis=-1))

    @quiet
    def test(self, t: Array) -> tuple[Array, Array]:
        """The logs of errors of type I and II that some test does not exceed."""
        side = self.below
        p, q = side.over(t)
        if side.whole:
            q = side.under(t)
            return p + _error(side, p), q + _error(side, q)
        missed = np.logaddexp(_complement(q - _error(side, q)), np.log(side.slack + 2 * EPS))
        return p + _error(side, p), np.minimum(missed, 0)

    @quiet
    def bayes(self, t: Array, upper: bool) -> Array:
        """A bound on log B(t), for finite t."""
        if upper:
            p, q = self.test(t)
            return np.logaddexp(t + p, q) + 2 * EPS * (magnitude(t) + magnitude(p) + magnitude(q))
        if not self.above.whole:
            return _complement(np.logaddexp(self.hockey(t, True), math.log(2 * EPS)))
        p, q = self.above.over(t)[0], self.above.under(t)
        return np.logaddexp(t + p - _error(self.above, t, p), q - _error(self.above, q))

    def delta(self, epsilon: Array) -> tuple[Array, Array]:
        """Bounds on H(ε)."""
        end = self.law.end
        past = epsilon >= end.reach + end.blur  # Only the singular outcomes are left.
        t = np.minimum(epsilon, _FAR)
        lower, upper = (outward(self.hockey(t, side), side) for side in (False, True))
        least, most = end.sure_bounds
        return np.where(past, least, lower), np.where(past, most, upper)

    def epsilon(self, delta: Array) -> tuple[Array, Array]:
        """Bounds on the least ε ≥ 0 with H(ε) ≤ δ."""
        end = self.law.end

        def bound(upper: bool) -> Array:
            def passed(t: Array) -> Array:
                return outward(self.hockey(t, upper), upper) <= delta

            found = crossing(passed, 0.0, delta.shape)[int(upper)]
            top = max(end.reach + (end.blur if upper else -end.blur), 0.0)
            found = np.minimum(np.where(found >= _FAR, np.inf, found), top)
            sure = end.sure_bounds[upper]
            found = np.where(delta <= sure, top, np.where(passed(0 * delta), 0.0, found))
            found = np.where(delta < sure, np.inf, found)
            return np.where(delta == 1, 0.0, found)

        return bound(False), bound(True)

    @quiet
    def tradeoff(self, alpha: Array) -> tuple[Array, Array]:
        """Bounds on the least type II error: max B(t) − eᵗα from below, and a test from above."""
        level = np.log(alpha)
        t = crossing(lambda t: self.above.over(t)[0] <= level, -_FAR, alpha.shape)
        cost = t + level + 2 * EPS * (1 + magnitude(t) + magnitude(level))
        lower = outward(log_difference(self.bayes(t, False), cost).max(axis=0), False)

        p, q = self.test(crossing(lambda t: self.test(t)[0] <= level, -_FAR, alpha.shape))
        # The two tests are mixed. Where even the first is within the level, so is rejecting always.
        spare = p[0] <= level
        loose = np.where(spare, 0.0, p[0]), np.where(spare, -np.inf, q[0])
        weight = np.exp(log_difference(level, p[1]) - log_difference(loose[0], p[1]))
        weight = np.clip(np.nan_to_num(weight) * (1 - 8 * EPS * (1 + magnitude(level))), 0, 1)
        upper = weight * outward(loose[1], True) + (1 - weight) * outward(q[1], True)

        upper = np.minimum(upper * (1 + 2 * EPS), np.nextafter(1 - alpha, 1))

        # The curve meets the axes at the masses of the outcomes that both sides can give.
        start, stop = (_shared(x.end) for x in (self.law, self.law.swapped))
        lower = np.where(alpha == 0, start[0], lower)
        upper = np.where(alpha == 0, start[1], upper)
        return np.where(alpha >= stop[1], 0.0, lower), np.where(alpha >= stop[1], 0.0, upper)
