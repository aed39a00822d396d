"""The accuracy on true labels, estimated from corrupted ones."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from lp.numerics.types import Array
from transitions.core import AccuracyWarning, listing, warn
from transitions.labels._reconstruction import (
    check_reconstructible,
    rank,
    undo,
)
from transitions.learning import (
    Corruptions,
    as_corruptions,
    as_per_label,
    as_sample_weight,
    classes_of,
    label_columns,
    source_title,
    split_by_source,
)


def clean_accuracy(
    y: Any, predictions: Any, corruption: Any, *, sources: Any = None, sample_weight: Any = None
) -> float:
    """An unbiased estimate of the accuracy on true labels, from the observed labels ``y``.

    It is not clipped, so on few samples it can leave [0, 1]. The predictions must not have been
    fitted to these labels.

    Parameters
    ----------
    y, predictions : sequence of labels
        The observed labels, and the predicted classes.
    corruption : Transition, or dict of them by source
        A source that cannot be undone is left out, with a warning that names it.
    sources : sequence, optional
        Each label's key in the dict.
    sample_weight : array, optional
        The weight of each label.

    Returns
    -------
    float
        The estimate.

    Examples
    --------
    >>> import transitions as tr
    >>> noise = tr.channels.symmetric(2, 0.25)
    >>> round(tr.labels.clean_accuracy([0, 0, 0, 1], [0, 0, 0, 0], noise), 6)
    1.0
    """
    corruptions = as_corruptions(corruption)
    predicted = classes_of(corruptions).locate(
        predictions, "predictions", "the corruption's inputs"
    )
    if not len(predicted):
        raise ValueError("predictions is empty: the accuracy needs at least one sample.")
    y = as_per_label(y, len(predicted), "y")
    weights = as_sample_weight(sample_weight, len(y))
    places = split_by_source(corruptions, sources, len(y))
    usable = _usable({source: corruptions[source] for source in places})

    def table(source: Hashable) -> Array:
        T = corruptions[source]
        if source not in usable:
            return np.zeros(T.shape[::-1])
        return undo(T, source_title(source), "least_variance", convex=True)

    hits = label_columns(corruptions, y, sources, table)[predicted, np.arange(len(y))]
    kept = np.concatenate([places[source] for source in usable])
    return float(np.average(hits[kept], weights=as_sample_weight(weights[kept], len(kept))))


def _usable(corruptions: Corruptions) -> Corruptions:
    """Those that can be undone, of which there must be one."""
    usable = {source: T for source, T in corruptions.items() if rank(T)[0] == T.shape[1]}
    if not usable:
        source, T = next(iter(corruptions.items()))
        check_reconstructible(T, source_title(source))
    if left_out := [source for source in corruptions if source not in usable]:
        warn(
            f"The labels from {listing(left_out)} are left out of the accuracy, since the "
            "corruption of such a source cannot be undone.",
            AccuracyWarning,
        )
    return usable


def clean_accuracy_scorer(corruption: Any) -> Any:
    """:func:`clean_accuracy` as a scikit-learn scorer, for model selection without clean labels.

    With a dict of corruptions, enable scikit-learn's metadata routing and call
    ``.set_score_request(sources=True)`` on the result.

    Parameters
    ----------
    corruption : Transition, or dict of them by source
        From true to observed labels.

    Returns
    -------
    callable
        For the ``scoring`` argument of a search.

    Examples
    --------
    >>> import transitions as tr
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.model_selection import cross_val_score
    >>> X, y = load_iris(return_X_y=True)
    >>> noise = tr.channels.erasure(3, 0.3)
    >>> scorer = tr.labels.clean_accuracy_scorer(noise)
    >>> model = tr.NoiseCorrectedClassifier(noise)
    >>> print(cross_val_score(model, X, noise.sample(y, rng=0), scoring=scorer).mean() > 0.85)
    True
    """
    from sklearn.metrics import make_scorer

    corruptions = as_corruptions(corruption)
    _usable(corruptions)  # A search would turn a later error into NaN scores.
    return make_scorer(clean_accuracy, corruption=corruptions.get(None, corruptions))
