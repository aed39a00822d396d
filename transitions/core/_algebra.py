"""Operations on column-stochastic matrices. Each takes floats, Fractions or expressions."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from lp.deficiency.certificate import merge_rows
from lp.numerics.types import Array
from transitions.core import _symbols


def select(T: Array, rows: Array | slice, columns: Array | slice) -> Array:
    return T[rows][:, columns]


def compose(S: Array, T: Array, columns: Array) -> Array:
    """T, then S, where T's outputs are these ``columns`` of S."""
    return S[:, columns] @ T


def joint(S: Array, T: Array) -> Array:
    """The column-wise Kronecker product."""
    return (S[:, None, :] * T[None, :, :]).reshape(-1, S.shape[1])


def weighted_sum(weights: Array, *matrices: Array) -> Array:
    return np.sum([T * w for w, T in zip(weights, matrices, strict=True)], axis=0)


def weighted_stack(weights: Array, *matrices: Array) -> Array:
    return np.vstack([T * w for w, T in zip(weights, matrices, strict=True)])


def posterior(T: Array, prior: Array) -> Array:
    """Bayes' rule. An outcome that never occurs leaves the prior as it was."""
    weights = T * prior
    weights[weights.sum(axis=1) == 0] = prior
    return weights.T / weights.sum(axis=1)


def count_compositions(n: int, parts: int) -> int:
    """How many there are; past 1e50 a lower bound, since the full number can take minutes."""
    return math.comb(n + parts - 1, min(n, parts - 1, 100))


def compositions(n: int, parts: int) -> Array | sparse.csr_array:
    """Every way to write n as an ordered sum of ``parts`` counts, from (n, 0, ...) down.

    They are the rows of the result, which is sparse if most of the counts are 0.
    """
    count = count_compositions(n, parts)
    if count == 1:
        return np.full((1, parts), n)
    if n < parts:
        draws = itertools.combinations_with_replacement(range(parts), n)
        columns = np.fromiter(itertools.chain.from_iterable(draws), dtype=np.int32)
        rows = np.repeat(np.arange(count, dtype=np.int32), n)
        return sparse.csr_array((np.ones(count * n, np.int64), (rows, columns)), (count, parts))
    choices = itertools.chain.from_iterable(itertools.combinations(range(n + parts - 1), parts - 1))
    bars = np.fromiter(choices, dtype=np.int64).reshape(count, parts - 1)
    return (np.diff(bars, axis=1, prepend=-1, append=n + parts - 1) - 1)[::-1]


def multinomial(T: Array, counts: Array | sparse.csr_array) -> Array:
    """The probability of each row of ``counts`` in independent draws from each column of T."""
    n = int(counts[[0]].sum())
    if T.dtype == object:
        held, rows = sparse.csr_array(counts), []
        for start, end in itertools.pairwise(held.indptr):
            seen, times = held.indices[start:end], held.data[start:end].astype(object)
            ways = math.factorial(n) // math.prod(map(math.factorial, times))
            rows.append(ways * np.prod(T[seen] ** times[:, None], axis=0, initial=T[0, 0] ** 0))
        return np.array(rows)
    from scipy.special import gammaln

    if isinstance(counts, np.ndarray):
        repeats = gammaln(counts + 1)
    else:
        repeats = sparse.csr_array((gammaln(counts.data + 1), counts.indices, counts.indptr))
    logs = counts @ np.log(np.where(T > 0, T, 1.0))
    logs += (gammaln(n + 1) - repeats.sum(axis=1))[:, None]
    logs[counts @ (T == 0).astype(int) > 0] = -np.inf
    probabilities = np.exp(logs)
    return probabilities / probabilities.sum(axis=0)


def without_subnormals(T: Array) -> Array:
    """Floats under 2.2e-308 have lost digits, so their ratios would set equal rows apart."""
    return T if T.dtype == object else np.where(np.finfo(float).tiny > T, 0.0, T)


def merged(T: Array, classes: Array) -> Array:
    return merge_rows(without_subnormals(T), classes)


def proportional_classes(T: Array, tol: float) -> Array:
    """For each row, the number of its class of proportional rows, in order of first appearance.

    Float rows are alike if, scaled to sum to 1, they agree within ``tol`` in relative terms: a
    likelihood ratio of 1e-20 is not one of 1e-200. Rows of zeros join the first class.
    """
    T = without_subnormals(T)
    totals = T.sum(axis=1)
    live = np.flatnonzero(totals != 0)
    profiles = without_subnormals(T[live] / totals[live, None])
    keys: Sequence[object]
    if T.dtype == object:
        keys = list(map(tuple, _symbols.cancelled(profiles)))
    else:
        keys = [row.tobytes() for row in np.column_stack([_levels(c, tol) for c in profiles.T])]
    numbers: dict[object, int] = {}
    classes = np.zeros(len(T), dtype=np.intp)
    classes[live] = [numbers.setdefault(key, len(numbers)) for key in keys]
    return classes


def _levels(values: Array, tol: float) -> Array:
    """Equal integers for values that are neighbours within ``tol``; rounding would split some."""
    order = np.argsort(values)
    ascending = values[order]
    starts = np.r_[True, np.diff(ascending) > tol * ascending[1:]]
    # A long chain of neighbours is cut, or values far apart would end up alike.
    first = ascending[starts][np.cumsum(starts) - 1]
    stretch = np.log(np.divide(ascending, first, out=np.ones(len(first)), where=first > 0))
    starts[1:] |= np.diff(stretch // (4 * tol)) > 0
    levels = np.empty(len(values), dtype=np.intp)
    levels[order] = np.cumsum(starts)
    return levels
