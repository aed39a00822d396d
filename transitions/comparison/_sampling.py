"""What counted tables say about the experiments that they were drawn from.

The guaranteed intervals are made in ``lp.evidence``; this module hands it the items or the counts.
The posterior intervals widen a deficiency by the most that a draw of both tables could move it.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import lp.evidence
from lp.evidence import Outcomes, Tally
from lp.numerics.clock import Clock
from lp.numerics.types import Array
from transitions.core import (
    Bounded,
    Interval,
    Run,
    Transition,
    as_generator,
    check_choice,
    check_number,
    check_size,
    inputs_of,
    is_sampled,
    items_of,
    outputs_of,
)
from transitions.io import Items

_DRAWS = 4000  # from the posterior, where the tables are small
_AMPLE, _MOST = 50_000_000, 400_000_000  # draws times cells

READINGS = {
    "scores": "scores, read by thresholds",
    "probabilities": "probabilities, read by top class and confidence",
}


class QualifiedInterval(Interval):
    """An interval that prints with what it rests on."""

    note = ""

    def __repr__(self) -> str:
        return f"{Interval(*self)!r} ({self.note})"


def readings(*tables: Transition) -> list[str]:
    """How the scores behind these tables were read, if there were any."""
    found = {items.reading for table in tables if (items := items_of(table))}
    return [words for reading, words in READINGS.items() if reading in found]


def guesses_of(table: Transition) -> Array | None:
    """The class that each outcome names, or −1; None if none of them names one."""
    if items := items_of(table):
        return None if items.guesses is None else np.asarray(items.guesses)
    inputs, outputs = inputs_of(table), outputs_of(table)
    if inputs.labels is None and outputs.labels is None and inputs.size != outputs.size:
        return None
    position = {str(label): j for j, label in enumerate(inputs.keys)}
    guesses = np.array([position.get(str(label), -1) for label in outputs.keys])
    return guesses if guesses.max() >= 0 else None


@dataclass(frozen=True)
class Plan:
    """How the user asked for intervals to be made."""

    failure: float
    method: str
    seed: int

    @classmethod
    def of(cls, confidence: Any, method: Any, rng: Any, name: str) -> "Plan":
        check_choice(method, name, ("guaranteed", "posterior"))
        failure = 1 - check_number(confidence, "confidence", 0, 1, "()")
        return cls(failure, method, int(as_generator(0 if rng is None else rng).integers(2**63)))

    def basis(self, tables: Sequence[Transition]) -> str:
        """What the level rests on: "guaranteed", "approximate" or "posterior"."""
        records = [items for table in tables if (items := items_of(table))]
        if self.method == "guaranteed":
            return "approximate" if any(x.grouped for x in records) else "guaranteed"
        if any(x.grouped or x.reading == "scores" or x.reserved is not None for x in records):
            raise ValueError(
                "The posterior interval is for plain counts of independent items, not for scores, "
                "probabilities or groups. Use the default interval."
            )
        return "posterior"

    def interval(self, result: Any, run: Run) -> Interval:
        """The interval of one deficiency, with whatever qualifies it."""
        tables = [result.source, result.target]
        basis, prior = self.basis(tables), result.prior if result.weighted else None
        found = self.intervals(tables, {(0, 1): result}, prior, run, None)[0, 1]
        doubt = {"posterior": "posterior, not guaranteed", "approximate": "approximate, by groups"}
        if notes := [*([doubt[basis]] if basis in doubt else []), *readings(*tables)]:
            found = QualifiedInterval(*found)
            found.note = "; ".join(notes)
        return found

    def intervals(
        self,
        tables: Sequence[Transition],
        results: Mapping[tuple[int, int], Bounded],
        weights: Any,
        run: Run,
        n_jobs: int | None,
    ) -> dict[tuple[int, int], Interval]:
        """Intervals that hold all at once, for these pairs of positions."""
        if not (pairs := list(results)):
            return {}
        weights = None if weights is None else np.asarray(weights, dtype=float)
        if self.method == "posterior":
            counted = {i: x for i, x in enumerate(tables) if is_sampled(x)}
            radii = self._posterior_radii(counted, pairs, weights)
            return {
                pair: Interval(max(float(d.lower) - r, 0.0), min(float(d.upper) + r, 1.0))
                for (pair, d), r in zip(results.items(), radii, strict=True)
            }
        options = weights, self.failure / len(pairs), self.seed
        jobs = [(tables[i], tables[j], *options, run.share(1)) for i, j in pairs]
        found = dict.fromkeys(pairs, Interval(0.0, 1.0))
        with run.interruptible():
            found.update(zip(pairs, run.map(_guaranteed, jobs, n_jobs), strict=True))
        return found

    def _posterior_radii(
        self, tables: dict[int, Transition], pairs: list[tuple[int, int]], weights: Array | None
    ) -> list[float]:
        """Quantiles of the most that a draw of both tables could move each pair's deficiency."""
        cells = sum(math.prod(x.shape) for x in tables.values())
        draws = max(min(_DRAWS, _AMPLE // cells), math.ceil(20 / self.failure))
        remedy = "Use the guaranteed interval, or a lower confidence."
        check_size(draws * cells, "The posterior interval", remedy, _MOST)
        rng = np.random.default_rng(self.seed)
        errors = {i: _posterior_errors(x, draws, rng) for i, x in tables.items()}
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


def _guaranteed(
    source: Transition,
    target: Transition,
    weights: Array | None,
    failure: float,
    seed: int,
    clock: Clock,
) -> Interval:
    if not clock.time_left or (tallies := _tallies(source, target)) is None:
        return Interval(0.0, 1.0)
    sides = [_outcomes(table) for table in (source, target)]
    return Interval(*lp.evidence.interval(tallies, sides, weights, failure, seed, clock))


def _outcomes(table: Transition) -> Outcomes:
    if (items := items_of(table)) and items.reading == "scores":
        return Outcomes(int(items.outcomes.max()) + 1, ordered=True)
    return Outcomes(table.shape[0], guesses=guesses_of(table))


def _tallies(source: Transition, target: Transition) -> list[Tally] | None:
    """The samples behind a pair, or None if some operation has lost track of them."""
    k, records = source.shape[1], (items_of(source), items_of(target))
    if all(records):
        if records[0].are_those_of(records[1]):
            return [_tally(k, records)]
        if records[0].origin == records[1].origin:  # The same items, under different classes.
            return None
    tallies = []
    for side, (table, items) in enumerate(zip((source, target), records, strict=True)):
        if items:
            tallies.append(_tally(k, (None, items) if side else (items, None)))
        elif not is_sampled(table):
            tallies.append(Tally.of_table(table.matrix, side, known=True))
        elif table.counts is not None:
            tallies.append(Tally.of_table(table.counts, side, known=False))
        else:
            return None
    return tallies


def _tally(k: int, records: tuple[Items | None, Items | None]) -> Tally:
    present = [items for items in records if items]
    classes, weights = present[0].classes, present[0].weights
    counts = np.ones(len(classes)) if weights is None else weights
    kept = (classes >= 0) & (counts > 0)
    for items in present:
        if items.reserved is not None:
            kept &= ~items.reserved
    source, target = (items.outcomes[kept] if items else None for items in records)
    groups = next((items.groups[kept] for items in present if items.groups is not None), None)
    return Tally.of_items(k, classes[kept], (source, target), counts[kept], groups)
