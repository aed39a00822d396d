"""What a dichotomy is made of, and what is known of it in closed form.

A law is a table, a normal or Laplace shift, a subsample of a law, or a product of laws. Laws are
values: equal ones hash alike. ``product`` and ``subsample`` keep them in their simplest form.
Shifts and rates are held as Fractions, so that building a law rounds nothing. Its ``resolution`` is
the relative error that its numbers may have had when they were given, which is 0 for rationals.
"""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from lp.deficiency.certificate import merge_rows
from lp.dichotomy.atoms import (
    EPS,
    TINY,
    Atoms,
    log_difference,
    log_of,
    log_total,
    quiet,
    rounding_of,
)
from lp.numerics.types import Array

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(7)
_LEAST_RATE = Fraction(1, 2**600)  # A lower one is held as a subsample of a subsample.
UNDERFLOW = 1e-290  # A float below this may have lost digits on its way.


class End(NamedTuple):
    """How the ratio ℓ ends at the top."""

    sure: float = 0.0  # Q(ℓ = ∞)
    shared: float = 0.0  # log Q(ℓ < ∞), which keeps its digits where ``sure`` is near 1
    reach: float = 0.0  # the supremum of the finite ratios
    blur: float = 0.0  # the rounding in ``reach``
    growth: float = 0.0  # where that is ∞, the variance of the normal whose tail this is
    doubt: float = 0.0  # the relative rounding in ``sure`` and ``shared``

    @property
    def sure_bounds(self) -> tuple[float, float]:
        if self.doubt and 0 < self.sure < UNDERFLOW:
            return 0.0, 2 * self.sure
        return self.sure * (1 - self.doubt), min(self.sure * (1 + self.doubt), 1)


@quiet
def mixed(ratios: Array, rate: Fraction) -> Array:
    """log(1 − rate + rate·e^ℓ), with all its digits where it is small."""
    large = np.logaddexp(log_of(1 - rate), log_of(rate) + ratios)
    small = np.log1p(float(rate) * np.expm1(np.minimum(ratios, 709)))
    return np.where(np.abs(large) < 0.5, small, large)


@quiet
def _unmixed(t: Array, rate: Fraction) -> Array:
    large = log_difference(t, np.array(log_of(1 - rate))) - log_of(rate)
    return np.where(np.abs(t) > 1, large, np.log1p(np.maximum(np.expm1(t) / float(rate), -1)))


@quiet
def _logs(masses: Array) -> Array:
    if masses.dtype != object:
        return np.log(masses)
    return np.asarray(np.frompyfunc(log_of, 1, 1)(masses), dtype=float)


@quiet
def _ratios(rows: Array) -> Array:
    """log(Q/P), with all its digits where the two masses are close."""
    p, q = rows.T
    least, most = np.minimum(p, q), np.maximum(p, q)
    apart = np.asarray((most - least) / most, dtype=float)
    sizes = np.where(apart < 0.5, -np.log1p(-apart), _logs(most) - _logs(least))
    return np.where(q < p, -sizes, sizes)


@dataclass(frozen=True)
class FiniteLaw:
    """Finitely many outcomes: ``rows`` of (P, Q) in floats or Fractions, one for each ratio."""

    rows: Array = field(compare=False)
    key: bytes
    resolution: float = field(default=0.0, compare=False)
    floor: float = field(default=0.0, compare=False)  # if masses have underflowed, below what
    summed: int = field(default=0, compare=False)  # additions of floats in its singular masses

    @classmethod
    def of(cls, matrix: Array, resolution: float = 0.0, floor: float = 0.0) -> "FiniteLaw":
        rows = matrix[(matrix > 0).any(axis=1)]
        if rows.dtype == object:
            rows = merge_rows(
                rows, np.unique(rows[:, 1] / rows.sum(axis=1), return_inverse=True)[1]
            )
            key = "".join(f"{x.numerator:x}/{x.denominator:x} " for x in rows.flat)
            return cls(rows, key.encode())
        merged = merge_rows(rows, np.unique(_ratios(rows), return_inverse=True)[1])
        summed = int((rows == 0).sum() - (merged == 0).sum())
        return cls(merged, merged.tobytes(), resolution, floor, summed)

    @cached_property
    def ratios(self) -> Array:
        return _ratios(self.rows)

    @cached_property
    def atoms(self) -> Atoms:
        p, q = _logs(self.rows).T
        # Columns of floats sum to 1 only to within rounding, which many copies would multiply.
        return Atoms(p, q, rounding_of(p, q) + max(abs(log_total(p)), abs(log_total(q))))

    @cached_property
    def swapped(self) -> "FiniteLaw":
        turned = FiniteLaw.of(self.rows[:, ::-1], self.resolution, self.floor)
        return replace(turned, summed=self.summed)

    @cached_property
    def end(self) -> End:
        finite, mass = self.atoms.finite, self.rows[-1, 1] * int(self.rows[-1, 0] == 0)
        sure = max(float(mass), TINY) if mass else 0.0
        shared = math.log1p(-sure) if sure < 0.5 else log_total(finite.q)
        reach = float(self.ratios[np.isfinite(self.ratios)].max(initial=-np.inf))
        blur = 2 * finite.rounding
        if self.rows.dtype == object and len(finite):
            ties = (self.rows[:, 0] == self.rows[:, 1]).sum() == len(finite)
            blur = 0.0 if ties else blur * min(abs(reach), 1) + TINY
        return End(sure, shared, reach, blur, doubt=EPS * (self.summed + 2 * (sure != mass)))


@dataclass(frozen=True)
class NormalShift:
    """N(0, 1) against N(shift, 1). Its ``size``, the shift squared, adds up over copies."""

    size: Fraction
    resolution: float = field(default=0.0, compare=False)

    @cached_property
    def shift(self) -> float:
        return math.sqrt(self.size)

    @property
    def swapped(self) -> "NormalShift":
        return self

    @property
    def end(self) -> End:
        return End(reach=math.inf, growth=float(self.size))

    @quiet
    def between(self, low: Array, high: Array) -> tuple[Array, Array]:
        """log P and log Q of low < ℓ ≤ high."""

        def mass(mean: float) -> Array:
            a, b = low / self.shift - mean, high / self.shift - mean
            near, far = np.where(a > -b, -a, b), np.where(a > -b, -b, a)
            wide = log_difference(log_ndtr(near), log_ndtr(far))
            middle, half = (a + b) / 2, (high - low) / (2 * self.shift)
            narrow = half * (1 + np.abs(middle)) < 0.25
            if not narrow.any():
                return wide
            # The difference would cancel, and the quadrature errs by less than 1e-18.
            x = half[..., None] * _NODES
            rule = half * (np.exp(-x * (middle[..., None] + x / 2)) @ _WEIGHTS)
            return np.where(narrow, np.log(rule) - (middle**2 + math.log(2 * math.pi)) / 2, wide)

        return mass(-self.shift / 2), mass(self.shift / 2)


@dataclass(frozen=True)
class LaplaceShift:
    """Laplace distributions of scale 1, at 0 and at ``size``. The ratio has atoms at ±size."""

    size: Fraction
    resolution: float = field(default=0.0, compare=False)

    @cached_property
    def shift(self) -> float:
        return float(self.size)

    @property
    def swapped(self) -> "LaplaceShift":
        return self

    @property
    def end(self) -> End:
        return End(reach=self.shift, blur=2 * EPS * self.shift * (self.shift != self.size))

    @quiet
    def between(self, low: Array, high: Array) -> tuple[Array, Array]:
        """log P and log Q of low < ℓ ≤ high."""
        shift = self.shift
        a, b = (np.where(x < -shift, -np.inf, np.where(x < shift, x, np.inf)) for x in (low, high))

        def mass(a: Array, b: Array) -> Array:
            inner = np.log(-np.expm1((a - b) / 2) / 2) - (a + shift) / 2
            outer = np.log1p(-np.exp(-(b + shift) / 2) / 2)
            return np.where(a < b, np.where(a == -np.inf, outer, inner), -np.inf)

        return mass(a, b), mass(-b, -a)


@dataclass(frozen=True)
class Subsample:
    """(P, (1 − rate) P + rate Q); or, if ``first``, ((1 − rate) Q + rate P, Q)."""

    inner: "Law"
    rate: Fraction
    first: bool = False
    resolution: float = field(default=0.0, compare=False)  # of the rate

    @cached_property
    def swapped(self) -> "Subsample":
        return Subsample(self.inner.swapped, self.rate, not self.first, self.resolution)

    def ratios(self, inner: Array) -> Array:
        """What the inner law's ratios become."""
        return -mixed(-inner, self.rate) if self.first else mixed(inner, self.rate)

    @cached_property
    def end(self) -> End:
        end = self.inner.end
        reach = float(self.ratios(np.array(math.inf if self.first and end.sure else end.reach)))
        # A ratio that underflows is still not 0.
        blur = end.blur + (16 * EPS * abs(reach) + TINY if reach < math.inf else 0.0)
        if self.first:
            return End(reach=reach, blur=blur)
        sure = end.sure and float(self.rate) * end.sure + TINY
        shared = math.log1p(-sure) if sure < 0.5 else float(mixed(np.array(end.shared), self.rate))
        return End(sure, shared, reach, blur, end.growth, end.doubt + 4 * EPS)

    @quiet
    def between(self, low: Array, high: Array) -> tuple[Array, Array]:
        """log P and log Q of low < ℓ ≤ high, for a subsample of a shift."""
        assert not isinstance(self.inner, FiniteLaw | Product)
        sign = -1 if self.first else 1
        p, q = self.inner.between(*(sign * _unmixed(sign * x, self.rate) for x in (low, high)))
        kept, lost = log_of(self.rate), log_of(1 - self.rate)
        if self.first:
            return np.logaddexp(p + kept, q + lost), q
        return p, np.logaddexp(p + lost, q + kept)


@dataclass(frozen=True)
class Product:
    """Independent observations: so many copies of each factor."""

    factors: tuple[tuple["Law", int], ...]

    @cached_property
    def swapped(self) -> "Product":
        return Product(tuple((law.swapped, n) for law, n in self.factors))

    @cached_property
    def end(self) -> End:
        _, shared, reach, blur, growth = (
            math.fsum(n * law.end[i] for law, n in self.factors) for i in range(5)
        )
        blur += 2 * EPS * abs(reach) if reach < math.inf else 0.0
        doubt = 8 * EPS + 2 * max((law.end.doubt for law, _ in self.factors), default=0.0)
        return End(0.0 - math.expm1(shared), shared, reach, blur, growth, doubt)


Law = FiniteLaw | NormalShift | LaplaceShift | Subsample | Product
NOTHING = Product(())
PERFECT = FiniteLaw.of(np.eye(2))


def table(matrix: Array, resolution: float = 0.0, floor: float = 0.0) -> Law:
    law = FiniteLaw.of(matrix, resolution, floor)
    if len(law.rows) == 1:
        return NOTHING
    return law if len(law.atoms.finite) else PERFECT


def factors_of(law: Law) -> tuple[tuple[Law, int], ...]:
    return law.factors if isinstance(law, Product) else ((law, 1),)


def product(parts: Iterable[tuple[Law, int]]) -> Law:
    """So many copies of each part. Normal shifts add in squares."""
    counts: Counter[Law] = Counter()
    for part, copies in parts:
        for law, n in factors_of(part):
            counts[law] += n * copies
    counts = +counts
    if PERFECT in counts:
        return PERFECT
    if normals := [law for law in counts if isinstance(law, NormalShift)]:
        size = sum(law.size * counts.pop(law) for law in normals)
        counts[NormalShift(Fraction(size), max(law.resolution for law in normals))] = 1
    return next(iter(counts)) if counts.total() == 1 else Product(tuple(counts.items()))


def subsample(law: Law, rate: Fraction, first: bool = False, resolution: float = 0.0) -> Law:
    while isinstance(law, Subsample) and law.first == first:
        rate, resolution = rate * law.rate, resolution + law.resolution
        law = law.inner
    if rate == 0 or law == NOTHING:
        return NOTHING
    while rate < _LEAST_RATE:
        law, rate = Subsample(law, _LEAST_RATE, first), rate / _LEAST_RATE
    return law if rate == 1 else Subsample(law, rate, first, resolution)


def core_of(law: Law) -> FiniteLaw | NormalShift | LaplaceShift | Product:
    """What is inside all the subsampling."""
    return core_of(law.inner) if isinstance(law, Subsample) else law


def copies_in(law: Law) -> int:
    """The number of single observations."""
    core = core_of(law)
    return sum(n * copies_in(x) for x, n in core.factors) if isinstance(core, Product) else 1


def rounding_in(law: Law) -> float:
    """The relative error that the rounding of what was given may have left in its masses."""
    if isinstance(law, Product):
        return math.fsum(n * rounding_in(x) for x, n in law.factors)
    if isinstance(law, FiniteLaw):
        return 8 * law.resolution
    # A shift or a rate that is small has a small error.
    if not isinstance(law, Subsample):
        return 8 * law.resolution * min(law.shift, 1)
    ratios = (math.inf if x.end.sure else x.end.reach for x in (law, law.swapped))
    return (8 * law.resolution + rounding_in(law.inner)) * min(float(law.rate) + max(ratios), 1)


def floored(law: Law) -> Law:
    """The least informative law that this may stand for, given the masses that underflowed."""
    match law:
        case FiniteLaw() if law.floor:
            return table(np.maximum(law.rows, law.floor), law.resolution)
        case Subsample():
            return replace(law, inner=floored(law.inner))
        case Product():
            return product((floored(x), n) for x, n in law.factors)
    return law
