"""Types shared by the solvers."""

from typing import Any, Protocol, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


class Operator(Protocol):
    """A matrix held in less space than its entries would take; a scipy sparse array is one."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def __matmul__(self, other: Array, /) -> Array: ...

    def toarray(self) -> Array: ...
