"""For an entropy H and each row v of scores, a distribution p that maximises H(p) + p·v."""

import numpy as np

from lp.deficiency.certificate import normalised
from lp.numerics import highs
from lp.numerics.types import Array


def _top_means(scores: Array) -> tuple[Array, Array]:
    """The classes from the highest score down, and (sum of the j top scores − 1) / j for each j."""
    order = np.argsort(-scores, axis=1, kind="stable")
    sums = np.take_along_axis(scores, order, axis=1).cumsum(axis=1)
    return order, (sums - 1) / np.arange(1, scores.shape[1] + 1)


def brier_link(scores: Array) -> Array:
    """H = 1 − ‖p‖², so p is the projection of v / 2 on the simplex."""
    level = _top_means(scores / 2)[1].max(axis=1, keepdims=True)
    return np.maximum(scores / 2 - level, 0)


def zero_one_link(scores: Array) -> Array:
    """H = 1 − max p, so p is uniform on some of the top classes."""
    order, means = _top_means(scores)
    size = means.argmax(axis=1)[:, None] + 1
    return (order.argsort(axis=1) < size) / size


def matrix_link(L: Array, scores: Array) -> Array:
    """H = min_a (Lp)_a, so maximise t + p·v over t ≤ Lp, each row from the basis of the last."""
    actions, k = L.shape
    least = L.min(axis=0)
    unit = (L - least).max() or 1.0
    v = scores + least
    # A class that scores more than the range of the loss below the top one gets no probability.
    v = np.maximum(v - v.max(axis=1, keepdims=True), -2 * unit) / unit
    matrix = np.block([[(L - least) / unit, -np.ones((actions, 1))], [np.ones(k), 0]])
    rows = np.r_[np.zeros(actions), 1], np.r_[np.full(actions, np.inf), 1]
    model = highs.load(np.r_[np.zeros(k), -1], matrix, rows, solver="simplex", presolve="off")
    distinct, where = np.unique(v, axis=0, return_inverse=True)
    p, columns = np.empty_like(distinct), np.arange(k, dtype=np.int32)
    for i, row in enumerate(distinct):
        model.changeColsCost(k, columns, -row)
        p[i] = highs.run(model)[0][:k]
    return normalised(p.T).T[where.ravel()]
