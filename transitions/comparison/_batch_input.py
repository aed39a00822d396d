"""Reading the arguments of ``deficiencies``: stacks of numbers, or lists of anything."""

import math
import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence, ValuesView
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lp.numerics.types import Array
from transitions.comparison._batch_solver import ListedProblems, Member, Problems, StackedProblems
from transitions.comparison._finite import Finite
from transitions.core import (
    Axis,
    Transition,
    aligned,
    as_prior,
    as_transition,
    axis_of,
    check_size,
    inputs_of,
    is_symbolic,
    refuse_symbols,
    trusted,
)

_BLOCK = 2**17  # entries checked at a time
_MOST_ENTRIES = 250_000_000  # of a result: 2 GB


class _Argument(NamedTuple):
    """Items in the ``shape`` of a stack: as one array of floats, or as an array of objects."""

    name: str
    shape: tuple[int, ...]
    items: Array
    epsilon: float = float(np.finfo(float).eps)

    @property
    def is_numeric(self) -> bool:
        return self.items.dtype != object


def subscript(flat: int | np.integer, shape: tuple[int, ...]) -> str:
    """As in "[2, 0]"."""
    return str([int(i) for i in np.unravel_index(flat, shape)]) if shape else ""


def _boxed(items: Sequence[Any], shape: tuple[int, ...]) -> Array:
    return np.fromiter(items, dtype=object, count=len(items)).reshape(shape)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _depth(value: Any, ndim: int) -> int:
    """The number of axes around the items, which have ``ndim`` of their own, by the first item."""
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.ndim - ndim
    if _is_list(value):
        return 1 + (_depth(value[0], ndim) if len(value) else 0)
    is_formula = is_symbolic(value) and not hasattr(value, "shape")
    return -ndim if is_formula or isinstance(value, numbers.Number | np.bool_) else 0


def _unnested(value: Any, name: str, depth: int) -> tuple[list[Any], tuple[int, ...]]:
    items, shape = [value], tuple[int, ...]()
    for _ in range(depth):
        length = len(items[0]) if items else 0
        for i, item in enumerate(items):
            if not _is_list(item) or len(item) != length:
                raise ValueError(
                    f"{name}{subscript(i, shape)} must be a list of {length}, as "
                    f"{name}{subscript(0, shape)} is. Give a full grid, or one flat list."
                )
        items, shape = [x for item in items for x in item], (*shape, length)
    return items, shape


def _as_one_array(items: list[Any], ndim: int) -> Array | None:
    """The items stacked, if they are bare numbers of one shape and one dtype."""
    if all(_is_list(x) and axis_of(x) is None and not np.ma.isMaskedArray(x) for x in items):
        with suppress(ValueError):  # Rows of different lengths are reported with their item.
            arrays = [np.asarray(x) for x in items]
            if len({(x.shape, x.dtype) for x in arrays}) == 1 and arrays[0].ndim == ndim:
                return np.array(arrays) if arrays[0].dtype.kind in "biuf" else None
    return None


def _distributions(
    name: str, given: Array, ndim: int, check: Callable[[Any, str], Any]
) -> _Argument:
    """A renormalised copy of a stack. Items that look wrong go to ``check``, for its message."""
    shape, item = given.shape[:-ndim], given.shape[-ndim:]
    # An axis that the user has broadcast is held once.
    given = given[tuple(slice(None if step else 1) for step in given.strides[:-ndim])]
    if not math.prod(item):
        check(np.empty(item), name)
    check_size(given.size, name, "Solve it in parts.", _MOST_ENTRIES)
    own = given.shape[:-ndim]
    epsilon = max(float(np.finfo(x).eps) for x in (float, given.dtype) if np.dtype(x).kind == "f")
    values = np.array(given, dtype=float, order="C")
    values[np.ma.getmask(given)] = np.nan
    flat = values.reshape(-1, item[0], math.prod(item[1:]))
    step = max(_BLOCK // math.prod(item), 1)
    for start in range(0, len(flat), step):
        block = flat[start : start + step]
        with np.errstate(all="ignore"):
            sums = np.einsum("bxt->bt", block)[:, None]
        fine = (np.abs(sums - 1) <= epsilon**0.5) & (block >= -(epsilon**0.5))
        for i in [] if fine.all() else start + np.flatnonzero(~fine.all(axis=(1, 2))):
            check(given[np.unravel_index(i, own)], name + subscript(i, own))
        np.maximum(block, 0, out=block)
        block /= np.einsum("bxt->bt", block)[:, None]
    return _Argument(name, shape, values, epsilon)


def _read(value: Any, name: str, ndim: int, check: Callable[[Any, str], Any]) -> _Argument:
    value = list(value) if isinstance(value, Iterator | ValuesView) else value
    depth = max(_depth(value, ndim), 0)
    if depth and isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return _distributions(name, value, ndim, check)
    items, shape = _unnested(value, name, depth)
    if depth and (stack := _as_one_array(items, ndim)) is not None:
        return _distributions(name, stack.reshape(shape + stack.shape[1:]), ndim, check)
    return _Argument(name, shape, _boxed(items, shape))


def _table(value: Any, name: str) -> Transition:
    table = as_transition(value, name)
    if table.free_symbols:
        try:
            refuse_symbols(table.free_symbols)
        except ValueError as error:
            raise ValueError(f"In {name}: {error}") from None
    return table


def _stacked_table(value: Array, name: str) -> None:
    try:
        as_transition(value, name)
    except ValueError as error:
        by_rows = "from_rows" in str(error)
        remedy = " For a whole stack, use np.swapaxes(stack, -1, -2)." * by_rows
        raise ValueError(f"{error}{remedy}") from None


def _tables(value: Any, name: str) -> _Argument:
    if isinstance(value, Mapping):
        raise ValueError(f"{name} must be an array or a list. Give list({name}.values()).")
    read = _read(list(value) if isinstance(value, pd.Series) else value, name, 2, _stacked_table)
    if not read.is_numeric:
        tables = [
            x
            if isinstance(x, Transition) and not x.free_symbols
            else _table(x, name + subscript(i, read.shape))
            for i, x in enumerate(read.items.flat)
        ]
        return read._replace(items=_boxed(tables, read.shape))
    own, (n, k), slack = read.items.shape[:-2], read.items.shape[-2:], read.epsilon**0.5
    flat = read.items.reshape(-1, n, k)
    # One table that can be read in only one way settles the orientation of them all.
    if n == k and all(np.abs(x.sum(axis=2) - 1).max(initial=0) <= slack for x in (flat[:1], flat)):
        for i in np.flatnonzero((np.abs(flat - flat.mT) > slack).any(axis=(1, 2)))[:1]:
            as_transition(flat[i], name + subscript(i, own))  # It refuses.
    return read


def _priors(prior: Any) -> _Argument:
    if isinstance(prior, pd.DataFrame):
        prior = [row for _, row in prior.iterrows()]
    return _read(prior, "prior", 1, lambda vector, name: as_prior(vector, Axis(len(vector)), name))


def _transition(tables: _Argument, matrix: Array) -> Transition:
    return trusted(matrix, Axis(matrix.shape[1]), Axis(len(matrix)), epsilon=tables.epsilon)


def _check_result(count: int, source: tuple[int, ...], target: tuple[int, ...]) -> None:
    (n, k), m = source, target[0]
    entries = min(m * n, 1_000_000) + (m + 1) * k + 6  # Larger garblings are held in factors.
    what = f"The result for {count:,} problems"
    check_size(count * entries, what, "Solve them in parts.", _MOST_ENTRIES)


def _stacked(
    sources: _Argument, targets: _Argument, priors: _Argument, shape: tuple[int, ...]
) -> StackedProblems:
    def pattern(tables: _Argument) -> Transition:
        if not tables.is_numeric:
            return tables.items.item()
        return _transition(tables, np.full(tables.items.shape[-2:], 1 / tables.items.shape[-2]))

    named = {x.name: pattern(x) for x in (sources, targets)}
    (source, target), weights = Finite().checked(named, None if priors.shape else priors.items[()])
    _check_result(math.prod(shape), source.shape, target.shape)
    if priors.shape:
        weights = priors.items
        inputs_of(source).order_of(Axis(weights.shape[-1]), "the parameters", "prior's last axis")
    E, F = (
        x.items if x.is_numeric else T.matrix for x, T in ((sources, source), (targets, target))
    )
    return StackedProblems(shape, source, target, E, F, weights)


def _each(
    argument: _Argument, shape: tuple[int, ...], wrap: Callable[[Array], Any], ndim: int
) -> Iterator[tuple[Any, Callable[[], str]]]:
    """For each problem, its item and the means to name it."""
    if argument.is_numeric:
        own = argument.items.shape[:-ndim]
        items = [wrap(x) for x in argument.items.reshape(-1, *argument.items.shape[-ndim:])]
    else:
        own, items = argument.shape, list(argument.items.flat)
    named = [
        (x, partial(lambda i: argument.name + subscript(i, own), i)) for i, x in enumerate(items)
    ]
    return (named[i] for i in np.broadcast_to(np.arange(len(items)).reshape(own), shape).flat)


def _listed(
    sources: _Argument, targets: _Argument, priors: _Argument, shape: tuple[int, ...]
) -> ListedProblems:
    check_size(math.prod(shape), "The list of pairs", "Give arrays, or fewer.", 5_000_000)
    sides = [_each(x, shape, partial(_transition, x), 2) for x in (sources, targets)]
    members: list[Member] = []
    known: dict[tuple[int, Axis], Array] = {}
    for (source, source_name), (target, target_name), (prior, prior_name) in zip(
        *sides, _each(priors, shape, np.asarray, 1), strict=True
    ):
        axis, other = inputs_of(source), inputs_of(target)
        if axis != other or axis.stand_for != other.stand_for:
            source, target = aligned({source_name(): source, target_name(): target})
            axis = inputs_of(source)
        if prior is not None and (id(prior), axis) not in known:
            over = f"parameters of {source_name()}"
            known[id(prior), axis] = as_prior(prior, axis, prior_name(), over=over)
        members.append((source, target, None if prior is None else known[id(prior), axis]))
    return ListedProblems(shape, members)


def read_problems(sources: Any, targets: Any, prior: Any) -> Problems:
    """The checked problems that the arguments stand for."""
    read = _tables(sources, "sources"), _tables(targets, "targets"), _priors(prior)
    try:
        shape = np.broadcast_shapes(*(x.shape for x in read))
    except ValueError:
        shapes = " and ".join(f"{x.name} {x.shape}" for x in read if x.shape)
        raise ValueError(
            f"The stacks do not broadcast: {shapes}. For every pair, give sources one more axis, "
            "as in sources[:, None] or [[x] for x in sources]."
        ) from None
    build = _stacked if all(x.is_numeric or not x.shape for x in read) else _listed
    return build(*read, shape)
