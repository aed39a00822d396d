"""Blackwell's order between finite experiments.

A deficiency within rounding of 0 is not enough: the order may fail by less. So pairs of parameters
are also compared in relative terms, and small rational tables are solved exactly.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from lp.numerics.clock import Clock
from transitions.comparison._kind import Verdict
from transitions.core import Transition, describe, operator_of, verdict
from transitions.orders import precision

# solve(threshold, exact) bounds the worst-case deficiency until it is on one side of the threshold.
Solve = Callable[[Any, bool], Any]


def decide(
    source: Transition, target: Transition, tol: Any, clock: Clock, known: Any, solve: Solve
) -> Verdict:
    """Whether the deficiency is at most ``tol`` or, if that is None, is 0 to within rounding."""
    if tol is not None:
        return bounded(tol, clock, known, lambda: solve(tol, False))
    limit = precision.rounding(source, target)
    if (known is not None and known.lower > limit) or precision.is_plainly_refuted(source, target):
        return Verdict(False, known)
    is_rational = precision.are_small_and_rational(source, target)
    if not is_rational and np.array_equal(source.matrix, target.matrix):
        return Verdict(True, known)
    found = bounded(limit, clock, known, lambda: solve(limit, False))
    if found.holds is False:
        return found
    evidence: Any = found.evidence
    if precision.is_finely_refuted(source, target, operator_of(evidence.garbling)):
        return Verdict(False, evidence)
    if is_rational:
        exactly = bounded(Fraction(0), clock, None, lambda: solve(Fraction(0), True))
        return exactly._replace(evidence=evidence) if exactly.holds else exactly
    if found.holds and precision.have_underflowed(source, target):
        caveat = (
            "Both experiments are nearer to perfect than floats can hold, so they cannot be "
            "ordered. Use tr.Dichotomy or exact=True."
        )
        return Verdict(None, found.evidence, caveat)
    return found


def bounded(limit: Any, clock: Clock, known: Any, solve: Callable[[], Any]) -> Verdict:
    """Whether the deficiency is at most ``limit``: by ``known`` if it can say, or by a solve."""
    # A weighted deficiency is below the worst case, so it can only refute.
    if known is not None:
        holds = verdict(known.lower, known.upper, limit, proved=not known.weighted)
        if holds is not None:
            return Verdict(holds, known)
    found = solve()
    if (holds := verdict(found.lower, found.upper, limit)) is not None:
        return Verdict(holds, found)
    remedy = "a larger tol, or exact=True" if clock.time_left else "a longer time_limit"
    caveat = (
        f"The deficiency is {describe(found.lower, found.upper)}, which does not settle whether "
        f"it is within {float(limit):.2g} of 0. Give {remedy}."
    )
    return Verdict(None, found, caveat)
