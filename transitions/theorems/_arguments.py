"""The arguments of a user's claim or function, and the cases that fill them."""

import inspect
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from hypothesis import strategies as st

from transitions.core import Loss, Transition, check_integer, check_number, listing
from transitions.theorems import strategies
from transitions.theorems._draws import LARGEST_SIZE, Draws
from transitions.theorems._hypothesis import builder_of, named_sizes
from transitions.theorems._theorem import Case

_BY_NAME: dict[str, Any] = {
    r"prior.*|pi_?\d*": strategies.priors,
    r"loss.*|L_?\d*": strategies.losses,
    r"corruption.*": strategies.corruptions,
    r".*": strategies.transitions,
}


def fingerprint(value: Any) -> Hashable:
    if isinstance(value, Transition | Loss):
        return value.shape, value.matrix.tobytes()
    if isinstance(value, dict):
        value = tuple(value.values())
    return tuple(map(fingerprint, value)) if isinstance(value, tuple) else repr(value)


@dataclass
class Arguments:
    """A strategy or a fixed value for each argument, and the cases that hypothesis has drawn."""

    given: dict[str, Any]
    max_size: int
    drawn: list[tuple[dict[str, int], Case]] = field(default_factory=list)  # with the named sizes

    @classmethod
    def of(cls, function: Any, role: str, given: dict[str, Any], max_size: Any) -> "Arguments":
        max_size = check_integer(max_size, "max_size", 2)
        check_number(max_size, "max_size", 2, LARGEST_SIZE, "[]")
        if not callable(function):
            answer = "True or False" if role == "claim" else "a number"
            raise ValueError(
                f"{role} must be a function that returns {answer}; got {function!r:.60}."
            )
        parameters = inspect.signature(function).parameters
        if any(
            p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in parameters.values()
        ):
            raise ValueError(f"{role} must take each of its arguments by name, with no *, ** or /.")
        if unknown := [name for name in given if name not in parameters]:
            raise ValueError(
                f"{role} has no argument {listing(unknown)}; it takes {listing(parameters)}."
            )
        chosen = {}
        for name, parameter in parameters.items():
            if name in given:
                chosen[name] = given[name]
            elif parameter.default is parameter.empty:
                chosen[name] = next(s() for key, s in _BY_NAME.items() if re.fullmatch(key, name))
        if not any(isinstance(value, st.SearchStrategy) for value in chosen.values()):
            raise ValueError(
                f"{role} has no argument to search over. Leave one out, or give a strategy."
            )
        return cls(chosen, max_size)

    @property
    def sizes(self) -> dict[str, int]:
        """The named sizes that the fixed values settle."""
        fixed = [value for value in self.given.values() if isinstance(value, Transition | Loss)]
        return {"parameters": fixed[0].shape[1]} if fixed else {}

    @property
    def builders(self) -> dict[str, Callable[[Draws], Any]]:
        """The arguments that come from this package's strategies, whose entries can be moved."""
        return {name: build for name, x in self.given.items() if (build := builder_of(x))}

    @property
    def foreign(self) -> list[str]:
        """Those from any other strategy, which only hypothesis can draw."""
        drawn = (name for name, x in self.given.items() if isinstance(x, st.SearchStrategy))
        return [name for name in drawn if name not in self.builders]

    def strategy(self) -> st.SearchStrategy[Case]:
        @st.composite
        def cases(draw: st.DrawFn) -> Case:
            named = draw(named_sizes)
            named.max_size = self.max_size
            named.sizes.update(self.sizes)
            case = {
                name: draw(value) if isinstance(value, st.SearchStrategy) else value
                for name, value in self.given.items()
            }
            self.drawn.append((dict(named.sizes), case))
            return case

        return cases()
