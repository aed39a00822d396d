"""Two normal designs: the ratios of their information, and the distance that those give.

Every float is a rational, so the information matrices are formed exactly, in integers. Floats
serve only to propose a basis in which the source's is nearly the identity. How nearly is then
known exactly, however ill-conditioned the design.
"""

import math
from fractions import Fraction
from functools import cached_property
from typing import Any

import flint
import numpy as np
from scipy import special

from lp.numerics.types import Array

EPSILON = float(np.finfo(float).eps)
_PRIME = 2**61 - 1
_BITS = 60  # kept of each proposed change of basis
_PERIOD = 64  # of the aliases in the trapezoid rule
_MOST_TERMS = 2**22  # frequencies × directions
_WIDEST = 1e100  # ratio, beyond which the distance is 1 to within 1e-98


def _integers(design: Array) -> Any:
    """Floats or rationals as integers, with each column multiplied by a number of its own."""
    if design.dtype.kind == "f":
        fractions, exponents = np.frexp(design)
        least = np.where(design != 0, exponents, exponents.max()).min(axis=0)
        shifts = np.where(design != 0, exponents - least, 0).astype(object)
        return np.ldexp(fractions, 53).astype(np.int64).astype(object) << shifts
    units = [math.lcm(*{int(x.denominator) for x in column}) for column in design.T]
    return np.frompyfunc(int, 1, 1)(design * np.array(units, dtype=object))


def _matrix(entries: Array) -> Any:
    return flint.fmpz_mat(*entries.shape, entries.ravel().tolist())


def _entries(matrix: Any) -> Array:
    values = np.array(list(map(int, matrix.entries())), dtype=object)
    return values.reshape(matrix.nrows(), matrix.ncols())


def _independent(gram: Any) -> list[int]:
    """Columns that span all of them."""
    d = gram.nrows()
    if flint.nmod_mat(gram, _PRIME).rank() == d:  # A rank can only fall modulo a prime.
        return list(range(d))
    reduced, _, rank = gram.rref()
    return [int(np.flatnonzero(row != 0)[0]) for row in _entries(reduced)[:rank]]


def _scaled(entries: Array, powers: Array) -> Array:
    """Integers over 2 to these powers, which are not negative, as floats."""
    return np.asarray(entries / (1 << powers.astype(object)), dtype=float)


class Designs:
    """A source's design and a target's, and the ratio of their noises' variances."""

    def __init__(self, source: Array, target: Array, variances: Fraction) -> None:
        if source.dtype != target.dtype:
            source, target = (
                np.asarray(np.frompyfunc(Fraction, 1, 1)(x)) for x in (source, target)
            )
        both = _integers(np.vstack([source, target]))
        self._designs, self._variances = (both[: len(source)], both[len(source) :]), variances
        self._grams = [x.transpose() * x for x in map(_matrix, self._designs)]
        self._seen = _independent(self._grams[0])
        # Whether the target sees a direction that the source does not.
        self.blind = len(self._seen) < both.shape[1] and len(self._seen) < len(
            _independent(self._grams[0] + self._grams[1])
        )

    def _on_seen(self, gram: Any) -> Any:
        return _matrix(_entries(gram)[np.ix_(self._seen, self._seen)])

    @cached_property
    def _basis(self) -> tuple[Any, Array, Array]:
        """W, and powers of 2 to divide its columns by, for which WᵀXᵀXW is M and well-conditioned.

        Each step takes a factor of about 1e13 off the condition number.
        """
        gram = self._on_seen(self._grams[0])
        basis = _matrix(np.eye(gram.nrows(), dtype=int).astype(object))
        while True:
            entries = _entries(gram)
            powers = np.array([x.bit_length() // 2 for x in entries.diagonal()])
            M = _scaled(entries, powers[:, None] + powers)
            values, vectors = np.linalg.eigh(M)
            if values[0] > values[-1] / 8:
                return basis, powers, M
            step = vectors / np.sqrt(np.maximum(values, 1e-13 * values[-1]))
            whole = np.frompyfunc(int, 1, 1)(np.ldexp(step, _BITS))
            change = _matrix(whole << (powers.max() - powers).astype(object)[:, None])
            basis, gram = basis * change, change.transpose() * gram * change

    @cached_property
    def ratios(self) -> tuple[Array, Array]:
        """Bounds on the square roots of the target's information relative to the source's."""
        if not self._seen:
            return np.ones(0), np.ones(0)
        basis, powers, M = self._basis
        entries = _entries(basis.transpose() * self._on_seen(self._grams[1]) * basis)
        # It is scaled down to entries under 1, lest it overflow.
        sizes = [x.bit_length() for x in entries.diagonal()] - 2 * powers
        shift, top = int(max(-sizes.max(), 0)), int(max(sizes.max(), 0))
        N = _scaled(entries << shift, powers[:, None] + powers + top)
        inverse = np.linalg.inv(np.linalg.cholesky(M))
        values = np.linalg.eigvalsh(inverse @ N @ inverse.T)
        error = 32 * EPSILON * (len(M) + 1) * max(values[-1], 0)
        unit = self._variances * Fraction(2) ** (top - shift)
        root = math.sqrt(min(unit, Fraction(_WIDEST) ** 2))
        least, most = (root * np.sqrt((values + x).clip(0)) for x in (-error, error))
        return least, np.where(unit > _WIDEST**2, _WIDEST, most)

    def distance(self) -> tuple[float, float]:
        """Bounds on the deficiency, which grows with each ratio."""
        if self.blind:
            return 1.0, 1.0
        least, most = (np.maximum(x, 1) for x in self.ratios)
        lower, upper = distance(least[least > 1])
        # Widening one direction by a factor r moves a normal by at most log(r) / 2.
        widened = float(np.log(most / least).sum() / 2)
        return lower, upper + widened if widened < 1e-12 else distance(most[most > 1])[1]

    def dominates(self) -> bool:
        """Exactly: whether the source's information less the target's is positive semi-definite.

        Its eigenvalues are real, so that is when its characteristic polynomial alternates in sign.
        """
        ratio, (source, target) = self._variances, self._grams
        spare = source * ratio.denominator - target * ratio.numerator
        return all(x >= 0 for x in (-spare).charpoly().coeffs())

    @cached_property
    def factors(self) -> tuple[Array, Array]:
        """An orthonormal U, and a V for which V Uᵀ maps the source's mean to the target's."""
        if not self._seen:
            return np.zeros((len(self._designs[0]), 0)), np.zeros((len(self._designs[1]), 0))
        basis, powers, M = self._basis
        inverse = np.linalg.inv(np.linalg.cholesky(M))
        U, V = (
            _scaled(_entries(_matrix(x[:, self._seen]) * basis), powers) @ inverse.T
            for x in self._designs
        )
        return U, V


def distance_of_one(ratio: Any) -> Any:
    """The total variation between N(0, 1) and N(0, ratio²), for a ratio of at least 1."""
    crossing = np.sqrt(1 / special.exprel(-2 * np.log(ratio)))
    return 2 * (special.ndtr(crossing) - special.ndtr(crossing / ratio))


def distance(ratios: Array) -> tuple[float, float]:
    """Bounds on the total variation between N(0, I) and N(0, diag ratios²).

    With H(s) = ∫pˢq¹⁻ˢ, the overlap ∫min(p, q) is ∫H(½ + it) / (¼ + t²) dt / 2π. By Poisson's
    summation the trapezoid rule of step 2π/T is too high by less than 3 exp(−T/2). And |H| falls
    with t, so stopping at t leaves out at most |H| / πt.
    """
    each = distance_of_one(ratios)
    lower, upper = float(each.max(initial=0)), min(float(each.sum()), 1)
    if upper - lower <= 1e-10:
        return lower, upper
    step, logs = 2 * math.pi / _PERIOD, np.log(ratios)
    size = max(2**16 // len(ratios), 64)
    overlap = 0.0
    for start in range(0, max(_MOST_TERMS // len(ratios), size), size):
        t = step * np.arange(start, start + size)
        s = 0.5 + 1j * t[:, None]
        H = np.exp(((s - 1) * logs - np.log(s + (1 - s) * np.exp(-2 * logs)) / 2).sum(axis=1))
        overlap += step / math.pi * (np.where(t, 1, 0.5) * H.real / (0.25 + t * t)).sum()
        if (left_out := abs(H[-1]) / math.pi / t[-1]) < 1e-10:
            break
    left_out += 3 * math.exp(-_PERIOD / 2) + 64 * EPSILON * (len(logs) + logs.sum())
    return max(lower, 1 - overlap - left_out), min(upper, 1 - overlap + left_out)
