"""A loss on observed labels whose mean bounds the clean loss, scaled to [0, 1] for the bounds."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from lp.numerics.clock import Clock
from lp.numerics.types import Array
from transitions import labels
from transitions.core import AccuracyWarning, as_samples, listing, refuse_symbols, warn
from transitions.learning import Corruptions, as_reconstruction, label_columns


@dataclass(frozen=True)
class Corrected:
    """The loss is ``low + width * table[action, observed[i]]`` at sample i."""

    table: Array  # with a column for each label of each source
    observed: Array
    low: float
    width: float

    @classmethod
    def of(
        cls, L: Array, corruptions: Corruptions, y: Any, sources: Any, given: Any, clock: Clock
    ) -> "Corrected":
        """The range covers every source, used or not, so that the sample has no say in it."""
        tables = _tables(L, corruptions, given, clock)
        ends = dict(zip(tables, np.cumsum([t.shape[1] for t in tables.values()]), strict=True))

        def columns(source: Hashable) -> Array:
            return np.arange(ends[source] - tables[source].shape[1], ends[source])[None]

        observed = label_columns(corruptions, as_samples(y, "y"), sources, columns)[0]
        table = np.hstack(list(tables.values()))
        low, width = float(table.min()), float(np.ptp(table)) or 1.0
        return cls((table - low) / width, observed.astype(np.intp), low, width)

    def unscaled(self, risk: float) -> float:
        return float(self.low + self.width * risk)


def _tables(L: Array, corruptions: Corruptions, given: Any, clock: Clock) -> dict[Hashable, Array]:
    """Each source's corrected loss. The bounds pay for its range, so L is centred first."""
    own = {} if given is None else given if isinstance(given, Mapping) else {None: given}
    if unknown := [source for source in own if source not in corruptions]:
        raise ValueError(
            "reconstruction must be one matrix for one corruption, or a dict with keys of "
            f"corruption; it has the key {listing(unknown)}."
        )
    middle, tables, refusals = (L.max() + L.min()) / 2, {}, {}
    for source, T in corruptions.items():
        if T.free_symbols:
            refuse_symbols(T.free_symbols)
        R = as_reconstruction(own[source], T, inverse=True) if source in own else None
        try:
            if R is None:
                R = labels.reconstruction(T, loss=L - middle, time_limit=clock.time_left)
            tables[source] = (L - middle) @ R + middle
        except ValueError as refusal:
            refusals[source] = refusal
            tables[source] = np.tile(L.max(axis=1, keepdims=True), T.shape[0])
    if len(refusals) == len(corruptions):
        raise next(iter(refusals.values()))
    if refusals:
        warn(
            f"The corruption of source {listing(refusals)} cannot be undone, so its labels count "
            "as the worst loss. Drop it and its samples, if they are like the others.",
            AccuracyWarning,
        )
    return tables
