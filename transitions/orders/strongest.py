"""The strongest order that holds for one pair, for ``compare``. This module is not public."""

from lp.numerics.clock import Clock
from transitions.core import TooLargeError, Transition
from transitions.orders._information import LessNoisy, MoreCapable

_SECONDS = 5.0  # for each order, so that a comparison ends without a time limit of its own


def strongest(source: Transition, target: Transition, clock: Clock) -> str:
    """One of "less noisy", "more capable", "none" and "undecided", for aligned experiments."""
    try:
        quieter = LessNoisy._decided(source, target, None, Clock(_SECONDS, clock)).holds
    except TooLargeError:
        return "undecided"
    if quieter:
        return "less noisy"
    capable = MoreCapable._decided(source, target, None, Clock(_SECONDS, clock)).holds
    if capable is False:
        return "none"
    return "more capable" if capable and quieter is False else "undecided"
