"""Choosing a default by validation: the folds, the search, and units that the data sets itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from scipy import sparse

from lp.numerics.types import Array, dense
from transitions.core import Run

Fold: TypeAlias = tuple[Array, Array]  # the positions of the training rows, and of the test rows
_Setting = TypeVar("_Setting")

_FOLDS = 5
_ENOUGH = 2000  # held-out rows, on which an accuracy has a standard error of about 0.01 at most
_MOST_COPIES = 10
_SPARSE = 0.1  # the share of non-zeros below which the columns are taken to be of one kind
_SORTED, _BLOCK = 5000, 1_000_000  # of a dense X: the most rows sorted, and the entries at a time
_ROUNDING, _SLACK = 1e-12, 1e-7  # of one number, and of a long sum of shares


def spreads(X: Any, weights: Array) -> Array:
    """A unit for each column of a dense or sparse X, or 0 if it is constant.

    It is the upper quartile of the distances from the median, among the entries that differ from
    the median. For a normal column that is 1.15 standard deviations, and outliers do not move it.
    For zeros and ones it is 1 however rare the ones are, so it does not inflate a rare word.
    """
    if sparse.issparse(X):
        return _spreads(sparse.coo_array(X), weights / weights.sum())
    rows = np.flatnonzero(weights)[:: np.count_nonzero(weights) // _SORTED + 1]
    step, shares = _BLOCK // _SORTED, weights[rows] / weights[rows].sum()
    blocks = (sparse.coo_array(X[rows, j : j + step]) for j in range(0, X.shape[1], step))
    found = np.concatenate([_spreads(block, shares) for block in blocks])
    # Those rows can miss the few entries of a rare feature.
    return found if len(X) < _SORTED else np.where(found > 0, found, np.ptp(X, axis=0))


def _spreads(X: Any, shares: Array) -> Array:
    D = X.shape[1]  # The zeros of each column are one more entry.
    zeros = 1 - np.bincount(X.col, shares[X.row], D)
    shares = np.append(shares[X.row], zeros * (zeros > _SLACK))
    columns, values = np.append(X.col, np.arange(D)), np.append(X.data, np.zeros(D))
    medians = _quantiles(columns, values, shares, 0.5)[columns]
    apart = abs(values - medians)
    return _quantiles(columns, apart, shares * (apart > _ROUNDING * abs(medians)), 0.75)


def _quantiles(columns: Array, values: Array, weights: Array, level: float) -> Array:
    """Of the weighted values of each column; 0 where they have no weight."""
    totals, order = np.bincount(columns, weights), np.lexsort((values, columns))
    order = order[weights[order] > 0]
    filled, result = np.flatnonzero(totals), np.zeros(len(totals))
    reached = np.cumsum(weights[order] / totals[columns[order]])  # Each column adds 1.
    result[filled] = values[
        order[np.searchsorted(reached, np.arange(len(filled)) + level - _SLACK)]
    ]
    return result


def penalty_units(X: Any, weights: Array) -> Array:
    """Positive units u such that the penalty Σ (u_d w_d)² does not depend on those of X.

    They are the spreads, and for a constant column its size. Where X is nearly all zeros, as text
    is, no unit exceeds the median one: a word that comes in bursts tells more, and not less.
    """
    units, sizes = spreads(X, weights), abs(X[[0]]).sum(axis=0)
    if units.any() and weights @ (X != 0).sum(axis=1) < _SPARSE * weights.sum() * X.shape[1]:
        units = np.minimum(units, np.median(units[units > 0]))
    return np.where(units > 0, units, np.where(sizes > 0, sizes, 1))


def copies(X: Any) -> Array:
    """A number for each row of a dense or sparse X, which a row shares with its copies.

    A copy that stayed among the training rows would vouch for the one held out, and favour a
    setting that memorises. But rows of discrete features recur in new data too, and each gets its
    own number: those that come very often, or about as often as if their two halves were
    independent. The numbers depend neither on the order of the rows nor on the units of X.
    """
    (n, D), rng = X.shape, np.random.default_rng(0)
    top, bottom = (dense(end).ravel().astype(float) for end in (X.max(axis=0), X.min(axis=0)))
    direction = np.divide(rng.normal(size=D), top - bottom, out=np.zeros(D), where=top > bottom)
    first = np.cumsum(top > bottom) % 2
    (ranks, whole), (_, left), (_, right) = (
        _ranks(X, direction * part) for part in (1, first, 1 - first)
    )
    recurs = (whole > _MOST_COPIES) | (4 * left * right >= n * whole)
    ranks = rng.permutation(ranks.max() + 1)[ranks]  # or neighbours would never share a fold
    return np.unique(ranks * n + recurs * np.arange(n), return_inverse=True)[1]


def _ranks(X: Any, direction: Array) -> tuple[Array, Array]:
    """The rank of each row along a direction, and how many rows share it."""
    # BLAS may round equal rows differently.
    places = X @ direction if sparse.issparse(X) else np.einsum("nd,d->n", X, direction)
    _, ranks, counts = np.unique(places, return_inverse=True, return_counts=True)
    return ranks, counts[ranks]


def deal(groups: Array, labels: Array | None = None, n_folds: int = _FOLDS) -> Array:
    """The fold of each row. Groups, numbered from 0, go round the folds a label at a time."""
    n_groups = groups.max() + 1
    strata = np.zeros(n_groups, dtype=int)
    if labels is not None:
        # A label is known by its first group, so that its name does not matter.
        first = np.full(labels.max() + 1, n_groups)
        np.minimum.at(first, labels, groups)
        np.maximum.at(strata, groups, first[labels])
    return (np.argsort(np.argsort(strata, kind="stable")) % n_folds)[groups]


def validation_folds(groups: Array, labels: Array | None = None) -> list[Fold]:
    """Five stratified folds that keep groups whole, or fewer where those hold out enough rows.

    Groups and labels are numbered from 0, and no row has weight 0. Every training set has every
    label, so a label with a single group is never held out, and there may be no fold at all.
    """
    dealt, folds, n_held = deal(groups, labels), [], 0
    labels = np.zeros_like(groups) if labels is None else labels
    for number in range(_FOLDS):
        held = dealt == number
        needed = ~np.isin(labels, labels[~held])
        held &= ~np.isin(groups, groups[needed])
        if held.any() and n_held < _ENOUGH:
            folds.append((np.flatnonzero(~held), np.flatnonzero(held)))
            n_held += len(np.unique(groups[held]))
    return folds


def first_best(scores: Any) -> int:
    """The first row whose score is the largest, up to rounding. Later columns break ties."""
    table = np.reshape(scores, (len(scores), -1))
    tied = np.arange(len(table))
    for column in np.nan_to_num(table, nan=-np.inf, neginf=-np.inf).T:
        tied = tied[np.isclose(column[tied], column[tied].max(), rtol=_ROUNDING, atol=0)]
    return int(tied[0])


@dataclass(frozen=True)
class _Tried(Generic[_Setting]):
    setting: _Setting
    by_fold: Array
    score: Array


class Validation(Generic[_Setting]):
    """A search for the setting with the best held-out score.

    ``trial(setting, train, test, start)`` fits to the rows ``train``, and returns its mean score on
    the rows ``test`` together with whatever a later fit can start from. Larger scores are better,
    and in a tuple the later ones break ties. ``start`` comes from the last setting of the same
    path on the same fold, or is None. Folds count by the ``weights`` of their test rows, or alike.
    """

    def __init__(
        self,
        trial: Callable[[_Setting, Array, Array, Any], tuple[Any, Any]],
        folds: Sequence[Fold],
        weights: Array | None,
        run: Run,
        n_jobs: int | None = None,
    ) -> None:
        self._trial, self._folds, self._run, self._n_jobs = trial, folds, run, n_jobs
        self._sizes = None if weights is None else [weights[test].sum() for _, test in folds]
        self.tried: list[_Tried[_Setting]] = []

    def best(self, *paths: Sequence[_Setting], patience: int | None = None) -> _Setting:
        """Try the settings of each path in turn, and return the best of all that were ever tried.

        A path is left once ``patience`` settings in a row have scored below its best. Ties go to
        the earlier call, path and setting. When the time runs out the search ends with what it
        has; with no time or no folds, that is the first setting.
        """
        done: list[list[_Tried[_Setting]]] = [[] for _ in paths]
        starts = [[None] * len(self._folds) for _ in paths]
        for step in range(max(map(len, paths)) if self._folds else 0):
            live = [
                p for p, path in enumerate(paths) if step < len(path) and _rising(done[p], patience)
            ]
            if not live or not self._run.time_left:
                break
            jobs = [
                (paths[p][step], *fold, start)
                for p in live
                for fold, start in zip(self._folds, starts[p], strict=True)
            ]
            results = list(self._run.map_in_time(self._trial, jobs, self._n_jobs))
            if not self._run.time_left:  # Some of these fits were cut short, or never began.
                break
            for p, own in zip(live, np.split(np.arange(len(jobs)), len(live)), strict=True):
                by_fold = np.array([results[j][0] for j in own], dtype=float)
                starts[p] = [results[j][1] for j in own]
                score = np.average(by_fold, axis=0, weights=self._sizes)
                done[p].append(_Tried(paths[p][step], by_fold, score))
        self.tried += [one for path in done for one in path]
        if not self.tried:
            return paths[0][0]
        return self.tried[first_best([one.score for one in self.tried])].setting


def _rising(path: list[_Tried[Any]], patience: int | None) -> bool:
    """Whether one of the last ``patience`` settings is as good as any before."""
    return patience is None or not path or first_best([t.score for t in path[::-1]]) < patience
