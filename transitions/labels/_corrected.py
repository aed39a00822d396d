"""Losses and targets that are unbiased on corrupted labels."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lp.types import Array
from transitions.core import (
    Axis,
    Loss,
    Transition,
    TransitionLike,
    actions_of,
    as_loss,
    as_sample_weight,
    as_samples,
    as_transition,
    check_choice,
    inputs_of,
    outputs_of,
)
from transitions.labels import _sources, _symbolic
from transitions.labels._reconstruction import METHODS, check_reconstructible, reconstruction, undo


def corrected_loss(
    loss: Any,
    corruption: TransitionLike,
    *,
    method: str = "least_bound",
    convex: bool = False,
    prior: Any = "uniform",
) -> Any:
    """The loss on observed labels whose expectation is the loss on the true label.

    At the observed label o it is Σ_y R[y, o] loss(y), where R is a :func:`reconstruction`.

    Parameters
    ----------
    loss : Loss, sympy matrix or callable
        A matrix ``loss[action, class]``, or a function ``loss(label, prediction)``.
    corruption : Transition or sympy matrix
        From true to observed labels.
    method, convex, prior
        As for :func:`reconstruction`. For a matrix, ``"least_bound"`` minimises the largest
        absolute entry of the result.

    Returns
    -------
    Loss, sympy matrix or callable
        Like ``loss``, with observed labels in place of classes; symbolic if either argument is.
        The function takes one label, or an array of them if ``loss`` gives a value for each.

    Examples
    --------
    >>> import transitions as tr
    >>> noise = tr.channels.binary_flips(0.1, 0.4, labels=[-1, 1])
    >>> tr.corrected_loss(tr.Loss.zero_one(2), noise).matrix
    array([[-0.2,  1.8],
           [ 1.2, -0.8]])
    >>> hinge = tr.corrected_loss(lambda y, score: max(0, 1 - y * score), noise)
    >>> print(hinge(1, -1).round(6))
    3.6
    """
    options: dict[str, Any] = {"method": method, "convex": convex, "prior": prior}
    if not _symbolic.is_symbolic(corruption):
        corruption = as_transition(corruption, "corruption")
    if callable(loss):
        R = reconstruction(corruption, **options)
        if isinstance(corruption, Transition):
            return CorrectedFunction(loss, R, inputs_of(corruption), outputs_of(corruption))
        return CorrectedFunction(loss, np.array(R), Axis(R.rows), Axis(R.cols))
    if _symbolic.is_symbolic(loss) or not isinstance(corruption, Transition):
        return _symbolic_loss(loss, corruption, options)
    loss = as_loss(loss, inputs_of(corruption))
    R = reconstruction(corruption, loss=loss, **options)
    return Loss(loss.matrix @ R, actions=actions_of(loss), parameters=outputs_of(corruption))


def _symbolic_loss(loss: Any, corruption: Any, options: dict[str, Any]) -> Any:
    L, T = _symbolic.as_matrix(loss, "loss"), _symbolic.as_matrix(corruption, "corruption")
    if L.cols != T.cols:
        raise ValueError(f"loss has {L.cols} columns, but corruption has {T.cols} classes.")
    return _symbolic.tidy(L @ reconstruction(T, loss=L, **options))


@dataclass(frozen=True, eq=False)
class CorrectedFunction:
    """``loss(label, ...)`` as an unbiased function of the observed label."""

    loss: Callable[..., Any]
    R: Array = field(repr=False)
    classes: Axis = field(repr=False)
    observed: Axis = field(repr=False)

    def __call__(self, label: Any, *arguments: Any, **options: Any) -> Any:
        label = label[()] if isinstance(label, np.ndarray) and not label.ndim else label
        single = np.isscalar(label) or (isinstance(label, tuple) and label in self.observed.keys)
        found = self.observed.locate([label] if single else label, "y", "the corruption's outputs")
        weights = self.R[:, found]
        total: Any = 0 if single else np.zeros(len(found))
        for y, weight in zip(self.classes.keys, weights, strict=True):
            if single and weight[0]:
                total = total + weight[0] * _finite(self.loss(y, *arguments, **options), y)
            elif weight.any():
                values = self.loss(as_samples([y], "y").repeat(len(found)), *arguments, **options)
                if np.shape(values) != weight.shape:
                    raise ValueError(
                        f"loss must give one value for each of the {len(found)} labels, not their "
                        f"mean or sum; it gave shape {np.shape(values)}."
                    )
                total = total + weight * _finite(np.where(weight != 0, values, 0), y)
        return total


def _finite(values: Any, y: Hashable) -> Any:
    if isinstance(values, float | np.floating | np.ndarray):
        numbers = np.asarray(values)
        if numbers.dtype.kind == "f" and not np.isfinite(numbers).all():
            raise ValueError(
                f"loss is infinite or NaN at class {y!r}, and the correction weighs every class. "
                "Clip the loss, or the probabilities that go into it."
            )
    return values


def corrected_targets(
    y: Any,
    corruption: Any,
    *,
    sources: Any = None,
    method: str = "least_variance",
    convex: bool = True,
    prior: Any = "uniform",
) -> Array:
    """Unbiased stand-ins for the one-hot true labels, for any training framework.

    Weigh the loss at each class by a sample's row. Some entries are negative.

    Parameters
    ----------
    y : sequence of observed labels
    corruption : Transition, or dict of them by source
    sources : sequence, optional
        Each label's key in the dict.
    method, convex, prior
        As for :func:`reconstruction`. By default rows sum to 1, so cross-entropy stays convex.

    Returns
    -------
    array, shape (samples, classes)
        The columns follow the inputs of the corruption, or of the first one that has labels.

    Examples
    --------
    >>> import transitions as tr
    >>> tr.labels.corrected_targets([0, -1], tr.channels.erasure(2, 0.5))
    array([[ 1.5, -0.5],
           [ 0.5,  0.5]])
    """
    check_choice(method, "method", METHODS)
    corruptions = _sources.as_corruptions(corruption)

    def table(source: Hashable) -> Array:
        return undo(corruptions[source], _sources.title(source), method, convex, None, prior)

    return _sources.columns(corruptions, y, sources, table).T.copy()


def clean_accuracy(
    y: Any, predictions: Any, corruption: Any, *, sources: Any = None, sample_weight: Any = None
) -> float:
    """An unbiased estimate of the accuracy on true labels, from the observed labels ``y``.

    It is not clipped, so on few samples it can leave [0, 1]. The predictions must not have been
    fitted to these labels. ``corruption`` and ``sources`` are as for :func:`corrected_targets`.

    >>> import transitions as tr
    >>> noise = tr.channels.symmetric(2, 0.25)
    >>> round(tr.labels.clean_accuracy([0, 0, 0, 1], [0, 0, 0, 0], noise), 6)
    1.0
    """
    corruptions = _sources.as_corruptions(corruption)
    predicted = _sources.classes_of(corruptions).locate(
        predictions, "predictions", "the corruption's inputs"
    )
    if not len(predicted):
        raise ValueError("predictions is empty: the accuracy needs at least one sample.")
    y = _sources.as_per_label(y, len(predicted), "y")
    hits = corrected_targets(y, corruptions, sources=sources)[np.arange(len(y)), predicted]
    return float(np.average(hits, weights=as_sample_weight(sample_weight, len(y))))


def clean_accuracy_scorer(corruption: Any) -> Any:
    """:func:`clean_accuracy` as a scikit-learn scorer, for model selection without clean labels.

    With a dict of corruptions, enable scikit-learn's metadata routing and call
    ``.set_score_request(sources=True)`` on the result.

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

    corruptions = _sources.as_corruptions(corruption)
    for source, T in corruptions.items():  # A search would turn a later error into NaN scores.
        check_reconstructible(T, _sources.title(source))
    return make_scorer(clean_accuracy, corruption=corruptions.get(None, corruptions))
