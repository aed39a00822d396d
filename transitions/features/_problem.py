"""A user's experiment and prior, as the arrays that the searches work on."""

from functools import cached_property
from typing import Any

import numpy as np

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
    resolution,
    sufficient_classes,
    trusted,
)
from transitions.core.observed import or_observed

_LARGEST = 20_000_000  # outcomes × features × parameters


class FeatureProblem:
    """``E`` and ``prior`` keep only the parameters and the outcomes that the prior lets occur."""

    def __init__(self, experiment: TransitionLike, prior: Any) -> None:
        self.experiment = as_transition(experiment, "experiment")
        self.full_prior = as_prior(or_observed(prior, self.experiment), inputs_of(self.experiment))
        self.parameters = self.full_prior > 1e-15
        self.prior = self.full_prior[self.parameters]
        E = self.experiment.matrix[:, self.parameters]
        self.outcomes = E @ self.prior > 0
        self.E = E[self.outcomes]
        self.joint = self.E * self.prior

    @cached_property
    def sufficient(self) -> Array:
        """Each outcome's value of the minimal sufficient statistic."""
        n, k = self.E.shape
        return sufficient_classes(
            trusted(self.E, Axis(k), Axis(n), epsilon=resolution(self.experiment))
        )

    def n_features(self, value: Any, name: str = "n_features") -> int:
        """Check the user's number of features. More than one for each outcome add nothing."""
        z = min(check_integer(value, name), len(self.outcomes))
        what = f"Learning {z} features of {len(self.E)} outcomes and {len(self.prior)} parameters"
        check_size(self.E.size * z, what, f"Lower {name}, or bin the outcomes.", _LARGEST)
        return z

    def read_encoder(self, encoder: TransitionLike, name: str) -> Array:
        """A user's encoder, on the outcomes that occur."""
        return encoder_on(outputs_of(self.experiment), encoder, name)[:, self.outcomes]

    def encoder(self, T: Array, z: int) -> Transition:
        """T on all the outcomes, with z features in the order of their first outcomes."""
        T = T[np.argsort(_first_outcomes(T), kind="stable")]
        full = np.zeros((z, len(self.outcomes)))
        full[: len(T), self.outcomes] = T
        full[0, ~self.outcomes] = 1
        axes = outputs_of(self.experiment), Axis(z, None, "feature")
        return indicator(full.argmax(axis=0), *axes) if is_partition(full) else trusted(full, *axes)


def _first_outcomes(T: Array) -> Array:
    likeliest = T.argmax(axis=0) == np.arange(len(T))[:, None]
    return np.where(likeliest.any(axis=1), likeliest.argmax(axis=1), T.shape[1] + ~T.any(axis=1))


def is_partition(T: Array) -> bool:
    return bool(((T == 0) | (T == 1)).all())


def encoder_on(outcomes: Axis, encoder: TransitionLike, name: str) -> Array:
    """The matrix of a user's argument ``name``, with its columns in the order of ``outcomes``."""
    encoder = as_transition(encoder, name)
    return encoder.matrix[
        :, outcomes.order_of(inputs_of(encoder), "the outcomes", f"the inputs of {name}")
    ]
