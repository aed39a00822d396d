"""What rounding can and cannot explain in a verdict on two tables. This module is not public."""

import numpy as np

from lp.orders import pairs
from transitions.core import EPSILON, Transition, exact_digits, resolution

_EXACT_ROWS = 300  # of the program, up to which rational input is decided exactly
_EXACT_DIGITS = 100_000  # entries × replications, likewise


def rounding(source: Transition, target: Transition) -> float:
    """The error that rounding alone can give a garbling: that of the entries, and of their sums."""
    terms = sum(source.shape) + target.shape[0]
    return 8 * (max(resolution(source), resolution(target)) + terms * EPSILON)


def underflow(*experiments: Transition) -> float:
    """The most that a column may have lost in entries too small for its dtype."""
    coarsest = max(map(resolution, experiments))
    formats = map(np.finfo, (np.float64, np.float32, np.float16))
    least = max(float(x.smallest_normal) for x in formats if x.eps <= coarsest)
    return least * max(x.shape[0] for x in experiments)


def are_small_and_rational(source: Transition, target: Transition) -> bool:
    (n, k), m = source.shape, target.shape[0]
    digits = exact_digits(source) + exact_digits(target)
    return digits <= _EXACT_DIGITS and (k == 2 or n + m * k <= _EXACT_ROWS)


def is_refuted_on_a_pair(source: Transition, target: Transition) -> bool:
    """Whether the target wins some decision between two parameters, by however little."""
    # Masses that were computed through their logarithms are less accurate than one rounding.
    given = source.matrix, target.matrix, max(1e-9, rounding(source, target))
    floor = underflow(source, target)
    return pairs.has_less_overlap(*given, floor) or pairs.has_a_better_test(*given, floor)


def have_underflowed(source: Transition, target: Transition) -> bool:
    """Whether both are so near perfect that the floats no longer hold what tells them apart."""
    floor = underflow(source, target)
    return source != target and all(
        T.shape[1] > 1
        and T.min(where=T > 0, initial=1) < floor**0.9
        and np.triu(pairs.overlaps(T), 1).max() < floor**0.9
        for T in (source.matrix, target.matrix)
    )
