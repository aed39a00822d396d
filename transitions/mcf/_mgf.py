"""The log-MGF of each row of a data matrix, in time and memory linear in its non-zeros.

With m_d(v, x) the log-MGF of feature d, and the rows divided into groups g(n),

    M[n, j] = Σ_d m_d(V[g(n), d, j], X[n, d]).

V is held with a row for each *slot* (group × D + feature) and ``width`` columns.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from lp.numerics.types import Array
from transitions.core import check_size
from transitions.mcf._distributions import is_additive, is_proportional, log_mgf_writer
from transitions.mcf._noise import Matrix, Noise, at_features, moves_zero

_BLOCK = 12_000  # entries evaluated at a time, so that numpy's temporaries stay in the cache
_STEP = 1e-6  # relative, of the difference that gives second derivatives


def _check_terms(n_terms: int, width: int) -> None:
    check_size(
        n_terms * width,
        "The table of distinct feature values by class",
        "Round the features to fewer values, or use the quadratic or exponential loss.",
    )


def _one_hot(columns: Array, width: int) -> Matrix:
    n = len(columns)
    return sparse.csr_array((np.ones(n), columns, np.arange(n + 1)), shape=(n, width))


def _with_columns(X: Matrix, data: Array, columns: Array, width: int) -> Matrix:
    """Other entries in the rows of a sparse X, with indices as narrow as they can be."""
    columns = columns.astype(np.promote_types(X.indices.dtype, np.min_scalar_type(-width)))
    return sparse.csr_array((data, columns, X.indptr), shape=(X.shape[0], width))


def _by_slot(X: Matrix, groups: Array, n_groups: int) -> Matrix:
    """X with each row moved to the columns of its group."""
    if n_groups == 1:
        return X
    X, D = sparse.csr_array(X), X.shape[1]
    slots = np.repeat(groups * D, np.diff(X.indptr)) + X.indices
    return _with_columns(X, X.data, slots, n_groups * D)


class RowMGF(ABC):
    """M as a function of V, through *terms*: m at one slot and one value."""

    def __init__(self, noise: Noise, slots: Array, values: Array, D: int, width: int) -> None:
        _check_terms(len(slots), width)
        self.slots, self.blocks = slots, []
        size = _BLOCK // width + 1
        for block in (slice(i, i + size) for i in range(0, len(slots), size)):
            x = values[block]
            x = x[:1] if (x == x[0]).all() else x  # numpy is far quicker with one number
            own = at_features(noise, slots[block] % D)
            self.blocks.append((block, own, x, log_mgf_writer(own, x)))

    def _arguments(self, V: Array, block: slice) -> Array:
        """The v of some terms, which lie along the last axis as features do."""
        return V.take(self.slots[block], axis=0, mode="clip").T  # "clip" skips the bounds check

    def _terms(self, V: Array) -> tuple[Array, Array]:
        terms, slopes = (np.empty((len(self.slots), V.shape[1])) for _ in range(2))
        for block, _, _, write in self.blocks:
            write(self._arguments(V, block), terms[block].T, slopes[block].T)
        return terms, slopes

    def _bends(self, V: Array, slopes: Array) -> Array:
        """Each term's second derivative, roughly: it steers the solver and not its answer."""
        result = np.empty_like(slopes)
        for block, noise, x, _ in self.blocks:
            v = self._arguments(V, block)
            size = np.sqrt(noise.mean(x) ** 2 + noise.variance(x))
            step = _STEP * (v + np.copysign(1 / np.maximum(size, 1), v))
            # A step towards 0 stays in the domain.
            result[block].T[:] = (slopes[block].T - noise.log_mgf(v - step, x)[1]) / step
        return result

    @abstractmethod
    def evaluate(self, V: Array) -> tuple[Array, Array]:
        """M, and the derivative of each term."""

    @abstractmethod
    def gradient(self, slopes: Array, R: Array) -> Array:
        """The gradient of Σ R M in V."""

    @abstractmethod
    def curvature(self, V: Array, slopes: Array, R: Array) -> Array:
        """The diagonal of the Hessian of Σ R M in V."""

    @abstractmethod
    def slope_moments(self, slopes: Array, R: Array) -> tuple[Array, Array]:
        """Σ_n R[n] (∂M[n]/∂V)^p for p = 1 and 2, leaving out the part that comes from zeros."""


class _Additive(RowMGF):
    """m(v, x) = v x + m(v, 0): one product with X, and a sum that each group shares."""

    def __init__(self, X: Matrix, noise: Noise, groups: Array, n_groups: int, width: int) -> None:
        self.X, self.members = _by_slot(X, groups, n_groups), _one_hot(groups, n_groups)
        self.transposes = self.X.T, self.members.T
        self.shape = n_groups, X.shape[1], width
        n_slots = self.X.shape[1]
        super().__init__(noise, np.arange(n_slots), np.zeros(n_slots), X.shape[1], width)

    def _shared(self, terms: Array, R: Array) -> Array:
        totals = self.transposes[1] @ R
        return (terms.reshape(self.shape) * totals[:, None]).reshape(terms.shape)

    def evaluate(self, V: Array) -> tuple[Array, Array]:
        terms, slopes = self._terms(V)
        return self.X @ V + self.members @ terms.reshape(self.shape).sum(axis=1), slopes

    def gradient(self, slopes: Array, R: Array) -> Array:
        return self.transposes[0] @ R + self._shared(slopes, R)

    def curvature(self, V: Array, slopes: Array, R: Array) -> Array:
        return self._shared(self._bends(V, slopes), R)

    def slope_moments(self, slopes: Array, R: Array) -> tuple[Array, Array]:
        return self.transposes[0] @ R, self.transposes[0] ** 2 @ R


def _table(X: Matrix, proportional: bool) -> tuple[Matrix, Array, Array]:
    """For X by slot: the matrix that adds up terms, and each term's slot and value."""
    if proportional and not sparse.issparse(X):
        slots = np.flatnonzero(X.any(axis=0))
        return X[:, slots], slots, np.ones(len(slots))
    X, n_slots = sparse.csr_array(X), X.shape[1]
    if not X.data.all():
        X = X.copy()
        X.eliminate_zeros()
    if proportional:
        columns, slots = pd.factorize(X.indices, sort=True)
        data, values = X.data, np.ones(len(slots))
    else:
        codes, distinct = pd.factorize(X.data, sort=True)
        columns, keys = pd.factorize(codes * n_slots + X.indices, sort=True)
        codes, slots = np.divmod(keys, n_slots)
        data, values = np.ones(X.nnz), distinct[codes]
    return _with_columns(X, data, columns, len(slots)), slots.astype(np.intp), values


class _TabulatedMGF(RowMGF):
    """Each distinct term is evaluated once, and a fixed matrix adds up the terms of each row.

    Counts have far fewer terms than non-zeros. If m is proportional to x, the value 1 is enough,
    and the matrix is X. If the noise moves zeros, a row is the sum of m_d(v, 0) over all
    features, which its whole group shares, plus m_d(v, x) − m_d(v, 0) over its non-zeros.
    """

    def __init__(self, X: Matrix, noise: Noise, groups: Array, n_groups: int, width: int) -> None:
        D = X.shape[1]
        n_slots = n_groups * D
        self.proportional = is_proportional(noise)
        self.adder, slots, values = _table(_by_slot(X, groups, n_groups), self.proportional)
        self.n_stored = len(slots)
        self.differences = None  # maps the terms to m(v, x) − m(v, 0), then Σ_d m(v, 0) by group
        if moves_zero(noise, D).any():
            every = np.arange(n_slots)
            self.differences = sparse.block_array(
                [
                    [sparse.eye_array(self.n_stored), -_one_hot(slots, n_slots)],
                    [None, _one_hot(every // D, n_groups).T],
                ],
                format="csr",
            )
            self.adder = sparse.hstack([self.adder, _one_hot(groups, n_groups)], format="csr")
            slots, values = np.append(slots, every), np.append(values, np.zeros(n_slots))
        super().__init__(noise, slots, values, D, width)
        if width > 1 and sparse.issparse(self.adder) and len(slots) > X.shape[0]:
            self.adder = self.adder.tocsc()  # Products then read the larger table in order.
        self.sharer, self.by_slot = self.adder.T, _one_hot(slots, n_slots).T

    def _differences(self, terms: Array) -> Array:
        return terms if self.differences is None else self.differences @ terms

    def _sum_by_slot(self, terms: Array) -> Array:
        if terms.shape[1] == 1:  # twice as fast as the product
            return np.bincount(self.slots, terms[:, 0], self.by_slot.shape[0])[:, None]
        return self.by_slot @ terms

    def evaluate(self, V: Array) -> tuple[Array, Array]:
        terms, slopes = self._terms(V)
        return self.adder @ self._differences(terms), slopes

    def gradient(self, slopes: Array, R: Array) -> Array:
        shares = self.sharer @ R
        if self.differences is not None:
            shares = self.differences.T @ shares
        shares *= slopes
        return self._sum_by_slot(shares)

    def curvature(self, V: Array, slopes: Array, R: Array) -> Array:
        return self.gradient(self._bends(V, slopes), R)

    def slope_moments(self, slopes: Array, R: Array) -> tuple[Array, Array]:
        stored = slice(self.n_stored)
        slopes = self._differences(slopes)[stored]
        first, second = np.zeros((2, len(self.slots), R.shape[1]))
        first[stored] = (self.sharer @ R)[stored] * slopes
        squares = self.sharer**2 @ R * slopes if self.proportional else first[stored]
        second[stored] = squares * slopes
        return self._sum_by_slot(first), self._sum_by_slot(second)


def row_mgf(X: Matrix, noise: Noise, groups: Array, n_groups: int, width: int) -> RowMGF:
    return (_Additive if is_additive(noise) else _TabulatedMGF)(X, noise, groups, n_groups, width)


class _Class(NamedTuple):
    number: int
    rows: Array
    columns: Array
    mgf: RowMGF

    def arguments(self, W: Array) -> Array:
        V = W[self.columns]
        return V - V[:, [self.number]]

    def charged(self, on_V: Array, sign: int) -> Array:
        """Its own weights enter every other class's argument, and cancel in its own."""
        on_V[:, self.number] = 0
        on_V[:, self.number] = sign * on_V.sum(axis=1)
        return on_V


class PairwiseMGF:
    """M[n, k] = Σ_d m_d(W[d, k] − W[d, y_n], X[n, d]), with the methods of ``RowMGF``.

    The rows of one class share their arguments, so each class has its own slopes and its own
    table, over the features that its rows can have.
    """

    def __init__(self, X: Matrix, noise: Noise, y: Array, n_classes: int) -> None:
        self.n_rows, self.shape = len(y), (X.shape[1], n_classes)
        self.classes: list[_Class] = []
        moved, n_terms = moves_zero(noise, X.shape[1]), 0
        for number in np.unique(y):
            rows = np.flatnonzero(y == number)
            own = X[rows]
            filled = own.count_nonzero(axis=0) > 0 if sparse.issparse(own) else own.any(axis=0)
            columns = np.union1d(np.flatnonzero(filled | moved), [0])  # A table is never empty.
            group = np.zeros(len(rows), dtype=np.intp)
            mgf = row_mgf(own[:, columns], at_features(noise, columns), group, 1, n_classes)
            _check_terms((n_terms := n_terms + len(mgf.slots)), n_classes)
            self.classes.append(_Class(number, rows, columns, mgf))

    def _total(self, parts: Iterable[Array]) -> Array:
        total = np.zeros(self.shape)
        for c, part in zip(self.classes, parts, strict=True):
            total[c.columns] += part
        return total

    def evaluate(self, W: Array) -> tuple[Array, list[Array]]:
        M, slopes = np.empty((self.n_rows, self.shape[1])), []
        for c in self.classes:
            M[c.rows], own = c.mgf.evaluate(c.arguments(W))
            slopes.append(own)
        return M, slopes

    def gradient(self, slopes: list[Array], R: Array) -> Array:
        pairs = zip(self.classes, slopes, strict=True)
        return self._total(c.charged(c.mgf.gradient(s, R[c.rows]), -1) for c, s in pairs)

    def curvature(self, W: Array, slopes: list[Array], R: Array) -> Array:
        pairs = zip(self.classes, slopes, strict=True)
        return self._total(
            c.charged(c.mgf.curvature(c.arguments(W), s, R[c.rows]), 1) for c, s in pairs
        )

    def slope_moments(self, slopes: list[Array], R: Array) -> tuple[Array, Array]:
        """Those of M plus the mean score of the row's class, a shift that the softmax ignores."""
        pairs = zip(self.classes, slopes, strict=True)
        first, second = zip(*(c.mgf.slope_moments(s, R[c.rows]) for c, s in pairs), strict=True)
        return self._total(first), self._total(second)
