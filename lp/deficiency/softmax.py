"""A garbling held as one row of scores for each target outcome."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lp.deficiency.certificate import blocks
from lp.numerics.types import Array


@dataclass(frozen=True)
class Softmax:
    """G[y,x] ∝ exp(left[y]·right[x]), worked out a block of source outcomes at a time."""

    left: Array
    right: Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.left), len(self.right)

    def columns(self, dtype: type = float) -> Iterator[tuple[slice, Array, Array]]:
        """For each block: its outcomes, its columns of G, and the logs of their normalisers."""
        left: Array = self.left.astype(dtype)
        for xs in blocks(len(self.right), len(left)):
            G = left @ self.right[xs].T.astype(dtype)
            top = G.max(axis=0)
            G -= top
            np.exp(np.maximum(G, -40, out=G), out=G)  # Subnormal numbers are very slow.
            totals = G.sum(axis=0)
            G /= totals
            yield xs, G, top + np.log(totals, dtype=float)

    def __matmul__(self, other: Array) -> Array:
        total = np.zeros((len(self.left), *other.shape[1:]))
        for xs, G, _ in self.columns():
            total += G @ other[xs]
        return total

    def toarray(self) -> Array:
        dense = np.empty(self.shape)
        for xs, G, _ in self.columns():
            dense[:, xs] = G
        return dense
