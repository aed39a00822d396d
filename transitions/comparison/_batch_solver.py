"""Solving a batch: small problems together, and then the rest one by one.

The problems are checked already, and numbered in the order of a flattened array.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

import lp.deficiency.batch
from lp.deficiency.batch import Certificates
from lp.numerics.clock import Clock
from lp.numerics.types import Array
from transitions.comparison._finite import Finite
from transitions.comparison._results import Deficiency
from transitions.core import (
    Loss,
    Run,
    Transition,
    inputs_of,
    labelled,
    outputs_of,
    resolution,
    trusted,
)

Member: TypeAlias = tuple[Transition, Transition, Array | None]  # source, target and weights
Arrays: TypeAlias = tuple[Array, Array, Array | None]  # the same, with problems on the last axis
SLACK = 1e-10  # between a bound and its recomputation


def _on_last_axis(stack: Array) -> Array:
    return np.ascontiguousarray(np.moveaxis(stack, 0, -1))


@dataclass(frozen=True)
class StackedProblems:
    """Arrays that broadcast to ``shape``. ``source`` and ``target`` have their tables' labels."""

    shape: tuple[int, ...]
    source: Transition
    target: Transition
    E: Array
    F: Array
    weights: Array | None

    def groups(self) -> list[Array]:
        """The numbers of the problems of each size and form."""
        return [np.arange(math.prod(self.shape))] if all(self.shape) else []

    def _taken(self, stack: Array, ndim: int, numbers: Array | int) -> Array:
        shape = self.shape or (1,)
        return np.broadcast_to(stack, shape + stack.shape[-ndim:])[np.unravel_index(numbers, shape)]

    def arrays(self, numbers: Array) -> Arrays:
        E, F = (_on_last_axis(self._taken(x, 2, numbers)) for x in (self.E, self.F))
        if self.weights is None:
            return E, F, None
        return E, F, _on_last_axis(self._taken(self.weights, 1, numbers))

    def member(self, i: int) -> Member:
        source, target = (
            T
            if stack.ndim == 2
            else trusted(self._taken(stack, 2, i), inputs_of(T), outputs_of(T), None, resolution(T))
            for T, stack in ((self.source, self.E), (self.target, self.F))
        )
        return source, target, None if self.weights is None else self._taken(self.weights, 1, i)


@dataclass(frozen=True)
class ListedProblems:
    """Problems that each have their own sizes and labels."""

    shape: tuple[int, ...]
    members: Sequence[Member]

    def groups(self) -> list[Array]:
        """The numbers of the problems of each size and form."""
        found = defaultdict(list)
        for i, (source, target, weights) in enumerate(self.members):
            found[source.shape, target.shape, weights is None].append(i)
        return [np.array(numbers) for numbers in found.values()]

    def arrays(self, numbers: Array) -> Arrays:
        sources, targets, weights = zip(*(self.members[i] for i in numbers.tolist()), strict=True)
        E, F = (_on_last_axis(np.array([x.matrix for x in side])) for side in (sources, targets))
        return E, F, None if weights[0] is None else _on_last_axis(np.array(weights))

    def member(self, i: int) -> Member:
        return self.members[i]


Problems: TypeAlias = StackedProblems | ListedProblems


def _solved_chunk(arrays: Arrays, clock: Clock) -> tuple[Certificates, Array, Array] | None:
    return lp.deficiency.batch.solve(*arrays) if clock.time_left else None


def _solved_alone(member: Member, tol: float, clock: Clock) -> Deficiency:
    return Finite().solve(*member, tol, clock)


def _while_time(
    function: Callable[..., Any],
    arguments: Callable[[Any], tuple[Any, ...]],
    jobs: Sequence[Any],
    run: Run,
    n_jobs: int | None,
) -> Iterator[tuple[Any, Any]]:
    """Each job that starts in time, with its result. Arguments are made as workers need them."""
    if jobs:
        made = ((*arguments(job), run.share(1)) for job in jobs)
        results = run.map_in_time(function, made, n_jobs)
        yield from ((jobs[i], result) for i, result in enumerate(results))


class BatchSolver:
    """The bounds and certificates found so far. A problem not yet reached lies in [0, 1]."""

    def __init__(self, problems: Problems, tol: float) -> None:
        self.problems, self.tol = problems, tol
        count = math.prod(problems.shape)
        self.lower, self.upper = np.zeros(count), np.ones(count)
        self._chunks: list[tuple[Array, Certificates]] = []  # with their problems' numbers
        self._chunk_of = np.full(count, -1, dtype=np.int32)
        self._alone: dict[int, Deficiency] = {}

    @property
    def converged(self) -> Array:
        return self.upper - self.lower <= self.tol

    def together(self, run: Run, n_jobs: int | None) -> None:
        """Solve in chunks those problems for which that pays."""
        chunks = []
        for numbers in self.problems.groups():
            source, target, prior = self.problems.member(numbers[0])
            Finite().admit(source, target, prior)
            sizes = source.shape[0], *target.shape
            if lp.deficiency.batch.pays(len(numbers), *sizes):
                parts = math.ceil(len(numbers) / lp.deficiency.batch.chunk_size(*sizes))
                chunks += np.array_split(numbers, parts)
        with run.interruptible():
            for numbers, found in _while_time(
                _solved_chunk, lambda chunk: (self.problems.arrays(chunk),), chunks, run, n_jobs
            ):
                if found is not None:
                    self._chunks.append((numbers, found[0]))
                    self._chunk_of[numbers] = len(self._chunks) - 1
                    self.lower[numbers], self.upper[numbers] = found[1:]
                    run.tick(len(numbers) - 1)

    def one_by_one(self, run: Run, n_jobs: int | None) -> None:
        """Give the single solver every problem that is still open."""
        left = np.flatnonzero(~self.converged).tolist() if run.time_left else []
        with run.interruptible():
            for i, d in _while_time(
                _solved_alone, lambda i: (self.problems.member(i), self.tol), left, run, n_jobs
            ):
                if d.upper - d.lower <= self.upper[i] - self.lower[i]:
                    self._alone[i], self.lower[i], self.upper[i] = d, d.lower, d.upper

    def result(self, i: int) -> Deficiency:
        if i in self._alone:
            return self._alone[i]
        source, target, weights = member = self.problems.member(i)
        lower, upper = float(self.lower[i]), float(self.upper[i])
        bounds: dict[str, Any] = {
            "lower": lower,
            "upper": upper,
            "converged": upper - lower <= self.tol,
        }
        if self._chunk_of[i] < 0:
            return replace(_solved_alone(member, self.tol, Clock(0)), **bounds)
        numbers, certificates = self._chunks[self._chunk_of[i]]
        G, L, prior = (x[..., numbers.searchsorted(i)].copy() for x in certificates)
        parameters, outcomes = inputs_of(source), outputs_of(target)
        return Deficiency(
            garbling=trusted(G, outputs_of(source), outcomes),
            # Multipliers that prove nothing would mislead, as a loss and as a gradient.
            witness=Loss(L * (lower > 0), actions=outcomes, parameters=parameters),
            prior=labelled(prior, parameters),
            weighted=weights is not None,
            method="batch",
            source=source,
            target=target,
            **bounds,
        )

    def proved(self, wanted: Array) -> tuple[Array, Array]:
        """The bounds of these problems, from their certificates alone; NaN for a malformed one."""
        lower, upper = np.zeros_like(self.lower), np.ones_like(self.upper)
        for chunk in np.unique(self._chunk_of[wanted]):
            if chunk >= 0:
                numbers, certificates = self._chunks[chunk]
                E, F, weights = self.problems.arrays(numbers)
                bounds = certificates.bounds(E, F, weights is not None)
                sound = certificates.well_formed(SLACK)
                lower[numbers], upper[numbers] = np.where(sound, bounds, np.nan)
        for i in np.intersect1d(wanted, list(self._alone)).astype(int) if self._alone else ():
            try:
                lower[i], upper[i] = self._alone[i].verify()
            except ValueError:
                lower[i] = upper[i] = np.nan
        return lower[wanted], upper[wanted]


def closed_together(
    members: Sequence[Member], tol: float, run: Run, n_jobs: int | None
) -> dict[int, Deficiency]:
    """By position, the results of those problems that a batch solves."""
    solver = BatchSolver(ListedProblems((len(members),), members), tol)
    solver.together(run, n_jobs)
    return {i: solver.result(i) for i in np.flatnonzero(solver.converged).tolist()}
