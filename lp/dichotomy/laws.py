"""What a dichotomy is made of, and what is known of it in closed form.

A law is a table, a normal or Laplace shift, a subsample of a law, or a product of laws. Laws are
values: equal ones hash alike. ``product`` and ``subsample`` keep them in their simplest form.
"""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from lp.deficiency.certificate import merge_rows
from lp.dichotomy.atoms import EPS, TINY, Atoms, log_difference, log_total, quiet, rounding_of
from lp.numerics.types import Array

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(7)


class End(NamedTuple):
    """How the ratio ℓ ends at the top."""

    sure: float = 0.0  # Q(ℓ = ∞)
    shared: float = 0.0  # log Q(ℓ < ∞), which keeps its digits where ``sure`` is near 1
    reach: float = 0.0  # the supremum of the finite ratios
    blur: float = 0.0  # the rounding in ``reach``
    growth: float = 0.0  # where that is ∞, the variance of the normal whose tail this is


@quiet
def mixed(ratios: Array, rate: float) -> Array:
    """log(1 − rate + rate·e^ℓ), with all its digits where it is small."""
    large = np.logaddexp(math.log1p(-rate), math.log(rate) + ratios)
    return np.where(np.abs(large) < 0.5, np.log1p(rate * np.expm1(np.minimum(ratios, 709))), large)


@quiet
def _unmixed(t: Array, rate: float) -> Array:
    large = t - math.log(rate) + np.log1p((rate - 1) * np.exp(-t))
    return np.where(t > 1, large, np.log1p(np.maximum(np.expm1(t) / rate, -1)))


@quiet
def _logs(masses: Array) -> Array:
    if masses.dtype != object:
        return np.log(masses)

    def log(x: Fraction) -> float:  # Scaled first, since x may be too small for a float.
        bits = min(x.numerator.bit_length() - x.denominator.bit_length(), 0)
        return math.log(x * 2**-bits) + bits * math.log(2) if x else -math.inf

    return np.asarray(np.frompyfunc(log, 1, 1)(masses), dtype=float)


@dataclass(frozen=True)
class Table:
    """Finitely many outcomes: ``rows`` of (P, Q) in floats or Fractions, one for each ratio."""

    rows: Array = field(compare=False)
    key: bytes

    @classmethod
    @quiet
    def of(cls, matrix: Array) -> "Table":
        rows = matrix[(matrix > 0).any(axis=1)]
        exact = rows.dtype == object
        ratios = rows[:, 1] / rows.sum(axis=1) if exact else np.diff(np.log(rows))[:, 0]
        rows = merge_rows(rows, np.unique(ratios, return_inverse=True)[1])
        if exact:
            return cls(
                rows, "".join(f"{x.numerator:x}/{x.denominator:x} " for x in rows.flat).encode()
            )
        return cls(rows, rows.tobytes())

    @cached_property
    def atoms(self) -> Atoms:
        p, q = _logs(self.rows).T
        # Columns of floats sum to 1 only to within rounding, which many copies would multiply.
        return Atoms(p, q, rounding_of(p, q) + max(abs(log_total(p)), abs(log_total(q))))

    @cached_property
    def swapped(self) -> "Table":
        return Table.of(self.rows[:, ::-1])

    @cached_property
    def end(self) -> End:
        finite = self.atoms.finite
        sure = max(float(self.rows[-1, 1]), TINY) if self.rows[-1, 0] == 0 else 0.0
        shared = math.log1p(-sure) if sure < 0.5 else log_total(finite.q)
        return End(sure, shared, finite.ratios.max(initial=-np.inf), 2 * finite.rounding)


@dataclass(frozen=True)
class Normal:
    """N(0, 1) against N(shift, 1)."""

    shift: float

    @property
    def swapped(self) -> "Normal":
        return self

    @property
    def end(self) -> End:
        return End(reach=math.inf, growth=self.shift**2)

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
class Laplace:
    """Laplace distributions of scale 1, at 0 and at ``shift``. The ratio has atoms at ±shift."""

    shift: float

    @property
    def swapped(self) -> "Laplace":
        return self

    @property
    def end(self) -> End:
        return End(reach=self.shift)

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
    rate: float
    first: bool = False

    @cached_property
    def swapped(self) -> "Subsample":
        return Subsample(self.inner.swapped, self.rate, not self.first)

    def ratios(self, inner: Array) -> Array:
        """What the inner law's ratios become."""
        return -mixed(-inner, self.rate) if self.first else mixed(inner, self.rate)

    @cached_property
    def end(self) -> End:
        end = self.inner.end
        reach = float(self.ratios(np.array(math.inf if self.first and end.sure else end.reach)))
        blur = end.blur + (16 * EPS * abs(reach) if reach < math.inf else 0.0)
        if self.first:
            return End(reach=reach, blur=blur)
        sure = end.sure and max(self.rate * end.sure, TINY)
        return End(sure, math.log1p(-sure), reach, blur, end.growth)

    @quiet
    def between(self, low: Array, high: Array) -> tuple[Array, Array]:
        """log P and log Q of low < ℓ ≤ high, for a subsample of a shift."""
        assert not isinstance(self.inner, Table | Product)
        sign = -1 if self.first else 1
        p, q = self.inner.between(*(sign * _unmixed(sign * x, self.rate) for x in (low, high)))
        kept, lost = math.log(self.rate), math.log1p(-self.rate)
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
        return End(0.0 - math.expm1(shared), shared, reach, blur, growth)


Law = Table | Normal | Laplace | Subsample | Product
NOTHING = Product(())
PERFECT = Table.of(np.eye(2))


def table(matrix: Array) -> Law:
    law = Table.of(matrix)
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
    if normals := [law for law in counts if isinstance(law, Normal)]:
        shift = math.hypot(*(law.shift * math.sqrt(counts.pop(law)) for law in normals))
        counts[Normal(shift)] = 1
    return next(iter(counts)) if counts.total() == 1 else Product(tuple(counts.items()))


def subsample(law: Law, rate: float, first: bool = False) -> Law:
    if isinstance(law, Subsample) and law.first == first:
        rate, law = rate * law.rate, law.inner
    if rate == 0 or law == NOTHING:
        return NOTHING
    return law if rate == 1 else Subsample(law, rate, first)


def core_of(law: Law) -> Table | Normal | Laplace | Product:
    """What is inside all the subsampling."""
    return core_of(law.inner) if isinstance(law, Subsample) else law


def copies_in(law: Law) -> int:
    """The number of single observations."""
    core = core_of(law)
    return sum(n * copies_in(x) for x, n in core.factors) if isinstance(core, Product) else 1
