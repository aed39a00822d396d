"""From checked experiments to a search, and from a search to a result."""

import time
from typing import Any

import numpy as np

import lp.deficiency
from lp.deficiency import Search
from lp.types import Array, Operator
from transitions.comparison._results import TOLERANCE, Deficiency, describe
from transitions.core import (
    AccuracyWarning,
    Loss,
    Transition,
    check_number,
    check_size,
    exact_matrix,
    from_numbers,
    frozen,
    progress_bar,
    rational,
    trusted,
    warn,
)

_DENSE_GARBLING = 1_000_000  # entries up to which a factored garbling is multiplied out
_INTERRUPTIBLE_AFTER = 0.5  # seconds


class GapBar:
    """Shows the gap as it falls. Most solves end long before a bar is worth making."""

    def __init__(self) -> None:
        self._from = time.monotonic() + 0.2
        self._bar: Any = None

    def __call__(self, gap: float) -> None:
        if self._bar is None and time.monotonic() > self._from:
            self._bar = progress_bar(
                description="deficiency", bar_format="{desc} [{elapsed}{postfix}]"
            )
        if self._bar is not None:
            self._bar.set_postfix_str(f"gap {gap:.1e}", refresh=False)
            self._bar.update()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def just_started(started: float) -> bool:
    """A Ctrl-C this early is meant for the caller's loop, which nothing else could stop."""
    return time.monotonic() < started + _INTERRUPTIBLE_AFTER


def start(
    source: Transition, target: Transition, weights: Array | None, exact: bool, **goal: Any
) -> Search:
    if exact:
        E, F = exact_matrix(source, "source"), exact_matrix(target, "target")
        goal["tol"] = 0
        return Search(E, F, weights, **goal)
    return Search(source.matrix, target.matrix, weights, **goal)


def run(search: Search, method: str = "auto", **options: Any) -> None:
    methods = lp.deficiency.plan(search) if method == "auto" else [method]
    (n, k), m = search.E.shape, len(search.F)
    size, limit = lp.deficiency.demands(methods[-1], n, m, k)
    what = (
        f"The {methods[-1]} method, for {n:,} source and {m:,} target outcomes and {k} parameters,"
    )
    if method != "auto":
        remedy = 'Use method="auto".'
    else:
        remedy = "Work in floating point." if search.exact else "Merge outcomes first."
    check_size(size, what, remedy, limit)
    lp.deficiency.run(search, methods, **options)


def _garbling(
    G: Array | Operator, source: Transition, target: Transition, exact: bool
) -> Transition:
    if exact:
        check_size(G.shape[0] * G.shape[1], "The exact garbling", "Work in floating point.")
    if not isinstance(G, np.ndarray) and (exact or G.shape[0] * G.shape[1] <= _DENSE_GARBLING):
        G = G.toarray()
    if isinstance(G, np.ndarray):
        return from_numbers(G, source._out, target._out)
    return trusted(G, source._out, target._out)


def result(search: Search, source: Transition, target: Transition) -> Deficiency:
    number: Any = rational if search.exact else float
    # With two parameters the witness has actions of its own; otherwise they are the outcomes.
    guesses = len(search.loss) == len(search.F) and source.shape[1] > 2
    return Deficiency(
        lower=number(search.lower),
        upper=number(search.upper),
        garbling=_garbling(search.garbling, source, target, search.exact),
        witness=Loss(search.loss, actions=target._out if guesses else None, parameters=source._in),
        prior=frozen(search.prior),
        weighted=search.weights is not None,
        converged=search.converged,
        method=search.method,
        source=source,
        target=target,
    )


def threshold(tol: Any, exact: bool, *experiments: Transition) -> Any:
    """The deficiency up to which one experiment counts as dominating another."""
    if tol is None:
        return 0 if exact else max(TOLERANCE, *(8 * x._epsilon for x in experiments))
    number = check_number(tol, "tol", 0, ends="[)" if exact else "()")
    return rational(tol) or number if exact else number


def verdict(lower: Any, upper: Any, limit: Any) -> bool:
    """Whether a deficiency within these bounds is at most the limit."""
    if lower <= limit < upper:
        warn(
            f"The deficiency is {describe(lower, upper)}, which does not settle whether it is "
            f"within tol={float(limit):g}. Give another tol, or exact=True.",
            AccuracyWarning,
        )
    return bool(lower + upper <= 2 * limit)
