"""What rounding can and cannot explain in a verdict on two tables. This module is not public."""

from typing import Any

import numpy as np

from lp.orders import pairs
from transitions.core import EPSILON, Transition, exact_digits, resolution, smallest_normal

_EXACT_ROWS = 300  # of the program, up to which rational input is decided exactly
_EXACT_DIGITS = 100_000  # entries × replications, likewise


def rounding(source: Transition, target: Transition) -> float:
    """The error that rounding alone can give a garbling: that of the entries, and of their sums."""
    terms = sum(source.shape) + target.shape[0]
    return 8 * (max(resolution(source), resolution(target)) + terms * EPSILON)


def underflow(*experiments: Transition) -> float:
    """The most that a column may have lost in entries too small for its dtype."""
    return max(map(smallest_normal, experiments)) * max(x.shape[0] for x in experiments)


def are_small_and_rational(source: Transition, target: Transition) -> bool:
    (n, k), m = source.shape, target.shape[0]
    digits = exact_digits(source) + exact_digits(target)
    return digits <= _EXACT_DIGITS and (k == 2 or n + m * k <= _EXACT_ROWS)


def _errors(source: Transition, target: Transition) -> tuple[float, float]:
    # Masses that were computed through their logarithms are less accurate than one rounding.
    return max(1e-9, rounding(source, target)), underflow(source, target)


def is_plainly_refuted(source: Transition, target: Transition) -> bool:
    """Whether some two parameters overlap less in the target, by however little."""
    return pairs.has_less_overlap(source.matrix, target.matrix, *_errors(source, target))


def is_finely_refuted(source: Transition, target: Transition, G: Any) -> bool:
    """Whether the target wins some decision between two parameters, by however little.

    There is nothing to look for if the garbling G gives even the smallest entries closely.
    """
    E, F, (share, floor) = source.matrix, target.matrix, _errors(source, target)
    if E.shape[1] > 2 and ((1 + share) * (G @ E) >= F).all():  # One pair is quicker than G.
        return False
    return pairs.has_a_better_test(E, F, share, floor)


def have_underflowed(source: Transition, target: Transition) -> bool:
    """Whether both are so near perfect that the floats no longer hold what tells them apart."""
    floor = underflow(source, target)
    tables = source.matrix, target.matrix
    return not np.array_equal(*tables) and all(
        T.shape[1] > 1
        and T.min(where=T > 0, initial=1) < floor**0.9
        and np.triu(pairs.overlaps(T), 1).max() < floor**0.9
        for T in tables
    )
