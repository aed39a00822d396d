"""What an observed label says about the true one."""

import contextlib
from collections.abc import Hashable
from typing import Any

import numpy as np

from lp.numerics.types import Array
from transitions.core import (
    Axis,
    as_samples,
    check_size,
    listing,
    resolution,
    trusted,
)
from transitions.labels._estimation import read_probabilities, tally
from transitions.labels._reconstruction import check_reconstructible
from transitions.labels._softmax import softmax
from transitions.learning import (
    Corruptions,
    as_corruptions,
    as_per_label,
    classes_of,
    face_value,
    factorized,
    label_columns,
    split_by_source,
)


def likelihoods(y: Any, corruption: Any, *, sources: Any = None) -> Array:
    """The probability of each observed label under each true class: its row of the corruption.

    With them the forward loss of any model is ``-logsumexp(log_softmax(scores) + log(rows))``.

    Parameters
    ----------
    y : sequence of labels
        As observed.
    corruption : Transition, or dict of them by source
        From true to observed labels. It need not be invertible.
    sources : sequence, optional
        Each label's key in the dict.

    Returns
    -------
    array, shape (samples, classes)
        The columns follow the inputs of the corruption, or of the first one that has labels.

    Examples
    --------
    >>> import transitions as tr
    >>> tr.labels.likelihoods([0, -1], tr.channels.erasure(2, 0.25))
    array([[0.75, 0.  ],
           [0.25, 0.25]])
    """
    return _rows(as_corruptions(corruption), as_samples(y, "y"), sources).T.copy()


def _rows(corruptions: Corruptions, y: Array, sources: Any, counted: Any = True) -> Array:
    """Classes × samples. A label that cannot occur is refused, unless it does not count."""
    size = len(y) * classes_of(corruptions).size
    check_size(size, "A row for each label", "Take the labels in batches.")
    rows = label_columns(corruptions, y, sources, lambda source: corruptions[source].matrix.T)
    impossible = ~rows.any(axis=0)
    if (refused := impossible & counted).any():
        raise impossible_label(y[refused].tolist()[0], "y")
    return rows + impossible


def impossible_label(label: Any, name: str) -> ValueError:
    return ValueError(
        f"{name} has {label!r}, which the corruption gives probability 0 under every class. "
        "Drop those samples, or smooth the corruption."
    )


def check_identifying(corruptions: Corruptions) -> None:
    """Refuse sources that do not tell the classes apart even together."""
    pooled = np.vstack([T.matrix for T in corruptions.values()]) / len(corruptions)
    epsilon = max(resolution(T) for T in corruptions.values())
    together = trusted(pooled, Axis(pooled.shape[1]), Axis(len(pooled)), epsilon=epsilon)
    check_reconstructible(together, "corruption")


def identifying_rows(corruptions: Corruptions, y: Array, sources: Any, weights: Array) -> Array:
    """The likelihoods as classes × samples, once the sources are seen to identify the classes."""
    rows = _rows(corruptions, y, sources, weights > 0)
    used = split_by_source(corruptions, sources, len(y))
    check_identifying({source: corruptions[source] for source in used})
    return rows


def believed(corruptions: Corruptions, y: Array, sources: Any) -> Array:
    """Classes × samples: 1 at the class that a label names, if it names one."""

    def table(source: Hashable) -> Array:
        named = face_value(corruptions[source])
        return np.zeros(corruptions[source].shape[::-1]) if named is None else named

    return label_columns(corruptions, y, sources, table)


def pooled_targets(corruptions: Corruptions, y: Array, sources: Any, rows: Array) -> Array:
    """Unbiased stand-ins for the one-hot true labels, from their likelihoods ``rows``.

    They undo the sources together, so none need be reconstructible alone.
    """
    confusion = np.zeros((len(rows), len(rows)))
    for source, where in split_by_source(corruptions, sources, len(y)).items():
        T = corruptions[source].matrix
        confusion += len(where) / len(y) * (T.T / np.maximum(T.sum(axis=1), 1e-300)) @ T
    return np.linalg.lstsq(confusion, rows / rows.sum(axis=0))[0]


def posterior(
    y: Any, probabilities: Any, corruption: Any, *, sources: Any = None, groups: Any = None
) -> Array:
    """The probability of each true class, given a sample's features and its observed label.

    One minus its value at the label is the chance that the label is wrong.

    Parameters
    ----------
    y : sequence of labels
        As observed.
    probabilities : array or DataFrame, shape (samples, classes)
        Of the true class, from a model that was not fitted to these samples, such as a
        cross-validated :class:`NoiseCorrectedClassifier`. A DataFrame's columns match by label,
        and an array is taken only if the inputs of the corruption are in sorted order.
    corruption : Transition, or dict of them by source
        From true to observed labels.
    sources : sequence, optional
        Each label's key in the dict.
    groups : sequence, optional
        The item that each label is about. An item's labels are pooled, as independent given its
        class, and its rows of ``probabilities`` are averaged.

    Returns
    -------
    array, shape (samples, classes)
        The columns follow the inputs of the corruption, or of the first one that has labels.

    Examples
    --------
    >>> import transitions as tr
    >>> noise = tr.channels.symmetric(2, 0.2)
    >>> tr.labels.posterior([0, 0], [[0.5, 0.5], [0.05, 0.95]], noise).round(3)
    array([[0.8  , 0.2  ],
           [0.174, 0.826]])
    """
    corruptions = as_corruptions(corruption)
    P, columns = read_probabilities(probabilities)
    P = P[_column_order(classes_of(corruptions), columns)]
    y = as_per_label(y, P.shape[1], "y")
    with np.errstate(divide="ignore"):
        evidence = np.log(_rows(corruptions, y, sources))
    item = np.arange(len(y))
    if groups is not None:
        item, names = factorized(groups, len(y), "groups")
        P, evidence = (tally(item, len(names), A).T for A in (P, evidence))
        if (clash := np.isinf(evidence).all(axis=0)).any():
            raise ValueError(
                f"The labels of group {names[clash.argmax()]!r} rule out every class between "
                "them. Smooth the corruption, or drop that group."
            )
    # A label can overrule a model's 0, but nothing overrules the corruption's.
    return softmax(np.log(np.maximum(P, 1e-300)) + evidence)[1].T[item]


def _column_order(classes: Axis, columns: Axis) -> Array:
    if classes.labels is None and set(columns.keys) == set(classes.keys):
        classes = Axis(classes.size, tuple(classes.keys))
    if columns.labels is None and classes.labels:
        with contextlib.suppress(TypeError):  # The labels have no order.
            if list(classes.labels) != sorted(classes.labels):  # type: ignore[type-var]
                raise ValueError(
                    f"The columns of probabilities may be {listing(classes.labels)}, as in the "
                    "corruption, or sorted, as predict_proba gives them. Name them, as in "
                    "pd.DataFrame(probabilities, columns=model.classes_)."
                )
    return classes.order_of(columns, "the classes", "the columns of probabilities")
