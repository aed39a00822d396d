"""The problem of simulating one finite experiment by another."""

from typing import Any, NamedTuple

import numpy as np

from lp.deficiency.certificate import garbling_error, risk_gap
from lp.numerics.types import Array, Operator


class Problem(NamedTuple):
    """A source E (n×k), a target F (m×k), and a prior's ``weights`` or None for the worst case.

    They are all floats or all Fractions, and every column is a distribution.
    """

    E: Array
    F: Array
    weights: Array | None

    @property
    def sizes(self) -> tuple[int, int, int]:
        """n, m and k."""
        return len(self.E), len(self.F), self.F.shape[1]

    @property
    def exact(self) -> bool:
        return bool(self.E.dtype == object)

    @property
    def worst(self) -> bool:
        return self.weights is None

    @property
    def prior(self) -> Array:
        """The weights, or in the worst case the uniform prior, from which to start."""
        k = self.F.shape[1]
        return np.full(k, (self.E[0, 0] * 0 + 1) / k) if self.weights is None else self.weights

    def occurring(self) -> tuple[Array, Array]:
        """The outcomes of the source and of the target that have any mass."""
        return np.flatnonzero(self.E.any(axis=1)), np.flatnonzero(self.F.any(axis=1))

    def error(self, G: Array | Operator) -> Any:
        """The upper bound that a garbling proves."""
        return garbling_error(G, *self)

    def risk_gap(self, loss: Array, prior: Array) -> Any:
        """The lower bound that a loss proves. Only the worst case may choose its prior."""
        return risk_gap(self.E, self.F, loss, prior if self.weights is None else self.weights)
