"""Comparing many experiments."""

import itertools
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from transitions.comparison._batch_solver import closed_together
from transitions.comparison._comparison import Comparison
from transitions.comparison._deficiency import checked, kind_of
from transitions.comparison._finite import Finite
from transitions.comparison._kind import Kind, Verdict
from transitions.comparison._sampling import Plan
from transitions.core import (
    AccuracyWarning,
    Bounded,
    Interval,
    Run,
    Seed,
    Transition,
    check_flag,
    check_jobs,
    is_sampled,
    listing,
    warn,
)

_Pair: TypeAlias = tuple[int, int]  # the positions of a source and a target
_MANY = 30  # pairs, from which small tables are solved together


@dataclass(frozen=True)
class _Work:
    """The stages of a comparison, each over some pairs of the checked experiments."""

    kind: Kind
    tables: Sequence[Any]
    run: Run
    n_jobs: int | None

    def _problem(self, pair: _Pair) -> tuple[Any, Any]:
        return self.tables[pair[0]], self.tables[pair[1]]

    def _together(self, pairs: list[_Pair], weights: Any, tol: float) -> dict[_Pair, Bounded]:
        if len(pairs) < _MANY or not isinstance(self.kind, Finite) or self.kind.exact:
            return {}
        members = [(*self._problem(pair), weights) for pair in pairs]
        closed = closed_together(members, tol, self.run, self.n_jobs)
        return {pairs[i]: d for i, d in closed.items()}

    def solve(self, pairs: list[_Pair], weights: Any, tol: float) -> dict[_Pair, Bounded]:
        for pair in pairs:
            self.kind.admit(*self._problem(pair), weights)
        solved = self._together(pairs, weights, tol)
        if rest := [pair for pair in pairs if pair not in solved]:
            problems = [self._problem(pair) for pair in rest]
            found = self.kind.solve_all(problems, weights, tol, self.run, self.n_jobs)
            solved.update(zip(rest, found, strict=True))
        return {pair: solved[pair] for pair in pairs}

    def decide(self, solved: dict[_Pair, Bounded], weighted: bool) -> dict[_Pair, Verdict]:
        """Blackwell's order. Only pairs that need another solve are worth sending to a worker."""
        tol = self.kind.default_tol
        unsettled = [p for p, d in solved.items() if d.lower <= tol and (weighted or d.upper > tol)]
        worst = self._together(unsettled, None, tol)
        jobs = {
            pair: (*self._problem(pair), None, self.run.share(1), d)
            for pair, d in (solved | worst).items()
        }
        sent = {pair: jobs[pair] for pair in unsettled if pair not in worst}
        found = self.run.map(self.kind.decide, sent.values(), self.n_jobs) if sent else ()
        remote = dict(zip(sent, found, strict=True))
        verdicts = {p: remote[p] if p in remote else self.kind.decide(*x) for p, x in jobs.items()}
        # A prior may hide the decision problem that favours each of two incomparable experiments.
        hidden = [
            (i, j)
            for (i, j), (holds, d, _) in verdicts.items()
            if holds is verdicts[j, i].holds is False and weighted and d and d.lower <= 0
        ]
        witnesses = self.solve(hidden, None, tol)
        return verdicts | {p: verdicts[p]._replace(evidence=d) for p, d in witnesses.items()}

    def strongest(self, verdicts: dict[_Pair, Verdict]) -> dict[_Pair, str]:
        """The name of the strongest order that holds."""
        named = {pair: "Blackwell" if v.holds else "undecided" for pair, v in verdicts.items()}
        if refuted := [pair for pair, verdict in verdicts.items() if verdict.holds is False]:
            from transitions.orders.strongest import strongest

            jobs = [(*self._problem(pair), self.run.share(1)) for pair in refuted]
            named.update(zip(refuted, self.run.map(strongest, jobs, self.n_jobs), strict=True))
        return named


def compare(
    experiments: Mapping[Any, Any],
    prior: Any = None,
    *,
    n_jobs: int | None = None,
    tol: float | None = None,
    exact: bool = False,
    confidence: float | None = 0.95,
    interval: str = "guaranteed",
    rng: Seed = None,
    orders: bool = False,
    time_limit: float | None = None,
    progress: bool = True,
) -> Comparison:
    """Every deficiency between the named experiments, and how each stands to each other.

    Known experiments are put in Blackwell's order. Tables that were counted get confidence
    intervals, and only those verdicts that the intervals support.

    Parameters
    ----------
    experiments : dict of name to Transition, Model or Dichotomy
        On the same parameters.
    prior : None, "uniform", "observed", vector, Series or dict
        As in :func:`deficiency`. The order of known experiments does not depend on it.
    n_jobs : int, optional
        As in joblib. Under ``joblib.parallel_config(backend="dask")`` the pairs run on a cluster.
    tol : float, optional
        The gap between each pair's bounds, as in :func:`deficiency`.
    exact : bool
        Work in Fractions, as in :func:`deficiency`.
    confidence : float or None
        For counted tables: the probability that all the intervals hold at once. Posterior
        intervals have it for each of the result's two tables. None takes the tables as known.
    interval : {"guaranteed", "posterior"}
        The ``method`` of :meth:`Deficiency.confidence_interval`.
    rng : int or Generator, optional
        As in :meth:`Deficiency.confidence_interval`.
    orders : bool
        Where Blackwell's order fails, also ask whether the source is less noisy or more capable,
        and name the strongest in the result's ``orders``. For known finite experiments only.
    time_limit : float, optional
        Seconds for all the pairs. Those that it cuts short keep valid bounds, with a warning.
    progress : bool
        Show a bar on stderr during a long run.

    Returns
    -------
    Comparison
        The tables of deficiencies and of dominance, with every certificate.

    Examples
    --------
    >>> import transitions as tr
    >>> c = tr.compare({
    ...     "erased": tr.channels.erasure(2, 0.5),
    ...     "flipped": tr.channels.symmetric(2, 0.1),
    ...     "noisier": tr.channels.symmetric(2, 0.3),
    ... })
    >>> c.hasse
    (('erased', 'noisier'), ('flipped', 'noisier'))
    >>> list(c.incomparable)
    [('erased', 'flipped')]
    """
    if not isinstance(experiments, Mapping) or not experiments:
        raise ValueError(
            'experiments must be a dict with at least one entry, {"name": experiment}.'
        )
    names: list[Hashable] = list(experiments)
    kind = kind_of(experiments.values(), exact=exact)
    plan = Plan.of(0.95 if confidence is None else confidence, interval, rng, "interval")
    check_jobs(n_jobs)
    n = len(names)
    with Run("pairs", time_limit, progress) as run:
        tables, weights = checked(kind, {repr(name): experiments[name] for name in names}, prior)
        given = zip(experiments.values(), tables, strict=True)
        counted = {i for i, x in enumerate(given) if confidence and any(map(_is_counted, x))}
        _check_scope(kind, check_flag(orders, "orders"), [names[i] for i in sorted(counted)])
        basis = plan.basis(tables) if counted else interval
        tol = kind.tolerance(tol)
        if (perfect := kind.perfect(tables[0])) is not None:
            tables.append(perfect)
        pairs = [(i, j) for i, j in itertools.product(range(n), range(len(tables))) if i != j]
        work = _Work(kind, tables, run, n_jobs)
        solved = work.solve(pairs, weights, tol)
        sampled = {pair: d for pair, d in solved.items() if counted.intersection(pair)}
        known = {pair: d for pair, d in solved.items() if pair not in sampled and pair[1] < n}
        verdicts = work.decide(known, weights is not None)
        strongest = work.strongest(verdicts) if orders else {}
        families = [sampled]
        if interval == "posterior":
            families = [{p: d for p, d in sampled.items() if (p[1] == n) == x} for x in (0, 1)]
        intervals: dict[_Pair, Interval] = {}
        for family in families:
            intervals |= plan.intervals(tables, family, weights, run, n_jobs)
    if interval == "guaranteed":
        intervals = _tightened(intervals, n)
    # A sample can refute a dominance, and can never prove one.
    verdicts |= {
        pair: Verdict(False if x.lower > 0 else None, solved[pair])
        for pair, x in intervals.items()
        if pair[1] < n
    }
    labels = [*names, "identity"]
    if unmet := [(labels[i], labels[j]) for (i, j), d in solved.items() if not d.converged]:
        message = f"{run.cause}: the bounds are valid but wider than tol for {listing(unmet)}."
        warn(message, AccuracyWarning)
    if intervals and not run.time_left:
        warn(f"{run.cause}: the intervals are valid, but may be wider.", AccuracyWarning)
    _report({(names[i], names[j]): verdict for (i, j), verdict in verdicts.items()})
    unknown = [(names[i], names[j]) for (i, j), x in strongest.items() if x == "undecided"]
    if unknown and not run.time_left:
        warn(f"{run.cause}: the order is undecided for {listing(unknown)}.", AccuracyWarning)

    values = np.zeros((n, n + 1), dtype=object if exact else float)
    order = np.eye(n, dtype=bool)
    for pair, d in solved.items():
        values[pair] = d.value
    for pair, verdict in verdicts.items():
        order[pair] = bool(verdict.holds)

    def frame(rows: dict[Any, Interval], index: pd.Index) -> pd.DataFrame:
        return pd.DataFrame(list(rows.values()), index, Interval._fields, dtype=float)

    ordered = [(i, j) for i, j in pairs if j < n]
    between = {(names[i], names[j]): x for (i, j), x in intervals.items() if j < n}
    ranked = {names[i]: x for (i, j), x in intervals.items() if j == n}
    index = pd.Index(names, tupleize_cols=False)
    sides = index.rename("source"), index.rename("target")
    named = [[strongest.get((i, j), "Blackwell") for j in range(n)] for i in range(n)]
    return Comparison(
        deficiencies=pd.DataFrame(values[:, :n], *sides),
        dominance=pd.DataFrame(order, *sides),
        to_identity=pd.Series(values[:, n], index, name="to identity").iloc[
            : n * (len(tables) - n)
        ],
        results={(names[i], names[j]): solved[i, j] for i, j in ordered},
        incomparable={
            (names[i], names[j]): (verdicts[i, j].evidence, verdicts[j, i].evidence)
            for i, j in itertools.combinations(range(n), 2)
            if verdicts[i, j].holds is False and verdicts[j, i].holds is False
        },
        intervals=frame(
            between, pd.MultiIndex.from_tuples(list(between), names=["source", "target"])
        ),
        to_identity_intervals=frame(ranked, pd.Index(list(ranked), tupleize_cols=False)),
        confidence=None if confidence is None else float(confidence),
        weighted=weights is not None,
        interval=basis,
        undecided=tuple((names[i], names[j]) for i, j in ordered if verdicts[i, j].holds is None),
        orders=pd.DataFrame(named, *sides) if orders else None,
        to_identity_results={names[i]: d for (i, j), d in solved.items() if j == n},
    )


def _tightened(intervals: dict[_Pair, Interval], perfect: int) -> dict[_Pair, Interval]:
    """Intervals that hold all at once also obey the triangle through perfect information."""
    tightened = {}
    for (i, j), (lower, upper) in intervals.items():
        source, target = (intervals.get((x, perfect), Interval(0.0, 1.0)) for x in (i, j))
        ends = max(lower, source.lower - target.upper), min(upper, source.upper)
        tightened[i, j] = Interval(*sorted(ends))
    return tightened


def _is_counted(experiment: Any) -> bool:
    if isinstance(experiment, Transition):
        return is_sampled(experiment)
    return getattr(experiment, "sampled", False) is True


def _check_scope(kind: Kind, orders: bool, counted: list[Hashable]) -> None:
    """Refuse what only finite experiments offer, and verdicts that would ignore the sampling."""
    if orders and not isinstance(kind, Finite):
        raise ValueError(f"orders is an option for finite experiments, not for {kind.name}.")
    if counted and (orders or not isinstance(kind, Finite)):
        what = "orders=True" if orders else f"a comparison of {kind.name}"
        raise ValueError(
            f"{listing(counted)} came from counts, and {what} cannot allow for sampling error. "
            "Give confidence=None to take the counted shares as the true probabilities."
        )


def _report(verdicts: dict[tuple[Hashable, Hashable], Verdict]) -> None:
    """One warning for all the pairs whose order comes with a caveat."""
    if doubts := {pair: verdict.caveat for pair, verdict in verdicts.items() if verdict.caveat}:
        (first, caveat), *others = doubts.items()
        more = f" There are doubts too about {listing(pair for pair, _ in others)}." * bool(others)
        warn(f"For {first}: {caveat}{more}", AccuracyWarning)
