"""Partitions to start a search from. Each takes the joint distribution P[x,θ] and gives labels."""

import warnings

import numpy as np
from scipy.spatial.distance import cdist

from lp.certificate import merge_rows
from lp.features.partitions import MergeCost, merge_greedily
from lp.types import Array

_MOST_MERGED = 2000  # Merging takes n² memory, so more outcomes are first gathered into _GATHERED.
_GATHERED = 1000


def _posteriors(P: Array) -> Array:
    return P / P.sum(axis=1, keepdims=True)


def _nearest(P: Array, centres: Array) -> Array:
    return cdist(_posteriors(P), _posteriors(centres), "cityblock").argmin(axis=1)


def _drawn(P: Array, size: int, rng: np.random.Generator) -> Array:
    """Distinct outcomes, drawn by their probabilities."""
    keys = np.log(P.sum(axis=1)) + rng.gumbel(size=len(P))
    return P[np.argsort(-keys)[:size]]


def merging_error(row: Array, rows: Array) -> Array:
    """The error of merging two outcomes and then splitting them by their probabilities."""
    mass, masses = row.sum(), rows.sum(axis=1)
    share = (mass / (mass + masses))[:, None]
    return np.abs(row - share * (row + rows)).sum(axis=1)


def merging(P: Array, z: int, rng: np.random.Generator, cost: MergeCost = merging_error) -> Array:
    """Merge the cheapest pair, again and again."""
    if len(P) <= _MOST_MERGED:
        return merge_greedily(P, z, cost)
    gathered = np.unique(_nearest(P, _drawn(P, max(z, _GATHERED), rng)), return_inverse=True)[1]
    return merge_greedily(merge_rows(P, gathered), z, cost)[gathered]


def clustering(P: Array, z: int, rng: np.random.Generator) -> Array:
    """k-means on the posteriors, each weighted by its outcome's probability."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Fewer than z clusters will do.
        model = KMeans(z, n_init=3, random_state=int(rng.integers(2**31)))
        return model.fit_predict(_posteriors(P), sample_weight=P.sum(axis=1))


def scattered(P: Array, z: int, rng: np.random.Generator) -> Array:
    """A random partition: any at all, or the cells around random outcomes."""
    return rng.permutation(len(P)) % z if rng.random() < 0.5 else _nearest(P, _drawn(P, z, rng))


def reseeded(P: Array, T: Array, rng: np.random.Generator) -> Array:
    """Give up one feature of the encoder T, and found another at a random outcome."""
    centres = T @ P
    replaced = centres.sum(axis=1) == 0
    replaced[rng.integers(len(T))] = True
    centres[replaced] = _drawn(P, replaced.sum(), rng)
    return _nearest(P, centres)
