"""Linear algebra on object arrays of Fractions, done by FLINT."""

from fractions import Fraction

import flint
import numpy as np

from lp.types import Array


def to_flint(A: Array) -> flint.fmpq_mat:
    entries = [flint.fmpq(int(x.numerator), int(x.denominator)) for x in A.flat]
    return flint.fmpq_mat(*A.shape, entries)


def from_flint(A: flint.fmpq_mat) -> Array:
    entries = [Fraction(int(x.p), int(x.q)) for x in A.entries()]
    return np.array(entries, dtype=object).reshape(A.nrows(), A.ncols())


def product(A: Array, B: Array) -> Array:
    return from_flint(to_flint(A) * to_flint(B))
