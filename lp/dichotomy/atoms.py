"""Finite experiments on a log scale, with a bound on their own rounding.

The hockey-stick curve of a pair of measures is H(t) = Σ max(0, Q − eᵗP). One pair is above another
if its curve is, for every real t. Joint observation and subsampling keep that order.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from lp.numerics.types import Array

EPS = float(np.finfo(float).eps)
TINY = float(np.finfo(float).smallest_subnormal)
quiet = np.errstate(all="ignore")  # A mass of 0 is a log of −∞, and ratios may be ±∞.


def log_of(x: Fraction) -> float:
    """The log of a probability, with all its digits however near it is to 0 or to 1."""
    if 2 * x > 1:
        return math.log1p(x - 1)
    bits = min(x.numerator.bit_length() - x.denominator.bit_length(), 0)
    return math.log(x * 2**-bits) + bits * math.log(2) if x else -math.inf


def magnitude(logs: Array) -> Array:
    """Absolute values, with 0 for the infinite ones, which are exact."""
    return np.where(np.isfinite(logs), np.abs(logs), 0.0)


def rounding_of(*logs: Array) -> float:
    """A bound on the error of a few operations on logs of this size."""
    return 4 * EPS * (4 + max(float(magnitude(x).max(initial=0)) for x in logs))


@quiet
def log_difference(a: Array, b: Array) -> Array:
    """log max(0, eᵃ − eᵇ)."""
    return np.where(a > b, a + np.log(-np.expm1(b - a)), -np.inf)


def log_total(logs: Array) -> float:
    """log Σ exp, without the cost of scipy's checks."""
    top = logs.max(initial=-np.inf)
    return float(top + np.log(np.exp(logs - top).sum()) if np.isfinite(top) else top)


@quiet
def _running(logs: Array) -> Array:
    """Logs of the sums of the first 0, 1, 2, ... terms. In blocks, so rounding grows as √n."""
    width = math.isqrt(len(logs)) + 1
    blocks = np.full((width, width), -np.inf)
    blocks.ravel()[1 : len(logs) + 1] = logs
    if magnitude(logs).max(initial=0) < 600:  # Nothing underflows, and plain sums are quicker.
        sums = np.exp(blocks).cumsum(axis=1)
        sums[1:] += sums[:-1, -1].cumsum()[:, None]
        return np.log(sums.ravel()[: len(logs) + 1])
    sums = np.logaddexp.accumulate(blocks, axis=1)
    sums[1:] = np.logaddexp(sums[1:], np.logaddexp.accumulate(sums[:-1, -1])[:, None])
    return sums.ravel()[: len(logs) + 1]


@quiet
def _sums(logs: Array, cells: Array, size: int) -> Array:
    tops = np.full(size, -np.inf)
    np.maximum.at(tops, cells, logs)
    return tops + np.log(np.bincount(cells, np.exp(logs - tops[cells]), size))


@dataclass(frozen=True, eq=False)
class Atoms:
    """The logs ``p`` and ``q`` of each outcome's two masses, each right to within ``rounding``.

    Unless it is ``whole``, it is a pair of measures of which only the curve H means anything, and
    ``slack`` must be taken off that curve.
    """

    p: Array
    q: Array
    rounding: float
    whole: bool = True
    slack: float = 0.0

    def __len__(self) -> int:
        return len(self.p)

    @cached_property
    @quiet
    def ratios(self) -> Array:
        """ℓ, which is NaN for an outcome that never occurs."""
        return self.q - self.p

    @cached_property
    def finite(self) -> "Atoms":
        """The outcomes that both sides can give."""
        shared = np.isfinite(self.ratios)
        return replace(self, p=self.p[shared], q=self.q[shared])

    @property
    def singular(self) -> tuple[float, float]:
        """The log masses of the outcomes that only P gives, and that only Q gives."""
        return log_total(self.p[self.q == -np.inf]), log_total(self.q[self.p == -np.inf])

    def without_rare(self, mass: float) -> tuple["Atoms", float]:
        """The outcomes of finite ratio, less some of at most this Q; and log Q of the rest."""
        x = self.finite
        keep = x.q >= min(math.log(mass / len(x)), x.q.max())
        rest = np.logaddexp(log_total(x.q[~keep]), self.singular[1])
        return replace(x, p=x.p[keep], q=x.q[keep]), rest

    def with_singular(self, p: float, q: float) -> "Atoms":
        return replace(self, p=np.r_[self.p, p, -np.inf], q=np.r_[self.q, -np.inf, q])

    def derived(self, p: Array, q: Array, rounding: float = 0.0) -> "Atoms":
        """New masses that took a few operations on these."""
        rounding += self.rounding + rounding_of(self.p, self.q, p, q)
        return replace(self, p=p, q=q, rounding=rounding)

    @cached_property
    def _ascending(self) -> tuple[Array, Array, Array]:
        order = np.argsort(self.ratios, kind="stable")[: (~np.isnan(self.ratios)).sum()]
        return self.ratios[order], self.p[order], self.q[order]

    @cached_property
    def _from_top(self) -> tuple[Array, Array]:
        _, p, q = self._ascending
        return _running(p[::-1])[::-1], _running(q[::-1])[::-1]

    @cached_property
    def _from_bottom(self) -> Array:
        return _running(self._ascending[2])

    @property
    def operations(self) -> float:
        """How many roundings went into a sum of ``over`` or ``under``."""
        return 4 + math.sqrt(len(self))

    def over(self, t: Array) -> tuple[Array, Array]:
        """log P(ℓ > t) and log Q(ℓ > t)."""
        cut = np.searchsorted(self._ascending[0], t, side="right")
        return self._from_top[0][cut], self._from_top[1][cut]

    def under(self, t: Array) -> Array:
        """log Q(ℓ ≤ t)."""
        return self._from_bottom[np.searchsorted(self._ascending[0], t, side="right")]

    @quiet
    def subsampled(self, rate: Fraction, first: bool, upper: bool) -> "Atoms":
        """Q becomes (1 − rate) P + rate Q; or, if ``first``, P is mixed with Q in that way."""
        kept, lost = log_of(rate), log_of(1 - rate)
        if first:
            return self.derived(np.logaddexp(self.p + kept, self.q + lost), self.q)
        x = self if self.whole else self._completed(upper)
        mixed = x.derived(x.p, np.logaddexp(x.p + lost, x.q + kept))
        return replace(mixed, slack=float(rate) * x.slack)

    def _completed(self, upper: bool) -> "Atoms":
        """A bound on the same side whose P has mass 1: the ROC curve is cut or continued there."""
        _, p, q = self._ascending
        p, q = p[::-1], q[::-1] + (2 if upper else -2) * self.rounding
        before = _running(p)[:-1]
        fits = np.minimum(p, log_difference(np.zeros(1), before))
        q = np.where(fits < p, q + fits - p, q)
        rest = log_difference(np.zeros(1), np.array([log_total(fits)]))
        rounding = rounding_of(p, q) + 16 * EPS * self.operations
        return replace(self, p=np.r_[fits, rest], q=np.r_[q, -np.inf], rounding=rounding)

    def on_lattice(self, origin: float, step: float, upper: bool) -> tuple["Atoms", Array]:
        """A bound on outcomes of finite ratio, with one outcome for each point; and the points.

        Below, those between two points are merged. Above, each is then split between the two.
        """
        cells = ((self.ratios - origin) / step).astype(np.intp)
        counts = np.bincount(cells)
        p, q = (_sums(x, cells, len(counts)) for x in (self.p, self.q))
        merged = self.derived(p, q, EPS * counts.max() / 2)
        points = origin + step * np.arange(len(counts) + 1)
        return (merged.split(points), points) if upper else (merged, points[:-1])

    @quiet
    def split(self, edges: Array) -> "Atoms":
        """Each outcome shared between the ratios on its two sides, keeping both of its masses."""
        widths = np.diff(edges)
        rise = np.clip(np.nan_to_num(self.ratios - edges[:-1]), 0, widths)
        up = self.q + np.log(np.expm1(-rise) / np.expm1(-widths))
        down = self.q - rise + np.log(np.expm1(rise - widths) / np.expm1(-widths))
        q = np.logaddexp(np.r_[down, -np.inf], np.r_[-np.inf, up])
        return self.derived(q - edges, q)

    def coarsened(self, size: int, upper: bool) -> "Atoms":
        """A bound with about this many outcomes."""
        if len(self) <= size + 4:
            return self
        ratios = self.finite.ratios
        step = max(np.ptp(ratios) * (1 + 8 * EPS) / size, rounding_of(self.p, self.q))
        return self.finite.on_lattice(ratios.min(), step, upper)[0].finite.with_singular(
            *self.singular
        )
