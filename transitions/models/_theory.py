"""Deficiencies that a theorem gives, each with the rule that attains it."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from lp.numerics.types import Array
from transitions.core import Shown
from transitions.models._certificate import Domain, Terms
from transitions.models._derived import (
    Binned,
    Censored,
    Embedded,
    Garbled,
    Joint,
    Processed,
    Replicated,
    Tabulated,
)
from transitions.models._family import Family
from transitions.models._grid import unzipped, zipped
from transitions.models._named import Location, Named
from transitions.models._polynomial import Polynomials
from transitions.models._scipy import FromScipy

ROUNDING = 2.0**-46
_ROUNDED_PRECISION = 6e-16  # the relative error of the square of a float that was rounded twice


class Instruction(NamedTuple):
    """One thing to do to an array of outcomes, given a source of randomness."""

    text: str
    apply: Callable[[Array, np.random.Generator], Array]
    table: Callable[[], Any] = lambda: None  # gives its Transition, if it has one


def recipe(source: Family, target: Family) -> list[Instruction] | None:
    """Steps that turn the source into the target exactly, if how the two were made shows some."""
    if _is_same(source, target):
        return []
    if (steps := _between_likes(source, target)) is not None:
        return steps
    if isinstance(target, Processed) and (steps := recipe(source, target.base)) is not None:
        table = partial(getattr, target, "transition", None)
        return [*steps, Instruction(target.recipe, target.apply, table)]
    if isinstance(source, Joint):
        for side, part in enumerate(source.parts):
            if (steps := recipe(part, target)) is not None:
                return [
                    Instruction(f"Keep part {side + 1} of the pair", partial(_part, side)),
                    *steps,
                ]
    if isinstance(source, Replicated) and (steps := recipe(source.base, target)) is not None:
        return [Instruction("Keep one of the draws at random", partial(_one_draw, source)), *steps]
    return None


def _is_same(a: Any, b: Any) -> bool:
    if a is b or type(a) is not type(b):
        return a is b
    if isinstance(a, FromScipy):
        return a.function is b.function
    if isinstance(a, Named):
        return bool(a.precision == b.precision)
    if isinstance(a, Garbled):
        return bool(a.transition == b.transition) and _is_same(a.base, b.base)
    if isinstance(a, Tabulated):
        return bool(a.transition == b.transition)
    held = "terms" if isinstance(a, Polynomials) else "formulas"
    described = [(getattr(x, held), x.symbols, x.outcomes) for x in (a, b) if hasattr(x, held)]
    return len(described) == 2 and described[0] == described[1]


def _between_likes(source: Any, target: Any) -> list[Instruction] | None:
    """Between two families that were made in the same way."""
    if _are_related(source, target) and source.precision >= target.precision:
        return [
            Instruction(
                source.recipe, partial(source.degrade, target), partial(source.table, target)
            )
        ]
    if isinstance(source, Binned | Censored) and isinstance(target, Binned | Censored):
        return _coarser(source, target) if recipe(source.base, target.base) == [] else None
    if type(source) is not type(target):
        return None
    if isinstance(source, Embedded) and np.array_equal(source.columns, target.columns):
        return recipe(source.base, target.base)
    if isinstance(source, Replicated) and source.n >= target.n:
        if (steps := recipe(source.base, target.base)) == [] and source.n == target.n:
            return []
        text = f"Keep {target.n} of the draws at random" + ", and garble each" * bool(steps)
        return (
            None
            if steps is None
            else [Instruction(text, partial(_some_draws, source, target, steps))]
        )
    if isinstance(source, Joint):
        for order in (1, -1):
            found = [recipe(*x) for x in zip(source.parts[::order], target.parts, strict=True)]
            if None not in found:
                step = Instruction(
                    "Garble each part of the pair", partial(_both_parts, order, found)
                )
                return [] if order == 1 and not any(found) else [step]
    return None


def _coarser(source: Binned | Censored, target: Binned | Censored) -> list[Instruction] | None:
    """For two summaries of one outcome, of which the target may be a function of the source."""
    if isinstance(source, Censored):
        low, high = source.window
        if isinstance(target, Censored):
            if source.window == target.window:
                return []
            is_coarser = low <= target.window[0] and target.window[1] <= high
        else:
            is_coarser = low <= target.edges[0] and target.edges[-1] < high
        return [Instruction(target.recipe, target.apply)] if is_coarser else None
    if isinstance(target, Censored) or not np.isin(target.edges, source.edges).all():
        return None
    merged = np.searchsorted(target.edges, np.append(source.edges, np.inf))
    step = Instruction("Merge neighbouring bins", lambda x, _: merged[source.whole.index(x)])
    return [step] * (len(target.edges) < len(source.edges))


def _followed(steps: list[Instruction], outcomes: Array, rng: np.random.Generator) -> Array:
    for step in steps:
        outcomes = step.apply(outcomes, rng)
    return outcomes


def _part(side: int, pairs: Array, rng: np.random.Generator) -> Array:
    return unzipped(pairs)[side]


def _both_parts(order: int, recipes: Any, pairs: Array, rng: np.random.Generator) -> Array:
    sides = zip(recipes, unzipped(pairs)[::order], strict=True)
    return zipped(*(_followed(steps, x, rng) for steps, x in sides))


def _one_draw(source: Replicated, outcomes: Array, rng: np.random.Generator) -> Array:
    return rng.permuted(source.draws(outcomes), axis=1)[:, 0]


def _some_draws(
    source: Replicated, target: Replicated, steps: Any, outcomes: Array, rng: np.random.Generator
) -> Array:
    kept = rng.permuted(source.draws(outcomes), axis=1)[:, : target.n]
    return target.gathered(_followed(steps, kept.ravel(), rng).reshape(kept.shape))


def _are_related(a: Family, b: Family) -> bool:
    """Whether both are of one named family, so that one dominates the other."""
    return isinstance(a, Named) and type(a) is type(b)


def named_order(source: Any, target: Any) -> bool | None:
    """Whether one member of a named family dominates another on an interval, or else None."""
    if not _are_related(source, target):
        return None
    slack = 0 if source.rational and target.rational else _ROUNDED_PRECISION
    return bool(target.precision - source.precision <= Fraction(slack) * source.precision)


@dataclass(frozen=True, eq=False, repr=False)
class KnownRule(Shown):
    """A proof whose garbling is a rule, with one bound on its error at every θ."""

    source: Any
    target: Any
    domain: Domain

    witness = None
    unproved = ()

    @property
    def garbling(self) -> Any:
        return self

    @property
    def atoms(self) -> tuple[Array, Array]:
        """The points and masses of the user's prior, if there is one."""
        if self.domain.weights is None:
            return np.empty((0, len(self.source.box))), np.empty(0)
        return self.domain.points, self.domain.weights

    @property
    def is_trivial(self) -> bool:
        return self.recomputed()[1] == Terms(1.0)

    def error(self, thetas: Array) -> Array:
        return np.full(self.source.within(thetas, "theta").shape[:-1], self.recomputed()[1].total)

    def recomputed(self) -> tuple[Terms, Terms]:
        return Terms(0.0), Terms(1.0)

    def simulate(self, outcomes: Array, rng: np.random.Generator) -> Array:
        return outcomes

    def _text(self) -> str:
        return "Pass the outcome on unchanged"


class Sharpened(KnownRule):
    """A location family against the same with less noise. On the line, doing nothing is best."""

    def recomputed(self) -> tuple[Terms, Terms]:
        lower, upper = self.source.against(self.target)
        lower *= self.domain.is_whole
        return Terms(lower, rounding=-ROUNDING), Terms(upper, rounding=ROUNDING)


class Recipe(KnownRule):
    """The target is a garbling of the source, by how the two were made."""

    @property
    def _steps(self) -> list[Instruction]:
        return recipe(self.source, self.target) or []

    @cached_property
    def garbling(self) -> Any:
        table = self._steps[0].table() if len(self._steps) == 1 else None
        return self if table is None else table

    def recomputed(self) -> tuple[Terms, Terms]:
        return Terms(0.0), Terms(float(recipe(self.source, self.target) is None))

    def simulate(self, outcomes: Array, rng: np.random.Generator) -> Array:
        return _followed(self._steps, outcomes.ravel(), rng).reshape(outcomes.shape)

    def _text(self) -> str:
        return ". ".join(step.text for step in self._steps) or super()._text()


def rule_for(source: Family, target: Family, domain: Domain) -> KnownRule:
    """The best that is known without a search."""
    if recipe(source, target) is not None:
        return Recipe(source, target, domain)
    if _are_related(source, target) and isinstance(source, Location):
        return Sharpened(source, target, domain)
    return KnownRule(source, target, domain)
