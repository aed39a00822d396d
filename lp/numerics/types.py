"""Types shared by the solvers."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Linear: TypeAlias = Callable[[Array], Array]


class OutOfTime(TimeoutError):
    """A solver has left a step unfinished. What it found before that stands."""


class Operator(Protocol):
    """A matrix held in less space than its entries would take; a scipy sparse array is one."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def __matmul__(self, other: Array, /) -> Array: ...

    def toarray(self) -> Array: ...


def dense(matrix: Any) -> Array:
    """The entries of an array or an ``Operator``."""
    return matrix.toarray() if hasattr(matrix, "toarray") else np.asarray(matrix)
