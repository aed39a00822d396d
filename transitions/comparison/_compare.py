"""Comparing many experiments, a pair to a job."""

import itertools
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from transitions.comparison._comparison import Comparison
from transitions.comparison._kind import Verdict, kind_of
from transitions.comparison._sampling import Plan
from transitions.core import AccuracyWarning, Interval, Run, Seed, check_jobs, listing, warn


def compare(
    experiments: Mapping[Any, Any],
    prior: Any = None,
    *,
    n_jobs: int | None = None,
    tol: float | None = None,
    exact: bool = False,
    confidence: float = 0.95,
    interval: str = "guaranteed",
    rng: Seed = None,
    time_limit: float | None = None,
    progress: bool = True,
) -> Comparison:
    """Every deficiency between the named experiments, and their Blackwell order.

    Parameters
    ----------
    experiments : dict of name to Transition, Model or Dichotomy
        On the same parameters.
    prior, tol, exact
        As in :func:`deficiency`. The order is that of :func:`dominates` whatever the prior.
    n_jobs : int, optional
        As in joblib. Under ``joblib.parallel_config(backend="dask")`` the pairs run on a cluster.
    confidence : float
        For experiments made from counts: the probability that all the intervals hold at once.
        Posterior intervals have it for each of the result's two tables of them.
    interval, rng
        The ``method`` and ``rng`` of :meth:`Deficiency.confidence_interval`.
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
    plan = Plan.of(confidence, interval, rng, "interval")
    check_jobs(n_jobs)
    n = len(names)
    with Run("pairs", time_limit, progress) as run:
        tables, weights = kind.checked({repr(name): experiments[name] for name in names}, prior)
        tol = kind.tolerance(tol)
        if (perfect := kind.perfect(tables[0])) is not None:
            tables.append(perfect)
        pairs = [(i, j) for i, j in itertools.product(range(n), range(len(tables))) if i != j]
        problems = [(tables[i], tables[j]) for i, j in pairs]
        for problem in problems:
            kind.admit(*problem)
        solved = dict(zip(pairs, kind.solve_all(problems, weights, tol, run, n_jobs), strict=True))
        ordered = [(i, j) for i, j in pairs if j < n]
        jobs = [(tables[i], tables[j], None, run.share(1), solved[i, j]) for i, j in ordered]
        verdicts = dict(zip(ordered, run.map(kind.decide, jobs, n_jobs), strict=True))
    labels = [*names, "identity"]
    if unmet := [(labels[i], labels[j]) for (i, j), d in solved.items() if not d.converged]:
        message = f"{run.cause}: the bounds are valid but wider than tol for {listing(unmet)}."
        warn(message, AccuracyWarning)
    _report({(names[i], names[j]): verdict for (i, j), verdict in verdicts.items()})

    values = np.zeros((n, n + 1), dtype=object if exact else float)
    order = np.eye(n, dtype=bool)
    for pair, d in solved.items():
        values[pair] = d.value
    for pair, verdict in verdicts.items():
        order[pair] = bool(verdict.holds)
    families = [list(solved)]
    if interval == "posterior":
        families = [ordered, [(i, j) for i, j in pairs if j == n]]
    intervals = {}
    for family in families:
        intervals |= plan.intervals(tables, {pair: solved[pair] for pair in family}, weights)

    def frame(rows: dict[Any, Interval], index: pd.Index) -> pd.DataFrame:
        return pd.DataFrame(list(rows.values()), index, Interval._fields, dtype=float)

    between = {(names[i], names[j]): x for (i, j), x in intervals.items() if j < n}
    ranked = {names[i]: x for (i, j), x in intervals.items() if j == n}
    index = pd.Index(names, tupleize_cols=False)
    sides = index.rename("source"), index.rename("target")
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
        confidence=float(confidence),
        weighted=weights is not None,
        interval=interval,
        undecided=tuple((names[i], names[j]) for i, j in ordered if verdicts[i, j].holds is None),
    )


def _report(verdicts: dict[tuple[Hashable, Hashable], Verdict]) -> None:
    """One warning for all the pairs whose order comes with a caveat."""
    if doubts := {pair: verdict.caveat for pair, verdict in verdicts.items() if verdict.caveat}:
        (first, caveat), *others = doubts.items()
        more = f" There are doubts too about {listing(pair for pair, _ in others)}." * bool(others)
        warn(f"For {first}: {caveat}{more}", AccuracyWarning)
