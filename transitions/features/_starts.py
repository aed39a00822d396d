"""Partitions to start a search from. Each takes the joint distribution P[x,θ] and gives labels."""

import numpy as np
from scipy.spatial.distance import cdist

from lp.deficiency.certificate import blocks, merge_rows
from lp.features.partitions import MergeCost, merge_greedily
from lp.numerics.clock import Clock
from lp.numerics.types import Array

_MOST_MERGED = 2000  # Merging takes n² memory, so more outcomes are first gathered into _GATHERED.
_GATHERED = 1000


def _posteriors(P: Array) -> Array:
    return P / P.sum(axis=1, keepdims=True)


def _nearest(P: Array, centres: Array) -> Array:
    near = _posteriors(centres)
    parts = (_posteriors(P[rows]) for rows in blocks(len(P), len(near)))
    return np.concatenate([cdist(part, near, "cityblock").argmin(axis=1) for part in parts])


def _drawn(P: Array, size: int, rng: np.random.Generator) -> Array:
    """Distinct outcomes, drawn by their probabilities."""
    keys = np.log(P.sum(axis=1)) + rng.gumbel(size=len(P))
    return P[np.argsort(-keys)[:size]]


def merging_error(row: Array, rows: Array) -> Array:
    """The error of merging two outcomes and then splitting them by their probabilities."""
    mass, masses = row.sum(), rows.sum(axis=1)
    share = (mass / (mass + masses))[:, None]
    return np.abs(row - share * (row + rows)).sum(axis=1)


def merging(
    P: Array, z: int, rng: np.random.Generator, clock: Clock, cost: MergeCost = merging_error
) -> Array:
    """Merge the cheapest pair, again and again."""
    if len(P) <= _MOST_MERGED:
        return merge_greedily(P, z, cost, clock)
    gathered = np.unique(cells(P, max(z, _GATHERED), rng), return_inverse=True)[1]
    return merge_greedily(merge_rows(P, gathered), z, cost, clock)[gathered]


def clustering(P: Array, z: int, rng: np.random.Generator, clock: Clock) -> Array:
    """k-means on the posteriors, each weighted by its outcome's probability."""
    from sklearn.cluster import KMeans

    # KMeans warns if it cannot tell z points apart, and silencing that would silence all threads.
    points, alike = np.unique(_posteriors(P).round(6), axis=0, return_inverse=True)
    if len(points) <= z or not clock.time_left:
        return alike.ravel() % z
    rounds = int(min(300, 1 + 2e8 * clock.time_left / points.size / z))
    model = KMeans(z, n_init=3, max_iter=rounds, random_state=int(rng.integers(2**31)))
    weights = np.bincount(alike.ravel(), P.sum(axis=1))
    return model.fit_predict(points, sample_weight=weights.clip(1e-9))[alike.ravel()]


def cells(P: Array, z: int, rng: np.random.Generator) -> Array:
    """The cells around random outcomes."""
    return _nearest(P, _drawn(P, z, rng))


def scattered(P: Array, z: int, rng: np.random.Generator) -> Array:
    """A random partition: any at all, or the cells around random outcomes."""
    return rng.permutation(len(P)) % z if rng.random() < 0.5 else cells(P, z, rng)


def reseeded(P: Array, T: Array, rng: np.random.Generator) -> Array:
    """Give up one feature of the encoder T, and found another at a random outcome."""
    centres = T @ P
    replaced = centres.sum(axis=1) == 0
    replaced[rng.integers(len(T))] = True
    centres[replaced] = _drawn(P, replaced.sum(), rng)
    return _nearest(P, centres)
