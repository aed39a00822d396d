"""Losses on observed labels whose means bound the clean loss, scaled to [0, 1] for the bounds.

A known corruption has one such loss, the corrected one. A counted corruption lies within Clopper
and Pearson's limits on its cells, and half of δ pays for that. Between two classes and two labels
the clean risk is a ratio of linear functions of the flip rates, so it is largest at a corner of
the limits, and each corner is a case to be bounded. Any other table gets a single loss that is
valid throughout its limits.
"""

import itertools
import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from lp.labels.robust_loss import bounding_loss, shifted
from lp.numerics.clock import Clock
from lp.numerics.types import Array
from transitions import labels
from transitions.core import (
    AccuracyWarning,
    Transition,
    as_samples,
    check_number,
    listing,
    refuse_symbols,
    warn,
)
from transitions.learning import Corruptions, as_reconstruction, label_columns, source_title
from transitions.learning.counted import trusted_counts

_MOST_CORNERED = 3  # counted sources, since each multiplies the cases by four


@dataclass(frozen=True)
class Corrected:
    """In case j, the loss at sample i is ``low[j] + width[j] * tables[j, action, observed[i]]``.

    The clean risk is at most the largest of the cases' means, each to be bounded at ``delta``.
    """

    tables: Array  # with a column for each label of each source
    observed: Array
    low: Array
    width: Array
    delta: float

    @classmethod
    def of(
        cls,
        L: Array,
        corruptions: Corruptions,
        y: Any,
        sources: Any,
        given: Any,
        delta: float,
        clock: Clock,
    ) -> "Corrected":
        """The range covers every source, used or not, so that the sample has no say in it."""
        delta = check_number(delta, "delta", 0, 1, "()")
        sizes = [T.shape[0] for T in corruptions.values()]
        columns = np.split(np.arange(sum(sizes))[None], np.cumsum(sizes)[:-1], axis=1)
        places = dict(zip(corruptions, columns, strict=True))
        observed = label_columns(corruptions, as_samples(y, "y"), sources, places.__getitem__)[0]

        limits = _limits(corruptions, delta / 2)
        cases = _cases(L, corruptions, given, limits, len(observed), clock)
        tables = np.array([np.hstack(case) for case in itertools.product(*cases)])
        low, width = tables.min(axis=(1, 2)), np.ptp(tables, axis=(1, 2))
        width[width == 0] = 1
        scaled = (tables - low[:, None, None]) / width[:, None, None]
        share = delta / (2 * len(tables)) if limits else delta
        return cls(scaled, observed.astype(np.intp), low, width, share)

    def unscaled(self, risks: Any) -> Array:
        """From a scaled risk for each case."""
        return self.low + self.width * np.asarray(risks)


def _limits(corruptions: Corruptions, delta: float) -> dict[Hashable, tuple[Array, Array]]:
    """Lower and upper limits on every counted cell, which all hold with probability 1 − δ."""
    found = {source: trusted_counts(T, source_title(source)) for source, T in corruptions.items()}
    counted = {source: counts for source, counts in found.items() if counts is not None}
    # With two labels, the limits on one cell of a column are also those on the other.
    ends = sum(counts.size * (1 if len(counts) == 2 else 2) for counts in counted.values())

    def least(hits: Array, misses: Array) -> Array:
        pairs, inverse = np.unique((hits + 1j * misses).ravel(), return_inverse=True)
        limit = special.betaincinv(np.maximum(pairs.real, 1), pairs.imag + 1, delta / ends)
        return np.where(hits > 0, limit[inverse].reshape(hits.shape), 0)

    return {
        source: (least(counts, rest), 1 - least(rest, counts))
        for source, counts in counted.items()
        for rest in [counts.sum(axis=0) - counts]
    }


def _cases(
    L: Array,
    corruptions: Corruptions,
    given: Any,
    limits: dict[Hashable, tuple[Array, Array]],
    n: int,
    clock: Clock,
) -> list[list[Array]]:
    """Each source's losses. The bounds pay for their range, so L is centred first."""
    own = {} if given is None else given if isinstance(given, Mapping) else {None: given}
    if unknown := [source for source in own if source not in corruptions]:
        raise ValueError(
            "reconstruction must be one matrix for one corruption, or a dict with keys of "
            f"corruption; it has the key {listing(unknown)}."
        )
    middle, cases, refusals = (L.max() + L.min()) / 2, [], {}

    def corrected(R: Array) -> Array:
        return (L - middle) @ R + middle

    def counted(T: Transition, R: Array | None, low: Array, high: Array) -> list[Array]:
        if len(limits) <= _MOST_CORNERED and (corners := _corners(low, high)):
            return [corrected(np.linalg.inv(corner)) for corner in corners]
        if R is not None:
            return [shifted(corrected(R), L, low, high)]
        table = bounding_loss(L, T.matrix, low, high, 1 / math.sqrt(max(n, 1)), clock)
        if not clock.time_left:
            warn("Time ran out: the bound is valid, but may be loose.", AccuracyWarning)
        return [table]

    for source, T in corruptions.items():
        if T.free_symbols:
            refuse_symbols(T.free_symbols)
        R = as_reconstruction(own[source], T, inverse=True) if source in own else None
        if source in limits:
            cases.append(counted(T, R, *limits[source]))
            continue
        try:
            if R is None:
                R = labels.reconstruction(T, loss=L - middle, time_limit=clock.time_left)
            cases.append([corrected(R)])
        except ValueError as refusal:
            refusals[source] = refusal
            cases.append([np.tile(L.max(axis=1, keepdims=True), T.shape[0])])
    if len(refusals) == len(corruptions):
        raise next(iter(refusals.values()))
    if refusals:
        warn(
            f"The corruption of source {listing(refusals)} cannot be undone, so its labels count "
            "as the worst loss. Drop it and its samples, if they are like the others.",
            AccuracyWarning,
        )
    return cases


def _corners(low: Array, high: Array) -> list[Array]:
    """The extreme 2 × 2 corruptions, if all those within the limits can be undone."""
    if low.shape != (2, 2) or low[0].max() - high[0].min() < 1e-6:
        return []
    firsts = itertools.product(*zip(low[0], high[0], strict=True))
    return [np.array([first, 1 - np.array(first)]) for first in firsts]
