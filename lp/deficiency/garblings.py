"""Garblings of floats or Fractions that take less space than their entries."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from lp.deficiency.certificate import merge_rows
from lp.numerics.types import Array, Operator, dense


@dataclass(frozen=True)
class Constant:
    """The garbling that ignores its input."""

    column: Array
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.column), self.width

    def __matmul__(self, other: Array) -> Array:
        return np.multiply.outer(self.column, other.sum(axis=0))

    def toarray(self) -> Array:
        return np.repeat(self.column[:, None], self.width, axis=1)

    def astype(self, dtype: type) -> "Constant":
        return Constant(self.column.astype(dtype), self.width)


@dataclass(frozen=True)
class Entries:
    """A garbling as a list of its non-zeros. scipy's sparse arrays cannot hold Fractions."""

    rows: Array
    columns: Array
    values: Array
    shape: tuple[int, int]

    @classmethod
    def normalised(cls, rows: Array, columns: Array, masses: Array, shape: tuple[int, int]) -> Self:
        """In proportion to the masses. A column that has none may go anywhere."""
        totals = merge_rows(masses, columns, shape[1])
        idle = np.flatnonzero(totals <= 0)
        totals[idle] = 1
        values = np.r_[masses / totals[columns], totals[idle]]
        return cls(np.r_[rows, np.zeros_like(idle)], np.r_[columns, idle], values, shape)

    def __matmul__(self, other: Array) -> Array:
        if object not in (self.values.dtype, other.dtype):
            return self.tocoo() @ other
        return merge_rows((other[self.columns].T * self.values).T, self.rows, self.shape[0])

    def toarray(self) -> Array:
        dense = np.zeros(self.shape, dtype=self.values.dtype)
        np.add.at(dense, (self.rows, self.columns), self.values)
        return dense

    def tocoo(self) -> sparse.coo_array:
        return sparse.coo_array((self.values.astype(float), (self.rows, self.columns)), self.shape)

    def astype(self, dtype: type) -> "Entries":
        return Entries(self.rows, self.columns, self.values.astype(dtype), self.shape)


@dataclass(frozen=True)
class Padded:
    """A garbling from the ``columns`` to the ``rows``, which sends the rest to the first row."""

    G: Array | Operator
    rows: Array
    columns: Array
    shape: tuple[int, int]

    def __matmul__(self, other: Array) -> Array:
        part = self.G @ other[self.columns]
        whole = np.zeros((self.shape[0], *other.shape[1:]), part.dtype)
        whole[self.rows] = part
        whole[self.rows[0]] += np.delete(other, self.columns, axis=0).sum(axis=0)
        return whole

    def toarray(self) -> Array:
        part = dense(self.G)
        whole = np.zeros(self.shape, part.dtype)
        whole[self.rows[0]] = 1
        whole[np.ix_(self.rows, self.columns)] = part
        return whole


def padded(G: Any, rows: Array, columns: Array, shape: tuple[int, int]) -> Operator:
    """``Padded``, or the same as a list of non-zeros if G is one."""
    if not (sparse.issparse(G) or isinstance(G, Entries)):
        return Padded(G, rows, columns, shape)
    if sparse.issparse(G):
        listed = G.tocoo()
        i, j, values = listed.row, listed.col, listed.data
    else:
        i, j, values = G.rows, G.columns, G.values
    whole = Entries.normalised(rows[i], columns[j], values, shape)
    return whole.tocoo().tocsr() if sparse.issparse(G) else whole
