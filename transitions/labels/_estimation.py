"""Estimating an unknown corruption from out-of-sample probabilities.

Each method shares the samples out among the true classes, and counts their observed labels.
Probabilities P and memberships are classes × samples.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, sparse

from lp.types import Array
from transitions.core import (
    Axis,
    Transition,
    as_sample_weight,
    check_choice,
    check_number,
    read_table,
    trusted,
)
from transitions.labels import _sources
from transitions.labels._softmax import forward_loss, softmax

_ROUNDS = 3  # of refitting the folds under the latest estimate
_ANCHOR_SHARE = 0.25
_LOST = 0.25  # A class with fewer members than this share of its labels may have been absorbed.
_POOLED_LABELS = 5.0  # Each source starts with this many labels a class from the pooled estimate.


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

    Parameters
    ----------
    noisy_labels : sequence of labels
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
    table = read_table(probabilities, "probabilities", columns=("classes", classes))
    table.refuse(table.values < -1e-9, "a probability cannot be negative")
    P = table.values.T
    if (off := np.abs(P.sum(axis=0) - 1) > 1e-3).any():
        raise ValueError(
            f"The rows of probabilities must each sum to 1, but row {off.argmax()} sums to "
            f"{P[:, off.argmax()].sum():.6g}. Give a row for each sample, as predict_proba does."
        )
    labels = _sources.as_per_label(noisy_labels, P.shape[1], "noisy_labels")
    axis = table.columns if table.columns.labels else _seen(labels, len(P))
    y = axis.locate(labels, "noisy_labels", "the classes")
    weights = _as_counts(as_sample_weight(sample_weight, len(y)))
    members = _confident(y, P, weights) if method == "confident" else _anchors(y, P, weights, share)
    counts = _tally(y, len(P), members * weights)
    if not smoothing and not counts.any(axis=0).all():
        empty = axis.keys[int(counts.any(axis=0).argmin())]
        raise ValueError(f"No sample counts for class {empty!r}. Give smoothing above 0.")
    return trusted(_smoothed(counts, smoothing), axis, axis)


def _as_counts(weights: Array) -> Array:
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


def _anchors(y: Array, P: Array, weights: Array, share: float) -> Array:
    # Noise can inflate a class's count of labels, but then not its count of predictions.
    labelled, predicted = (np.bincount(z, weights, len(P)) for z in (y, P.argmax(axis=0)))
    wanted = share * np.minimum(labelled, np.maximum(predicted, 5 * weights[weights > 0].min()))
    members = np.zeros(P.shape)
    for row, p, amount in zip(members, P, wanted, strict=True):
        if amount:
            order = np.argsort(-p)
            last = np.searchsorted(np.cumsum(weights[order])[:-1], amount)
            row[:] = p >= p[order[last]]
    return members


def _tally(rows: Array, size: int, members: Array) -> Array:
    """The weight of each class in each of ``size`` rows."""
    n = len(rows)
    return sparse.csc_array((np.ones(n), rows, np.arange(n + 1)), (size, n)) @ members.T


def _smoothed(counts: Array, smoothing: float = 1.0) -> Array:
    counts = counts + smoothing * (np.eye(len(counts)) + 1 / len(counts)) / 2
    return counts / counts.sum(axis=0)


class _Estimate(NamedTuple):
    T: Array  # sources × labels × classes
    counts: Array  # labels × classes, over all sources
    misfit: float  # the held-out negative log-likelihood


def _most_likely(y: Array, sources: Array, Z: Array, weights: Array, T: Array) -> _Estimate:
    """Improve T[source] by EM, for clean scores Z that are fixed but for a temperature.

    A penalised model is underconfident. Without the temperature, its doubt would be taken to
    explain the wrong labels, and the noise would be underestimated.
    """
    k = len(Z)

    def misfit(sharpness: float, loss: Any) -> float:
        return loss(sharpness * Z)[0] @ weights

    for _ in range(4):
        search = {"bounds": (0.25, 4), "args": (forward_loss(T[sources, y].T),)}
        P = softmax(optimize.minimize_scalar(misfit, **search, options={"xatol": 0.01}).x * Z)[1]
        for _ in range(25):
            joint = P * T[sources, y].T
            members = joint * (weights / joint.sum(axis=0))
            counts = _tally(sources * k + y, len(T) * k, members).reshape(T.shape)
            pooled = _smoothed(counts.sum(axis=0))
            T = pooled[None] if len(T) == 1 else counts + _POOLED_LABELS * pooled
            T = T / T.sum(axis=1, keepdims=True)
    return _Estimate(T, counts.sum(axis=0), -np.log(joint.sum(axis=0)) @ weights)


def cross_validated(
    y: Array, k: int, sources: Array, weights: Array, held_out: Callable[[Array], Array]
) -> Array:
    """A k × k corruption for each source.

    ``held_out(likelihoods)`` gives each sample's scores from a model fitted without it. Confident
    counts and anchors fail in different ways, so the search starts from their mean.
    """
    weights = _as_counts(weights)

    def refined(start: Array) -> _Estimate:
        T = np.tile(start, (sources.max() + 1, 1, 1))
        for _ in range(_ROUNDS):
            estimate = _most_likely(y, sources, held_out(T[sources, y].T), weights, T)
            T = estimate.T
        return estimate

    P = softmax(held_out(np.eye(k)[:, y]))[1]
    starts = _confident(y, P, weights), _anchors(y, P, weights, _ANCHOR_SHARE)
    best = refined(np.mean([_smoothed(_tally(y, k, m * weights)) for m in starts], axis=0))
    if (lost := best.counts.sum(axis=0) < _LOST * best.counts.sum(axis=1)).any():
        # A local optimum, unless the class is rare: start again with its labels handed back.
        counts = np.where(lost[:, None] | lost, np.diag(best.counts.sum(axis=1)), best.counts)
        best = min(best, refined(_smoothed(counts)), key=lambda estimate: estimate.misfit)
    # Renaming the classes leaves the likelihood as it is. Labels are assumed to be mostly right.
    order = optimize.linear_sum_assignment(_smoothed(best.counts), maximize=True)[1]
    return best.T[:, :, order]
