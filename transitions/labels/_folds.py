"""The folds that give the classifier its held-out scores."""

from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from lp.numerics.types import Array
from transitions.core import Seed, as_generator, check_integer
from transitions.learning import factorized


def splits(
    cv: Any, X: Any, y: Array, weights: Array, groups: Any, seed: Seed
) -> list[tuple[Array, Array]]:
    """Training and test positions, with each sample tested once."""
    if np.isscalar(cv):
        folds = _dealt(check_integer(cv, "cv", 2), y, weights, groups, seed)
        pairs = [(np.flatnonzero(folds != i), np.flatnonzero(folds == i)) for i in np.unique(folds)]
    else:
        pairs = list(check_cv(cv, y, classifier=True).split(X, y, groups))
    tested = np.sort(np.concatenate([np.empty(0), *(test for _, test in pairs)]))
    if not np.array_equal(tested, np.arange(len(y))):
        raise ValueError("cv must test each sample exactly once, as KFold and GroupKFold do.")
    if not all(weights[train].any() for train, _ in pairs):
        raise ValueError(
            "cv has a fold with nothing to train on. It needs more than "
            "1 sample, or 1 group, of positive weight."
        )
    return pairs


def _dealt(n_folds: int, y: Array, weights: Array, groups: Any, seed: Seed) -> Array:
    """Deal whole groups to the folds, a label at a time, so that even a rare label is spread."""
    group = np.arange(len(y)) if groups is None else factorized(groups, len(y), "groups")[0]
    label = y[np.unique(group, return_index=True)[1]]
    weightless = np.bincount(group, weights) == 0
    place = np.arange(len(label))
    place = place if seed is None else as_generator(seed, "random_state").permutation(place)
    return (np.argsort(np.lexsort((place, label, weightless))) % n_folds)[group]
