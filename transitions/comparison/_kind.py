"""What the front doors need of a kind of experiment. Each kind brings its own solver."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import singledispatch
from typing import Any, NamedTuple

from lp.numerics.clock import Clock
from transitions.core import Bounded, Run, check_number, describe


class Verdict(NamedTuple):
    """Whether one experiment dominates another, or None if the bounds cannot say."""

    holds: bool | None
    evidence: Bounded | None = None  # the deficiency that settled it
    caveat: str = ""  # for a warning


class Kind(ABC):
    """Finite experiments, models or dichotomies, with the options of one call.

    Its methods may run on a worker, so they return their doubts and do not warn of them.
    """

    name: str  # in the plural, for messages
    default_tol: float
    accepts: frozenset[str] = frozenset()  # which of method, exact, solver and solver_options
    rtol: float | None = None  # if given, ``solve`` also stops once upper ≤ (1 + rtol) lower

    def __init__(self, **options: Any) -> None:
        self.options = options

    @abstractmethod
    def checked(self, named: Mapping[str, Any], prior: Any) -> tuple[list[Any], Any]:
        """The named arguments on common parameters, and the prior as ``solve`` takes it."""

    @abstractmethod
    def solve(self, source: Any, target: Any, prior: Any, tol: float, clock: Clock) -> Bounded:
        """The deficiency, with valid bounds whenever the clock stops or Ctrl-C is pressed.

        Work that Ctrl-C should end goes inside ``with clock.interruptible()``.
        """

    @abstractmethod
    def decide(
        self, source: Any, target: Any, tol: float | None, clock: Clock, known: Any = None
    ) -> Verdict:
        """Blackwell's order. ``known`` is a result of ``solve`` for the pair, under any prior."""

    def admit(self, source: Any, target: Any, prior: Any) -> None:  # noqa: B027
        """Refuse a pair that is too large, before any other pair is solved."""

    def perfect(self, experiment: Any) -> Any:
        """Perfect information about its parameters, if that is an experiment of this kind."""
        return None

    def shortfall(self, result: Bounded, tol: float, cause: str) -> str:
        """The warning for a result that has not converged."""
        return (
            f"{cause}: the deficiency is {describe(result.lower, result.upper)}, a gap of "
            f"{float(result.upper - result.lower):.2g} where {tol:g} was asked for. "
            "The bounds are valid."
        )

    def tolerance(self, tol: Any) -> float:
        return self.default_tol if tol is None else check_number(tol, "tol", 0, ends="()")

    def solve_all(
        self, pairs: Sequence[tuple[Any, Any]], prior: Any, tol: float, run: Run, n_jobs: int | None
    ) -> Iterable[Bounded]:
        """``solve`` for each pair, in order."""
        return run.map(self.solve, [(*pair, prior, tol, run.share(1)) for pair in pairs], n_jobs)


@singledispatch
def kind_for(experiment: Any) -> type[Kind] | None:
    """The kind of anything but a finite experiment. A package registers its class here."""
    return None
