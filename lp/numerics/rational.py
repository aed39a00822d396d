"""Arithmetic on object arrays of Fractions, done by FLINT."""

from fractions import Fraction
from numbers import Rational

import flint
import numpy as np

from lp.numerics.types import Array


def to_flint(value: Rational | int) -> flint.fmpq:
    return flint.fmpq(int(value.numerator), int(value.denominator))


def to_fraction(value: flint.fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def rounded(values: Array) -> Array:
    """Floats as the nearest multiples of 2⁻⁵⁰."""
    return np.array([Fraction(round(x * 2**50), 2**50) for x in values.tolist()], dtype=object)


def product(A: Array, B: Array) -> Array:
    left, right = (flint.fmpq_mat(*M.shape, list(map(to_flint, M.flat))) for M in (A, B))
    entries = list(map(to_fraction, (left * right).entries()))
    return np.array(entries, dtype=object).reshape(len(A), -1)
