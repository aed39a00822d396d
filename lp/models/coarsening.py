"""Garblings that shrink an experiment with many ordered outcomes, or map one to another.

They only propose: whoever uses them measures the error on the whole experiment.
"""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from lp.numerics.types import Array, dense

_TINY = 1e-200


@dataclass(frozen=True)
class Stages:
    """A garbling in stages, the first of which is applied first."""

    stages: tuple[Any, ...]

    @property
    def shape(self) -> tuple[int, int]:
        return self.stages[-1].shape[0], self.stages[0].shape[1]

    def __matmul__(self, other: Array) -> Array:
        return reduce(lambda x, stage: stage @ x, self.stages, other)

    def toarray(self) -> Array:
        return dense(Stages(self.stages[1:]) @ self.stages[0])

    def draw(self, inputs: Array, rng: np.random.Generator) -> Array:
        """An output for each input."""
        for stage in map(sparse.csc_array, self.stages):
            first, last = stage.indptr[inputs], stage.indptr[inputs + 1] - 1
            totals = np.r_[0, stage.data.cumsum()]
            found = np.searchsorted(totals, totals[first] + rng.random(inputs.shape), "right") - 1
            inputs = stage.indices[np.clip(found, first, last)]
        return inputs


def hats(mixture: Array, steps: Array, size: int, negligible: float) -> tuple[Any, Any]:
    """A garbling onto about ``size`` of the outcomes, and its Bayes inverse under ``mixture``.

    An outcome goes at random to the kept one on either side. ``steps`` says how far the posterior
    moves from each outcome to the next. A gap loses its mass times the square of that distance, so
    the kept outcomes lie evenly along the sum of ∛(mass · step²).
    """
    n = len(mixture)
    lengths = np.cbrt((mixture[1:] + mixture[:-1]) * steps**2)
    along = np.r_[0, np.cumsum(lengths + 1e-9 * lengths.sum() / n + _TINY)]
    kept = np.flatnonzero(mixture >= min(negligible / n, mixture.max()))
    if len(kept) > size:
        kept = np.unique(np.searchsorted(along, np.linspace(0, along[-1], size)).clip(max=n - 1))
    position = np.interp(along, along[kept], np.arange(len(kept)))
    left, share = position.astype(int), position % 1
    rows, columns = np.r_[left, np.minimum(left + 1, len(kept) - 1)], np.tile(np.arange(n), 2)
    merge = sparse.csr_array((np.r_[1 - share, share], (rows, columns)), (len(kept), n))
    return merge, _by_columns(merge.T * (mixture[:, None] + _TINY))


def quantile_coupling(p: Array, q: Array) -> Any:
    """The garbling that takes p to q and keeps the order of the outcomes."""
    P, Q = p.cumsum() / p.sum(), q.cumsum() / q.sum()
    cuts = np.unique(np.r_[0, P, Q])
    # Every input also gets a piece of no length, so that none is left without an output.
    columns = np.r_[np.searchsorted(P, cuts[1:]).clip(max=len(p) - 1), np.arange(len(p))]
    rows = np.searchsorted(Q, np.r_[cuts[1:], P]).clip(max=len(q) - 1)
    masses = np.r_[np.diff(cuts), np.full(len(p), _TINY)]
    return _by_columns(sparse.coo_array((masses, (rows, columns)), (len(q), len(p))))


def _by_columns(weights: Any) -> Any:
    return sparse.csr_array(weights / weights.sum(axis=0))
