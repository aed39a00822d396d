"""Objects with small rational entries, built from a stream of integers.

The strategies take the integers from hypothesis, which shrinks them towards 0. The theorem checks
take them from numpy.
"""

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from lp.numerics.types import Array
from transitions.core import Loss, Transition

Size: TypeAlias = int | tuple[int, int] | str | None

DEFAULT_SIZE = 3
LARGEST_SIZE = 20  # Hypothesis gives up on a case that takes some thousands of draws.
_HEAVIEST = 9
_WORST_CONDITION = 200


class Draws(ABC):
    """The makings of one case. Within it, sizes that have the same name are equal."""

    def __init__(self, sizes: dict[str, int], max_size: int) -> None:
        self.sizes, self.max_size = sizes, max_size

    @abstractmethod
    def integer(self, low: int, high: int) -> int:
        """From ``low`` to ``high``, both included."""

    def weights(self, rows: int, columns: int) -> Array:
        drawn = [self.integer(0, _HEAVIEST) for _ in range(rows * columns)]
        return np.reshape(drawn, (columns, rows)).T

    def size(self, size: Size, least: int = 1) -> int:
        """A number, a range or a name as a number: if there is a choice, at least ``least``."""
        if isinstance(size, int):
            return size
        if isinstance(size, tuple):
            return self.integer(min(max(size[0], least), size[1]), size[1])
        if size is None:
            return self.integer(max(2, least), max(self.max_size, least))
        if size not in self.sizes:
            self.sizes[size] = self.size(None, least)
        return self.sizes[size]

    def _counts(self, inputs: int, outputs: int) -> Array:
        counts = self.weights(outputs, inputs)
        counts[0, ~counts.any(axis=0)] = 1
        return counts

    def transition(self, inputs: Size, outputs: Size) -> Transition:
        counts = self._counts(self.size(inputs), self.size(outputs))
        return Transition.from_counts(counts, inputs_on="columns", margins=False)

    def corruption(self, classes: Size, observed: Size) -> Transition:
        """One that can be undone. Weight is added to the diagonal until it safely can."""
        k = self.size(classes)
        c = self.size(observed, k)
        if c < k:
            raise ValueError(
                f"A corruption of {k} classes needs at least {k} observed labels to be undone; "
                f"got {c}. Give it more."
            )
        counts, boost = self._counts(k, c), np.eye(c, k, dtype=int)
        while not np.linalg.cond(counts / counts.sum(axis=0)) <= _WORST_CONDITION:
            counts, boost = counts + boost, 2 * boost
        return Transition.from_counts(counts, inputs_on="columns", margins=False)

    def prior(self, size: Size, positive: bool = False) -> Array:
        counts = self._counts(1, self.size(size))[:, 0]
        counts = np.maximum(counts, 1) if positive else counts
        return counts.astype(object) * Fraction(1, int(counts.sum()))

    def loss(self, actions: Size, parameters: Size) -> Loss:
        """One in [0, 1]."""
        weights = self.weights(self.size(actions), self.size(parameters))
        return Loss(weights.astype(object) * Fraction(1, max(int(weights.max()), 1)))


class RandomDraws(Draws):
    """Some matrices are dense and some mostly zeros, since bounds are tight at the extremes."""

    def __init__(self, rng: np.random.Generator, sizes: dict[str, int], max_size: int) -> None:
        super().__init__(sizes, max_size)
        self.rng = rng

    def integer(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high, endpoint=True))

    def weights(self, rows: int, columns: int) -> Array:
        weights = self.rng.integers(1, _HEAVIEST, (rows, columns), endpoint=True)
        kept = self.rng.random(weights.shape) < self.rng.choice([1, 0.7, 0.3])
        kept[self.rng.integers(rows, size=columns), np.arange(columns)] = True
        return weights * kept
