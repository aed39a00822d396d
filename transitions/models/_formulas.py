"""Deficiencies that a theorem gives, each with the rule that attains it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lp.numerics.types import Array
from transitions.core import Shown
from transitions.models._certificate import Terms
from transitions.models._model import Model
from transitions.models._named import Location, Named
from transitions.models._results import as_series

ROUNDING = 2.0**-46


@dataclass(frozen=True, eq=False, repr=False)
class Formula(Shown):
    """A proof whose garbling is a rule, with one bound on its error at every θ."""

    source: Any
    target: Any
    given: pd.Series | None = None  # the user's prior

    witness = None
    unproved = ()

    @property
    def garbling(self) -> Any:
        return self

    @property
    def prior(self) -> pd.Series:
        return as_series([], []) if self.given is None else self.given.copy()

    @property
    def is_trivial(self) -> bool:
        return self.recomputed()[1] == Terms(1.0)

    def error(self, thetas: Array) -> Array:
        return np.full(self.source._within(thetas, "theta").shape, self.recomputed()[1].total)

    def recomputed(self) -> tuple[Terms, Terms]:
        raise NotImplementedError

    def simulate(self, outcomes: Array, rng: np.random.Generator) -> Array:
        raise NotImplementedError


class Unchanged(Formula):
    """Pass the outcome on. That is exact between a model and itself, and errs by at most 1."""

    def recomputed(self) -> tuple[Terms, Terms]:
        return Terms(0.0), Terms(float(not _same(self.source, self.target)))

    def simulate(self, outcomes: Array, rng: np.random.Generator) -> Array:
        return outcomes

    def _text(self) -> str:
        return "Pass the outcome on unchanged"


class Sharpened(Unchanged):
    """A location family against the same with less noise, where on the line that is best."""

    def recomputed(self) -> tuple[Terms, Terms]:
        lower, upper = self.source._against(self.target)
        lower *= self.given is None
        return Terms(lower, rounding=-ROUNDING), Terms(upper, rounding=ROUNDING)


class Degraded(Formula):
    """A named family against a less precise member."""

    @cached_property
    def garbling(self) -> Any:
        table = self.source._table(self.target)
        return self if table is None else table

    def recomputed(self) -> tuple[Terms, Terms]:
        return Terms(0.0), Terms(float(self.source._precision < self.target._precision))

    def simulate(self, outcomes: Array, rng: np.random.Generator) -> Array:
        return self.source._degrade(self.target, outcomes, rng)

    def _text(self) -> str:
        return str(self.source._recipe)


def _same(a: Model, b: Model) -> bool:
    return not (a._trusted or b._trusted) and a._family is b._family


def falls_short(source: Any, target: Any) -> bool:
    """Whether theory says that the source does not dominate, by more than rounding."""
    if not _related(source, target):
        return False
    own, needed = source._precision, target._precision
    return own < needed and not math.isclose(own, needed, rel_tol=1e-14)


def _related(a: Model, b: Model) -> bool:
    """Whether both are of one named family, so that one dominates the other."""
    return isinstance(a, Named) and type(a) is type(b)


def formula_for(source: Any, target: Any, prior: pd.Series | None) -> Formula:
    """The best that is known without a search."""
    if _related(source, target) and source._precision >= target._precision:
        return Degraded(source, target, prior)
    if _related(source, target) and isinstance(source, Location):
        return Sharpened(source, target, prior)
    return Unchanged(source, target, prior)
