"""What is known of a problem before it is solved: its size, and a glance at its tables."""

import math
from typing import NamedTuple

import numpy as np

from lp.numerics.types import Array

_PROBES = 8  # parameters that are compared with all the others


class Traits(NamedTuple):
    """They move the time of a method tenfold at one size. All are positive."""

    source_spread: float  # the share of the entries that are far from 0
    target_spread: float
    source_support: float  # the share that a solver can tell from 0
    target_support: float
    source_reach: float  # the mean squared Hellinger distance between two parameters
    target_reach: float
    dimension: float  # about ½ where the parameters lie on a curve, and more where they scatter
    lead: float  # the most by which the target parts two parameters better: small near dominance


class Shape(NamedTuple):
    n: int
    m: int
    k: int
    exact: bool = False
    worst: bool = True
    tol: float = 1e-8
    deciding: bool = False  # whether only the side of a threshold is wanted
    traits: Traits | None = None

    @property
    def size(self) -> int:
        return self.n * self.m * self.k


def _share_above(level: float, T: Array) -> float:
    return int(np.count_nonzero(level < T)) / T.size


def traits(E: Array, F: Array) -> Traits:
    k = E.shape[1]
    count = min(_PROBES, k)
    probes = np.arange(count) * (k - 1) // (count - 1)
    source, target = (1 - roots[:, probes].T @ roots for roots in (np.sqrt(E), np.sqrt(F)))
    distances = source + target
    reach = [float(x.sum()) / x.size + 1e-3 for x in (source, target)]
    distances[np.arange(count), probes] = np.inf
    # Among k points in d dimensions, the nearest is about k^(−2/d) of the mean squared distance.
    nearest = min(max(distances.min(axis=1).sum() / count / sum(reach), 1e-9), 0.8)
    dimension, lead = -math.log(k) / math.log(nearest), float((target - source).max()) + 1e-3
    spreads = _share_above(0.2 / len(E), E), _share_above(0.2 / len(F), F)
    supports = _share_above(1e-9, E), _share_above(1e-9, F)
    return Traits(*spreads, *supports, reach[0], reach[1], dimension, lead)
