"""Samples of two experiments, and how they are dealt into two parts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lp.numerics.types import Array

SOURCE, TARGET = 0, 1
_ENDLESS = 1e18  # items a class, as which a known experiment counts
_EVENLY = 2000  # items of a class up to which a deal takes its exact share; then coins will do


class Outcomes(NamedTuple):
    """The outcomes 0, 1, ... of one experiment.

    If they are ``ordered``, they are the ranks of a score, and only thresholds may be applied to
    them. Otherwise ``guesses`` has the class that each stands for, or −1.
    """

    size: int
    ordered: bool = False
    guesses: Array | None = None


@dataclass(frozen=True)
class Tally:
    """How many items had each class, outcome of the source, outcome of the target, and group.

    Paired experiments share one tally. Otherwise each has its own, in which the other's outcomes
    are None.
    """

    k: int
    classes: Array
    outcomes: tuple[Array | None, Array | None]
    counts: Array
    groups: Array | None = None
    known: bool = False

    @classmethod
    def of_items(
        cls,
        k: int,
        classes: Array,
        outcomes: tuple[Array | None, Array | None],
        counts: Array,
        groups: Array | None,
    ) -> "Tally":
        """Equal items merged and sorted, so that no result depends on the order of the rows."""
        key = classes.astype(np.int64)
        for column in (*outcomes, groups):
            if column is not None:
                if int(key.max(initial=0)) * int(column.max(initial=0)) > 2**61:
                    key = np.unique(key, return_inverse=True)[1]
                key = key * (int(column.max(initial=0)) + 1) + column
        order = np.argsort(key)
        starts = np.flatnonzero(np.diff(key[order], prepend=-1))
        source, target, groups = (
            None if column is None else column[order[starts]] for column in (*outcomes, groups)
        )
        totals = np.add.reduceat(counts[order].astype(float), starts)
        return cls(k, classes[order[starts]], (source, target), totals, groups)

    @classmethod
    def of_table(cls, table: Array, side: int, *, known: bool) -> "Tally":
        """From ``table[outcome, class]``, of counts or, if ``known``, of probabilities."""
        classes, rows = np.nonzero(table.T)
        counts = table[rows, classes] * (_ENDLESS if known else 1.0)
        outcomes = (rows, None) if side == SOURCE else (None, rows)
        return cls(table.shape[1], classes, outcomes, counts, known=known)

    def totals(self, values: Array | float = 1.0) -> Array:
        """For each class, the sum of the values over its items."""
        return np.bincount(self.classes, self.counts * values, self.k)

    def split(self, share: float, rng: np.random.Generator) -> tuple["Tally", "Tally"]:
        """A random ``share`` of each class, and the rest.

        Groups stay whole, and a known experiment is all there in both.
        """
        if self.known:
            return self, self
        if self.groups is not None:
            order = rng.permutation(self.groups.max() + 1)
            first = self.counts * (order < share * len(order))[self.groups]
        else:
            ends = np.searchsorted(self.classes, np.arange(1, self.k))
            parts = np.split(self.counts.astype(np.int64), ends)
            first = np.concatenate([_drawn(part, share, rng) for part in parts]).astype(float)
        return replace(self, counts=first), replace(self, counts=self.counts - first)


def _drawn(counts: Array, share: float, rng: np.random.Generator) -> Array:
    if 0 < (size := counts.sum()) <= _EVENLY:
        return rng.multivariate_hypergeometric(counts, int(share * size), method="count")
    return rng.binomial(counts, share)


def table_of(tallies: Sequence[Tally], side: int, size: int) -> Array:
    """One experiment's counts, ``[outcome, class]``."""
    tally, outcomes = next((x, own) for x in tallies if (own := x.outcomes[side]) is not None)
    cells = outcomes.astype(np.int64) * tally.k + tally.classes
    return np.bincount(cells, tally.counts, size * tally.k).reshape(size, tally.k)


def frequencies(table: Array) -> Array:
    """Each column as a distribution: the uniform one, if it is empty."""
    filled = table + ~table.any(axis=0)
    return filled / filled.sum(axis=0)


def design_effect(tally: Tally, values: Array) -> float:
    """An estimate of how many items of this grouped sample are worth one independent item.

    It is the ratio of the variance of the values' sum between groups to that between items, under
    the weighting of the classes that makes it largest. One imagined surprise that its whole group
    shares keeps a sample with no variation from looking independent.
    """
    assert tally.groups is not None
    sizes = np.bincount(tally.groups, tally.counts)
    largest = sizes @ sizes / sizes.sum()  # if the items of a group were all copies
    residuals = values - (tally.totals(values) / np.maximum(tally.totals(), 1))[tally.classes]
    squares = tally.totals(residuals**2)
    entries = tally.counts * residuals / np.sqrt(squares + 1 / tally.k)[tally.classes]
    sums = sparse.csr_array((entries, (tally.groups, tally.classes)), (len(sizes), tally.k))
    effect = np.linalg.eigvalsh((sums.T @ sums).toarray())[-1] + largest / (squares.sum() + 1)
    return float(np.clip(effect, 1, largest))
