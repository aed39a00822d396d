"""The search for features: which starts are tried, and which moves improve them."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from lp.features import cuts, partitions
from lp.features.descent import descend
from lp.features.partitions import one_hot
from lp.features.steps import TIE, ReferenceSteps, Solution, Steps
from lp.types import Array
from transitions.features import _starts
from transitions.features._problem import Problem

STARTS = ("merging", "clustering", "random")

_FEW_PARTITIONS = 50_000  # Up to this many are all searched by default, with this many programs:
_MOST_PROGRAMS = 2000
_BATCH_ENTRIES = 2**14  # of the encoders that descend together
_GENERATIONS = 3  # of reseeding, which goes on while it gains this share of the value:
_WORTHWHILE = 2e-3


@dataclass(frozen=True)
class Options:
    """The checked options of ``learn_features``."""

    deterministic: bool
    method: str
    starts: Sequence[str]
    n_restarts: int
    max_rounds: int
    tol: float
    n_jobs: int | None


class Search:
    """Looks for z features, fewer than a sufficient statistic needs, and keeps the best."""

    def __init__(
        self, problem: Problem, z: int, options: Options, rng: np.random.Generator, bar: Any
    ) -> None:
        self.P, self.z, self.options, self.rng, self.bar = problem.joint, z, options, rng, bar
        kind = ReferenceSteps if options.method == "cvxpy" else Steps
        self.steps = kind(problem.E, problem.prior, z)
        self.best: Solution
        self.history: list[float] = []
        self.optimal = False

    def run(self, given: Sequence[Array]) -> None:
        """Search from the encoders given and from the starts that the options name."""
        options = self.options
        chosen, random = [*given, *self._chosen_starts()], self._random_starts()
        if options.method in ("alternating", "cvxpy"):
            jobs = ((self._fresh(), T, options) for T in chosen + random)
            for trace in self._map(_alternated, jobs):
                self._offer(trace)
            return
        self._offer(self.steps.decode(T) for T in chosen or random[:1])
        if options.deterministic:
            self._try_all_partitions()
        if self.optimal or self.best.value <= TIE:
            return
        self._polish(self._explore(chosen + random))
        if not options.deterministic and self._try_all_partitions():
            self._polish([])

    def _chosen_starts(self) -> list[Array]:
        named = {"merging": _starts.merging, "clustering": _starts.clustering}
        makers = [make for name, make in named.items() if name in self.options.starts]
        return [one_hot(make(self.P, self.z, self.rng), self.z) for make in makers]

    def _random_starts(self) -> list[Array]:
        count = self.options.n_restarts if "random" in self.options.starts else 0
        return [one_hot(_starts.scattered(self.P, self.z, self.rng), self.z) for _ in range(count)]

    def _explore(self, starts: list[Array]) -> list[Array]:
        """Descend from the starts, then from reseedings of the best. The results, best first."""
        found = self._descend(starts)
        for _ in range(_GENERATIONS if self.options.n_restarts else 0):
            value, T = found[0]
            labels = (_starts.reseeded(self.P, T, self.rng) for _ in range(self.options.n_restarts))
            more = self._descend([one_hot(each, self.z) for each in labels])
            found = sorted(found + more, key=lambda pair: pair[0])
            if found[0][0] > value * (1 - _WORTHWHILE):
                break
        return [T for _, T in found]

    def _descend(self, starts: list[Array]) -> list[tuple[float, Array]]:
        size = max(_BATCH_ENTRIES // starts[0].size, 1)
        batches = (np.stack(starts[i : i + size]) for i in range(0, len(starts), size))
        found: list[tuple[float, Array]] = []
        for encoders, values in self._map(
            descend, ((batch, self.steps.E, self.steps.prior) for batch in batches)
        ):
            found += zip(values, encoders, strict=True)
            self._report(self.best.value)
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
        solutions = [self.best, *map(self.steps.decode, list(distinct.values())[:tried])]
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
        found, settled = cuts.best_partition(self.steps, before, budget, self._report)
        self._offer([found])
        self.optimal = settled and self.options.deterministic
        return self.best is not before

    def _offer(self, solutions: Iterable[Solution]) -> None:
        for solution in solutions:
            if not self.history or solution.value < self.best.value - TIE:
                self.best = solution
                self.history.append(solution.value)
            self._report(self.best.value)

    def _report(self, value: float) -> None:
        self.bar.set_postfix_str(f"{self.z} features lose {value:.6f}", refresh=False)
        self.bar.update()

    def _fresh(self) -> Steps:
        """Steps with no basis from another start, so that n_jobs does not change the result."""
        return type(self.steps)(self.steps.E, self.steps.prior, self.z)

    def _map(self, function: Callable[..., Any], jobs: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
        parallel = Parallel(n_jobs=self.options.n_jobs, return_as="generator")
        return parallel(delayed(function)(*job) for job in jobs)


_Move = Callable[[Steps, Solution, float], Iterator[Solution]]


def _trace(steps: Steps, start: Solution, move: _Move, options: Options) -> Iterator[Solution]:
    yield start
    yield from itertools.islice(move(steps, start, options.tol), options.max_rounds)


def _alternated(steps: Steps, T: Array, options: Options) -> list[Solution]:
    return list(_trace(steps, steps.decode(T), Steps.alternate, options))
