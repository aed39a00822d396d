"""Running the theorems."""

import difflib
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from transitions.core import (
    AccuracyWarning,
    Loss,
    Run,
    Seed,
    as_generator,
    check_integer,
    check_number,
    listing,
    warn,
)
from transitions.theorems import _show
from transitions.theorems._statements import THEOREMS
from transitions.theorems._theorem import Case, Cases, Theorem

_CASES = 50
_TOLERANCE = 1e-7  # Ten times the gap at which the solvers stop.


@dataclass(frozen=True, eq=False, repr=False)
class TheoremCheck:
    """The result of :func:`check`. It is true if the theorem held in every case.

    Attributes
    ----------
    name, statement : str
        The theorem.
    relation : {"≤", "="}
        What it claims of the two sides.
    routes : tuple of str
        How the left and the right side were computed.
    left, right : float
        The sides in the tightest case. Of sides that are arrays, the tightest entry.
    slack : float
        ``right - left`` there, or minus their distance for an equation.
    tightest : dict
        The objects of that case, which :func:`check` takes back. It is a failing case if there is
        one. Cases in which both sides are 0 come last.
    table : DataFrame
        A row for each case, with the columns left, right, slack and holds.
    proved : bool
        Whether sympy also proved the formulas.
    mutation : str or None
        The mistake that was made on purpose, if one was.
    """

    name: str
    statement: str
    relation: str
    routes: tuple[str, str]
    left: float
    right: float
    slack: float
    tightest: dict[str, Any]
    table: pd.DataFrame
    proved: bool
    mutation: str | None

    @property
    def holds(self) -> bool:
        """Whether the theorem held in every case, to within the tolerance."""
        return bool(self.table["holds"].all())

    @property
    def cases(self) -> int:
        """The number of cases."""
        return len(self.table)

    @property
    def verdict(self) -> str:
        """The outcome in words."""
        cases = _show.count(self.cases, "case")
        if not self.holds:
            return f"fails in {(~self.table['holds']).sum()} of {cases}"
        return f"no counterexample in {cases}{', and proved by sympy' if self.proved else ''}"

    def __bool__(self) -> bool:
        return self.holds

    def _view(self) -> tuple[str, dict[str, str]]:
        facts = {
            "statement": self.statement,
            "left": f"{_show.number(self.left)} ({self.routes[0]})",
            "right": f"{_show.number(self.right)} ({self.routes[1]})",
            "slack": f"{self.slack:.3g} (left {self.relation} right, in the tightest case)",
        }
        mutation = {"mutation": self.mutation} if self.mutation else {}
        return f"{self.name}: {self.verdict}", facts | mutation

    def __repr__(self) -> str:
        return _show.text(*self._view(), {})

    def _repr_html_(self) -> str:
        return _show.html(*self._view(), self.tightest)


def _named(name: str) -> Theorem:
    if not isinstance(name, str) or name not in THEOREMS:
        similar = difflib.get_close_matches(str(name), THEOREMS, cutoff=0.5)
        guess = f" Did you mean {listing(similar)}?" if similar else ""
        raise ValueError(f"There is no theorem {name!r:.60}.{guess} catalogue() lists them all.")
    return THEOREMS[name]


class _Sides(NamedTuple):
    """A pair of sides. The fields are in the order that sorts the tightest first."""

    holds: bool
    both_zero: bool
    slack: float
    left: float
    right: float


def _tightest_entry(theorem: Theorem, case: Case, mutate: bool, tol: float) -> _Sides:
    sides = theorem.sides(**case, **(theorem.mutant if mutate else {}))
    left, right = (np.ravel(side).astype(float) for side in np.broadcast_arrays(*sides))
    gap = np.subtract(right, left, out=np.zeros(len(left)), where=left != right)
    slack = gap if theorem.relation == "≤" else 0 - np.abs(gap)  # Never −0.
    units = [np.abs(value.matrix).max() for value in case.values() if isinstance(value, Loss)]
    size = np.nan_to_num(np.minimum(np.abs(left), np.abs(right)), posinf=0)
    holds = slack >= -tol * np.maximum(size, max([1, *units]))
    both_zero = holds & (np.maximum(np.abs(left), np.abs(right)) <= tol)
    i = np.lexsort((slack, both_zero, holds))[0]
    return _Sides(*(part[i].item() for part in (holds, both_zero, slack, left, right)))


def check(
    name: str,
    /,
    *,
    cases: int = _CASES,
    mutate: bool = False,
    tol: float = _TOLERANCE,
    rng: Seed = None,
    time_limit: float | None = None,
    progress: bool = True,
    **objects: Any,
) -> TheoremCheck:
    """Compute both sides of a theorem, on your own objects or on generated ones.

    Parameters
    ----------
    name : str
        A row of :func:`catalogue`.
    cases : int
        How many to generate. If every object is given, there is one.
    mutate : bool
        Make the theorem's named mistake, to see that the check can fail.
    tol : float
        The slack may fall below 0 by this, times the size of the sides or the loss if above 1.
    rng : int or numpy.random.Generator, optional
        The source of randomness.
    time_limit : float, optional
        Seconds, checked between cases. The result counts those that were done: at least one.
    progress : bool
        Count the cases on stderr during a long check.
    **objects
        Any of the theorem's objects, by the names in :func:`catalogue`. The others are generated
        to fit them.

    Returns
    -------
    TheoremCheck

    Examples
    --------
    >>> import transitions as tr
    >>> erasure, flips = tr.channels.erasure(2, 0.5), tr.channels.symmetric(2, 0.1)
    >>> result = tr.theorems.check("randomization", source=erasure, target=flips, prior="uniform")
    >>> result.verdict, round(result.left, 6), round(result.right, 6)
    ('no counterexample in 1 case', 0.15, 0.15)
    >>> tr.theorems.check("randomization", mutate=True, cases=5, rng=0).holds
    False
    """
    theorem = _named(name)
    if unknown := [key for key in objects if key not in theorem.inputs]:
        raise ValueError(
            f"{name} has no object {listing(unknown)}; it takes {listing(theorem.inputs)}."
        )
    cases, tol = check_integer(cases, "cases"), check_number(tol, "tol", 0, 1)
    source, generator = Cases(theorem.inputs, objects, theorem.sizes), as_generator(rng)
    entries: list[_Sides] = []
    tightest, tightest_case, proved = _Sides(True, True, np.inf, 0, 0), objects, not mutate
    n = 1 if len(objects) == len(theorem.inputs) else cases
    with Run(name, time_limit, progress) as run, run.interruptible():
        run.total = n
        while len(entries) < n and (run.time_left or not entries):
            tight = theorem.tight if not (objects or entries) else {}
            shown, plain = (Cases(theorem.inputs, tight, {}) if tight else source).draw(generator)
            entry = _tightest_entry(theorem, plain, mutate, tol)
            proved = proved and entry.holds and theorem.proof is not None and theorem.proof(plain)
            entries.append(entry)
            if entry <= tightest:
                tightest, tightest_case = entry, shown
            run.tick(1)
    if not entries:
        run.require_time()
    return TheoremCheck(
        name=name,
        statement=theorem.statement,
        relation=theorem.relation,
        routes=(theorem.left, theorem.right),
        left=tightest.left,
        right=tightest.right,
        slack=tightest.slack,
        tightest=tightest_case,
        table=pd.DataFrame(entries)[["left", "right", "slack", "holds"]].rename_axis("case"),
        proved=proved,
        mutation=theorem.mutation if mutate else None,
    )


def catalogue() -> pd.DataFrame:
    """The theorems that :func:`check` knows.

    Returns
    -------
    DataFrame
        A row for each name, with its statement, its objects, the routes to its left and right
        side, and its mutation.

    Examples
    --------
    >>> import transitions as tr
    >>> tr.theorems.catalogue().loc["triangle_inequality", "objects"]
    ('first', 'second', 'third')
    """
    rows = {
        name: (t.statement, tuple(t.inputs), t.left, t.right, t.mutation)
        for name, t in THEOREMS.items()
    }
    return _by_theorem(rows, ["statement", "objects", "left", "right", "mutation"])


def _by_theorem(rows: dict[str, Any], columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("theorem")


def verify_all(
    *, rng: Seed = None, cases: int = _CASES, time_limit: float | None = None, progress: bool = True
) -> pd.DataFrame:
    """Check every theorem on generated objects.

    Parameters
    ----------
    rng : int or numpy.random.Generator, optional
        The source of randomness. With an integer, ``check(name, rng=rng)`` repeats a row.
    cases : int
        How many to generate for each theorem.
    time_limit : float, optional
        Seconds. When they run out, or on Ctrl-C, the rows so far come with a warning.
    progress : bool
        Count the theorems on stderr.

    Returns
    -------
    DataFrame
        A row for each theorem. The columns holds, verdict, cases, left, relation, right, slack
        and statement are as in :class:`TheoremCheck`.

    Examples
    --------
    >>> import transitions as tr
    >>> tr.theorems.verify_all(rng=0, cases=2).loc["herding", "verdict"]
    'no counterexample in 2 cases'
    """
    columns = ["holds", "verdict", "cases", "left", "relation", "right", "slack", "statement"]
    rows = {}
    with Run("theorems", time_limit, progress) as run, run.interruptible():
        for name in run.each(THEOREMS):
            result = check(name, cases=cases, rng=rng, time_limit=run.time_left, progress=False)
            rows[name] = [getattr(result, column) for column in columns]
    if len(rows) < len(THEOREMS):
        warn(f"{run.cause}: {len(rows)} of {len(THEOREMS)} theorems were checked.", AccuracyWarning)
    return _by_theorem(rows, columns)
