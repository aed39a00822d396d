"""Features without labels: what the marginal of the outcomes alone can guarantee."""

import heapq
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr

from lp.numerics.types import Array
from transitions.core import (
    Axis,
    Transition,
    TransitionLike,
    as_prior,
    as_transition,
    check_integer,
    check_size,
    indicator,
    inputs_of,
    outputs_of,
)
from transitions.features._problem import encoder_on


def _joint(encoder: TransitionLike, marginal: Any) -> Array:
    """The distribution of feature and outcome."""
    encoder = as_transition(encoder, "encoder")
    return encoder.matrix * as_prior(marginal, inputs_of(encoder), "marginal", over="outcomes")


def _error(joint: Array) -> float:
    return max(1 - float(joint.max(axis=1).sum()), 0.0)


def reconstruction_error(encoder: TransitionLike, marginal: Any = "uniform") -> float:
    """The least probability of guessing the outcome wrongly from its feature.

    For an encoder T and a marginal q this is 1 − Σ_z max_x q[x] T[z,x]. It bounds the deficiency
    of the features for every experiment and prior whose outcomes have that marginal.

    Parameters
    ----------
    encoder : Transition, shape (features, outcomes)
    marginal : "uniform", vector, Series or dict
        The distribution of the outcomes.

    Returns
    -------
    float

    Examples
    --------
    >>> import transitions as tr
    >>> round(tr.features.reconstruction_error([[1, 1, 0], [0, 0, 1]], [0.15, 0.45, 0.4]), 6)
    0.15
    """
    return _error(_joint(encoder, marginal))


def entropy_bound(encoder: TransitionLike, marginal: Any = "uniform") -> float:
    """The bound 1 − exp(−H(X|Z)) on the reconstruction error, with the entropy in nats.

    Infomax lowers H(X|Z), and an autoencoder trained by log loss lowers an upper bound on it.

    Parameters
    ----------
    encoder : Transition, shape (features, outcomes)
    marginal : "uniform", vector, Series or dict
        The distribution of the outcomes.

    Returns
    -------
    float

    Examples
    --------
    >>> import transitions as tr
    >>> round(tr.features.entropy_bound([[1, 1, 0], [0, 0, 1]], [0.15, 0.45, 0.4]), 4)
    0.2864
    """
    joint = _joint(encoder, marginal)
    equivocation = entr(joint).sum() - entr(joint.sum(axis=1)).sum()
    return float(-np.expm1(-equivocation)) if equivocation > 0 else 0.0


def stacked_bound(encoders: Iterable[TransitionLike], marginal: Any = "uniform") -> float:
    """A bound on the reconstruction error of encoders applied in turn, first to last.

    It is the sum of the layers' errors, each under the marginal of its own input, so it can be
    lowered one layer at a time. It may exceed 1.

    Parameters
    ----------
    encoders : list of Transitions
    marginal : "uniform", vector, Series or dict
        The distribution of the outcomes.

    Returns
    -------
    float

    Examples
    --------
    >>> import transitions as tr
    >>> layers = [[[1, 1, 0], [0, 0, 1]], [[1, 1]]]
    >>> round(tr.features.stacked_bound(layers, [0.15, 0.45, 0.4]), 6)
    0.55
    """
    if not isinstance(encoders, Iterable) or not (encoders := list(encoders)):
        raise ValueError("encoders must be a list of one or more transitions, the first one first.")
    layers = [as_transition(layer, f"encoders[{i}]") for i, layer in enumerate(encoders)]
    axis, bound = inputs_of(layers[0]), 0.0
    q = as_prior(marginal, axis, "marginal", over="outcomes")
    for i, layer in enumerate(layers):
        joint = encoder_on(axis, layer, f"encoders[{i}]") * q
        bound += _error(joint)
        axis, q = outputs_of(layer), joint.sum(axis=1)
    return bound


def generic_features(marginal: Any, n_features: int) -> Transition:
    """An encoder with the least reconstruction error, over all encoders with ``n_features``.

    It keeps the likeliest outcomes apart. Where the others go does not change the error; each
    joins the least likely feature so far, which keeps the entropy bound low.

    Parameters
    ----------
    marginal : vector, Series or dict
        The distribution of the outcomes.
    n_features : int
        It is cut to the number of outcomes.

    Returns
    -------
    Transition

    Examples
    --------
    >>> import transitions as tr
    >>> tr.features.generic_features([0.15, 0.45, 0.4], 2).matrix
    array([[0., 1., 0.],
           [1., 0., 1.]])
    """
    marginal = pd.Series(marginal) if isinstance(marginal, dict) else marginal
    if np.ndim(marginal) != 1:
        raise ValueError(f"marginal must list each outcome's probability; got {marginal!r:.60}.")
    keys = marginal.index if isinstance(marginal, pd.Series) else None
    outcomes = Axis.of(keys, len(marginal), "marginal")
    q = as_prior(marginal, outcomes, "marginal", over="outcomes")
    z = min(check_integer(n_features, "n_features"), len(q))
    check_size(z * len(q), "The encoder", "Lower n_features.")
    labels, masses = np.empty(len(q), dtype=np.intp), [(0.0, feature) for feature in range(z)]
    for x in np.argsort(-q, kind="stable"):
        mass, feature = masses[0]
        labels[x] = feature
        heapq.heapreplace(masses, (mass + q[x], feature))
    return indicator(labels, outcomes, Axis(z, None, "feature"))
