"""A cover of the simplex of priors by smaller simplices. A stack is ``cells[cell, vertex, θ]``."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from lp.numerics.clock import Clock
from lp.numerics.types import Array

_BATCH = 2**18  # entries in the largest array that a batch of cells needs
_WAITING = 2**23  # entries of open cells, past which the search goes depth first


def entries(n: int, m: int, k: int) -> int:
    """The size of the work on one cell."""
    return k * k * (n + m + k)


class Cover:
    """Yields batches of cells. Those that are not handed back to ``split`` count as closed."""

    def __init__(self, E: Array, F: Array, clock: Clock, most: float) -> None:
        (n, k), m = E.shape, len(F)
        self._outcomes, self._clock, self._most = np.vstack([E, F]), clock, most
        self._size = max(_BATCH // entries(n, m, k), 1)
        self._open = deque([np.eye(k)[None]])
        self._waiting = k * k
        self.examined = 0

    @property
    def closed(self) -> bool:
        return not self._open

    def __iter__(self) -> Iterator[Array]:
        while self._open and self._clock.time_left and self.examined < self._most:
            # Breadth first meets a counterexample sooner, and depth first bounds the memory.
            take = self._open.popleft if self._waiting < _WAITING else self._open.pop
            batch = [take()]
            while self._open and sum(map(len, batch)) < self._size / 2:
                batch.append(take())
            cells = np.concatenate(batch)
            self._waiting -= cells.size
            self.examined += len(cells)
            yield cells
            self._clock.tick(len(cells))

    def split(self, cells: Array) -> None:
        """Halve each cell across the edge that is longest in the outcomes' Hellinger distance."""
        count, k, _ = cells.shape
        roots = np.sqrt(cells @ self._outcomes.T)
        i, j = np.triu_indices(k, 1)
        longest = np.square(roots[:, i] - roots[:, j]).sum(axis=-1).argmax(axis=1)
        each, i, j = np.arange(count), i[longest], j[longest]
        halves = np.stack([cells, cells], axis=1)
        halves[each, 0, i] = halves[each, 1, j] = (cells[each, i] + cells[each, j]) / 2
        halves = halves.reshape(-1, k, k)
        self._open.extend(halves[at : at + self._size] for at in range(0, 2 * count, self._size))
        self._waiting += halves.size


def towards(cells: Array, vertex: Array, shares: Array) -> Array:
    """``[cell, share, θ]``: from a vertex of each cell, these shares of the way to its centre."""
    corner = cells[np.arange(len(cells)), vertex][:, None]
    return corner + shares[:, None] * (cells.mean(axis=1, keepdims=True) - corner)
