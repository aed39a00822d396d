"""Comparing many experiments, a pair to a job."""

import itertools
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from lp.types import Array
from transitions.comparison import _sampling, _solve
from transitions.comparison._comparison import Comparison
from transitions.comparison._results import TOLERANCE, Deficiency, Interval
from transitions.core import (
    AccuracyWarning,
    Transition,
    TransitionLike,
    aligned,
    as_prior,
    channels,
    check_jobs,
    check_number,
    listing,
    progress_bar,
    warn,
)


def _solved(
    source: Transition, target: Transition, weights: Array | None, exact: bool, **goal: Any
) -> Deficiency:
    search = _solve.start(source, target, weights, exact, **goal)
    _solve.run(search)
    return _solve.result(search, source, target)


def _pair(
    source: Transition,
    target: Transition,
    weights: Array | None,
    exact: bool,
    tol: float,
    ordered: bool,
) -> tuple[Deficiency, Deficiency]:
    """The deficiency asked for, and one whose bounds settle Blackwell's order."""
    d = _solved(source, target, weights, exact, tol=tol)
    limit = _solve.threshold(None, exact, source, target)
    # A weighted deficiency is below the worst case, so it can refute dominance but not prove it.
    if not ordered or d.lower > limit or (d.upper <= limit and weights is None):
        return d, d
    return d, _solved(source, target, None, exact, threshold=limit)


def compare(
    experiments: Mapping[Any, TransitionLike],
    prior: Any = None,
    *,
    n_jobs: int | None = None,
    tol: float = TOLERANCE,
    exact: bool = False,
    confidence: float = 0.95,
    progress: bool = True,
) -> Comparison:
    """Every deficiency between the named experiments, and their Blackwell order.

    Parameters
    ----------
    experiments : dict of name to Transition
        On the same parameters.
    prior, tol, exact
        As in :func:`deficiency`. The order is that of :func:`dominates` whatever the prior.
    n_jobs : int, optional
        As in joblib. Under ``joblib.parallel_config(backend="dask")`` the pairs run on a cluster.
    confidence : float
        For experiments made from counts: the probability that all the intervals hold at once.
    progress : bool
        Show a bar on stderr during a long run.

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
    tables = aligned({repr(name): experiments[name] for name in names})
    weights = None if prior is None else as_prior(prior, tables[0]._in, exact=exact)
    tol = check_number(tol, "tol", 0, ends="[)" if exact else "()")
    failure = 1 - check_number(confidence, "confidence", 0, 1, "()")
    check_jobs(n_jobs)
    if exact and (
        floats := [x for x, table in zip(names, tables, strict=True) if not table.is_exact]
    ):
        raise ValueError(
            f"exact=True needs rationals, but there are floats in {listing(floats)}. "
            "Give Fractions, or integer counts through Transition.from_counts."
        )

    n = len(names)
    targets = [*tables, channels.identity(tables[0]._in)]
    pairs = [(i, j) for i, j in itertools.product(range(n), range(n + 1)) if i != j]
    jobs = Parallel(n_jobs=n_jobs, return_as="generator")(
        delayed(_pair)(tables[i], targets[j], weights, exact, tol, j < n) for i, j in pairs
    )
    shown = progress_bar(jobs, description="pairs", show=progress, total=len(pairs))
    solved = dict(zip(pairs, shown, strict=True))
    if unmet := [
        (names[i], [*names, "identity"][j]) for i, j in pairs if not solved[i, j][0].converged
    ]:
        warn(f"The bounds are valid but wider than tol for {listing(unmet)}.", AccuracyWarning)

    values = np.zeros((n, n + 1), dtype=object if exact else float)
    order = np.eye(n, dtype=bool)
    for (i, j), (d, decisive) in solved.items():
        values[i, j] = d.value
        if j < n:
            limit = _solve.threshold(None, exact, d.source, d.target)
            order[i, j] = _solve.verdict(decisive.lower, decisive.upper, limit)

    estimated = [_sampling.is_estimated(table) for table in targets]
    intervals = {
        (i, j): solved[i, j][0]._widened(failure / sum(estimated))
        for i, j in pairs
        if estimated[i] or estimated[j]
    }

    def frame(rows: dict[Any, Interval], index: pd.Index) -> pd.DataFrame:
        return pd.DataFrame(list(rows.values()), index, Interval._fields, dtype=float)

    between = {(names[i], names[j]): x for (i, j), x in intervals.items() if j < n}
    ranked = {names[i]: x for (i, j), x in intervals.items() if j == n}
    index = pd.Index(names, tupleize_cols=False)
    sides = index.rename("source"), index.rename("target")
    return Comparison(
        deficiencies=pd.DataFrame(values[:, :n], *sides),
        dominance=pd.DataFrame(order, *sides),
        to_identity=pd.Series(values[:, n], index, name="to identity"),
        results={(names[i], names[j]): solved[i, j][0] for i, j in pairs if j < n},
        incomparable={
            (names[i], names[j]): (solved[i, j][1], solved[j, i][1])
            for i, j in itertools.combinations(range(n), 2)
            if not (order[i, j] or order[j, i])
        },
        intervals=frame(
            between, pd.MultiIndex.from_tuples(list(between), names=["source", "target"])
        ),
        to_identity_intervals=frame(ranked, pd.Index(list(ranked), tupleize_cols=False)),
        confidence=float(confidence),
        weighted=weights is not None,
    )
