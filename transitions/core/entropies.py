"""Entropies. That of a loss is its least expected value H(p) under a distribution p.

A Bayes risk is the mean entropy of the posterior. A proper loss scores a forecast of the parameter,
and is least in expectation when the forecast is p itself, so it is known by its entropy alone.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lp.deficiency.certificate import blocks
from lp.numerics.types import Array
from transitions.core._axis import Axis
from transitions.core._loss import Loss, as_loss
from transitions.core._numbers import fractions, rational

_TINY = 1e-300  # It stands for a probability of 0 where a function gives no number at 0 itself.


class Entropy:
    """A concave function of a distribution. Called on an array, it works along the last axis."""

    def __call__(self, p: Array) -> Array:
        raise NotImplementedError

    def shares(self, joint: Array) -> Array:
        """What each row of a joint distribution of outcome and parameter adds to the Bayes risk."""
        mass = joint.sum(axis=-1)
        shares, occurs = np.zeros_like(mass), mass > 0
        shares[occurs] = mass[occurs] * self(joint[occurs] / mass[occurs][:, None])
        return shares


class ProperLoss(Entropy):
    """An entropy whose actions are forecasts."""

    accuracy = 1e-8  # to which a minimax risk is sought, as a share of the entropy's range

    def losses(self, p: Array) -> Array:
        """For each row of p as the forecast, the loss at each parameter."""
        raise NotImplementedError


class LogLoss(ProperLoss):
    """The loss −ln p[θ], whose entropy is Shannon's."""

    def __call__(self, p: Array) -> Array:
        from scipy.special import entr

        if p.dtype == object:
            raise ValueError("The risk of log loss is not rational. Use exact=False.")
        return entr(p).sum(axis=-1)

    def losses(self, p: Array) -> Array:
        with np.errstate(divide="ignore"):
            return 0 - np.log(p)


class BrierLoss(ProperLoss):
    """The squared distance from the forecast to the indicator of θ, whose entropy is 1 − ‖p‖²."""

    def __call__(self, p: Array) -> Array:
        return (p * (1 - p)).sum(axis=-1)

    def losses(self, p: Array) -> Array:
        return 1 - 2 * p + (p**2).sum(axis=-1, keepdims=True)


@dataclass(frozen=True)
class MatrixEntropy(Entropy):
    """The least of the actions' expected losses."""

    L: Array

    def __call__(self, p: Array) -> Array:
        rows = p.reshape(-1, p.shape[-1])
        least = np.empty(len(rows))
        for part in blocks(len(rows), len(self.L)):
            least[part] = (self.L @ rows[part].T).min(axis=0)
        return least.reshape(p.shape[:-1])

    def shares(self, joint: Array) -> Array:
        return self(joint)


@dataclass(frozen=True)
class FunctionEntropy(ProperLoss):
    """A user's function of one posterior, which they gave as the argument ``name``."""

    function: Callable[[Array], Any]
    name: str
    accuracy = 1e-5  # since its losses are differences

    def __call__(self, p: Array) -> Array:
        one = self._exactly if p.dtype == object else self._in_floats
        with np.errstate(all="ignore"):
            values = [one(row) for row in p.reshape(-1, p.shape[-1])]
        return np.array(values, p.dtype).reshape(p.shape[:-1])

    def _exactly(self, p: Array) -> Any:
        if (value := rational(self.function(fractions(p)))) is None:
            raise ValueError(f"{self.name} does not keep Fractions exact. Use exact=False.")
        return value

    def _in_floats(self, p: Array) -> float:
        for point in (p.copy(), np.maximum(p, _TINY)):  # The second is the limit of 0 · log 0.
            try:
                value = self.function(point)
            except (ValueError, ZeroDivisionError):
                if point.all():
                    raise
                continue
            if np.ndim(value):
                raise ValueError(f"{self.name} must give one number; it gave {value!r:.60}.")
            if math.isfinite(value):
                return float(value)
        raise ValueError(f"{self.name} must be finite, but is {value} at the posterior {p}.")

    def losses(self, p: Array) -> Array:
        """The gradient of ``shares``, by differences that keep to its domain."""
        losses = np.empty_like(p)
        for i, direction in enumerate(np.eye(p.shape[1])):
            ahead = 1e-4 * p[:, [i]] + 1e-9
            behind = np.minimum(ahead, p[:, [i]])
            rise = self.shares(p + ahead * direction) - self.shares(p - behind * direction)
            losses[:, i] = rise / (ahead + behind)[:, 0]
        return losses

    def check_concave(self, k: int) -> None:
        """Try midpoints of chords. That catches a wrong sign, and proves nothing."""
        rng = np.random.default_rng(0)
        first, second = (rng.dirichlet(np.full(k, spread), 32) for spread in (0.3, 3))
        try:
            ends, middles = (self(first) + self(second)) / 2, self((first + second) / 2)
        except TypeError as error:
            raise ValueError(
                f"{self.name} must be an entropy: a function from one posterior to a number. "
                f"Calling it so gave: {error}"
            ) from error
        if (ends - middles).max() > 1e-6 * np.abs(ends).max() + 1e-12:
            raise ValueError(
                f"{self.name} is not concave, so it is the entropy of no loss. Check its sign."
            )


PROPER_LOSSES = {"log": LogLoss(), "brier": BrierLoss()}


def read_loss(value: Any, parameters: Axis, name: str = "loss") -> Loss | ProperLoss:
    """Check a user's argument ``name``: a loss matrix, the name of a loss, or an entropy."""
    if callable(value):
        entropy = FunctionEntropy(value, name)
        entropy.check_concave(parameters.size)
        return entropy
    if not isinstance(value, str):
        return as_loss(value, parameters, name)
    if value == "zero_one":
        return Loss.zero_one(parameters)
    if value not in PROPER_LOSSES:
        raise ValueError(
            f'{name} must be a loss matrix, "log", "brier", "zero_one" or an entropy function; '
            f"got {value!r:.60}."
        )
    return PROPER_LOSSES[value]


def as_entropy(value: Any, parameters: Axis, name: str = "loss") -> Entropy:
    """The entropy of whatever ``read_loss`` takes."""
    loss = read_loss(value, parameters, name)
    return MatrixEntropy(loss.matrix) if isinstance(loss, Loss) else loss
