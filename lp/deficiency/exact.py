"""The deficiency as a rational: a basis from HiGHS, then checked and finished in rationals."""

import itertools
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from lp.deficiency.certificate import merge_rows
from lp.deficiency.garblings import Entries
from lp.deficiency.linear_program import guessed_basis, inequalities
from lp.deficiency.search import Search
from lp.numerics import highs, rational
from lp.numerics.bounds import Ending
from lp.numerics.exact_simplex import Vector, optimum
from lp.numerics.types import Array

_ZERO: Any = Fraction(0)


def _offer(search: Search, x: dict[int, Any], multipliers: Array) -> None:
    """A solution, by its positive entries. Mass that G leaves unused goes to the first row."""
    n, m = len(search.E), len(search.F)
    search.offer_multipliers(np.maximum(multipliers[: search.F.size], _ZERO).reshape(m, -1))
    used = [j for j in x if j < m * n]
    rows, columns = np.divmod(np.array(used, dtype=int), n)
    masses = np.array([x[j] for j in used], dtype=object)
    unused = np.maximum(_ZERO + 1 - merge_rows(masses, columns, n), _ZERO)
    rows, columns = np.r_[rows, np.zeros(n, int)], np.r_[columns, np.arange(n)]
    search.offer_garbling(Entries.normalised(rows, columns, np.r_[masses, unused], (m, n)))


def _columns(search: Search, A: highs.CompressedColumns) -> list[Vector]:
    """The program's columns, then those of its slacks."""
    columns = []
    for start, end in itertools.pairwise(A.indptr.tolist()):
        search.clock.check()
        entries = zip(A.indices[start:end].tolist(), A.data[start:end], strict=True)
        columns.append({i: rational.to_flint(entry) for i, entry in entries if entry})
    return columns + [{i: rational.to_flint(-1)} for i in range(A.shape[0])]


def _offer_rounded(search: Search, *solution: Array) -> None:
    x, y = (np.nan_to_num(part).clip(0, 1) for part in solution)
    used = np.argsort(-x)[: min(len(y), np.count_nonzero(x))]  # A vertex has no more non-zeros.
    _offer(search, dict(zip(used, rational.rounded(x[used]), strict=True)), rational.rounded(y))


def solve(search: Search, budget: float) -> Ending:
    E, F, weights = search.problem
    prior = None if weights is None else weights.astype(float)
    floats = inequalities(E.astype(float), F.astype(float), prior)
    guess = guessed_basis(floats, search.clock, partial(_offer_rounded, search))
    if search.done:
        return Ending.FINISHED
    cost, A, b = inequalities(E, F, weights)
    costs, right = ([rational.to_flint(x) for x in part] for part in ([*cost, *[0] * len(b)], b))
    vertex = optimum(costs, _columns(search, A), right, guess, search.clock.check)
    x = {j: rational.to_fraction(value) for j, value in vertex.x.items()}
    y = [rational.to_fraction(vertex.y[i]) if i in vertex.y else _ZERO for i in range(len(b))]
    _offer(search, x, np.array(y, dtype=object))
    return Ending.FINISHED
