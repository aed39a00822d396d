"""The two bounds on a deficiency in rationals, within a limit on the work.

A table is held by columns, and a column by its non-zeros. A column of an experiment belongs to a
parameter or, where the probabilities are polynomials, to a monomial: a tuple of exponents.

A short file can ask for a great deal of arithmetic, since sums of fractions grow. So vectors are
put over one denominator, and each step is charged by the length of its integers before it is done.
The stand-alone checker makes the same charges, so that it refuses the same files.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lp.numerics.types import Array

Vector: TypeAlias = dict[Any, Any]
Columns: TypeAlias = dict[Any, Vector]

LEAF = -1  # in a subdivision, a box that is not cut
_OVERHEAD = 50  # of one operation, in products of two 30-bit words
_MEMORY = 3000  # bits added to a charge, for keeping the result


class OutOfWork(Exception):
    """The arithmetic would pass its limit."""


class _Scaled(NamedTuple):
    numerators: Vector
    denominator: int


def transposed(table: Columns) -> Columns:
    result: Columns = defaultdict(dict)
    for j, column in table.items():
        for i, entry in column.items():
            result[i][j] = entry
    return dict(result)


def _bits(integers: Iterable[int]) -> int:
    return max(map(int.bit_length, integers), default=0)


def _length(values: Iterable[Fraction]) -> int:
    return _bits(abs(x.numerator) | x.denominator for x in values)


def _flat(table: Columns) -> Vector:
    return {(j, i): entry for j, column in table.items() for i, entry in column.items()}


class Arithmetic:
    """Sums and products of Fractions, up to ``limit`` products of machine words in all."""

    def __init__(self, limit: int) -> None:
        self.limit, self.work = limit, 0

    def total(self, values: Iterable[Fraction]) -> Fraction:
        numerators, denominator = self._scaled(dict(enumerate(values)))
        return self._ratio(sum(numerators.values()), denominator)

    def divided(self, column: Vector, divisor: Fraction) -> Vector:
        if divisor == 1:
            return column
        self._charge(2 * len(column), _length([divisor]), _length(column.values()) + _MEMORY)
        return {i: entry / divisor for i, entry in column.items()}

    def product(self, A: Columns, B: Columns) -> Columns:
        rows = {i: self._scaled(row) for i, row in transposed(A).items()}
        whole = transposed({i: row.numerators for i, row in rows.items()})
        return {
            j: {i: self._ratio(x, rows[i].denominator * q) for i, x in column.numerators.items()}
            for j, column in self._combinations(whole, B)
            for q in [column.denominator]
        }

    def risk_gap(self, E: Columns, F: Columns, loss: Columns, prior: Vector) -> Fraction:
        """How much more the source risks than the target. A loss that is not listed is 1.

        The Bayes risk of E is 1 − Σ_x max_a Σ_θ prior[θ] (1 − loss[a,θ]) E[x,θ].
        """
        weights = self._scaled(prior)
        gains = self._scaled({at: 1 - x for at, x in _flat(loss).items() if at[0] in prior})
        bits = _bits(weights.numerators.values()), _bits(gains.numerators.values())
        self._charge(len(gains.numerators), bits[0], bits[1] + _MEMORY)
        payoffs: Columns = defaultdict(dict)
        for (theta, action), gain in gains.numerators.items():
            if gain:
                payoffs[theta][action] = weights.numerators[theta] * gain
        source, target = (
            self.total(
                self._ratio(max(earned.values(), default=0), denominator)
                for _, (earned, denominator) in self._combinations(payoffs, transposed(T))
            )
            for T in (E, F)
        )
        return (target - source) / (weights.denominator * gains.denominator)

    def garbling_error(self, G: Columns, E: Columns, F: Columns, prior: Vector | None) -> Fraction:
        """The error under a prior, or else the largest."""
        residual = self._residual(G, E, F)
        errors = {j: self.total(map(abs, column.values())) / 2 for j, column in residual.items()}
        if prior is None:
            return max(errors.values())
        return self.total(weight * errors[j] for j, weight in prior.items())

    def values(self, polynomials: Columns, points: Sequence[Sequence[Fraction]]) -> Columns:
        """The polynomials at each point."""
        degrees = np.max(list(polynomials), axis=0).tolist()
        for point in points:
            bits = sum(d * _length([x]) for d, x in zip(degrees, point, strict=True))
            self._charge(len(polynomials), bits + _MEMORY, bits)
        monomials = {
            j: {powers: math.prod(map(pow, point, powers)) for powers in polynomials}
            for j, point in enumerate(points)
        }
        return self.product(polynomials, monomials)

    def error_on_box(
        self,
        G: Columns,
        E: Columns,
        F: Columns,
        shape: Sequence[int],
        box: Sequence[Sequence[Fraction]],
        subdivision: Iterable[int],
    ) -> Fraction | None:
        """A bound on the error between polynomials, or None unless the subdivision covers the box.

        On a box, GE − F is a convex combination of its vectors of Bernstein coefficients, so its
        norm is at most the largest of theirs. ``shape`` is each degree plus 1, then the outcomes.
        """
        numerators, denominator = self._scaled(_flat(self._residual(G, E, F)))
        C = np.zeros(shape, object)
        for (powers, y), numerator in numerators.items():
            C[(*powers, y)] = numerator
        for axis, side in enumerate(box):
            (ends, q), d = self._scaled(dict(enumerate(side))), shape[axis] - 1
            bits = _bits([*ends.values(), q])
            self._charge(C.size * (d + 20), _bits(C.flat) + d * (bits + 12), bits + d)
            C = _bernstein(C.swapaxes(0, axis), ends[0], ends[1], q).swapaxes(0, axis)
            denominator *= q**d * math.factorial(d)

        waiting, error = [(C, denominator)], Fraction(0)
        for axis in subdivision:
            if not waiting:
                return None
            C, denominator = waiting.pop()
            if axis == LEAF:
                error = max(error, self._ratio(abs(C).sum(axis=-1).max(), 2 * denominator))
            else:
                d = shape[axis] - 1
                self._charge(C.size * (d + 20) // 2, _bits(C.flat) + d, 0)
                low, high = (half.swapaxes(0, axis) for half in _halves(C.swapaxes(0, axis)))
                waiting += [(high, denominator << d), (low, denominator << d)]
        return None if waiting else error

    def _charge(self, operations: int, bits: int, other_bits: int) -> None:
        self.work += operations * (_OVERHEAD + (1 + bits // 30) * (1 + other_bits // 30))
        if self.work > self.limit:
            raise OutOfWork

    def _scaled(self, vector: Vector) -> _Scaled:
        common = 1
        for denominator in sorted({x.denominator for x in vector.values()}):
            self._charge(3, common.bit_length(), denominator.bit_length())
            common = math.lcm(common, denominator)
        self._charge(len(vector), common.bit_length(), _length(vector.values()) + _MEMORY)
        numerators = {i: x.numerator * (common // x.denominator) for i, x in vector.items()}
        return _Scaled(numerators, common)

    def _ratio(self, numerator: int, denominator: int) -> Fraction:
        self._charge(4, numerator.bit_length() + 300, denominator.bit_length() + 300)
        return Fraction(numerator, denominator)

    def _combinations(self, whole: Columns, B: Columns) -> Iterator[tuple[Any, _Scaled]]:
        """The columns of a table of integers times B. All are charged before the first is made."""
        bits = _bits(x for column in whole.values() for x in column.values())
        scaled = {j: self._scaled(column) for j, column in B.items()}
        for weights, _ in scaled.values():
            count = sum(len(whole.get(i, ())) for i in weights)
            self._charge(count, bits, _bits(weights.values()))
        for j, (weights, denominator) in scaled.items():
            sums: Vector = defaultdict(int)
            for i, weight in weights.items():
                for row, entry in whole.get(i, {}).items():
                    sums[row] += entry * weight
            yield j, _Scaled(sums, denominator)

    def _residual(self, G: Columns, E: Columns, F: Columns) -> Columns:
        residual = self.product(G, E)
        for j, wanted in F.items():
            column = residual.setdefault(j, {})
            for y, entry in wanted.items():
                column[y] = column.get(y, 0) - entry
        return residual


def _bernstein(C: Array, low: int, high: int, q: int) -> Array:
    """From powers of θ down axis 0 to Bernstein coefficients on [low/q, high/q], times qᵈ d!.

    It is Horner's rule for θ = (low·u + high·v) / q, in the basis uᵈ⁻ⁱ vⁱ where u + v = 1.
    """
    d, result = len(C) - 1, np.zeros_like(C)
    for j in range(d + 1):
        earlier = result[:j].copy()
        result[:j] *= low
        result[1 : j + 1] += high * earlier
        term = C[d - j] * q**j
        for i in range(j + 1):
            result[i] += term * math.comb(j, i)
    for i in range(d + 1):
        result[i] *= math.factorial(i) * math.factorial(d - i)
    return result


def _halves(C: Array) -> tuple[Array, Array]:
    """De Casteljau's rule down axis 0: the coefficients on each half of the side, times 2ᵈ."""
    d, low, high = len(C) - 1, np.empty_like(C), np.empty_like(C)
    for i in range(d + 1):
        low[i], high[d - i] = C[0] << (d - i), C[-1] << (d - i)
        C = C[:-1] + C[1:]
    return low, high
