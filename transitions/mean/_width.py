"""The kernel's gamma: given, set by the spread of the data, or chosen by leaving one out."""

import numbers
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from lp.types import Array
from transitions.core import check_number, progress_bar
from transitions.mean._kernel import (
    DISTANCES,
    WITH_GAMMA,
    Kernel,
    batches,
    decayed,
    double,
    own_entries,
    weighted,
)
from transitions.mean._rule import ROUNDING, class_weights
from transitions.mean._sample import Sample

_MOST_LEFT_OUT = 10_000  # The accuracy then has a standard error of at most 0.005.
_OCTAVES = np.arange(-1, 13)  # of the default candidates, above 1 / (median distance)


def fixed_width(kernel: Kernel, gamma: Any, sample: Sample) -> Kernel:
    """The kernel with ``gamma``, which is a number, "scale" or "auto", as a number."""
    if isinstance(gamma, str) and gamma not in ("scale", "auto"):
        raise ValueError(
            "gamma must be a positive number, 'scale' or 'auto' (MeanClassifier also takes 'loo' "
            f"or a list of candidates); got {gamma!r}."
        )
    if not isinstance(gamma, str):
        gamma = check_number(gamma, "gamma", 0, ends="()")
    if kernel.function not in WITH_GAMMA:
        return kernel
    if gamma == "scale":
        variance = _variance(sample)
        gamma = 1 / (sample.points.shape[1] * variance) if variance else 1.0
    return replace(kernel, gamma=1 / sample.points.shape[1] if gamma == "auto" else gamma)


def _variance(sample: Sample) -> float:
    """The variance of all the entries of the points, each row counting by its weight."""
    X, shares = sample.points, sample.weights / (sample.total * sample.points.shape[1])
    with np.errstate(over="ignore", invalid="ignore"):
        if sparse.issparse(X):
            mean = shares @ double(X).sum(axis=1)
            variance = shares @ double(X).power(2).sum(axis=1) - mean**2
        else:
            mean = shares @ X.sum(axis=1, dtype=float)
            squares = (np.square(double(X[b]) - mean).sum(axis=1) for b in batches(len(X)))
            variance = shares @ np.concatenate(list(squares))
    if not np.isfinite(variance):
        raise ValueError("The variance of X overflows. Scale X.")
    return float(variance) if variance > (ROUNDING * mean) ** 2 else 0.0


def chosen_width(
    kernel: Kernel, gamma: Any, sample: Sample, class_weight: Any
) -> tuple[Kernel, pd.Series | None]:
    """The kernel with its gamma, and the accuracy of each candidate if there was a search."""
    if isinstance(gamma, numbers.Number | str | None) and gamma != "loo":
        return fixed_width(kernel, gamma, sample), None
    if kernel.function not in WITH_GAMMA:
        return kernel, None
    if kernel.function not in DISTANCES:
        raise ValueError(
            f"gamma can be searched only for the kernels {', '.join(map(repr, DISTANCES))}; got "
            f"kernel={kernel.function!r}. Give one number, or use GridSearchCV."
        )
    distance, n = DISTANCES[str(kernel.function)], len(sample.weights)
    held = np.random.default_rng(0).permutation(n)[:_MOST_LEFT_OUT]
    if isinstance(gamma, str):
        few = double(sample.points[held[:256]])
        apart = distance(few, few)[np.triu_indices(few.shape[0], 1)]
        apart = apart[apart > ROUNDING * np.median(apart)] if apart.any() else np.ones(1)
        candidates = 2.0**_OCTAVES / np.median(apart)  # One outlier would move the mean.
    elif np.ndim(gamma) == 1 and len(gamma):
        candidates = np.unique([check_number(g, "Each gamma", 0, ends="()") for g in gamma])
    else:
        raise ValueError(f"gamma must be a number or a non-empty list of them; got {gamma!r}.")

    correct = np.zeros(len(candidates))
    factors = class_weights(class_weight, sample.classes, sample.masses / sample.total)
    for batch in progress_bar(list(batches(len(held), 512)), description="Kernel width"):
        rows = held[batch]
        own = sample.targets[rows].toarray()
        others = class_weights(class_weight, sample.classes, (sample.masses - own) / sample.total)
        winners = (_sums_without(rows, sample, distance, candidates) * others).argmax(axis=2)
        correct += (own * factors)[np.arange(len(rows)), winners].sum(axis=1)
    # Corrected targets sum to the weights only on average, so a few of them may sum to nothing.
    total = sample.targets[held].sum(axis=0) @ factors
    accuracy = correct / (total if total > 0 else sample.weights[held].sum())
    widest_best = np.argmax(accuracy >= accuracy.max() - ROUNDING)
    scores = pd.Series(accuracy, pd.Index(candidates, name="gamma"), name="accuracy")
    return replace(kernel, gamma=float(candidates[widest_best])), scores


def _sums_without(rows: Array, sample: Sample, distance: Any, gammas: Array) -> Array:
    """``[gamma, row, class]``: the class sums at some of the points, each without its own term."""
    X = double(sample.points[rows])
    sums = np.zeros((len(gammas), len(rows), len(sample.classes)))
    for block in batches(len(sample.weights)):
        D, targets = distance(double(sample.points[block]), X), sample.targets[block]
        D[own_entries(block, rows)] = np.inf
        K = np.empty_like(D)
        for total, gamma in zip(sums, gammas, strict=True):
            total += weighted(decayed(D, gamma, out=K), targets)
    return sums
