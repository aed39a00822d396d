"""Distributions that remember their labels, so that they can be passed on safely."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from lp.numerics.types import Array
from transitions.core._axis import Axis
from transitions.core._numbers import frozen


class Distribution(np.ndarray):
    """A numpy vector with the labels of its entries.

    Whatever is derived from it (a slice, a copy, arithmetic) has none, since numpy does not say
    which entry went where.
    """

    _axis: Axis | None = None

    @property
    def labels(self) -> Sequence[Hashable] | None:
        """The label of each entry, or None."""
        return None if self._axis is None else self._axis.labels

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if array is self:  # as in p /= 2
            return self
        return array[()] if return_scalar else np.asarray(array)

    def sort(self, *arguments: Any, **options: Any) -> None:
        np.asarray(self).sort(*arguments, **options)
        self._axis = None

    def __getitem__(self, index: Any) -> Any:
        return np.asarray(self)[index]

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return labelled, (np.array(self), self._axis, self.flags.writeable)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return self.__reduce__()

    def __copy__(self) -> Any:
        return labelled(np.array(self), self._axis, writeable=True)

    def __deepcopy__(self, memo: Any) -> Any:
        return self.__copy__()


def labelled(values: Array, axis: Axis | None, writeable: bool = False) -> Array:
    """A vector that the library returns, with the labels of ``axis``. It is not copied."""
    values = np.asarray(values)
    result = (values if writeable else frozen(values)).view(Distribution)
    result._axis = axis
    return result


def axis_of(values: Any) -> Axis | None:
    """The axis that a vector carries, if it came from ``labelled`` and still has its shape."""
    axis = values._axis if isinstance(values, Distribution) else None
    return axis if axis is not None and values.shape == (axis.size,) else None
