"""The search for a counterexample to a user's claim."""

import inspect
import math
import random
import re
import time
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import hypothesis
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample, Unsatisfiable, UnsatisfiedAssumption

from transitions.core import (
    Loss,
    Seed,
    Transition,
    as_generator,
    check_integer,
    check_number,
    clipped,
    listing,
    progress_bar,
)
from transitions.theorems import _show, strategies
from transitions.theorems._draws import DEFAULT_SIZE, LARGEST_SIZE
from transitions.theorems._hypothesis import named_sizes, scratch_storage
from transitions.theorems._judge import Claim, Verdict, can_confirm, judge

_BY_NAME: dict[str, Any] = {
    r"prior.*|pi_?\d*": strategies.priors,
    r"loss.*|L_?\d*": strategies.losses,
    r"corruption.*": strategies.corruptions,
    r".*": strategies.transitions,
}
_STEPS_SHOWN = 4


@dataclass(frozen=True, eq=False, repr=False)
class SearchResult:
    """The result of :func:`find_counterexample`.

    Attributes
    ----------
    counterexample : dict or None
        The claim's arguments by name, so that ``claim(**counterexample)`` is false.
    exact : bool
        Whether the counterexample was confirmed with no floating point at all.
    comparisons : tuple of str
        The last comparisons of numbers that the claim made on it, with both sides.
    cases : int
        The different cases tried, those of shrinking included.
    rounding : int
        Of these, the ones that were false in floating point and true in rationals.
    undecided : int
        The ones that were false by less than ``tol``, where rationals could not settle it.
    finished : bool
        False if time ran out. A counterexample is then valid, but may not be small.
    confirmed : bool
        False if rounding was not ruled out: by ``confirm=False``, or for want of the source.
    """

    counterexample: dict[str, Any] | None
    exact: bool
    comparisons: tuple[str, ...]
    cases: int
    rounding: int
    undecided: int
    finished: bool
    confirmed: bool

    @property
    def holds(self) -> bool:
        """Whether no counterexample was found. That is evidence, and no proof."""
        return self.counterexample is None

    def __bool__(self) -> bool:
        raise TypeError("A SearchResult has no truth value. Use .holds or .counterexample.")

    def _view(self) -> tuple[str, dict[str, str], dict[str, Any]]:
        facts = {} if self.finished else {"stopped early": "time ran out"}
        if self.counterexample is None:
            if self.rounding:
                facts["false in floats but true in rationals"] = _show.count(self.rounding, "case")
            if self.undecided:
                facts["too close to call in floats"] = _show.count(self.undecided, "case")
            return f"No counterexample in {_show.count(self.cases, 'case')}", facts, {}
        if not self.confirmed:
            title = "Possible counterexample: rounding was not ruled out"
        elif self.exact:
            title = "Counterexample, confirmed in exact arithmetic"
        else:
            title = "Counterexample, in floating point, by more than rounding"
        return "\n".join((title, *self.comparisons)), facts, self.counterexample

    def __repr__(self) -> str:
        return _show.text(*self._view())

    def _repr_html_(self) -> str:
        heading, facts, case = self._view()
        title, *comparisons = heading.split("\n")
        compared = dict(line.rsplit(": ", 1) for line in comparisons)
        return _show.html(title, compared | facts, case)


class _OutOfTime(BaseException):
    """Hypothesis would take an Exception for a failure of the claim, and shrink it."""


def _fingerprint(value: Any) -> Hashable:
    if isinstance(value, Transition | Loss):
        return value.shape, value.matrix.tobytes()
    return tuple(map(_fingerprint, value)) if isinstance(value, tuple) else repr(value)


@dataclass
class _Trials:
    """The cases tried so far, and the last one that refuted the claim."""

    claim: Claim
    tol: float
    confirm: bool
    deadline: float
    bar: Any
    kinds: dict[Hashable, str] = field(default_factory=dict)
    counterexample: dict[str, Any] | None = None
    verdict: Verdict = field(default_factory=lambda: Verdict("true"))

    def refutes(self, case: dict[str, Any]) -> bool:
        if self.kinds and time.monotonic() > self.deadline:
            raise _OutOfTime
        self.bar.update()
        try:
            verdict = judge(self.claim, case, self.tol, self.confirm)
        except UnsatisfiedAssumption:
            raise
        except Exception as error:
            error.add_note(_show.text("This happened in the case:", {}, case))
            raise
        self.kinds[_fingerprint(tuple(case.values()))] = verdict.kind
        if verdict.kind == "false":
            self.counterexample, self.verdict = case, verdict
        return verdict.kind == "false"

    def result(self, finished: bool) -> SearchResult:
        kinds = list(self.kinds.values())
        comparisons = tuple(
            f"{clipped(step.text, 100)}: {step.outcome}, "
            f"with {_show.number(step.left)} and {_show.number(step.right)}"
            for step in self.verdict.steps[-_STEPS_SHOWN:]
        )
        return SearchResult(
            counterexample=self.counterexample,
            exact=self.verdict.exact,
            comparisons=comparisons,
            cases=len(kinds),
            rounding=kinds.count("rounding"),
            undecided=kinds.count("undecided"),
            finished=finished,
            confirmed=self.confirm,
        )


def _arguments(claim: Claim, given: dict[str, Any]) -> dict[str, Any]:
    """A strategy or a fixed value for each argument that the claim is to be given."""
    if not callable(claim):
        raise ValueError(f"claim must be a function that returns True or False; got {claim!r:.60}.")
    parameters = inspect.signature(claim).parameters
    if any(p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in parameters.values()):
        raise ValueError("claim must take each of its arguments by name, with no *, ** or /.")
    if unknown := [name for name in given if name not in parameters]:
        raise ValueError(
            f"claim has no argument {listing(unknown)}; it takes {listing(parameters)}."
        )
    arguments = {}
    for name, parameter in parameters.items():
        if name in given:
            arguments[name] = given[name]
        elif parameter.default is parameter.empty:
            arguments[name] = next(s() for key, s in _BY_NAME.items() if re.fullmatch(key, name))
    if not any(isinstance(value, st.SearchStrategy) for value in arguments.values()):
        raise ValueError("claim has no argument to search over. Leave one out, or give a strategy.")
    return arguments


@st.composite
def _cases(draw: st.DrawFn, arguments: dict[str, Any], max_size: int) -> dict[str, Any]:
    named = draw(named_sizes)
    named.max_size = max_size
    if fixed := [value for value in arguments.values() if isinstance(value, Transition | Loss)]:
        named.sizes["parameters"] = fixed[0].shape[1]
    return {
        name: draw(value) if isinstance(value, st.SearchStrategy) else value
        for name, value in arguments.items()
    }


def find_counterexample(
    claim: Claim,
    /,
    *,
    cases: int = 500,
    max_size: int = DEFAULT_SIZE,
    tol: float = 1e-7,
    time_limit: float | None = 60.0,
    confirm: bool = True,
    rng: Seed = None,
    progress: bool = True,
    **arguments: Any,
) -> SearchResult:
    """Look for small rational objects on which a claim is false, and shrink what is found.

    Write the claim with plain comparisons and no tolerance. A case on which it is false is run
    again from the claim's source, in rationals where its functions offer them. The case counts
    only if the claim is false however each comparison of floats within ``tol`` goes.

    Parameters
    ----------
    claim : function
        Returns True or False. By default an argument is a prior if its name starts with ``prior``
        or is ``pi``, a loss if it starts with ``loss`` or is ``L``, a corruption that can be undone
        if it starts with ``corruption``, and otherwise an experiment. All have the same parameters.
        ``hypothesis.assume`` discards a case that misses a premise.
    cases : int
        The most cases to generate. Shrinking tries more.
    max_size : int
        The most parameters, outcomes and actions, where a strategy does not say.
    tol : float
        Floats are too close to call within ``tol`` times 1 plus their size.
    time_limit : float or None
        Seconds, checked between cases.
    confirm : bool
        False takes the claim's answers as they are, rounding and all. So does a claim whose source
        cannot be read, with an :class:`~transitions.AccuracyWarning`.
    rng : int or numpy.random.Generator, optional
        The source of randomness.
    progress : bool
        Count the cases on stderr during a long search.
    **arguments
        A hypothesis strategy, or a fixed value, for an argument of the claim. The first fixed
        Transition or Loss sets the number of parameters.

    Returns
    -------
    SearchResult

    Examples
    --------
    >>> import transitions as tr
    >>> def symmetric(E, F):
    ...     return tr.deficiency(E, F).value == tr.deficiency(F, E).value
    >>> found = tr.theorems.find_counterexample(symmetric, rng=0)
    >>> found.holds, found.exact, found.counterexample["E"].shape
    (False, True, (2, 2))
    """
    cases, tol = check_integer(cases, "cases"), check_number(tol, "tol", 0, 1, "()")
    max_size = check_integer(max_size, "max_size", 2)
    check_number(max_size, "max_size", 2, LARGEST_SIZE, "[]")
    time_limit = math.inf if time_limit is None else time_limit
    deadline = time.monotonic() + check_number(time_limit, "time_limit", 0, math.inf, "[]")
    strategy = _cases(_arguments(claim, arguments), max_size)
    confirm = bool(confirm) and can_confirm(claim)
    settings = hypothesis.settings(
        max_examples=cases,
        phases=(hypothesis.Phase.generate, hypothesis.Phase.shrink),
        verbosity=hypothesis.Verbosity.quiet,
        derandomize=False,
        database=None,
        deadline=None,
    )
    seeded = random.Random(int(as_generator(rng).integers(2**63)))
    bar = progress_bar(description="Cases", show=progress)
    with scratch_storage(), bar, suppress(NoSuchExample):
        trials = _Trials(claim, tol, confirm, deadline, bar)
        try:
            hypothesis.find(strategy, trials.refutes, settings=settings, random=seeded)
        except _OutOfTime:
            return trials.result(finished=False)
        except Unsatisfiable:
            raise ValueError(
                "No case met the premises of claim. Give strategies that build them in, such as "
                "strategies.garbled_pairs()."
            ) from None
    return trials.result(finished=True)
