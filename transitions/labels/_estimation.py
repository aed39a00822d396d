"""Estimating an unknown corruption from out-of-sample probabilities.

Each method shares the samples out among the true classes, and counts their observed labels.
Probabilities P and memberships are classes × samples.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from lp.numerics.types import Array
from transitions.core import (
    AccuracyWarning,
    Axis,
    Transition,
    check_choice,
    check_number,
    listing,
    read_table,
    refuse_missing,
    trusted,
    warn,
)
from transitions.learning import as_per_label, as_sample_weight

_ANCHOR_SHARE = 0.25
_PUREST_SHARE = 0.2  # of a class, whose labels set the ceiling on its noise
_PUREST_LEAST = 30  # samples, or half of the class if that is fewer
LIGHT = 0.1  # Little is lost by missing so few flips, so a ceiling below this always binds.
_LUCK = 3  # A higher one binds if the purest samples beat the estimate by so many standard errors.


def estimate_corruption(
    noisy_labels: Any,
    probabilities: Any,
    *,
    method: str = "confident",
    classes: Any = None,
    anchor_share: float = _ANCHOR_SHARE,
    smoothing: float = 1.0,
    sample_weight: Any = None,
) -> Transition:
    """Estimate a square corruption from noisy labels and any model's probabilities for them.

    Noise is not identifiable without assumptions. These methods need noise that depends on the
    class alone, samples of each class whose class is nearly certain, and labels that are right
    more often than they are any one thing else. With some true labels at hand, use
    ``Transition.from_samples`` instead.

    No class gets more noise than the fifth of it that scores highest shows, beyond what luck
    explains. So a model that separates clean classes finds none. A model's misfit passes for noise,
    so take the probabilities from a flexible one.

    Parameters
    ----------
    noisy_labels : sequence of labels
        As observed.
    probabilities : array or DataFrame, shape (samples, classes)
        Out of sample, as from ``cross_val_predict(..., method="predict_proba")``.
    method : {"confident", "anchor"}
        ``"confident"`` counts a sample for its most probable class among those whose probability
        reaches the mean over that class's own labels. ``"anchor"`` counts the labels of the
        samples that score highest for a class.
    classes : sequence of labels, optional
        Those of the columns. By default a DataFrame's own, or the labels seen, sorted.
    anchor_share : float
        The number of anchors, as a share of the size of the class.
    smoothing : float
        Labels added to each class: half are right, and half are spread over all labels.
    sample_weight : array, optional
        Counts of the samples. Weights whose mean is below 1 are scaled up to that.

    Returns
    -------
    Transition
        From true to observed labels. A class that no sample counts for is left clean, with a
        warning.

    Examples
    --------
    >>> import transitions as tr
    >>> probabilities = 4 * [[0.75, 0.25]] + 4 * [[0.0, 1.0]]
    >>> tr.estimate_corruption(list("aaabbbbb"), probabilities, smoothing=0).matrix
    array([[0.75, 0.  ],
           [0.25, 1.  ]])
    """
    check_choice(method, "method", ("confident", "anchor"))
    share = check_number(anchor_share, "anchor_share", 0, 1, "(]")
    smoothing = check_number(smoothing, "smoothing", 0)
    P, columns = read_probabilities(probabilities, classes)
    labels = as_per_label(noisy_labels, P.shape[1], "noisy_labels")
    refuse_missing(labels, "noisy_labels")
    axis = columns if columns.labels else _seen(labels, len(P))
    if not columns.labels:
        remedy = "Drop those samples, or confirm it with classes=."
        refuse_missing_label(axis.keys, "noisy_labels", remedy)
    y = axis.locate(labels, "noisy_labels", "the classes")
    weights = as_counts(as_sample_weight(sample_weight, len(y)))
    members = _confident(y, P, weights) if method == "confident" else _anchors(y, P, weights, share)
    counts = tally(y, len(P), members * weights)
    if (empty := ~counts.any(axis=0)).any():
        names = listing(axis.keys[i] for i in np.flatnonzero(empty).tolist())
        warn(
            f"No sample counts for class {names}, so no noise is assumed for it. "
            "Add examples of it, or drop it.",
            AccuracyWarning,
        )
    T = np.where(empty, np.eye(len(P)), smoothed(counts + np.diag(empty), smoothing))
    return trusted(capped(T[None], T, purest(y, P, weights))[0], axis, axis, sampled=True)


def read_probabilities(probabilities: Any, classes: Any = None) -> tuple[Array, Axis]:
    """A user's table with a row for each sample, as classes × samples, and its classes."""
    table = read_table(
        probabilities.reset_index(drop=True)
        if isinstance(probabilities, pd.DataFrame)
        else probabilities,
        "probabilities",
        columns=("classes", classes),
    )
    table.refuse(table.values < -1e-9, "a probability cannot be negative")
    P = table.values.T
    if (off := np.abs(P.sum(axis=0) - 1) > 1e-3).any():
        raise ValueError(
            f"The rows of probabilities must each sum to 1, but row {off.argmax()} sums to "
            f"{P[:, off.argmax()].sum():.6g}. Give a row for each sample, as predict_proba does."
        )
    return P, table.columns


def refuse_missing_label(labels: Any, name: str, remedy: str) -> None:
    """An estimate takes every label for a class. Beside 1 alone, or −2, −1 is the name of one."""
    labels = set(labels)
    found = labels & ({"missing"} if labels <= {-1, 1} or -2 in labels else {-1, "missing"})
    if found:
        raise ValueError(
            f"{name} has {listing(found)}, which may be a class or stand for a missing label. "
            + remedy
        )


def as_counts(weights: Array) -> Array:
    """Weights with a mean of at least 1. Smoothing would swamp ones that were made to sum to 1."""
    return weights / min(weights[weights > 0].mean(), 1)


def _seen(labels: Array, k: int) -> Axis:
    """The classes of k unlabelled columns: the labels in sorted order, or else 0..k−1."""
    seen = pd.factorize(labels, sort=True)[1].tolist()
    if len(seen) == k:
        return Axis(k, tuple(seen))
    if not set(seen) <= set(range(k)):
        raise ValueError(
            f"probabilities has {k} columns, but noisy_labels has {len(seen)} different labels. "
            "Name the columns with classes=."
        )
    return Axis(k)


def _confident(y: Array, P: Array, weights: Array) -> Array:
    k = len(P)
    sizes, sums = (np.bincount(y, w, k) for w in (weights, weights * P[y, np.arange(len(y))]))
    thresholds = np.divide(sums, sizes, out=np.full(k, np.inf), where=sizes > 0)
    passing = np.where(thresholds[:, None] - 1e-12 <= P, P, 0)  # A mean of equals may round up.
    best = (passing == passing.max(axis=0)) & (passing > 0)
    return best / np.maximum(best.sum(axis=0), 1)


def _sizes(y: Array, P: Array, weights: Array) -> Array:
    """Noise can inflate a class's count of labels, but then not its count of predictions."""
    labelled, predicted = (np.bincount(z, weights, len(P)) for z in (y, P.argmax(axis=0)))
    return np.minimum(labelled, np.maximum(predicted, 5 * weights[weights > 0].min()))


def _anchors(y: Array, P: Array, weights: Array, share: float) -> Array:
    return _highest(P, weights, share * _sizes(y, P, weights))


def _highest(P: Array, weights: Array, wanted: Array) -> Array:
    """For each class, the ``wanted`` weight of the samples that score highest, and their ties."""
    members = np.zeros(P.shape)
    for row, p, amount in zip(members, P, wanted, strict=True):
        if amount:
            order = np.argsort(-p)
            last = np.searchsorted(np.cumsum(weights[order])[:-1], amount)
            row[:] = p >= p[order[last]]
    return members


def tally(rows: Array, size: int, members: Array) -> Array:
    """The weight of each class in each of ``size`` rows."""
    n = len(rows)
    return sparse.csc_array((np.ones(n), rows, np.arange(n + 1)), (size, n)) @ members.T


def pseudo_counts(k: int) -> Array:
    """One label for each class: half of it right, and half spread over all labels."""
    return (np.eye(k) + 1 / k) / 2


def smoothed(counts: Array, smoothing: float = 1.0) -> Array:
    counts = counts + smoothing * pseudo_counts(len(counts))
    return counts / counts.sum(axis=0)


def first_guess(y: Array, P: Array, weights: Array) -> Array:
    """The mean of the two estimates, which fail in different ways."""
    members = _confident(y, P, weights), _anchors(y, P, weights, _ANCHOR_SHARE)
    return np.mean([smoothed(tally(y, len(P), m * weights)) for m in members], axis=0)


def purest(y: Array, P: Array, weights: Array, share: float = _PUREST_SHARE) -> Array:
    """Labels × classes: the counts among the samples that score highest for each class."""
    sizes = _sizes(y, P, weights)
    wanted = np.maximum(share * sizes, np.minimum(_PUREST_LEAST, sizes / 2))
    return tally(y, len(P), _highest(P, weights, wanted) * weights)


def ceilings(counts: Array) -> Array:
    """The most noise that each class can have, from the ``counts`` of its purest samples.

    In any set of samples chosen without their labels, the share labelled c is at most the chance
    that class c keeps its label. One standard error allows for luck.
    """
    sizes = counts.sum(axis=0) + 1e-300
    wrong = 1 - counts.diagonal() / sizes
    return wrong + np.sqrt(wrong * (1 - wrong) / sizes)


def capped(matrices: Array, pooled: Array, counts: Array) -> Array:
    """A stack of corruptions, with their noise cut until the ``pooled`` one is under the ceilings.

    A column that is cut was misled, so to the same extent its errors follow the purest samples'.
    """
    eye, flips = np.eye(len(pooled)), 1 - pooled.diagonal()
    sizes = counts.sum(axis=0)
    # Half a label keeps every label possible, or the forward loss would trust them blindly.
    allowed = np.maximum(ceilings(counts), 0.5 / np.maximum(sizes, 50))
    # Luck must not cut heavy noise, where it would cost most.
    excess = counts.diagonal() - sizes * (1 - flips)
    binds = (allowed < LIGHT) | (excess > _LUCK * np.sqrt(sizes * flips * (1 - flips)))
    kept = np.where(binds, np.minimum(allowed / np.maximum(flips, 1e-300), 1), 1)
    errors, seen = matrices * (1 - eye), counts * (1 - eye) + pooled * (1 - eye)
    seen /= np.maximum(seen.sum(axis=0), 1e-300)
    errors = kept * (kept * errors + (1 - kept) * seen * errors.sum(axis=1, keepdims=True))
    return errors + eye * np.maximum(1 - errors.sum(axis=1, keepdims=True), 0)
