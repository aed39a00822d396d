"""The best constant in an inequality, as far as a search can tell."""

import math
import numbers
import warnings
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from hypothesis.errors import UnsatisfiedAssumption

from transitions.core import Bounded, Run, Seed, as_generator, check_integer
from transitions.theorems import _show
from transitions.theorems._arguments import Arguments, fingerprint
from transitions.theorems._climb import SMOOTH, Position, Scored, Space, polished
from transitions.theorems._draws import DEFAULT_SIZE
from transitions.theorems._hypothesis import Stop, explore, in_context
from transitions.theorems._replay import Replay
from transitions.theorems._theorem import Case

_SIMPLE = 1000  # the largest denominator that is worth a trifle
_TRIFLE = 1e-6  # the share of the value that is given up for a simpler or a safer case


@dataclass(frozen=True, eq=False, repr=False)
class Maximum:
    """The result of :func:`maximise`: a lower bound on the supremum.

    Attributes
    ----------
    value : float
        The largest value found.
    arguments : dict
        The objects that attain it, so that ``function(**arguments)`` is ``value``.
    exact : Fraction or None
        The same value, if the function could be run with no floating point at all.
    cases : int
        The different cases tried.
    finished : bool
        False if time ran out.
    """

    value: float
    arguments: dict[str, Any]
    exact: Fraction | None
    cases: int
    finished: bool

    def __float__(self) -> float:
        return self.value

    def _view(self) -> tuple[str, dict[str, str], dict[str, Any]]:
        cases = _show.count(self.cases, "case")
        title = f"Largest value {self.value:.6g} in {cases}: a lower bound on the supremum"
        facts = {} if self.finished else {"stopped early": "time ran out"}
        if self.exact is not None:
            facts["in exact arithmetic"] = _show.number(self.exact)
        return title, facts, self.arguments

    def __repr__(self) -> str:
        return _show.text(*self._view())

    def _repr_html_(self) -> str:
        return _show.html(*self._view())


def _number(answer: Any) -> Any:
    answer = answer.value if isinstance(answer, Bounded) else answer
    if isinstance(answer, bool | np.bool_) or not isinstance(answer, numbers.Real):
        raise ValueError(
            f"function must return a number; got {answer!r:.60}. To test a claim that is True or "
            "False, use find_counterexample."
        )
    return answer


class _Values:
    """The function on the cases tried so far, and the best of them."""

    def __init__(self, function: Callable[..., Any], run: Run) -> None:
        self.function, self.run = function, run
        self.seen: dict[Hashable, float] = {}
        self.record = -math.inf
        self.near: list[tuple[float, Case]] = []  # the cases that are as good, but for a trifle

    def of(self, case: Case) -> float:
        """−∞ where a premise fails or the value is undefined."""
        if self.seen and not self.run.time_left:
            raise Stop
        if (key := fingerprint(case)) not in self.seen:
            self.run.tick(1)
            value = self._in_floats(case)
            record = self.record
            # A leap may be a ratio of rounding errors, so it is tried in rationals.
            if value > record and not value < record + 0.01 * abs(record):
                value = self.confirmed(case, value)[0]
            self.seen[key], self.record = value, max(value, record)
            if self.is_near(value):
                self.near = [(value, case), *(x for x in self.near if self.is_near(x[0]))]
        return self.seen[key]

    def is_near(self, value: float) -> bool:
        return value > -math.inf and math.isclose(value, self.record, rel_tol=_TRIFLE)

    def best(self) -> tuple[float, Case, Fraction | None]:
        """In floats the very largest of many values is the luckiest rounding, so it is not that."""
        for choose in (max, min) if self.near else ():
            value, case = choose(self.near, key=lambda x: x[0])
            value, exact = self.confirmed(case, value)
            if exact is not None or choose is min:
                return value, case, exact
        return -math.inf, {}, None

    def _in_floats(self, case: Case) -> float:
        try:
            value = float(_number(self.function(**case)))
        except (UnsatisfiedAssumption, ZeroDivisionError):
            return -math.inf
        except Exception as error:
            error.add_note(_show.text("This happened in the case:", {}, case))
            raise
        return -math.inf if math.isnan(value) else value

    def confirmed(self, case: Case, value: float) -> tuple[float, Fraction | None]:
        """The value in rationals, as far as the function can use them."""
        replay = Replay(True, 0)
        if (copy := replay.followed(self.function, anywhere=True)) is None:
            return value, None
        try:
            again = _number(copy(**case))
        except (UnsatisfiedAssumption, ZeroDivisionError):
            return -math.inf, None
        except Exception:  # Whatever it does to floats, it cannot do to Fractions.
            return value, None
        is_exact = isinstance(again, numbers.Rational) and not replay.rounded
        value = -math.inf if math.isnan(again) else float(again)
        return value, Fraction(again) if is_exact else None


def _climb(space: Space, values: _Values, cases: int) -> None:
    def score(point: Position) -> float:
        return values.of(space.case(point, SMOOTH))

    starts: list[Scored] = [(score(x), x) for x in (space.start() for _ in range(cases // 5 + 1))]
    if not (starts := [start for start in starts if start[0] > -math.inf]):
        return
    best = max(starts, key=lambda x: x[0])
    if best[0] < math.inf:
        best = space.ascend(starts, score, cases * 3 // 5)
        for _ in range(2):  # A fresh simplex undoes a collapsed one.
            best = polished(best, score, cases // 10)
    for case in space.roundings(best[1], _SIMPLE):
        if values.is_near(value := values.of(case)):
            values.near = [(value, case)]
            return


def maximise(
    function: Callable[..., Any],
    /,
    *,
    max_size: int = DEFAULT_SIZE,
    cases: int = 4000,
    time_limit: float | None = 60.0,
    rng: Seed = None,
    progress: bool = True,
    **arguments: Any,
) -> Maximum:
    """Look for the largest value of a function of small experiments, priors and losses.

    For the best constant c in f ≤ c·g, maximise f / g. The search is local, so **the value is a
    lower bound** on the supremum. It starts from extreme cases, and moves their entries in steps
    of 1/27,720.

    Parameters
    ----------
    function : function
        Returns a number. Its arguments are generated by their names, as in
        :func:`find_counterexample`. A case is passed over if it misses a premise stated with
        ``hypothesis.assume``, divides by zero or gives NaN.
    max_size : int
        The most parameters, outcomes and actions, where a strategy does not say.
    cases : int
        About how many to try.
    time_limit : float or None
        Seconds, checked between cases.
    rng : int or numpy.random.Generator, optional
        The source of randomness.
    progress : bool
        Count the cases on stderr during a long search.
    **arguments
        A hypothesis strategy, or a fixed value, for an argument of the function.

    Returns
    -------
    Maximum
        ``value``, and the ``arguments`` that attain it.

    Examples
    --------
    >>> import transitions as tr
    >>> def worth_of_a_copy(E):
    ...     return tr.deficiency(E, E.replicate(2)).value
    >>> found = tr.theorems.maximise(worth_of_a_copy, max_size=2, cases=300, rng=0)
    >>> round(found.value, 3), round(3 - 2 * 2**0.5, 3)
    (0.172, 0.172)
    """
    given = Arguments.of(function, "function", arguments, max_size)
    cases = check_integer(cases, "cases")
    space, finished = Space(given, as_generator(rng)), False
    # Extreme cases draw warnings of 0 / 0 and the like, which are of no use to the caller.
    with Run("maximise", time_limit, progress) as run, warnings.catch_warnings(action="ignore"):
        values = _Values(function, run)
        with run.interruptible(), suppress(Stop):
            if given.foreign:
                explore(given.strategy(), values.of, cases // 8 + 1, space.rng)
            if given.builders and (given.drawn or not given.foreign):
                in_context(lambda: _climb(space, values, cases))
            finished = True
        value, case, exact = values.best()
    if value == -math.inf:
        remedy = "strategies that build them in" if finished else "a longer time_limit"
        raise ValueError(f"No case met the premises of function and gave a number. Give {remedy}.")
    return Maximum(value, case, exact, len(values.seen), finished)
