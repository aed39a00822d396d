"""The kernel's gamma: given, set by the spread of the data, or chosen by leaving one out.

The same search decides whether to balance the classes, and for the default whether to scale X.
"""

import numbers
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from lp.numerics.types import Array
from transitions.core import Run, check_number
from transitions.learning import copies, first_best, spreads
from transitions.mean._kernel import (
    DISTANCES,
    WITH_GAMMA,
    Kernel,
    Rows,
    batches,
    double,
    finite,
    weighted,
)
from transitions.mean._rule import ROUNDING, class_weights
from transitions.mean._sample import Sample

# The accuracy then has a standard error of at most 0.011 by default, and 0.005 on request.
_LEFT_OUT, _MOST_LEFT_OUT = 2000, 10_000
_OCTAVES = np.arange(-1, 13)  # of the default candidates, above 1 / (median distance)
# These keep no rows to leave out. A function is treated like its precomputed matrix.
_WITHOUT_ROWS = "linear", "precomputed"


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


class WidthChoice(NamedTuple):
    """What a fit goes on with, and each gamma's accuracy there if they were searched."""

    kernel: Kernel
    class_weight: Any
    scores: pd.Series | None = None


def choose(kernel: Kernel, gamma: Any, sample: Sample, options: list[Any], run: Run) -> WidthChoice:
    """The kernel with its gamma, and a class weight from ``options``: without a search, the first.

    Ties go to X as it is, to the earlier class weight and to the wider kernel.
    """
    searchable = kernel.function in tuple(DISTANCES)
    if gamma is None and not searchable:
        kernel = fixed_width(kernel, "scale", sample)
        return WidthChoice(kernel, _clearly_best(kernel, sample, options, run))
    if isinstance(gamma, numbers.Number | str) and gamma != "loo":
        return WidthChoice(fixed_width(kernel, gamma, sample), options[0])
    if kernel.function not in WITH_GAMMA:
        return WidthChoice(kernel, options[0])
    if not searchable:
        raise ValueError(
            f"gamma can be searched only for the kernels {', '.join(map(repr, DISTANCES))}; got "
            f"kernel={kernel.function!r}. Give one number, or use GridSearchCV."
        )
    listed = None if gamma is None or isinstance(gamma, str) else _listed(gamma)
    held = _LeftOut(sample, _LEFT_OUT if gamma is None else _MOST_LEFT_OUT)
    choices, accuracies = [], []
    for scaled in _scalings(kernel, sample) if gamma is None else [kernel]:
        gammas = held.candidates(scaled) if listed is None else listed
        table = held.accuracies(scaled, gammas, options, run)
        for class_weight, accuracy in zip(options, table, strict=True):
            scores = pd.Series(accuracy, pd.Index(gammas, name="gamma"), name="accuracy")
            best = replace(scaled, gamma=float(gammas[first_best(accuracy)]))
            choices.append(WidthChoice(best, class_weight, scores))
            accuracies.append(accuracy.max())
    return choices[first_best(accuracies)]


def _clearly_best(kernel: Kernel, sample: Sample, options: list[Any], run: Run) -> Any:
    """The first class weight, unless another beats it by two standard errors at their largest."""
    if len(options) == 1 or callable(kernel.function) or kernel.function in _WITHOUT_ROWS:
        return options[0]
    held = _LeftOut(sample, _LEFT_OUT)
    accuracies = held.accuracies(kernel, None, options, run)[:, 0]
    accuracies[0] += len(held.rows) ** -0.5
    return options[first_best(accuracies)]


def _listed(gamma: Any) -> Array:
    if np.ndim(gamma) != 1 or not len(gamma):
        raise ValueError(f"gamma must be a number or a non-empty list of them; got {gamma!r}.")
    return np.unique([check_number(g, "Each gamma", 0, ends="()") for g in gamma])


def _scalings(kernel: Kernel, sample: Sample) -> list[Kernel]:
    """X as it is, with columns of one spread for mixed units, and rows of one length for counts."""
    X = sample.points
    if X.shape[1] == 1 or not _variance(sample):
        return [kernel]
    units = spreads(X, sample.weights)
    units[units == 0] = np.inf  # A constant column has no say.
    counts = [replace(kernel, scaling="rows")] if X.min() >= 0 else []
    return [kernel, replace(kernel, scaling="columns", units=units), *counts]


class _LeftOut:
    """Distinct rows of a sample, each to be classified without itself and its copies."""

    def __init__(self, sample: Sample, most: int) -> None:
        self.sample, self.groups = sample, copies(sample.points)
        firsts = np.unique(self.groups, return_index=True)[1]
        self.held = np.random.default_rng(0).permutation(len(firsts))[:most]
        self.rows = firsts[self.held]
        members = sparse.eye_array(len(firsts), format="csr")[self.groups].T.tocsr()[self.held]
        self.targets, self.weight = members @ sample.targets, (members @ sample.weights).sum()

    def candidates(self, kernel: Kernel) -> Array:
        few = self.sample.points[self.rows[:256]]
        with np.errstate(over="ignore", invalid="ignore"):
            apart = finite(kernel.distances(few, few))[np.triu_indices(few.shape[0], 1)]
        apart = apart[apart > ROUNDING * np.median(apart)] if apart.any() else np.ones(1)
        return 2.0**_OCTAVES / np.median(apart)  # One outlier would move the mean.

    def _sums(
        self, kernel: Kernel, X: Rows, gammas: Array | None, groups: Array, run: Run
    ) -> Array:
        """``[gamma, row of X, class]``, where no row sees the points of its group."""
        points, targets = self.sample.points, self.sample.targets
        if gammas is not None:
            return kernel.relative_sums(points, targets, X, gammas, run, (self.groups, groups))
        sums = np.zeros((1, X.shape[0], targets.shape[1]))
        with np.errstate(over="ignore", invalid="ignore"):
            for block, K in kernel.columns(points, X):
                run.require_time()
                K[self.groups[block, None] == groups] = 0
                sums += weighted(K, targets[block])
        return finite(sums)

    def accuracies(
        self, kernel: Kernel, gammas: Array | None, options: list[Any], run: Run
    ) -> Array:
        """``[class weight, gamma]``, with one column for the kernel as it is if there are none.

        Every option is scored with the weights of the first.
        """
        sample, hits = self.sample, np.zeros((len(options), 1 if gammas is None else len(gammas)))
        worth = class_weights(options[0], sample.classes, sample.masses / sample.total)
        for batch in run.each(list(batches(len(self.held), 256)), whole=True):
            own = self.targets[batch].toarray()
            # The only member of a class stays in, or no width would ever be asked to find it.
            alone = ((own > 0) & (abs(sample.masses - own) <= ROUNDING * own)).any(axis=1)
            groups = np.where(alone, -1, self.held[batch])
            X, rest = sample.points[self.rows[batch]], sample.masses - own * ~alone[:, None]
            sums = self._sums(kernel, X, gammas, groups, run)
            for total, option in zip(hits, options, strict=True):
                factors = class_weights(option, sample.classes, rest / sample.total)
                winners = (sums * factors).argmax(axis=2)
                total += (own * worth)[np.arange(len(own)), winners].sum(axis=1)
        # Corrected targets sum to the weights only on average, so a few of them may sum to nothing.
        whole = self.targets.sum(axis=0) @ worth
        return hits / (whole if whole > 0 else self.weight)
