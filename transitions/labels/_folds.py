"""The folds that give the classifier its held-out scores."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from sklearn.model_selection import check_cv

from lp.numerics.types import Array
from transitions.core import Run, Seed, as_generator, check_integer
from transitions.learning import Fold, copies, deal, factorized


class Learner(Protocol):
    def __call__(self, train: Array, likelihoods: Array, posterior: Array, /) -> Array:
        """The scores of all samples, classes × samples, after training on some.

        The likelihoods and posteriors are those of the training samples.
        """


class HeldOut(NamedTuple):
    raw: Array
    centred: Array  # The folds' intercepts differ, by more than a penalised model's scores may.


@dataclass(frozen=True)
class Folds:
    splits: list[Fold]  # Each sample is tested once, unless there are no splits at all.
    weights: Array  # as counts
    run: Run

    def held_out(self, learner: Learner, likelihoods: Array, posterior: Array) -> HeldOut:
        """Each sample's scores, from the fold that did not train on it."""
        if not self.splits:
            raise ValueError(
                "cv has a fold with nothing to train on. It needs more than "
                "1 sample, or 1 group, of positive weight."
            )
        found, shares = (
            HeldOut(*np.zeros((2, *likelihoods.shape))),
            self.weights / self.weights.sum(),
        )
        for train, test in self.run.each(self.splits, whole=True):
            scores = learner(train, likelihoods[:, train], posterior[:, train])
            found.raw[:, test] = scores[:, test]
            found.centred[:, test] = scores[:, test] - (scores @ shares)[:, None]
        return found


def splits(
    cv: Any, X: Any, numbers: Any, y: Array, weights: Array, groups: Any, seed: Seed
) -> list[Fold]:
    """Training and test positions. ``numbers`` is X as an array, or None.

    A number of folds keeps groups together or, without them, identical rows. Rows of weight 0 have
    no say in the deal.
    """
    y = pd.factorize(y, sort=True)[0]
    if np.isscalar(cv):
        kept, folds = np.flatnonzero(weights), np.zeros(len(y), dtype=int)
        units = np.arange(len(kept))
        if groups is not None:
            units = pd.factorize(factorized(groups, len(y), "groups")[0][kept], sort=True)[0]
        elif numbers is not None and (alike := copies(numbers[kept])).any():
            units = alike
        if seed is not None:
            units = as_generator(seed, "random_state").permutation(units.max() + 1)[units]
        folds[kept] = deal(units, y[kept], check_integer(cv, "cv", 2))
        pairs = [(np.flatnonzero(folds != i), np.flatnonzero(folds == i)) for i in np.unique(folds)]
    else:
        pairs = list(check_cv(cv, y, classifier=True).split(X, y, groups))
    tested = np.sort(np.concatenate([np.empty(0), *(test for _, test in pairs)]))
    if not np.array_equal(tested, np.arange(len(y))):
        raise ValueError("cv must test each sample exactly once, as KFold and GroupKFold do.")
    pairs = [(np.asarray(train, dtype=int), np.asarray(test, dtype=int)) for train, test in pairs]
    return pairs if all(weights[train].any() for train, _ in pairs) else []
