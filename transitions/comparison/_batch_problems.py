"""A batch of checked problems, numbered in the order of a flattened array."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from lp.numerics.types import Array
from transitions.core import Transition, inputs_of, outputs_of, resolution, trusted

Member: TypeAlias = tuple[Transition, Transition, Array | None]  # source, target and weights
Arrays: TypeAlias = tuple[Array, Array, Array | None]  # the same, with problems on the last axis


def _on_last_axis(stack: Array) -> Array:
    return np.ascontiguousarray(np.moveaxis(stack, 0, -1))


@dataclass(frozen=True)
class Stacked:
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
class Listed:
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


Problems: TypeAlias = Stacked | Listed
