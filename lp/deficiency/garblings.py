"""Garblings of floats or Fractions that take less space than their entries."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from lp.deficiency.certificate import merge_rows
from lp.numerics.types import Array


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
        return merge_rows((other[self.columns].T * self.values).T, self.rows, self.shape[0])

    def toarray(self) -> Array:
        dense = np.zeros(self.shape, dtype=self.values.dtype)
        np.add.at(dense, (self.rows, self.columns), self.values)
        return dense

    def tocoo(self) -> sparse.coo_array:
        return sparse.coo_array((self.values.astype(float), (self.rows, self.columns)), self.shape)

    def astype(self, dtype: type) -> "Entries":
        return Entries(self.rows, self.columns, self.values.astype(dtype), self.shape)
