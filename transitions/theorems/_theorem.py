"""What a theorem consists of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from transitions.theorems._inputs import Case, Input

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
