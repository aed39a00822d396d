"""How far a table of counts may be from the experiment that it was drawn from.

Deficiency moves by no more than the columns of either experiment do in total variation, so a
radius for each experiment gives a confidence interval.
"""

import numpy as np

from lp.certificate import total_variation
from lp.types import Array
from transitions.core import Transition


def is_estimated(experiment: Transition) -> bool:
    """Whether it was made from whole counts; percentages do not tell the size of the sample."""
    return experiment._sampled


def radius(experiment: Transition, weights: Array | None, failure: float) -> float:
    """A bound on the columns' largest (or weighted) error, broken with probability ``failure``.

    Each column is an independent multinomial sample of size N over c outcomes. Its error has
    mean at most √((c−1)/N)/2, and one draw moves it by at most 1/N (McDiarmid); a union of
    Hoeffding's bounds over the 2ᶜ − 2 events is sharper for few outcomes. Which bound is used
    depends on N and c alone. An experiment without counts is taken as known, and of one that was
    derived from counts nothing is.
    """
    counts = experiment.counts
    if not is_estimated(experiment) or (counts is not None and len(counts) == 1):
        return 0.0
    if counts is None:
        return 1.0
    (c, k), seen = counts.shape, counts.any(axis=0)
    N = np.maximum(counts.sum(axis=0), 1).astype(float)
    smoothing = total_variation(experiment.matrix, counts / N)
    means = np.where(seen, np.sqrt((c - 1) / N) / 2, 1)
    log_events = c * np.log(2) + np.log1p(-(2.0 ** (1 - c)))
    each = np.minimum(
        means + np.sqrt(np.log(k / failure) / (2 * N)),
        np.sqrt((log_events + np.log(k / failure)) / (2 * N)),
    )
    each = np.where(seen, np.minimum(each, 1), 1)
    if weights is None:
        return float((each + smoothing).max())
    pooled = means @ weights + np.sqrt(np.log(1 / failure) * (weights**2 / N).sum() / 2)
    return float(min(each @ weights, pooled) + smoothing @ weights)
