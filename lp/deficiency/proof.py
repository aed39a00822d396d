"""The two bounds of ``lp.deficiency.certificate`` in rationals, within a limit on the work.

A short file can ask for a great deal of arithmetic, since sums of fractions grow. So vectors are
put over one denominator, and each step is charged by the length of its integers before it is done.
"""

import math
from collections.abc import Collection, Sequence
from fractions import Fraction
from operator import mul
from typing import Any, NamedTuple

from lp.numerics.types import Array

_OVERHEAD = 50  # of one operation, in products of two 30-bit words


class OutOfWork(Exception):
    """The arithmetic would pass its limit."""


class _Scaled(NamedTuple):
    numerators: list[int]
    denominator: int
    bits: int  # of the longest of these


class Arithmetic:
    """Sums and products of Fractions, up to ``work`` products of machine words in all."""

    def __init__(self, work: int) -> None:
        self._left = work

    def _charge(self, operations: int, bits: int, other_bits: int) -> None:
        self._left -= operations * (_OVERHEAD + (1 + bits // 30) * (1 + other_bits // 30))
        if self._left < 0:
            raise OutOfWork

    def _scaled(self, values: Collection[Any]) -> _Scaled:
        common, longest = 1, 0
        for denominator in {x.denominator for x in values}:
            self._charge(3, common.bit_length(), denominator.bit_length())
            common, longest = math.lcm(common, denominator), max(longest, denominator.bit_length())
        top = max((x.numerator.bit_length() for x in values), default=0)
        # The added bits charge for the memory that the numerators take.
        self._charge(len(values), common.bit_length(), longest + top + 3000)
        numerators = [x.numerator * (common // x.denominator) for x in values]
        return _Scaled(numerators, common, max(map(int.bit_length, [common, *numerators])))

    def _ratio(self, numerator: int, denominator: int) -> Fraction:
        self._charge(4, numerator.bit_length() + 300, denominator.bit_length() + 300)
        return Fraction(numerator, denominator)

    def total(self, values: Collection[Any]) -> Fraction:
        scaled = self._scaled(values)
        return self._ratio(sum(scaled.numerators), scaled.denominator)

    def divided(self, values: Array, divisor: Fraction) -> Array:
        if divisor == 1:
            return values
        bits = (divisor.numerator * divisor.denominator).bit_length()
        for x in values:
            self._charge(2, bits, x.numerator.bit_length() + x.denominator.bit_length() + 3000)
        return values / divisor

    def bayes_risk(self, E: Array, loss: Array, prior: Array) -> Fraction:
        """Σ_x min_a Σ_θ prior[θ] loss[a,θ] E[x,θ]."""
        k, weights, losses = len(prior), self._scaled(prior), self._scaled(loss.ravel())
        self._charge(loss.size, weights.bits, losses.bits + 3000)
        actions = [
            list(map(mul, weights.numerators, losses.numerators[start : start + k]))
            for start in range(0, loss.size, k)
        ]
        rows = [self._scaled(row) for row in E]
        for row in rows:
            self._charge(loss.size + len(loss), row.bits, weights.bits + losses.bits)
        risks = [
            self._ratio(min(sum(map(mul, a, row.numerators)) for a in actions), row.denominator)
            for row in rows
        ]
        return self.total(risks) / (weights.denominator * losses.denominator)

    def garbling_error(
        self, G: Sequence[dict[int, Fraction]], E: Array, F: Array, prior: Array | None
    ) -> Fraction:
        """The error under a prior, or else the largest. A row of G is its non-zeros by column."""
        rows, errors = [self._scaled(row.values()) for row in G], []
        for source, target in zip(E.T, F.T, strict=True):
            e, gaps = self._scaled(source), []
            for places, g, wanted in zip(G, rows, target, strict=True):
                self._charge(2 * len(places), g.bits, e.bits)
                made = sum(map(mul, g.numerators, map(e.numerators.__getitem__, places)))
                gaps.append(
                    abs(self.total([self._ratio(made, g.denominator * e.denominator), -wanted]))
                )
            errors.append(self.total(gaps) / 2)
        return max(errors) if prior is None else self.total(list(map(mul, prior, errors)))
