"""The log-MGF of each row at the differences between every class's weights and its own class's.

    M[n, k] = Σ_d m_d(W[d, k] − W[d, y_n], X[n, d])

The rows of one class share their arguments, so each class has a table of its own, over the
features that its rows can have.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lp.numerics.types import Array
from transitions.mcf._mgf import RowMGF, check_terms, row_mgf
from transitions.mcf._noise import Matrix, Noise, at_features, moves_zero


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
    """M as a function of W. It has the methods of ``RowMGF``, and slopes for each class."""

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
            check_terms((n_terms := n_terms + len(mgf.slots)), n_classes)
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
