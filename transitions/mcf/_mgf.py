"""The log-MGF of each row of a data matrix, in time and memory linear in its non-zeros.

With m_d(v, x) the log-MGF of feature d, and the rows divided into groups g(n),

    M[n, j] = Σ_d m_d(V[g(n), d, j], X[n, d]).

Each distinct *term* (group, feature, value) is evaluated once, and a fixed matrix adds up the
terms of each row. Counts have far fewer terms than non-zeros. If m is affine in x, one value
for each feature is enough, and the matrix is X in units of that value.

If the noise moves zeros, a row is the sum of m_d(v, 0) over all features, which its whole group
shares, plus m_d(v, x) − m_d(v, 0) over its non-zeros.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from lp.types import Array
from transitions.core import check_size
from transitions.mcf._distributions import is_affine
from transitions.mcf._noise import Matrix, Noise, at_features, keeps_zeros

_BLOCK = 12_000  # entries evaluated at a time, so that numpy's temporaries stay in the cache
_STEP = 1e-6  # relative, of the difference that gives second derivatives


def _one_hot(columns: Array, width: int) -> Matrix:
    n = len(columns)
    return sparse.csr_array((np.ones(n), columns, np.arange(n + 1)), shape=(n, width))


def _terms(X: Matrix, groups: Array, affine: bool) -> tuple[Matrix, Array, Array]:
    """The matrix that adds up terms, each term's slot (group × D + feature), and its value."""
    n, D = X.shape
    if affine:
        units = abs(X).max(axis=0)
        units = units.toarray().ravel() if sparse.issparse(X) else units
        divisors = np.where(units > 0, units, 1)
        if not (sparse.issparse(X) or groups.any()):
            return X / divisors, np.arange(D), units

    X = sparse.csr_array(X)
    slots = np.repeat(groups * D, np.diff(X.indptr)) + X.indices
    if affine:
        columns, slots = pd.factorize(slots, sort=True)
        data, values = X.data / divisors[X.indices], units[slots % D]
    else:
        codes, distinct = pd.factorize(X.data)
        columns, keys = pd.factorize(slots * len(distinct) + codes, sort=True)
        slots, codes = np.divmod(keys, len(distinct))
        data, values = np.ones(X.nnz), distinct[codes]
    columns = columns.astype(X.indices.dtype)
    return sparse.csr_array((data, columns, X.indptr), shape=(n, len(slots))), slots, values


class RowMGF:
    """M as a function of V, which has a row for each slot and ``width`` columns."""

    def __init__(self, X: Matrix, noise: Noise, groups: Array, n_groups: int, width: int) -> None:
        D = X.shape[1]
        n_slots = n_groups * D
        self.affine = is_affine(noise)
        self.adder, self.slots, self.values = _terms(X, groups, self.affine)
        self.n_stored = len(self.slots)
        self.differences = None  # maps the terms to m(v, x) − m(v, 0), then Σ_d m(v, 0) by group
        if not keeps_zeros(noise, D):
            every = np.arange(n_slots)
            self.differences = sparse.block_array(
                [
                    [sparse.eye_array(self.n_stored), -_one_hot(self.slots, n_slots)],
                    [None, _one_hot(every // D, n_groups).T],
                ],
                format="csr",
            )
            members = _one_hot(groups, n_groups)
            if sparse.issparse(self.adder):
                self.adder = sparse.hstack([self.adder, members], format="csr")
            else:
                self.adder = np.hstack([self.adder, members.toarray()])
            self.slots = np.concatenate([self.slots, every])
            self.values = np.concatenate([self.values, np.zeros(n_slots)])

        check_size(
            len(self.slots) * width,
            "The table of distinct feature values by class",
            "Round the features to fewer values, or use the quadratic or exponential loss.",
        )
        self.sharer = self.adder.T
        self.by_slot = _one_hot(self.slots, n_slots).T
        size = _BLOCK // width + 1
        blocks = (slice(i, i + size) for i in range(0, len(self.slots), size))
        self.blocks = [(block, at_features(noise, self.slots[block] % D)) for block in blocks]

    def _differences(self, terms: Array) -> Array:
        return terms if self.differences is None else self.differences @ terms

    def _at_terms(self, V: Array, block: slice) -> Array:
        return V.take(self.slots[block], axis=0, mode="clip").T  # "clip" skips the bounds check

    def _sum_by_slot(self, terms: Array) -> Array:
        if terms.shape[1] == 1:  # twice as fast as the product
            return np.bincount(self.slots, terms[:, 0], self.by_slot.shape[0])[:, None]
        return self.by_slot @ terms

    def evaluate(self, V: Array) -> tuple[Array, Array]:
        """M, and the derivative of each term."""
        terms, slopes = np.empty((2, len(self.slots), V.shape[1]))
        for block, noise in self.blocks:
            v = self._at_terms(V, block)
            terms[block].T[:], slopes[block].T[:] = noise.log_mgf(v, self.values[block])
        return self.adder @ self._differences(terms), slopes

    def curvatures(self, V: Array, slopes: Array) -> Array:
        """Each term's second derivative, roughly: it steers the solver and not its answer."""
        result = np.empty_like(slopes)
        for block, noise in self.blocks:
            v, x = self._at_terms(V, block), self.values[block]
            size = np.sqrt(noise.mean(x) ** 2 + noise.variance(x))
            step = _STEP * (v + np.copysign(1 / np.maximum(size, 1), v))
            # A step towards 0 stays in the domain.
            result[block].T[:] = (slopes[block].T - noise.log_mgf(v - step, x)[1]) / step
        return result

    def gradient(self, slopes: Array, R: Array) -> Array:
        """The gradient of Σ R M in V; with curvatures for slopes, its diagonal Hessian."""
        shares = self.sharer @ R
        if self.differences is not None:
            shares = self.differences.T @ shares
        shares *= slopes
        return self._sum_by_slot(shares)

    def slope_moments(self, slopes: Array, R: Array) -> tuple[Array, Array]:
        """Σ_n R[n] (∂M[n]/∂V)^p for p = 1 and 2, leaving out the part that comes from zeros."""
        stored = slice(self.n_stored)
        slopes = self._differences(slopes)[stored]
        first, second = np.zeros((2, len(self.slots), R.shape[1]))
        first[stored] = (self.sharer @ R)[stored] * slopes
        squares = (self.sharer**2 @ R)[stored] * slopes if self.affine else first[stored]
        second[stored] = squares * slopes
        return self._sum_by_slot(first), self._sum_by_slot(second)
