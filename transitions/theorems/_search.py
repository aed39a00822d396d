"""The search for a counterexample to a user's claim."""

import math
import warnings
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from hypothesis.errors import Unsatisfiable, UnsatisfiedAssumption

from transitions.core import (
    Run,
    Seed,
    as_generator,
    check_flag,
    check_integer,
    check_number,
    clipped,
)
from transitions.theorems import _show
from transitions.theorems._arguments import Arguments, fingerprint
from transitions.theorems._climb import SMOOTH, Position, Scored, Space
from transitions.theorems._draws import DEFAULT_SIZE
from transitions.theorems._hypothesis import Stop, find, in_context
from transitions.theorems._replay import Claim, Judgement, Replay, check_source, judge, replayed
from transitions.theorems._theorem import Case

_STEPS_SHOWN = 4
_FINEST = SMOOTH * 2**20  # the denominator while climbing: some violations need tiny entries
_MOST_AIMS = 8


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
        False if rounding was not ruled out, as with ``confirm=False``.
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


@dataclass
class _Trials:
    """The cases tried so far, and the last one that refuted the claim."""

    claim: Claim
    tol: float
    confirm: bool
    run: Run
    kinds: dict[Hashable, str] = field(default_factory=dict)
    started: bool = False
    counterexample: Case | None = None
    verdict: Judgement = field(default_factory=lambda: Judgement("true"))

    def step(self) -> None:
        if self.started and not self.run.time_left:
            raise Stop
        self.started = True
        self.run.tick(1)

    def refutes(self, case: Case) -> bool:
        self.step()
        try:
            verdict = judge(self.claim, case, self.tol, self.confirm)
        except UnsatisfiedAssumption:
            raise
        except Exception as error:
            error.add_note(_show.text("This happened in the case:", {}, case))
            raise
        self.kinds[fingerprint(case)] = verdict.kind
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


class _Climb:
    """Extreme cases, and then an ascent towards turning each inequality that the claim tests."""

    def __init__(self, trials: _Trials, space: Space) -> None:
        self.trials, self.space = trials, space
        self.margins: dict[Hashable, dict[Any, float]] = {}  # by case
        self.aims: dict[Any, list[Scored]] = {}  # with the points that reach each

    def run(self, cases: int) -> None:
        for _ in range(cases):
            self._visit(self.space.start(), extreme=True)
        done: list[Any] = []
        # Turning one inequality may bring the claim to another, which is then a new aim.
        while len(done) < min(len(self.aims), _MOST_AIMS):
            aim = [aim for aim in self.aims if aim not in done][-1]

            def score(point: Position, aim: Any = aim) -> float:
                return self._visit(point, extreme=False).get(aim, -math.inf)

            self.space.ascend(self.aims[aim], score, 3 * cases // min(len(self.aims), _MOST_AIMS))
            done.append(aim)

    def _visit(self, point: Position, extreme: bool) -> dict[Any, float]:
        case = self.space.case(point, _FINEST)
        if (key := fingerprint(case)) in self.margins:
            return self.margins[key]
        self.trials.step()
        replay = Replay(False, self.trials.tol)
        self.margins[key] = {}
        with suppress(ArithmeticError, ValueError):  # The claim is not meant for this case.
            stands = replayed(self.trials.claim, case, replay)
            if not replay.missed_premise:
                self.trials.kinds.setdefault(key, "true")
                self.margins[key] = replay.margins if self.trials.confirm else {}
            # A tie in the middle of a climb is rounding, and slow to settle.
            if not stands and (extreme or not replay.ended_close) and self._refutes(case):
                any(map(self._refutes, self.space.roundings(point, _FINEST)))
                raise Stop
        for aim, margin in self.margins[key].items():
            self.aims.setdefault(aim, []).append((margin, point))
        return self.margins[key]

    def _refutes(self, case: Case) -> bool:
        with suppress(ArithmeticError, ValueError, UnsatisfiedAssumption):
            return self.trials.refutes(case)
        return False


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
    """Look for small rational objects on which a claim is false.

    Random cases come first, and a failure among them is shrunk. Then come extreme cases, from
    which the search climbs towards breaking each inequality in the claim; what it finds there is
    rounded to small denominators.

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
        How many random cases to generate. As many extreme ones follow, and three times as many
        steps of climbing.
    max_size : int
        The most parameters, outcomes and actions, where a strategy does not say.
    tol : float
        Floats are too close to call within ``tol`` times 1 plus their size.
    time_limit : float or None
        Seconds, checked between cases.
    confirm : bool
        False takes the claim's answers as they are, rounding and all. Without it, a claim whose
        source cannot be read is refused.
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
    given = Arguments.of(claim, "claim", arguments, max_size)
    space = Space(given, as_generator(rng))
    if confirm := check_flag(confirm, "confirm"):
        check_source(claim)
    with Run("find_counterexample", time_limit, progress) as run:
        trials = _Trials(claim, tol, confirm, run)
        with run.interruptible(), suppress(Stop):
            with suppress(Unsatisfiable):
                find(given.strategy(), trials.refutes, cases, space.rng)
            if trials.counterexample is None and given.builders and given.drawn:
                # Extreme cases draw warnings of 0 / 0 and the like, which are of no use.
                with warnings.catch_warnings(action="ignore"):
                    in_context(lambda: _Climb(trials, space).run(cases))
    if not trials.kinds and run.time_left:
        raise ValueError(
            "No case met the premises of claim. Give strategies that build them in, such as "
            "strategies.garbled_pairs()."
        )
    return trials.result(finished=bool(run.time_left))
