"""What a theorem consists of, and how each of its objects is read from a user or generated.

Every side of an object has a name, such as "parameters". Sides of the same name are lined up by
their labels here, once, so a theorem sees unlabelled objects that match by position.
"""

from collections.abc import Callable, Mapping, Sized
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal

import numpy as np
import pandas as pd

from transitions.core import (
    Axis,
    Loss,
    Transition,
    as_prior,
    as_transition,
    check_integer,
    check_number,
    read_table,
    shared_axis,
)
from transitions.theorems._draws import RandomDraws

Case = dict[str, Any]
Generate = Callable[[RandomDraws, Case], Any]  # It is given the objects chosen so far.
_MAX_SIZE = 4


@dataclass(frozen=True)
class MatrixInput:
    """A matrix, which a theorem gets as ``kind``."""

    kind: Callable[[Any], Any]
    rows: str
    columns: str
    generate: Generate

    def read(self, value: Any, name: str) -> Any:
        if self.kind is Transition:
            value = as_transition(value, name)
        return read_table(value.to_frame() if isinstance(value, Transition | Loss) else value, name)

    def plain(self, value: Any) -> Any:
        return self.kind(np.array(value, dtype=float))


@dataclass(frozen=True)
class DistributionInput:
    over: str

    def generate(self, draws: RandomDraws, case: Case) -> Any:
        return draws.prior(self.over)

    def plain(self, value: Any) -> Any:
        return value.astype(float)


@dataclass(frozen=True)
class ValueInput:
    """Anything else. If it runs along a named ``side``, its ``length`` is that side's size."""

    read: Callable[[Any, str], Any]
    generate: Generate
    side: str | None = None
    length: Callable[[Any], int | None] = len

    def plain(self, value: Any) -> Any:
        return self.read(value, "")


Input = MatrixInput | DistributionInput | ValueInput


Sides = tuple[Any, Any]  # numbers, or arrays that are compared entry by entry


@dataclass(frozen=True)
class Theorem:
    """A statement, and a function that computes its two sides by different routes.

    The function takes the ``inputs``. Its keyword-only options hold the parts that ``mutant``
    replaces to make the ``mutation``. ``sizes`` are those of generated objects where the default
    would not do, and ``proof`` says whether sympy proves the formulas for a case. A bound that
    random cases leave loose has a ``tight`` one, which comes first.
    """

    sides: Callable[..., Sides]
    statement: str
    relation: Literal["≤", "="]
    left: str
    right: str
    inputs: Mapping[str, Input]
    mutation: str
    mutant: Mapping[str, Any]
    sizes: Mapping[str, int] = field(default_factory=dict)
    proof: Callable[[Case], bool] | None = None
    tight: Case = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.sides.__name__


def theorem(
    statement: str, relation: Literal["≤", "="], **parts: Any
) -> Callable[[Callable[..., Sides]], Theorem]:
    """Make a Theorem of the function that computes its sides."""
    return lambda sides: Theorem(sides, statement, relation, **parts)


def transition(inputs: str, outputs: str) -> MatrixInput:
    return MatrixInput(Transition, outputs, inputs, lambda d, _: d.transition(inputs, outputs))


def experiment(outcomes: str = "outcomes") -> MatrixInput:
    return transition("parameters", outcomes)


def corruption() -> MatrixInput:
    sides = "classes", "observed labels"
    return MatrixInput(Transition, sides[1], sides[0], lambda d, _: d.corruption(*sides))


def loss(parameters: str = "parameters") -> MatrixInput:
    return MatrixInput(Loss, "actions", parameters, lambda d, _: d.loss("actions", parameters))


def real_table(rows: str, columns: str, step: float, low: int = -9) -> MatrixInput:
    """Generated entries are whole multiples of ``step``, from ``low`` to 9 of them."""

    def generate(draws: RandomDraws, case: Case) -> Any:
        return step * draws.rng.integers(low, 10, (draws.size(rows), draws.size(columns)))

    return MatrixInput(np.asarray, rows, columns, generate)


def whole(low: int, high: int | Callable[[Case], int]) -> ValueInput:
    """A whole number of at least ``low``; generated ones are at most ``high``."""
    return ValueInput(
        lambda value, name: check_integer(value, name, low),
        lambda d, case: d.integer(low, max(low, high(case) if callable(high) else high)),
    )


def number(choices: str, high: float = np.inf, ends: str = "()") -> ValueInput:
    """A number from 0 to ``high``; generated ones are among the listed fractions."""
    listed = [Fraction(choice) for choice in choices.split()]
    return ValueInput(
        lambda value, name: check_number(value, name, 0, high, ends),
        lambda d, _: listed[d.integer(0, len(listed) - 1)],
    )


def signs(samples: str) -> ValueInput:
    """Labels of two classes, as −1 for the first in sorted order and 1 for the second."""

    def read(value: Any, name: str) -> Any:
        codes, classes = pd.factorize(np.ravel(value), sort=True)
        if np.ndim(value) != 1 or len(classes) != 2 or codes.min() < 0:
            raise ValueError(f"{name} must be a list of labels from two classes, none missing.")
        return 2 * codes - 1

    def generate(draws: RandomDraws, case: Case) -> Any:
        if (n := draws.size(samples)) < 2:
            raise ValueError("X has one row, and two classes need at least two.")
        return draws.rng.permutation([-1, 1, *draws.rng.choice([-1, 1], n - 2)])

    return ValueInput(read, generate, samples)


class Cases:
    """A user's objects, checked and lined up, and cases that complete them with generated ones."""

    def __init__(self, inputs: Mapping[str, Input], given: Case, sizes: Mapping[str, int]) -> None:
        self.inputs, self.given = inputs, given
        self.plain: Case = {}
        self.axes: dict[str, Axis] = {}
        self._read_tables()
        for name, value in given.items():
            kind = inputs[name]
            if isinstance(kind, ValueInput):
                self.plain[name] = kind.read(value, name)
                if kind.side and (length := kind.length(self.plain[name])):
                    axis = self.axes.setdefault(kind.side, Axis(length))
                    axis.order_of(Axis(length), f"the {kind.side}", f"the entries of {name}")
            elif isinstance(kind, DistributionInput) and not isinstance(value, str):
                axis = self.axes.setdefault(
                    kind.over, Axis(len(value) if isinstance(value, Sized) else 2)
                )
                self.plain[name] = as_prior(value, axis, name, over=kind.over)
        self.sizes = {**sizes, **{side: axis.size for side, axis in self.axes.items()}}

    def _read_tables(self) -> None:
        values, sides = {}, dict[str, dict[str, Axis]]()
        tables = {n: kind for n, kind in self.inputs.items() if isinstance(kind, MatrixInput)}
        for name, kind in tables.items():
            if name in self.given:
                table = kind.read(self.given[name], name)
                values[name] = table.values
                sides.setdefault(kind.rows, {})[name] = table.rows
                sides.setdefault(kind.columns, {})[name] = table.columns
        for side, axes in sides.items():
            self.axes[side], orders = shared_axis(axes, side)
            for name, order in zip(axes, orders, strict=True):
                values[name] = values[name].take(order, axis=int(side == tables[name].columns))
        self.plain |= {name: tables[name].plain(value) for name, value in values.items()}

    def draw(self, rng: np.random.Generator) -> tuple[Case, Case]:
        """One case as a user sees it, and as a theorem takes it."""
        draws = RandomDraws(rng, dict(self.sizes), _MAX_SIZE)
        shown, plain = dict(self.given), dict(self.plain)
        for name, kind in self.inputs.items():
            if name not in shown:
                shown[name] = kind.generate(draws, plain)
                plain[name] = kind.plain(shown[name])
            elif name not in plain and isinstance(kind, DistributionInput):  # It is "uniform".
                plain[name] = as_prior(shown[name], Axis(draws.size(kind.over)), name)
        return {name: shown[name] for name in self.inputs}, plain
