"""Dominance that holds only because both experiments are within the tolerance of perfect.

A garbling cannot make two parameters easier to tell apart. Sums of positive terms keep their
relative accuracy however small they are, so comparing them sees what an absolute tolerance hides.
"""

import numpy as np

from lp.numerics.types import Array
from transitions.core import Transition, inputs_of, resolution

_UNDERFLOW = 1e-290
_MOST_PARAMETERS = 2000  # whose pairs are examined


def refutation(source: Transition, target: Transition, limit: float) -> str:
    """A warning if the target tells some pair of parameters apart better, and otherwise ""."""
    E, F = (x.matrix[:, :_MOST_PARAMETERS] for x in (source, target))
    margin = 1 + max(1e-6, 100 * resolution(source), 100 * resolution(target))
    if E.shape[1] == 2:
        ratios = _log_ratios(E)
        costs = np.r_[0.0, ratios[np.abs(ratios) < 300]]
        mine, theirs = (_least_errors(T, costs) for T in (E, F))
    else:
        mine, theirs = (root.T @ root for root in (np.sqrt(E), np.sqrt(F)))
    worse = mine > margin * theirs + _UNDERFLOW
    if not worse.any():
        return ""
    pair = (0, 1) if worse.ndim == 1 else np.argwhere(worse)[0]
    a, b = (inputs_of(source).keys[i] for i in pair)
    return (
        f"The source dominates the target to within {limit:g}, but that is false exactly: for "
        f"some loss the target tells {a!r} from {b!r} better, by less than that. Use exact=True "
        "or, for many copies, tr.Dichotomy. Giving tol accepts the tolerance."
    )


def _log_ratios(T: Array) -> Array:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.nan_to_num(np.log(T[:, 1]) - np.log(T[:, 0]))


def _least_errors(T: Array, costs: Array) -> Array:
    """Σ_x min(c T[x,0], T[x,1]) / (1 + c), for each log c in ``costs``."""
    ratios = _log_ratios(T)
    order = np.argsort(ratios)
    cut, c = np.searchsorted(ratios[order], costs), np.exp(costs)
    below = np.r_[0.0, np.cumsum(T[order, 1])]
    above = np.r_[np.cumsum(T[order[::-1], 0])[::-1], 0.0]
    return (below[cut] + c * above[cut]) / (1 + c)
