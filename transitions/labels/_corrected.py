"""Losses and targets that are unbiased on corrupted labels."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lp.numerics.types import Array
from transitions.core import (
    Axis,
    Loss,
    Transition,
    TransitionLike,
    actions_of,
    as_loss,
    as_samples,
    as_transition,
    check_choice,
    check_flag,
    inputs_of,
    outputs_of,
    prior_both_ways,
    symbolic_prior,
)
from transitions.labels import _symbolic
from transitions.labels._canonical import CanonicalLoss, is_tensor, positions
from transitions.labels._reconstruction import (
    METHODS,
    check_reconstructible,
    reconstruction,
    undo,
)
from transitions.learning import as_corruptions, label_columns, source_title

_EXACT_UNASKED = 1000  # entries of the corruption, up to which rationals cost little


def corrected_loss(
    loss: Any,
    corruption: TransitionLike,
    *,
    method: str | None = None,
    convex: bool | None = None,
    prior: Any = "uniform",
    exact: bool | None = None,
    time_limit: float | None = None,
    progress: bool = True,
) -> Any:
    """The loss on observed labels whose expectation is the loss on the true label.

    At the observed label o it is Σ_y R[y, o] loss(y), where R is a :func:`reconstruction`.

    Parameters
    ----------
    loss : Loss, sympy matrix or callable
        A matrix ``loss[action, class]``, or a function ``loss(label, prediction)``, such as
        a :func:`~transitions.labels.canonical_loss`.
    corruption : Transition or sympy matrix
        From true to observed labels.
    method : str, optional
        As for :func:`reconstruction`. For a matrix, ``"least_bound"`` minimises the largest
        absolute entry of the result.
    convex : bool, optional
        Whether the columns of R must sum to 1. By default they must for a canonical loss, which
        then stays convex.
    prior : "uniform" or distribution over the classes
        The frequencies under which the variance is taken.
    exact : bool, optional
        Whether to work in rationals. By default a matrix does if all the input is rational and the
        corruption has at most 1,000 entries.
    time_limit : float, optional
        Seconds for the linear program. Past them the result is valid but not least, with a warning.
    progress : bool
        Whether a long run shows a bar.

    Returns
    -------
    Loss, sympy matrix or callable
        Like ``loss``, with observed labels in place of classes; symbolic if either argument is.
        The function takes one label, or an array of them if ``loss`` gives a value for each.
        Labels and values may be torch tensors, whose gradients are kept.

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
    if isinstance(loss, str):
        raise ValueError(f"loss must be a matrix or a function, such as canonical_loss({loss!r}).")
    convex = isinstance(loss, CanonicalLoss) if convex is None else convex
    options: dict[str, Any] = {"method": method, "convex": convex, "prior": prior}
    options |= {"time_limit": time_limit, "progress": progress}
    T, symbolic = as_transition(corruption, "corruption"), _symbolic.wants_sympy(corruption)
    classes, observed = inputs_of(T), outputs_of(T)
    if isinstance(loss, CanonicalLoss):
        R = reconstruction(T, exact=check_flag(exact, "exact"), **options)
        return loss._corrected(R.astype(float), classes, observed)
    if callable(loss):
        R = reconstruction(
            corruption if symbolic else T, exact=check_flag(exact, "exact"), **options
        )
        return CorrectedFunction(loss, np.array(R), classes, observed)
    if symbolic or _symbolic.wants_sympy(loss):
        L, entries = (
            _symbolic.loss_entries(loss, classes),
            _symbolic.corruption_entries(corruption, T),
        )
        options["prior"] = symbolic_prior(prior, classes, "prior", over="classes")
        R = reconstruction(entries, loss=L, **options)
        return _symbolic.as_sympy(_symbolic.product(L, np.array(R)))
    loss = as_loss(loss, classes)
    if exact is None and (exact := _is_cheap_exactly(loss, T, prior)):
        check_reconstructible(T, "corruption")
    R = reconstruction(T, loss=loss, exact=False if exact is None else exact, **options)
    corrected = _symbolic.product(loss.fractions, R) if exact else loss.matrix @ R
    return Loss(corrected, actions=actions_of(loss), parameters=observed)


def _is_cheap_exactly(loss: Loss, corruption: Transition, prior: Any) -> bool:
    c, k = corruption.shape
    small = c * k <= _EXACT_UNASKED and c * loss.shape[0] <= 10 * _EXACT_UNASKED
    weights = prior_both_ways(prior, inputs_of(corruption), over="classes")[1]
    return small and loss.is_exact and corruption.is_exact and weights is not None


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

    Weigh the loss at each class by a sample's row. Some entries are negative, so a flexible model
    can drive that loss down without bound: train one with :func:`likelihoods` instead.

    Parameters
    ----------
    y : sequence of labels
        As observed.
    corruption : Transition, or dict of them by source
        From true to observed labels.
    sources : sequence, optional
        Each label's key in the dict.
    method : str
        As for :func:`reconstruction`.
    convex : bool
        Whether rows must sum to 1, which keeps cross-entropy convex.
    prior : "uniform" or distribution over the classes
        The frequencies under which the variance is taken.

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
    corruptions, convex = as_corruptions(corruption), check_flag(convex, "convex")

    def table(source: Hashable) -> Array:
        return undo(corruptions[source], source_title(source), method, convex, None, prior)

    return label_columns(corruptions, y, sources, table).T.copy()


@dataclass(frozen=True, eq=False)
class CorrectedFunction:
    """Σ_y R[y, label] loss(y, ...). The loss gets classes in the form that the label came in."""

    loss: Callable[..., Any]
    R: Array = field(repr=False)
    classes: Axis = field(repr=False)
    observed: Axis = field(repr=False)

    def __call__(self, label: Any, *arguments: Any, **options: Any) -> Any:
        found, single = positions(label, self.observed, "the corruption's outputs")
        total: Any = 0
        for y, weights in zip(self.classes.keys, self.R[:, found], strict=True):
            if single and not weights.any():
                continue
            if is_tensor(label):
                truth = label.new_full(label.shape, y)
            else:
                truth = y if single else as_samples([y], "y").repeat(len(found))
            values = self.loss(truth, *arguments, **options)
            term = weights[0] * _finite(values, y) if single else _weighed(values, weights, y)
            total = total + term
        return total


def _weighed(values: Any, weights: Array, y: Hashable) -> Any:
    """The product, in which a weight of 0 cancels an infinite loss."""
    if (shape := tuple(np.shape(values))) != weights.shape:
        raise ValueError(
            f"loss must give one value for each of the {len(weights)} labels, not their mean or "
            f"sum; it gave shape {shape}."
        )
    if is_tensor(values):
        values = values if values.is_floating_point() else values.float()
        factors = values.new_tensor(weights)
        return factors * _finite(values.where(factors != 0, 0), y)
    library = values.__array_namespace__() if hasattr(values, "__array_namespace__") else np
    return _finite(library.where(weights != 0, values, 0), y) * weights


def _finite(values: Any, y: Hashable) -> Any:
    if is_tensor(values):
        finite = values.isfinite().all()
    else:
        floats = isinstance(values, float | np.floating | np.ndarray)
        finite = not floats or np.asarray(values).dtype.kind != "f" or np.isfinite(values).all()
    if not finite:
        raise ValueError(
            f"loss is infinite or NaN at class {y!r}, and the correction weighs every class. "
            "Clip the loss, or the probabilities that go into it."
        )
    return values
