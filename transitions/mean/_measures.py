"""The loss that the mean classifier minimises, and the distance between the classes' means."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array

from transitions.core import (
    Axis,
    Run,
    TransitionLike,
    as_samples,
    check_flag,
    check_jobs,
    listing,
    refuse_masked,
    refuse_missing,
)
from transitions.learning import as_sample_weight, canonical, refuse_gaps
from transitions.mean._kernel import Kernel, not_definite, squared_distances
from transitions.mean._rule import ROUNDING
from transitions.mean._sample import Sample, array_checks
from transitions.mean._width import fixed_width


def unhinged_loss(
    y_true: Any, scores: Any, *, labels: Any = None, sample_weight: Any = None
) -> float:
    """The mean of 1 − y·v, for labels y = ±1 and scores v: the hinge loss without its floor.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The labels, of any type.
    scores : array-like of shape (n_samples,) or (n_samples, n_classes)
        One score, positive for the second class; or one for each class against the rest, in which
        case the loss is averaged over the columns.
    labels : sequence, optional
        The classes in order. By default those in ``y_true``, sorted.
    sample_weight : array-like of shape (n_samples,), optional
        The weights of the mean.

    Returns
    -------
    float
        The mean loss, which may be negative.

    Examples
    --------
    >>> import transitions as tr
    >>> tr.mean.unhinged_loss(["no", "yes"], [-0.5, 3.0])
    -0.75
    """
    y = as_samples(y_true, "y_true")
    refuse_masked(scores, "scores")
    v = check_array(scores, ensure_2d=False, dtype=float, input_name="scores")
    refuse_missing(y, "y_true")
    classes = Axis.of(pd.factorize(y, sort=True)[1] if labels is None else labels, None, "labels")
    if len(v) != len(y):
        raise ValueError(f"y_true has {len(y)} labels and scores has {len(v)} rows: give one each.")
    v = v.reshape(len(v), -1)
    if (needed := max(v.shape[1], 2)) != classes.size:
        raise ValueError(
            f"scores is for {needed} classes, but there are {classes.size} "
            f"({listing(classes.keys)}). List them all in labels, and give a column for each."
        )
    indicators = classes.locate(y, "y_true", "labels")[:, None] == np.arange(classes.size)
    signs = np.where(indicators[:, -v.shape[1] :], 1, -1)
    weights = as_sample_weight(sample_weight, len(y))
    return float(np.average(1 - (signs * v).mean(axis=1), weights=weights))


def mmd(
    X: Any,
    y: Any,
    *,
    kernel: Any = "rbf",
    gamma: float | str = "scale",
    degree: int = 3,
    coef0: float = 0.0,
    corruption: TransitionLike = None,
    sample_weight: Any = None,
    squared: bool = False,
    unbiased: bool = False,
    n_jobs: int | None = None,
    time_limit: float | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """The maximum mean discrepancy ‖μ_a − μ_b‖ between every two classes, computed in blocks.

    μ_c is the mean of Φ(x) over class c. The balanced mean classifier of two classes has half
    their MMD as its norm.

    Parameters
    ----------
    X, y : array
        As in :meth:`MeanClassifier.fit`.
    kernel, gamma, degree, coef0 : optional
        As in :class:`MeanClassifier`, but ``gamma`` cannot be searched for.
    corruption : Transition, optional
        With it, the distances are between true classes.
    sample_weight : array of shape (n_samples,), optional
        The weights of the means.
    squared : bool
        Return the squares.
    unbiased : bool
        Leave out the pairs of a point with itself, which inflate the distance. The estimate of
        the square may then be negative, so this needs ``squared=True``.
    n_jobs, time_limit, progress : optional
        As in :class:`MeanClassifier`.

    Returns
    -------
    DataFrame
        Symmetric, with the classes on both sides.

    Examples
    --------
    >>> import transitions as tr
    >>> tr.mean.mmd([[0, 0], [2, 0], [4, 4]], ["a", "a", "b"], kernel="linear")
         a    b
    a  0.0  5.0
    b  5.0  0.0
    """
    squared, unbiased = check_flag(squared, "squared"), check_flag(unbiased, "unbiased")
    check_jobs(n_jobs)
    refuse_gaps(X)
    if unbiased and not squared:
        raise ValueError(
            "unbiased=True estimates the square, which may be negative: add squared=True."
        )
    K = Kernel.of(kernel, degree, coef0)
    K.require_norm()
    X = canonical(check_array(X, input_name="X", **array_checks(kernel)))
    sample = Sample.of(K, X, y, sample_weight, corruption)
    K, X, T = fixed_width(K, gamma, sample), sample.queries(X), sample.dense_targets()

    terms = sample.collapsed() if kernel == "linear" else sample
    with Run("mmd", time_limit, progress) as run:
        products = T.T @ K.sums(terms.points, terms.targets, X, n_jobs, run)
    pairs = np.outer(sample.masses, sample.masses)
    if unbiased:
        products -= T.T @ (T * K.diagonal(sample.points, X)[:, None])
        pairs -= T.T @ T
    sizes = np.abs(T).sum(axis=0)
    empty = (sample.masses <= ROUNDING * sizes) | (np.diag(pairs) <= ROUNDING * sizes**2)
    if empty.any():
        raise ValueError(
            f"y has too little weight on {listing(sample.classes[empty].tolist())} to give a mean. "
            f"Each class needs at least {'two points' if unbiased else 'one point'}."
        )
    gram = products / pairs
    squares = squared_distances((gram + gram.T) / 2)
    if not unbiased:
        if squares.min() < -1e-6 * np.abs(gram).max():
            raise not_definite()
        squares = np.maximum(squares, 0)
    return pd.DataFrame(squares if squared else np.sqrt(squares), sample.classes, sample.classes)
