"""The search for features: which starts are tried, and which moves improve them.

Alternating the linear programs in the encoder and the decoder stalls wherever only a change of both
would help. So by default:

1. The starts are greedy merging of outcomes, k-means on their posteriors, and random partitions.
2. From each, encoder and decoder descend together on a smoothed objective. Then one feature of the
   best is moved elsewhere, several times over, and those descend too.
3. The best are finished by linear programs or, for a partition, by moving one outcome at a time.
4. A small problem with few partitions has them all searched. The witness of one partition bounds
   all the others from below, so few of them need a program.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from lp.features import cuts, partitions
from lp.features.descent import descend
from lp.features.partitions import one_hot
from lp.features.steps import TIE, ReferenceSteps, Solution, Steps
from lp.numerics.clock import Clock
from lp.numerics.types import Array, OutOfTime
from transitions.core import Run
from transitions.features import _starts
from transitions.features._problem import FeatureProblem

STARTS = ("merging", "clustering", "random")
_Item = TypeVar("_Item")

_FEW_PARTITIONS = 50_000  # Up to this many are all searched by default, with this many programs:
_MOST_PROGRAMS = 2000
_BATCH_ENTRIES = 2**14  # of the encoders that descend together
_GENERATIONS = 3  # of reseeding, which goes on while it gains this share of the value:
_WORTHWHILE = 2e-3
_SEARCHING = 0.8  # of the time; the rest is for the certificate


@dataclass(frozen=True)
class SearchOptions:
    """The checked options of ``learn_features``."""

    deterministic: bool
    method: str
    starts: Sequence[str]
    n_restarts: int
    max_rounds: int
    tol: float
    n_jobs: int | None


class EncoderSearch:
    """Looks for z features, fewer than a sufficient statistic needs, and keeps the best."""

    def __init__(
        self,
        problem: FeatureProblem,
        z: int,
        options: SearchOptions,
        rng: np.random.Generator,
        run: Run,
    ) -> None:
        self.P, self.z, self.options, self.rng, self.runner = problem.joint, z, options, rng, run
        self.clock = run.share(_SEARCHING)
        kind = ReferenceSteps if options.method == "cvxpy" else Steps
        self.steps = kind(problem.E, problem.prior, z, self.clock)
        self.best: Solution
        self.encoder: Array | None = None  # the best so far, or the first start
        self.history: list[float] = []
        self.optimal = False

    def run(self, given: Sequence[Array]) -> None:
        """Search from the encoders given and from the starts that the options name."""
        with self.clock.interruptible(), suppress(OutOfTime):
            self._run(given)

    def _run(self, given: Sequence[Array]) -> None:
        options = self.options
        chosen, random = [*given, *self._chosen_starts()], self._random_starts()
        self.encoder = (chosen + random)[0]
        if options.method in ("alternating", "cvxpy"):
            jobs = ((self._fresh(), T, options) for T in self._in_time(chosen + random))
            for trace in self.runner.map(_alternated, jobs, options.n_jobs):
                self._offer(trace)
            return
        self._offer(map(self.steps.decode, self._in_time(chosen or random[:1])))
        if options.deterministic:
            self._try_all_partitions()
        if self.optimal or self.best.value <= TIE or not self.clock.time_left:
            return
        self._polish(self._explore(chosen + random))
        if not options.deterministic and self._try_all_partitions():
            self._polish([])

    def _chosen_starts(self) -> list[Array]:
        named = {"merging": _starts.merging, "clustering": _starts.clustering}
        makers = [make for name, make in named.items() if name in self.options.starts]
        labels = (make(self.P, self.z, self.rng, self.clock.share(0.3)) for make in makers)
        return [one_hot(each, self.z) for each in labels]

    def _random_starts(self) -> list[Array]:
        count = self.options.n_restarts if "random" in self.options.starts else 0
        labels = (_starts.scattered(self.P, self.z, self.rng) for _ in self._in_time(range(count)))
        return [one_hot(each, self.z) for each in labels]

    def _explore(self, starts: list[Array]) -> list[Array]:
        """Descend from the starts, then from reseedings of the best. The results, best first."""
        clock = self.clock.share(0.6)
        found = self._descend(starts, clock)
        for _ in range(_GENERATIONS if self.options.n_restarts else 0):
            if not clock.time_left:
                break
            value, T = found[0]
            labels = (_starts.reseeded(self.P, T, self.rng) for _ in range(self.options.n_restarts))
            more = self._descend([one_hot(each, self.z) for each in labels], clock)
            found = sorted(found + more, key=lambda pair: pair[0])
            if found[0][0] > value * (1 - _WORTHWHILE):
                break
        return [T for _, T in found]

    def _descend(self, starts: list[Array], clock: Clock) -> list[tuple[float, Array]]:
        size = max(_BATCH_ENTRIES // starts[0].size, 1)
        batches = (np.stack(starts[i : i + size]) for i in range(0, len(starts), size))
        found: list[tuple[float, Array]] = []
        E, prior = self.steps.E, self.steps.prior
        jobs = ((batch, E, prior, clock) for batch in self._in_time(batches, clock))
        for encoders, values in self.runner.map(descend, jobs, self.options.n_jobs):
            found += zip(values, encoders, strict=True)
        return sorted(found, key=lambda pair: pair[0])

    def _polish(self, encoders: list[Array]) -> None:
        """Finish the most promising of the encoders and the best so far with exact programs."""
        deterministic, small = self.options.deterministic, self.steps.small
        distinct: dict[bytes, Array] = {}
        for T in encoders:
            labels = T.argmax(axis=0)
            key = pd.factorize(labels)[0].tobytes()  # the same however the blocks are numbered
            distinct.setdefault(key, one_hot(labels, self.z) if deterministic else T)
        tried, finished = ((12, 4) if deterministic else (3, 2)) if small else (2, 1)
        hopeful = self._in_time(list(distinct.values())[:tried])
        solutions = [self.best, *map(self.steps.decode, hopeful)]
        move = cuts.move_outcomes if deterministic else Steps.refine
        for start in sorted(solutions, key=lambda solution: solution.value)[:finished]:
            self._offer(_trace(self.steps, start, move, self.options))

    def _try_all_partitions(self) -> bool:
        """Search them all if asked to, or if they are few. True if one beat the best so far."""
        asked = self.options.method == "exhaustive"
        few = self.steps.small and partitions.count(len(self.P), self.z) <= _FEW_PARTITIONS
        if not (asked or few):
            return False
        before, budget = self.best, math.inf if asked else _MOST_PROGRAMS
        found, settled = cuts.best_partition(self.steps, before, budget)
        self._offer([found])
        self.optimal = settled and self.options.deterministic
        return self.best is not before

    def _offer(self, solutions: Iterable[Solution]) -> None:
        for solution in solutions:
            if not self.history or solution.value < self.best.value - TIE:
                self.best, self.encoder = solution, solution.encoder
                self.history.append(solution.value)
            self.runner.tick(1)

    def _in_time(self, items: Iterable[_Item], clock: Clock | None = None) -> Iterator[_Item]:
        """The first item, and the others while there is time."""
        for item in items:
            yield item
            if not (clock or self.clock).time_left:
                return

    def _fresh(self) -> Steps:
        """Steps with no basis from another start, so that n_jobs does not change the result."""
        return type(self.steps)(self.steps.E, self.steps.prior, self.z, self.clock)


_Move = Callable[[Steps, Solution, float], Iterator[Solution]]


def _trace(
    steps: Steps, start: Solution, move: _Move, options: SearchOptions
) -> Iterator[Solution]:
    yield start
    yield from itertools.islice(move(steps, start, options.tol), options.max_rounds)


def _alternated(steps: Steps, T: Array, options: SearchOptions) -> list[Solution]:
    return list(_trace(steps, steps.decode(T), Steps.alternate, options))
