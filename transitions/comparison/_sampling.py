"""How far a table of counts may be from the experiment that it was drawn from.

Deficiency moves by no more than the columns of either experiment do in total variation, so a
radius for each experiment gives a confidence interval.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lp.deficiency.certificate import total_variation
from lp.numerics.types import Array
from transitions.core import (
    Bounded,
    Interval,
    Transition,
    as_generator,
    check_choice,
    check_number,
    check_size,
    is_sampled,
)

_DRAWS = 4000  # from the posterior, where the tables are small
_AMPLE, _MOST = 50_000_000, 400_000_000  # draws times cells


class PosteriorInterval(Interval):
    """An interval that prints with the warning that its level is Bayesian."""

    def __repr__(self) -> str:
        return f"{Interval(*self)!r} (posterior, not guaranteed)"


@dataclass(frozen=True)
class Plan:
    """How the user asked for intervals to be made."""

    failure: float
    method: str
    rng: np.random.Generator

    @classmethod
    def of(cls, confidence: Any, method: Any, rng: Any, name: str) -> "Plan":
        check_choice(method, name, ("guaranteed", "posterior"))
        return cls(
            1 - check_number(confidence, "confidence", 0, 1, "()"), method, as_generator(rng)
        )

    def intervals(
        self, experiments: Sequence[Any], results: Mapping[tuple[int, int], Bounded], weights: Any
    ) -> dict[tuple[int, int], Interval]:
        """Intervals that hold all at once, for those pairs of positions that involve counts."""
        tables = {
            i: x for i, x in enumerate(experiments) if isinstance(x, Transition) and is_sampled(x)
        }
        if not (pairs := [pair for pair in results if tables.keys() & pair]):
            return {}
        weights = None if weights is None else weights.astype(float)
        if self.method == "posterior":
            make: Any = PosteriorInterval
            radii = self._posterior_radii(tables, pairs, weights)
        else:
            each = {i: radius(x, weights, self.failure / len(tables)) for i, x in tables.items()}
            make, radii = Interval, [sum(each.get(i, 0.0) for i in pair) for pair in pairs]
        return {
            pair: make(
                max(float(results[pair].lower) - r, 0.0), min(float(results[pair].upper) + r, 1.0)
            )
            for pair, r in zip(pairs, radii, strict=True)
        }

    def _posterior_radii(
        self, tables: dict[int, Transition], pairs: list[tuple[int, int]], weights: Array | None
    ) -> list[float]:
        """Quantiles of the most that a draw of both tables could move each pair's deficiency."""
        cells = sum(math.prod(x.shape) for x in tables.values())
        draws = max(min(_DRAWS, _AMPLE // cells), math.ceil(20 / self.failure))
        remedy = "Use the guaranteed interval, or a lower confidence."
        check_size(draws * cells, "The posterior interval", remedy, _MOST)
        errors = {i: _posterior_errors(x, draws, self.rng) for i, x in tables.items()}
        sums = (np.sum([errors[i] for i in pair if i in errors], axis=0) for pair in pairs)
        moves = np.array([x.max(axis=1) if weights is None else x @ weights for x in sums])
        # One factor on every pair's own quantile makes all of them hold at once.
        own = np.quantile(moves, 1 - self.failure, axis=1)
        shares = moves / np.maximum(own, 1e-300)[:, None]
        return list(map(float, own * np.quantile(shares.max(axis=0), 1 - self.failure)))


def _posterior_errors(experiment: Transition, draws: int, rng: np.random.Generator) -> Array:
    """``[draw, θ]``: how far a column drawn from its Dirichlet posterior is from the estimate."""
    counts, (c, k) = experiment.counts, experiment.shape
    if counts is None:
        return np.ones((draws, k))
    errors, step = np.empty((draws, k)), max(1, 2_000_000 // c)
    for j, estimate in enumerate(experiment.matrix.T):
        for part in np.split(errors[:, j], range(step, draws, step)):
            drawn = rng.dirichlet(counts[:, j] + 2 / c, len(part))
            part[:] = np.abs(drawn - estimate).sum(axis=1) / 2
    return errors


def radius(experiment: Transition, weights: Array | None, failure: float) -> float:
    """A bound on the columns' largest (or weighted) error, broken with probability ``failure``.

    Each column is an independent multinomial sample of size N over c outcomes. Its error has
    mean at most √((c−1)/N)/2, and one draw moves it by at most 1/N (McDiarmid); a union of
    Hoeffding's bounds over the 2ᶜ − 2 events is sharper for few outcomes. Which bound is used
    depends on N and c alone. Of an experiment that was derived from counts nothing is known.
    """
    counts = experiment.counts
    if counts is not None and len(counts) == 1:
        return 0.0
    if counts is None:
        return 1.0
    (c, k), seen = counts.shape, counts.any(axis=0)
    N = np.maximum(counts.sum(axis=0), 1).astype(float)
    smoothing = total_variation(experiment.matrix, counts / N)
    means = np.where(seen, np.sqrt((c - 1) / N) / 2, 1)
    log_events = c * np.log(2) + np.log1p(-(2.0 ** (1 - c)))
    each = np.minimum(
        means + np.sqrt(np.log(k / failure) / (2 * N)),
        np.sqrt((log_events + np.log(k / failure)) / (2 * N)),
    )
    each = np.where(seen, np.minimum(each, 1), 1)
    if weights is None:
        return float((each + smoothing).max())
    pooled = means @ weights + np.sqrt(np.log(1 / failure) * (weights**2 / N).sum() / 2)
    return float(min(each @ weights, pooled) + smoothing @ weights)
