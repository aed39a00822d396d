"""The kernel's gamma: given, set by the spread of the data, or chosen by leaving one out."""

import numbers
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from lp.numerics.types import Array
from transitions.core import Run, check_number, warn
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
_PROBED = 400  # rows left out to judge a width that was not searched for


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
    kernel: Kernel, gamma: Any, sample: Sample, class_weight: Any, run: Run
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
    held = _drawn(sample, _MOST_LEFT_OUT)
    if isinstance(gamma, str):
        candidates = _candidates(kernel, sample, held)
    elif np.ndim(gamma) == 1 and len(gamma):
        candidates = np.unique([check_number(g, "Each gamma", 0, ends="()") for g in gamma])
    else:
        raise ValueError(f"gamma must be a number or a non-empty list of them; got {gamma!r}.")

    accuracy = _hits(kernel, candidates, sample, held, class_weight, run).sum(axis=1)
    widest_best = np.argmax(accuracy >= accuracy.max() - ROUNDING)
    scores = pd.Series(accuracy, pd.Index(candidates, name="gamma"), name="accuracy")
    return replace(kernel, gamma=float(candidates[widest_best])), scores


def warn_if_far_off(kernel: Kernel, sample: Sample, class_weight: Any, run: Run) -> None:
    """Leave out a few rows, to see whether a search would clearly beat the kernel's own gamma."""
    held = _drawn(sample, _PROBED)
    gammas = np.array([kernel.gamma, *_candidates(kernel, sample, held)[1::2]])
    hits = _hits(kernel, gammas, sample, held, class_weight, run, steady=True)
    best = hits[hits.sum(axis=1).argmax()]
    gains = best - hits[0]
    if gains.sum() > max(0.05, 3 * np.linalg.norm(gains)):  # The norm bounds its standard error.
        warn(
            f"gamma={kernel.gamma:.3g} does not suit this data: on {len(held)} rows left out in "
            f"turn its accuracy is {hits[0].sum():.2f}, and another width has "
            f'{min(best.sum(), 1):.2f}. Use gamma="loo".',
            UserWarning,
        )


def _drawn(sample: Sample, most: int) -> Array:
    return np.random.default_rng(0).permutation(len(sample.weights))[:most]


def _candidates(kernel: Kernel, sample: Sample, rows: Array) -> Array:
    few = double(sample.points[rows[:256]])
    apart = DISTANCES[str(kernel.function)](few, few)[np.triu_indices(few.shape[0], 1)]
    apart = apart[apart > ROUNDING * np.median(apart)] if apart.any() else np.ones(1)
    return 2.0**_OCTAVES / np.median(apart)  # One outlier would move the mean.


def _hits(
    kernel: Kernel,
    gammas: Array,
    sample: Sample,
    held: Array,
    class_weight: Any,
    run: Run,
    *,
    steady: bool = False,
) -> Array:
    """``[gamma, row of held]``: its part of the leave-one-out accuracy.

    Under a wide kernel a row's absence can tip equal classes against its own. With ``steady`` its
    class keeps the mass that it has in the fitted model.
    """
    distance, hits = DISTANCES[str(kernel.function)], np.empty((len(gammas), len(held)))
    factors = class_weights(class_weight, sample.classes, sample.masses / sample.total)
    for batch in run.each(list(batches(len(held), 512)), whole=True):
        rows = held[batch]
        own = sample.targets[rows].toarray()
        rest = sample.masses - own
        if steady:
            others = factors * np.divide(sample.masses, rest, np.ones_like(rest), where=rest > 0)
        else:
            others = class_weights(class_weight, sample.classes, rest / sample.total)
        winners = (_sums_without(rows, sample, distance, gammas, run) * others).argmax(axis=2)
        hits[:, batch] = (own * factors)[np.arange(len(rows)), winners]
    # Corrected targets sum to the weights only on average, so a few of them may sum to nothing.
    total = sample.targets[held].sum(axis=0) @ factors
    return hits / (total if total > 0 else sample.weights[held].sum())


def _sums_without(rows: Array, sample: Sample, distance: Any, gammas: Array, run: Run) -> Array:
    """``[gamma, row, class]``: the class sums at some of the points, each without its own term."""
    X = double(sample.points[rows])
    sums = np.zeros((len(gammas), len(rows), len(sample.classes)))
    for block in batches(len(sample.weights)):
        run.require_time()
        D, targets = distance(double(sample.points[block]), X), sample.targets[block]
        D[own_entries(block, rows)] = np.inf
        K = np.empty_like(D)
        for total, gamma in zip(sums, gammas, strict=True):
            total += weighted(decayed(D, gamma, out=K), targets)
    return sums
