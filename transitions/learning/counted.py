"""What a guarantee may assume of a corruption that was counted."""

from lp.numerics.types import Array
from transitions.core import Transition, is_sampled, items_of


def trusted_counts(corruption: Transition, name: str) -> Array | None:
    """The counts of independent items behind it, or None if it is known and not sampled."""
    if not is_sampled(corruption):
        return None
    if getattr(items_of(corruption), "grouped", False):
        cause = "was counted on groups of items, which are not independent"
    elif corruption.counts is None:
        cause = "comes from a sample, but does not hold the counts of one"
    else:
        return corruption.counts
    raise ValueError(
        f"{name} {cause}, so its sampling error cannot be bounded. Count it on trusted labels with "
        "Transition.from_samples, or take it as known with Transition(T.to_frame())."
    )
